// The listeners through which the guard sees input. They are put on each document
// before its own scripts run, so that nothing in the page can get an event first.

export const EVENTS = {
  press: ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'],
  move: ['pointermove', 'mousemove'],
  keys: ['keydown', 'keypress', 'keyup', 'beforeinput'],
};

interface Slot {
  watch?: (event: Event) => void;
  listener: (event: Event) => void;
}

/** Adds the listeners, which document.open() can remove, and returns the slot that they call. */
export function listen(): Slot {
  const shared = globalThis as unknown as Record<symbol, Slot | undefined>;
  const key = Symbol.for('wheelhouse');
  const slot: Slot = shared[key] ?? { listener: (event) => slot.watch?.(event) };
  shared[key] = slot;
  for (const type of Object.values(EVENTS).flat()) addEventListener(type, slot.listener, true);
  return slot;
}

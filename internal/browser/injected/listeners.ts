// The listeners through which the guard sees input. They are put on each document
// before its own scripts run, so that nothing in the page can get an event first.

export const EVENTS = {
  press: ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'],
  move: ['pointermove', 'mousemove'],
  keys: ['keydown', 'keypress', 'keyup', 'beforeinput'],
};

/** A binding that exists only in our world. It reaches Go even if the event ends the page. */
declare function wheelhouseReport(verdict: string): void;

export const report = (verdict: string): void => wheelhouseReport(verdict);

interface Slot {
  watch?: (event: Event) => void;
  /** The last key that went down, until any comes up. */
  keyDown?: Event;
  listener: (event: Event) => void;
}

/** Adds the listeners, which document.open() can remove, and returns the slot that they call. */
export function listen(): Slot {
  const shared = globalThis as unknown as Record<symbol, Slot | undefined>;
  const key = Symbol.for('wheelhouse');
  const slot: Slot = shared[key] ?? {
    listener: (event) => {
      if (!event.isTrusted) return;
      if (event.type === 'keydown') slot.keyDown = event;
      if (event.type === 'keyup') slot.keyDown = undefined;
      if (event.type === 'dragstart') report('dragstart');
      else slot.watch?.(event);
    },
  };
  shared[key] = slot;
  for (const type of [...Object.values(EVENTS).flat(), 'dragstart']) addEventListener(type, slot.listener, true);
  return slot;
}

// The event listeners of the input guard. They are added to each document before its own scripts
// run, so that no listener of the page gets an event first.

export const EVENTS = {
  press: ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'],
  move: ['pointermove', 'mousemove'],
  keys: ['keydown', 'keypress', 'keyup', 'beforeinput'],
};

/**
 * This CDP binding exists only in our isolated world. A call reaches Go even if the event then
 * unloads the page.
 */
declare function wheelhouseReport(verdict: string): void;

export const report = (verdict: string): void => wheelhouseReport(verdict);

interface Slot {
  watch?: (event: Event) => void;
  /** The last keydown event. Any keyup clears it. */
  keyDown?: Event;
  listener: (event: Event) => void;
}

/** Adds the listeners, which document.open() can remove, and returns the state that they share. */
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

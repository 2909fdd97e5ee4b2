// The event listeners of the input guard. They are added to each document before its own scripts
// run, so that no listener of the page gets an event first.
import { REPORT_FUNCTION, type Report } from './operations.gen.ts';

export const EVENTS = {
  press: ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'auxclick', 'dblclick', 'contextmenu'],
  move: ['pointermove', 'mousemove'],
  keys: ['keydown', 'keypress', 'keyup', 'beforeinput'],
};

/** These follow the pointer events of a tap. The guard listens for them only once a tap has missed. */
export const TOUCH_EVENTS = ['touchstart', 'touchend'];

/**
 * Sends a report through a CDP binding that exists only in our isolated world. It reaches Go even if
 * the event then unloads the page.
 */
export function report(message: Report): void {
  const bindings = globalThis as unknown as Record<typeof REPORT_FUNCTION, (json: string) => void>;
  bindings[REPORT_FUNCTION](JSON.stringify(message));
}

interface ListenerState {
  watch?: (event: Event) => void;
  /** Set by activation.ts. It reports whether it stopped the event, which the guard then does not see. */
  check?: (event: Event) => boolean;
  checkedAt?: number;
  /** The last keydown event. Any keyup clears it. */
  keyDown?: Event;
  listener: (event: Event) => void;
}

/** Adds the listeners, which document.open() can remove, and returns the state that they share. */
export function installListeners(): ListenerState {
  const shared = globalThis as unknown as Record<symbol, ListenerState | undefined>;
  const key = Symbol.for('wheelhouse');
  const state: ListenerState = shared[key] ?? {
    listener: (event) => {
      if (!event.isTrusted) return;
      if (event.type === 'keydown') state.keyDown = event;
      if (event.type === 'keyup') state.keyDown = undefined;
      if (event.type === 'dragstart') return report({ kind: 'dragstart' });
      if (TOUCH_EVENTS.includes(event.type) || !state.check?.(event)) state.watch?.(event);
    },
  };
  shared[key] = state;
  for (const type of [...Object.values(EVENTS).flat(), 'dragstart']) addEventListener(type, state.listener, true);
  return state;
}

// The guard makes "it succeeded" true: it sees the first event of an action, tells Go
// whether the intended element is getting it, and if not keeps all of it from the page.
import { elementAt, endPass, focusedElement } from './dom.ts';
import { EVENTS, listen } from './listeners.ts';
import { describeCover } from './marks.ts';

/** A binding that exists only in our world. It reaches Go even if the event ends the page. */
declare function wheelhouseReport(verdict: string): void;

export type Guarded = keyof typeof EVENTS;

/** A guard that Go never came back for must not go on swallowing a person's input. */
const LIFETIME_MS = 10_000;

/** False in a frame whose scripts are turned off, where no listener, timer or frame callback runs. */
export function canListen(): boolean {
  let heard = false;
  const probe = document.createElement('i');
  probe.addEventListener('probe', () => {
    heard = true;
  });
  probe.dispatchEvent(new Event('probe'));
  return heard;
}

/** Returns whether the guard can work here. */
export function arm(kind: Guarded, accepts: (receiver: Element) => boolean): boolean {
  const slot = listen();
  const expiry = performance.now() + LIFETIME_MS;
  let missed = false;
  slot.watch = (event) => {
    if (!event.isTrusted || !EVENTS[kind].includes(event.type) || performance.now() > expiry) return;
    if (!missed) {
      const receiver = event instanceof MouseEvent ? elementAt(event.clientX, event.clientY) : focusedElement();
      // The point is rounded, so the event's own path has the last word where it can be seen.
      const first = event.composedPath()[0];
      missed = ![receiver, first].some((node) => node instanceof Element && accepts(node));
      wheelhouseReport(missed ? `miss:${receiver ? describeCover(receiver) : 'something'}` : 'hit');
      endPass();
      if (!missed) disarm();
    }
    if (missed && kind !== 'move') {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  return canListen();
}

export function disarm(): void {
  listen().watch = undefined;
}

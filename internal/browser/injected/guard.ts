// The guard makes "it succeeded" true: it sees the first event of an action, tells Go
// whether the intended element is getting it, and if not keeps all of it from the page.
import { watchCopies } from './copies.ts';
import { elementAt, endPass, focusedElement } from './dom.ts';
import { EVENTS, listen, report } from './listeners.ts';
import { describeCover } from './marks.ts';

export type Guarded = keyof typeof EVENTS;

/** A guard that Go never came back for must not go on swallowing a person's input. */
const LIFETIME_MS = 10_000;

/** Ids rise with each action. An action can be given up while a busy page has yet to arm its guard. */
let armedId = 0;
let disarmedUpTo = 0;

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

/** A press can shift the layout, as when it blurs a field that then shows an error. Its element then gets no click. */
function watchRelease(element: Element, accepts: (receiver: Element) => boolean): (event: Event) => void {
  const before = JSON.stringify(element.getBoundingClientRect());
  return (event) => {
    if (!(event instanceof MouseEvent) || !event.isTrusted || event.type !== 'pointerup') return;
    const receiver = elementAt(event.clientX, event.clientY);
    const box = element.getBoundingClientRect();
    // One that the press itself removed or covered, as in a menu, has done its work.
    if (box.width > 0 && JSON.stringify(box) !== before && !(receiver && accepts(receiver))) report('slipped');
    endPass();
    listen().watch = undefined;
  };
}

function receiverOf(event: Event, first: EventTarget | undefined): Element | null {
  if (!(event instanceof MouseEvent)) return focusedElement();
  // A path that starts at an open root's host did not pass through a slot, whatever text is at the point.
  if (first instanceof Element && first.shadowRoot) return first;
  return elementAt(event.clientX, event.clientY);
}

export const isDisarmed = (guardId: number): boolean => guardId <= disarmedUpTo;

/** Returns whether the guard can work here. With `pressed`, it follows that element until the button is released. */
export function arm(
  guardId: number,
  kind: Guarded,
  accepts: (receiver: Element) => boolean,
  pressed?: Element,
): boolean {
  if (isDisarmed(guardId)) return false;
  armedId = guardId;
  const slot = listen();
  watchCopies();
  const expiry = performance.now() + LIFETIME_MS;
  let missed = false;
  slot.watch = (event) => {
    if (!event.isTrusted || !EVENTS[kind].includes(event.type) || performance.now() > expiry) return;
    if (!missed) {
      // The point is rounded, so the event's own path has the last word where it can be seen.
      const first = event.composedPath()[0];
      const receiver = receiverOf(event, first);
      missed = ![receiver, first].some((node) => node instanceof Element && accepts(node));
      report(missed ? `miss:${receiver ? describeCover(receiver) : 'something'}` : 'hit');
      endPass();
      if (!missed) slot.watch = pressed && watchRelease(pressed, accepts);
    }
    if (missed && kind !== 'move') {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  return canListen();
}

export function disarm({ guardId }: { guardId: number }): void {
  disarmedUpTo = Math.max(disarmedUpTo, guardId);
  if (armedId <= guardId) listen().watch = undefined;
}

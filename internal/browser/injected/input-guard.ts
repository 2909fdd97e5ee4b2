// The input guard checks that an action's events reach the intended element, as Playwright's hit
// target interceptor does. It is armed just before Go sends the input. On the first event it
// reports a hit or a miss to Go, and after a miss it cancels the action's events.
import { watchCopies } from './clipboard-copy.ts';
import { elementAt, endPass, focusedElement } from './dom.ts';
import { EVENTS, installListeners, report } from './listeners.ts';
import type { GuardParams } from './operations.gen.ts';
import { describeCover } from './refs.ts';

type GuardKind = keyof typeof EVENTS;

/**
 * A guard expires after this long, so that one which Go never disarms stops blocking a person's
 * input.
 */
const LIFETIME_MS = 10_000;

/** Guard ids increase with each action. Go can disarm an id before a busy page has armed it. */
let armedId = 0;
let disarmedUpTo = 0;

/**
 * Reports whether the frame runs scripts. If it does not, no listener, timer or animation frame
 * callback runs either.
 */
export function scriptsEnabled(): boolean {
  let wasCalled = false;
  const probe = document.createElement('i');
  probe.addEventListener('probe', () => {
    wasCalled = true;
  });
  probe.dispatchEvent(new Event('probe'));
  return wasCalled;
}

/**
 * Returns a listener that reports "slipped" if the element moved away between press and release,
 * and so gets no click. A press can shift the layout, as when it blurs a field that then shows an
 * error.
 */
function watchRelease(
  guardId: number,
  element: Element,
  accepts: (receiver: Element) => boolean,
): (event: Event) => void {
  const before = JSON.stringify(element.getBoundingClientRect());
  return (event) => {
    if (!(event instanceof MouseEvent) || !event.isTrusted || event.type !== 'pointerup') return;
    const receiver = elementAt(event.clientX, event.clientY);
    const box = element.getBoundingClientRect();
    // If the press itself removed or covered the element, as in a menu, the press has had its
    // effect.
    if (box.width > 0 && JSON.stringify(box) !== before && !(receiver && accepts(receiver)))
      report({ kind: 'slipped', guardId });
    endPass();
    installListeners().watch = undefined;
  };
}

function receiverOf(event: Event, first: EventTarget | undefined): Element | null {
  if (!(event instanceof MouseEvent)) return focusedElement();
  // A path that starts at an open root's host did not pass through a slot, whatever text is at the point.
  if (first instanceof Element && first.shadowRoot) return first;
  return elementAt(event.clientX, event.clientY);
}

export const isDisarmed = (guardId: number): boolean => guardId <= disarmedUpTo;

/**
 * Arms the guard, and reports whether it can work in this frame. With `pressed`, the guard also
 * watches that element until the button is released.
 */
export function armGuard(
  guardId: number,
  kind: GuardKind,
  accepts: (receiver: Element) => boolean,
  pressed?: Element,
): boolean {
  if (isDisarmed(guardId)) return false;
  armedId = guardId;
  const listeners = installListeners();
  watchCopies();
  const armedAt = performance.now();
  // Input that has waited for a person's approval is checked again just before it is sent.
  const hasExpired = (): boolean => performance.now() > Math.max(armedAt, listeners.checkedAt ?? 0) + LIFETIME_MS;
  let missed = false;
  listeners.watch = (event) => {
    if (!event.isTrusted || !EVENTS[kind].includes(event.type) || hasExpired()) return;
    if (!missed) {
      // The event's coordinates are rounded, so its own target also counts, where that is visible
      // to us.
      const first = event.composedPath()[0];
      const receiver = receiverOf(event, first);
      missed = ![receiver, first].some((node) => node instanceof Element && accepts(node));
      if (missed) report({ kind: 'miss', guardId, text: receiver ? describeCover(receiver) : 'something' });
      else report({ kind: 'hit', guardId });
      endPass();
      if (!missed) listeners.watch = pressed && watchRelease(guardId, pressed, accepts);
    }
    if (missed && kind !== 'move') {
      event.preventDefault();
      event.stopImmediatePropagation();
    }
  };
  return scriptsEnabled();
}

export function disarmGuard({ guardId }: GuardParams): void {
  disarmedUpTo = Math.max(disarmedUpTo, guardId);
  if (armedId <= guardId) installListeners().watch = undefined;
}

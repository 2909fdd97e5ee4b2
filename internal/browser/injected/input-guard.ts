// The input guard checks that an action's events reach the intended element, as Playwright's hit
// target interceptor does. It is armed just before Go sends the input. On the first event it
// reports a hit or a miss to Go, and after a miss it cancels the action's events.
import { watchCopies } from './clipboard-copy.ts';
import { hasArea } from './clipping.ts';
import { elementAt, endPass, focusedElement } from './dom.ts';
import { EVENTS, installListeners, report, TOUCH_EVENTS } from './listeners.ts';
import type { GuardParams, Point } from './operations.gen.ts';
import { describeCover } from './refs.ts';

type GuardKind = keyof typeof EVENTS;
type HitTest = (receiver: Element) => boolean;

/** Says where an action's input must arrive in one document. */
interface GuardTarget {
  accepts: HitTest;
  /** The guard watches this element until the button is released. */
  pressed?: Element;
  /** If this is set, a mouse event at any other point is a miss. */
  point?: Point;
  /** This is set in a document around the element's own. The input must enter that iframe at that point. */
  entry?: { iframe: Element; point: Point };
}

const RELEASE_EVENTS = ['pointerup', 'mouseup'];

/** The browser rounds an event's coordinates, and a frame that is scaled down enlarges that error. */
const POINT_TOLERANCE_PX = 5;

/** The browser sends input to a cross-site frame by where it last drew the frame, which a scroll outdates. */
const NOT_DRAWN = 'the input would land elsewhere. The browser may not yet have drawn its frame in its new place';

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

const boxOf = (element: Element): string => JSON.stringify(element.getBoundingClientRect());
const distanceFrom = (event: MouseEvent, { x, y }: Point): number => Math.hypot(event.clientX - x, event.clientY - y);

function cancel(event: Event): void {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/**
 * Returns a listener that reports "slipped" if the element or its frame moved away between press and
 * release, and so gets no click. A press can shift the layout, as when it blurs a field that then
 * shows an error.
 */
function watchRelease(guardId: number, press: MouseEvent, element: Element, accepts: HitTest): (event: Event) => void {
  const before = boxOf(element);
  return (event) => {
    if (!(event instanceof MouseEvent) || !event.isTrusted || event.type !== 'pointerup') return;
    const receiver = elementAt(event.clientX, event.clientY);
    const hasFrameMoved = window !== top && distanceFrom(event, press) > POINT_TOLERANCE_PX;
    const hasMoved = hasFrameMoved || boxOf(element) !== before;
    // If the press itself removed or covered the element, as in a menu, the press has had its
    // effect.
    const isShown = element.getBoundingClientRect().width > 0 && innerHeight > 0;
    if (isShown && hasMoved && !(receiver && accepts(receiver))) report({ kind: 'slipped', guardId });
    endPass();
    installListeners().watch = undefined;
  };
}

/**
 * Returns a test for a release that arrives outside an iframe. The test says whether the iframe moved
 * away. It is false if the press closed or covered the iframe, because that press has had its effect.
 */
function frameSlipTest({ iframe, point }: NonNullable<GuardTarget['entry']>): () => boolean {
  const before = boxOf(iframe);
  // If the iframe is still under the point, then a frame around this document has moved.
  return () =>
    hasArea(iframe.getBoundingClientRect()) && (boxOf(iframe) !== before || elementAt(point.x, point.y) === iframe);
}

function receiverOf(event: Event, first: EventTarget | undefined): Element | null {
  if (!(event instanceof MouseEvent)) return focusedElement();
  // A path that starts at an open root's host did not pass through a slot, whatever text is at the point.
  if (first instanceof Element && first.shadowRoot) return first;
  return elementAt(event.clientX, event.clientY);
}

/** Returns why an event is a miss, or undefined if it is a hit. */
function whyMissed(event: Event, { accepts, point, entry }: GuardTarget): string | undefined {
  if (point && event instanceof MouseEvent && distanceFrom(event, point) > POINT_TOLERANCE_PX)
    return `${NOT_DRAWN}, or the frame may have a 3D transform`;
  // The event's coordinates are rounded, so its own target also counts, where that is visible to us.
  const first = event.composedPath()[0];
  const receiver = receiverOf(event, first);
  if ([receiver, first].some((node) => node instanceof Element && accepts(node))) return undefined;
  if (receiver === entry?.iframe) return NOT_DRAWN;
  return `${receiver ? describeCover(receiver) : 'something'} got in the way`;
}

export const isDisarmed = (guardId: number): boolean => guardId <= disarmedUpTo;

/** Arms the guard, and reports whether it can work in this frame. */
export function armGuard(guardId: number, kind: GuardKind, target: GuardTarget): boolean {
  if (isDisarmed(guardId)) return false;
  armedId = guardId;
  const listeners = installListeners();
  watchCopies();
  const armedAt = performance.now();
  // Input that has waited for a person's approval is checked again just before it is sent.
  const hasExpired = (): boolean => performance.now() > Math.max(armedAt, listeners.checkedAt ?? 0) + LIFETIME_MS;
  const { accepts, pressed, entry } = target;
  const hasFrameSlipped = entry && frameSlipTest(entry);
  let missed = false;
  listeners.watch = (event) => {
    if (!event.isTrusted || hasExpired()) return;
    if (missed && kind === 'press' && TOUCH_EVENTS.includes(event.type)) event.stopImmediatePropagation();
    if (!EVENTS[kind].includes(event.type)) return;
    if (!missed && RELEASE_EVENTS.includes(event.type)) {
      // The press went to another document, so this release makes no click.
      if (hasFrameSlipped?.()) {
        report({ kind: 'slipped', guardId });
        missed = true; // no later event is reported
      }
      endPass();
      return cancel(event);
    }
    if (!missed) {
      const reason = whyMissed(event, target);
      missed = reason !== undefined;
      report(missed ? { kind: 'miss', guardId, text: reason } : { kind: 'hit', guardId });
      endPass();
      if (missed && event instanceof PointerEvent && event.pointerType === 'touch')
        for (const type of TOUCH_EVENTS) addEventListener(type, listeners.listener, true);
      if (!missed)
        listeners.watch =
          pressed && event instanceof MouseEvent ? watchRelease(guardId, event, pressed, accepts) : undefined;
    }
    if (missed && kind !== 'move') cancel(event);
  };
  return scriptsEnabled();
}

export function disarmGuard({ guardId }: GuardParams): void {
  disarmedUpTo = Math.max(disarmedUpTo, guardId);
  if (armedId <= guardId) installListeners().watch = undefined;
}

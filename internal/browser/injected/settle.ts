// Reports what a document is still doing, so that look() can wait until it has settled.
import { assumeNoRoots, endPass, selectAll } from './dom.ts';
import { scriptsEnabled } from './input-guard.ts';
import type { ActivityParams, DocumentActivity } from './operations.gen.ts';
import { describe } from './refs.ts';
import { isVisible } from './states.ts';
import { ANSWER_EVENT, LONG_TIMER_MS, QUERY_EVENT, type TimerReport } from './timer-report.ts';

const NEVER_MS = 1e9;
const FRAME_MS = 20;
/** A debounce timer is assumed to be at most this long. */
const DEBOUNCE_MS = 1000;
const IDLE_TIMEOUT_MS = 200;
/** A node that has changed this often is assumed to be a clock or an animation. */
const MAX_COUNTED_CHANGES = 40;
/** A transition is assumed to be at most this long. */
const TRANSITION_MS = 1000;

const changeCounts = new WeakMap<Node, number>();
let lastChange = -NEVER_MS;
/** The last time that text or elements were added, removed or changed. */
let lastContentChange = -NEVER_MS;

function noteChanges(records: MutationRecord[]): void {
  const now = performance.now();
  const counted = new Set<Node>();
  for (const { target, type } of records) {
    const count = (changeCounts.get(target) ?? 0) + Number(!counted.has(target));
    changeCounts.set(target, count);
    counted.add(target);
    if (count > MAX_COUNTED_CHANGES) continue;
    lastChange = now;
    if (type !== 'attributes') lastContentChange = now;
  }
}

const observer = new MutationObserver(noteChanges);
observer.observe(document, {
  subtree: true,
  childList: true,
  characterData: true,
  attributeFilter: ['class', 'style', 'hidden', 'open'],
});

let lastInput: number | undefined;
function noteInput(): void {
  lastInput = performance.now();
}
for (const type of ['pointerdown', 'keydown', 'input']) addEventListener(type, noteInput, true);

function queryTimers(): TimerReport {
  let report: TimerReport = [NEVER_MS, NEVER_MS];
  const take = (event: Event): void => {
    const numbers = String((event as CustomEvent).detail).split(',');
    const [delay = NEVER_MS, sinceFired = NEVER_MS] = numbers.map((text) =>
      Number(text) >= 0 ? Math.min(Number(text), NEVER_MS) : NEVER_MS,
    );
    report = [delay, sinceFired];
  };
  addEventListener(ANSWER_EVENT, take, true);
  dispatchEvent(new Event(QUERY_EVENT));
  removeEventListener(ANSWER_EVENT, take, true);
  return report;
}

const BUSY = '[aria-busy=true], [role=progressbar]:not([aria-valuenow]), progress:not([value])';
/** Maps each busy indicator to the action during which look() stopped waiting for it. */
const ignoredIndicators = new WeakMap<Element, string>();

function busyIndicators({ action, givingUp }: ActivityParams): Element[] {
  const isShown = (indicator: Element): boolean =>
    isVisible(indicator) && indicator.checkVisibility({ opacityProperty: true });
  const indicators = selectAll(document, BUSY).filter(
    (indicator) => (ignoredIndicators.get(indicator) ?? action) === action && isShown(indicator),
  );
  if (givingUp) for (const indicator of indicators) ignoredIndicators.set(indicator, action);
  return indicators.slice(0, 3);
}

const COLOURS = /^(offset|computedOffset|easing|composite|fill|stroke.*|outline.*|background.*|.*[cC]olor|.*Shadow)$/;

/**
 * Reports whether an animation is about to end, and may then leave something shown, hidden or
 * moved.
 */
function isTransition({ effect, playState }: Animation): boolean {
  if (playState !== 'running' || !(effect instanceof KeyframeEffect) || effect.pseudoElement) return false;
  if (!(Number(effect.getComputedTiming().endTime) <= TRANSITION_MS)) return false;
  return effect.getKeyframes().some((frame) => Object.keys(frame).some((property) => !COLOURS.test(property)));
}

/** Reports whether an animation moves something for ever. A blinking caret does not count. */
function isSpinner({ effect }: Animation): boolean {
  if (!(effect instanceof KeyframeEffect) || effect.getComputedTiming().iterations !== Number.POSITIVE_INFINITY)
    return false;
  return effect.getKeyframes().some((frame) => 'transform' in frame || 'rotate' in frame);
}

const WAITING_WORDS =
  /\b(loading|saving|searching|sending|working|processing|please wait)\b[^\n]{0,30}(…|\.\.\.)|^(loading|please wait)$/im;

/**
 * Reports whether a timer is likely to show a result. A long timer more often hides a message that
 * look() should show.
 */
function isWorthWaitingFor(delay: number): boolean {
  if (delay <= DEBOUNCE_MS) return true;
  if (delay > LONG_TIMER_MS) return false;
  const inputAt = lastInput ?? NEVER_MS;
  const hasShownNothing = lastInput !== undefined && lastContentChange < inputAt;
  const isNewSpinner = (animation: Animation): boolean =>
    Number(animation.startTime ?? NEVER_MS) > inputAt - FRAME_MS && isSpinner(animation);
  if (hasShownNothing && delay <= 2 * DEBOUNCE_MS) return true;
  return (
    (lastInput !== undefined && document.getAnimations().some(isNewSpinner)) ||
    WAITING_WORDS.test(document.body?.innerText ?? '')
  );
}

/**
 * Resolves with whether the page's main thread became idle in time. After input, Chromium 156 may
 * give a page no idle callbacks although it has nothing to do. So a background task counts too: it
 * runs only when no other task is ready.
 */
function idle(): Promise<boolean> {
  return new Promise((resolve) => {
    requestIdleCallback(({ didTimeout }) => resolve(!didTimeout), { timeout: IDLE_TIMEOUT_MS });
    void scheduler.postTask(() => resolve(true), { priority: 'background', delay: 2 * FRAME_MS });
  });
}

export async function activity(request: ActivityParams): Promise<DocumentActivity> {
  let isWorking = false;
  if (request.awaitIdle && scriptsEnabled()) {
    // An off-screen frame never gets idle callbacks, so only the top frame's result counts.
    isWorking = !(await idle()) && window === top;
    endPass();
  }
  if (!request.hasShadowRoots) assumeNoRoots();
  noteChanges(observer.takeRecords());
  const [delay, msSinceTimer] = queryTimers();
  const waitingFor = busyIndicators(request).map((indicator) => `${describe(indicator)} is busy`);
  if (isWorthWaitingFor(delay)) waitingFor.push('a timer is pending');
  const isChanging = isWorking || document.getAnimations().some(isTransition);
  return { waitingFor, msSinceTimer, msSinceChange: isChanging ? 0 : performance.now() - lastChange };
}

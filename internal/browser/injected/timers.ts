// Wraps setTimeout in the main world, because neither the DOM nor CDP reports pending timers.
// look() can then wait for a debounced handler without waiting for a clock or a poll.
import { ANSWER_EVENT, LONG_TIMER_MS, QUERY_EVENT, type TimerReport } from './timer-report.ts';

type Callback = (...args: unknown[]) => unknown;

/** A TimerHistory describes the timers that have the same callback source and delay. */
interface TimerHistory {
  firedAt: number;
  /** How often such a timer was set again after firing, with no input in between. */
  repeats: number;
}

const REPEATS_OF_A_POLL = 2;
const MAX_HISTORIES = 500;
const MAX_PENDING = 1000;
/** A timer that is set this soon after an input is assumed to be caused by it. */
const INPUT_EFFECT_MS = 50;
/**
 * A timer that is set this long after the last input, or after the page started, is background
 * work.
 */
const BACKGROUND_AFTER_MS = 10_000;

// The page may replace any of these later.
const now = performance.now.bind(performance);
const listen = addEventListener.bind(window);
const dispatch = dispatchEvent.bind(window);
const sourceOf: (callback: Callback) => string = Function.prototype.call.bind(Function.prototype.toString);
const NativeCustomEvent = CustomEvent;

const histories = new Map<string, TimerHistory>();
/** The delay of each pending timer that is worth waiting for, by timer id. */
const pending = new Map<unknown, number>();
let lastInput = 0;
let lastFired = Number.NEGATIVE_INFINITY;
/** The timer whose callback is running. An interval has no history. */
let running: { history?: TimerHistory; isTracked: boolean } | undefined;

function noteInput(): void {
  lastInput = now();
}

function answer(): void {
  const report: TimerReport = [Math.min(...pending.values()), now() - lastFired];
  dispatch(new NativeCustomEvent(ANSWER_EVENT, { detail: report.join() }));
}

function addListeners(): void {
  listen(QUERY_EVENT, answer);
  for (const type of ['pointerdown', 'pointerup', 'keydown', 'keyup', 'input', 'change', 'paste'])
    listen(type, noteInput, true);
}

function historyOf(source: string, delay: number): TimerHistory {
  const key = `${delay} ${source.length} ${source.slice(0, 80)}`;
  let history = histories.get(key);
  if (!history) {
    if (histories.size === MAX_HISTORIES) histories.clear();
    history = { firedAt: Number.NEGATIVE_INFINITY, repeats: 0 };
    histories.set(key, history);
  }
  return history;
}

/** Reports whether a new timer may have been caused by an input or by the page's loading. */
function isWorthTracking(callback: Callback, source: string, history: TimerHistory): boolean {
  const sinceInput = now() - lastInput;
  if (running?.history === history) history.repeats = REPEATS_OF_A_POLL;
  else if (history.firedAt > lastInput && now() - history.firedAt < LONG_TIMER_MS) history.repeats++;

  if (running && !running.isTracked) return false;
  if (!running && lastInput > 0 && sinceInput < INPUT_EFFECT_MS) return true;
  // A clock passes its own name to setTimeout. Detecting that saves the first look() from waiting
  // for a tick.
  const { name } = callback;
  if (lastInput === 0 && typeof name === 'string' && name !== '' && source.includes(`setTimeout(${name},`))
    return false;
  return history.repeats < REPEATS_OF_A_POLL && sinceInput < BACKGROUND_AFTER_MS;
}

function runAs(timer: typeof running, callback: Callback, self: unknown, args: unknown[]): unknown {
  running = timer;
  try {
    return Reflect.apply(callback, self, args);
  } finally {
    running = undefined;
  }
}

function setTimeoutObserved(native: Callback, self: unknown, [callback, ...rest]: unknown[]): unknown {
  const delay = typeof rest[0] === 'object' ? 0 : Number(rest[0]) || 0;
  if (typeof callback !== 'function' || delay > LONG_TIMER_MS) return Reflect.apply(native, self, [callback, ...rest]);
  const source = sourceOf(callback as Callback);
  const history = historyOf(source, delay);
  const timer = { history, isTracked: isWorthTracking(callback as Callback, source, history) };
  function fire(this: unknown, ...args: unknown[]): unknown {
    history.firedAt = now();
    if (pending.delete(id)) lastFired = history.firedAt;
    return runAs(timer, callback as Callback, this, args);
  }
  const id = Reflect.apply(native, self, [fire, ...rest]);
  if (timer.isTracked && pending.size < MAX_PENDING) {
    if (pending.size === 0) addListeners(); // document.open() removes them
    pending.set(id, delay);
  }
  return id;
}

function setIntervalObserved(native: Callback, self: unknown, [callback, ...rest]: unknown[]): unknown {
  function tick(this: unknown, ...args: unknown[]): unknown {
    return runAs({ isTracked: false }, callback as Callback, this, args);
  }
  return Reflect.apply(native, self, [typeof callback === 'function' ? tick : callback, ...rest]);
}

function clearObserved(native: Callback, self: unknown, args: unknown[]): unknown {
  pending.delete(args[0]);
  return Reflect.apply(native, self, args);
}

export function watchTimers(): void {
  const globals = window as unknown as Record<string, Callback>;
  const observers = {
    setTimeout: setTimeoutObserved,
    setInterval: setIntervalObserved,
    clearTimeout: clearObserved,
    clearInterval: clearObserved,
  };
  for (const [name, apply] of Object.entries(observers))
    globals[name] = new Proxy(globals[name] as Callback, { apply });
  addListeners();
}

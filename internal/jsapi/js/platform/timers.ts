// setTimeout and related functions. The worker runs a single timer, for the earliest one in the
// queue. A cell's own timers are dropped when the cell ends, but its handlers' timers keep running.
import { native } from '../host.ts';
import { reportUncaught } from '../tracking.ts';

type Callback = (...args: unknown[]) => unknown;

interface Timer {
  id: number;
  due: number;
  run(): unknown;
  interval?: number;
  /** True if a handler was running when the timer was set. Such a timer outlasts the cell. */
  isHandlers: boolean;
}

const MAX_DELAY = 2 ** 31 - 1;

/** Pending timers, ordered by due time and then by creation. */
const queue: Timer[] = [];
let lastId = 0;
let handlersAtWork = 0;

const { performance } = globalThis as unknown as { performance?: { now(): number } };
const origin = Date.now();
export const now = (): number => performance?.now() ?? Date.now() - origin;

function rearm(): void {
  if (queue[0]) native('wake', `${Math.max(0, Math.ceil(queue[0].due - now()))}`);
}

function enqueue(timer: Timer): void {
  const at = queue.findLastIndex((other) => other.due <= timer.due) + 1;
  queue.splice(at, 0, timer);
  if (at === 0) rearm();
}

function schedule(callback: Callback, delay: unknown, args: unknown[], repeats: boolean): number {
  if (typeof callback !== 'function') throw new TypeError('a timer takes a function');
  const ms = Math.min(Math.max(Number(delay) || 0, repeats ? 1 : 0), MAX_DELAY);
  const run = (): unknown => callback(...args);
  enqueue({ id: ++lastId, due: now() + ms, run, interval: repeats ? ms : undefined, isHandlers: handlersAtWork > 0 });
  return lastId;
}

function clear(id: unknown): void {
  const at = queue.findIndex((timer) => timer.id === id);
  if (at >= 0) queue.splice(at, 1);
}

/** Runs at most one due timer, so that its microtasks run before the next timer does. */
export function fireTimer(): void {
  const timer = queue[0] && queue[0].due <= now() ? queue.shift() : undefined;
  if (timer?.interval) enqueue({ ...timer, due: now() + timer.interval });
  rearm();
  const endWork = timer?.isHandlers ? beginHandlerWork() : undefined;
  try {
    timer?.run();
  } catch (error) {
    reportUncaught('A timer', error);
  }
  endWork?.();
}

/** Marks the timers that are set from now on as a handler's, until the returned function is called. */
export function beginHandlerWork(): () => void {
  let isAtWork = true;
  handlersAtWork++;
  return () => {
    if (isAtWork) handlersAtWork--;
    isAtWork = false;
  };
}

/** Drops the cell's own timers. Every timer that is set afterwards counts as a handler's. */
export function endCellTimers(): void {
  queue.splice(0, queue.length, ...queue.filter((timer) => timer.isHandlers));
  beginHandlerWork();
}

export const timers = {
  setTimeout: (callback: Callback, delay?: number, ...args: unknown[]): number =>
    schedule(callback, delay, args, false),
  setInterval: (callback: Callback, delay?: number, ...args: unknown[]): number =>
    schedule(callback, delay, args, true),
  setImmediate: (callback: Callback, ...args: unknown[]): number => schedule(callback, 0, args, false),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
  queueMicrotask: (callback: () => unknown): void => void Promise.resolve().then(() => callback()),
  performance: { now, timeOrigin: origin - now() },
};

export function sleep<T = void>(ms?: number, value?: T): Promise<T> {
  return new Promise((resolve) => timers.setTimeout(() => resolve(value as T), ms));
}

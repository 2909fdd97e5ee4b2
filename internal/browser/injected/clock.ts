// Runs in a page's own world. It puts a FakeClock behind Date, the timers and performance.now().
import { FakeClock, type TimerKind } from './fake-clock.ts';
import type { ClockChange, ClockState } from './operations.gen.ts';
import { provide } from './page-global.ts';

const FRAME_MS = 16;

let installed: FakeClock | undefined;

function replaceDate(clock: FakeClock): void {
  const RealDate = Date;
  globalThis.Date = new Proxy(RealDate, {
    apply: (): string => new RealDate(clock.now()).toString(),
    construct: (_, args, newTarget): object =>
      Reflect.construct(RealDate, args.length > 0 ? args : [clock.now()], newTarget),
  });
  Date.now = (): number => clock.now();
  RealDate.prototype.constructor = Date;

  // A formatter that is given no date formats the present.
  const { prototype } = Intl.DateTimeFormat;
  const { formatToParts } = prototype;
  const formatOf = Object.getOwnPropertyDescriptor(prototype, 'format')?.get as () => (date: unknown) => string;
  prototype.formatToParts = function (date?: Date | number): Intl.DateTimeFormatPart[] {
    return formatToParts.call(this, date ?? clock.now());
  };
  Object.defineProperty(prototype, 'format', {
    get(): (date?: unknown) => string {
      return (date) => formatOf.call(this)(date ?? clock.now());
    },
  });
}

function replaceTimers(clock: FakeClock): void {
  type Callback = (...args: unknown[]) => unknown;
  const timer =
    (kind: TimerKind) =>
    (handler: Callback | string, delay?: unknown, ...args: unknown[]): number => {
      const callback = typeof handler === 'function' ? handler : (new Function(handler) as Callback);
      return clock.addTimer(kind, Math.max(Number(delay) | 0, 0), () => callback.apply(globalThis, args));
    };
  // A timer from before the clock was installed is still the browser's.
  const canceller = (name: string): ((id: unknown) => void) => {
    const cancelReal = Reflect.get(globalThis, name) as (id: unknown) => void;
    return (id) => void (clock.removeTimer(Number(id)) || cancelReal.call(globalThis, id));
  };
  Object.assign(globalThis, {
    setTimeout: timer('once'),
    setInterval: timer('repeating'),
    requestAnimationFrame: (callback: Callback): number =>
      clock.addTimer('once', FRAME_MS - (clock.elapsed() % FRAME_MS), () => callback(clock.elapsed())),
    requestIdleCallback: (callback: Callback): number =>
      clock.addTimer('once', 0, () => callback({ didTimeout: false, timeRemaining: (): number => FRAME_MS })),
    clearTimeout: canceller('clearTimeout'),
    clearInterval: canceller('clearInterval'),
    cancelAnimationFrame: canceller('cancelAnimationFrame'),
    cancelIdleCallback: canceller('cancelIdleCallback'),
  });
  AbortSignal.timeout = (delay: number): AbortSignal => {
    const controller = new AbortController();
    clock.addTimer('once', delay, () => controller.abort(new DOMException('signal timed out', 'TimeoutError')));
    return controller.signal;
  };
}

function installClock(state: ClockState): void {
  if (installed) return;
  // A new document counts from zero, and one that is open goes on from where it is.
  const clock = new FakeClock(state, document.readyState === 'loading' ? 0 : Math.ceil(performance.now()));
  installed = clock;
  replaceDate(clock);
  replaceTimers(clock);
  performance.now = (): number => clock.elapsed();
  Object.defineProperty(performance, 'timeOrigin', { configurable: true, get: (): number => clock.origin() });
}

provide({ installClock, changeClock: (change: ClockChange): Promise<void> | undefined => installed?.change(change) });

// A clock with its own queue of timers. It follows real time unless it is paused. clock.ts installs it.
import type { ClockChange, ClockState } from './operations.gen.ts';

export type TimerKind = 'once' | 'repeating';

interface Timer {
  /** In elapsed milliseconds. */
  due: number;
  interval?: number;
  run(): unknown;
}

/** The ids of fake timers start here, far above those of the browser's own. */
const FIRST_ID = 1e12;

// These are taken before clock.ts replaces them.
const realTime = Date.now;
const realElapsed = performance.now.bind(performance);
const realSetTimeout = setTimeout.bind(globalThis);
const realClearTimeout = clearTimeout.bind(globalThis);

/** Resolves in a later task, so that the promise callbacks of one timer run before the next timer. */
function nextTask(): Promise<void> {
  return new Promise((resolve) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = (): void => resolve();
    port2.postMessage(null);
  });
}

export class FakeClock {
  readonly #timers = new Map<number, Timer>();
  #lastId = FIRST_ID;
  /** The elapsed time, as it was at the real moment #readAt. */
  #elapsed: number;
  #readAt = realElapsed();
  /** The date at which the elapsed time was zero. */
  #origin: number;
  #fixedTime: number | null;
  #isPaused: boolean;
  /** Set while a change runs timers, during which real time does not count. */
  #isStepping = false;
  #wakeUp = 0;

  constructor(state: ClockState, elapsed: number) {
    this.#elapsed = elapsed;
    this.#origin = state.time + (state.isPaused ? 0 : realTime() - state.at) - elapsed;
    this.#fixedTime = state.fixedTime;
    this.#isPaused = state.isPaused;
  }

  /** Returns the milliseconds for performance.now(). */
  elapsed(): number {
    const now = realElapsed();
    if (!this.#isPaused && !this.#isStepping) this.#elapsed += now - this.#readAt;
    this.#readAt = now;
    return this.#elapsed;
  }

  /** Returns the milliseconds for Date.now(). */
  now(): number {
    return this.#fixedTime ?? Math.floor(this.#origin + this.elapsed() + 1e-3);
  }

  origin(): number {
    return Math.round(this.#origin);
  }

  addTimer(kind: TimerKind, delay: number, run: () => unknown): number {
    // A chain of timers with no delay must still move the time on, or runFor would never end.
    const due = this.elapsed() + (this.#isStepping ? Math.max(delay, 1) : delay);
    this.#timers.set(++this.#lastId, { due, run, interval: kind === 'repeating' ? Math.max(delay, 1) : undefined });
    this.#scheduleWakeUp();
    return this.#lastId;
  }

  /** Reports whether the id is a fake timer's. */
  removeTimer(id: number): boolean {
    this.#timers.delete(id);
    return id > FIRST_ID;
  }

  async change({ method, value }: ClockChange): Promise<void> {
    const elapsed = this.elapsed();
    if (method === 'runFor' || method === 'fastForward') return this.#step(elapsed + value, method === 'fastForward');
    if (method === 'resume') {
      this.#isPaused = false;
    } else if (method === 'pauseAt') {
      this.#isPaused = true;
      await this.#step(Math.max(elapsed, value - this.#origin), true);
      this.#origin = value - this.#elapsed;
    } else {
      this.#origin = value - elapsed;
      this.#fixedTime = method === 'setFixedTime' ? value : null;
    }
    this.#scheduleWakeUp();
  }

  #earliest(): [id: number, timer: Timer] | undefined {
    let earliest: [number, Timer] | undefined;
    for (const entry of this.#timers) if (!earliest || entry[1].due < earliest[1].due) earliest = entry;
    return earliest;
  }

  #fire(id: number, timer: Timer, now: number): void {
    if (timer.interval === undefined) this.#timers.delete(id);
    else timer.due = now + timer.interval;
    timer.run();
  }

  /**
   * Moves to an elapsed time, and runs the timers on the way. With `skips`, each runs at most once, as
   * on a computer that wakes from sleep. It throws the first error that a timer threw.
   */
  async #step(end: number, skips: boolean): Promise<void> {
    const errors: unknown[] = [];
    this.#isStepping = true;
    if (skips) this.#elapsed = end;
    for (let next = this.#earliest(); next && next[1].due <= end; next = this.#earliest()) {
      this.#elapsed = Math.max(this.#elapsed, next[1].due);
      try {
        this.#fire(...next, this.#elapsed);
      } catch (error) {
        errors.push(error);
      }
      await nextTask();
    }
    this.#elapsed = end;
    this.#readAt = realElapsed();
    this.#isStepping = false;
    this.#scheduleWakeUp();
    if (errors.length > 0) throw errors[0];
  }

  /** Sets a real timer for the earliest fake one, while the clock follows real time. */
  #scheduleWakeUp(): void {
    realClearTimeout(this.#wakeUp);
    const next = this.#isPaused || this.#isStepping ? undefined : this.#earliest();
    if (next) this.#wakeUp = realSetTimeout(() => this.#wake(), Math.ceil(next[1].due - this.elapsed()));
  }

  #wake(): void {
    const next = this.#earliest();
    try {
      if (next && next[1].due <= this.elapsed() && !this.#isPaused && !this.#isStepping)
        this.#fire(...next, this.#elapsed);
    } finally {
      this.#scheduleWakeUp();
    }
  }
}

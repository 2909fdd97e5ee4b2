// AbortController and AbortSignal, for the `signal` option of the methods that wait.
import { reportUncaught, timers } from '../core.ts';

type Listener = (event: { type: 'abort'; target: AbortSignal }) => unknown;

const ABORT = Symbol('abort');

const namedError = (name: string, message: string): Error => Object.assign(new Error(message), { name });

export class AbortSignal {
  aborted = false;
  reason: unknown;
  onabort: Listener | null = null;
  readonly #listeners = new Set<Listener>();

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    signal[ABORT](reason);
    return signal;
  }

  static timeout(ms: number): AbortSignal {
    const signal = new AbortSignal();
    timers.setTimeout(() => signal[ABORT](namedError('TimeoutError', 'The operation was aborted due to timeout')), ms);
    return signal;
  }

  static any(signals: AbortSignal[]): AbortSignal {
    const signal = new AbortSignal();
    for (const other of signals) {
      if (other.aborted) signal[ABORT](other.reason);
      other.addEventListener('abort', () => signal[ABORT](other.reason));
    }
    return signal;
  }

  addEventListener(type: string, listener: Listener): void {
    if (type === 'abort') this.#listeners.add(listener);
  }

  removeEventListener(_: string, listener: Listener): void {
    this.#listeners.delete(listener);
  }

  throwIfAborted(): void {
    if (this.aborted) throw this.reason;
  }

  [ABORT](reason: unknown = namedError('AbortError', 'This operation was aborted')): void {
    if (this.aborted) return;
    this.aborted = true;
    this.reason = reason;
    for (const listener of [this.onabort, ...this.#listeners]) {
      try {
        listener?.({ type: 'abort', target: this });
      } catch (error) {
        reportUncaught('An abort listener', error);
      }
    }
  }
}

export class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    this.signal[ABORT](reason);
  }
}

// Event listeners and waits. The runner sends only the events that have a listener.
import type * as API from '../../manifest/api.d.ts';
import { timeoutOf } from '../arguments.ts';
import { BrowserCommandError, TimeoutError } from '../host.ts';
import { timers } from '../platform/timers.ts';
import { reportUncaught } from '../tracking.ts';
import { Interest, WAIT_TIMEOUT_MS } from '../types.gen.ts';
import { expose } from './expose.ts';
import * as generated from './members.gen.ts';

/** A passive listener also gets the event's raw data, as the runner sent it. */
type Listener = (event: never, data: never) => unknown;

interface Entry {
  listener: Listener;
  once?: boolean;
  /** Set for the listener behind a wait such as waitForEvent, which observes without handling. */
  passive?: boolean;
}

export class Emitter {
  readonly #entries = new Map<string, Entry[]>();
  /** The kinds that the runner must send even while they have no listener here. */
  readonly #kept = new Set<string>();
  /** Maps each listener call that has not ended to the kind of its event. */
  readonly #running = new Map<Promise<unknown>, string>();

  /**
   * `owner` names the object in messages, and `kinds` lists its events, separated by spaces.
   * `subscribe` is called with a kind's Interest whenever the listeners of that kind change.
   */
  constructor(
    readonly owner: string,
    readonly kinds: string,
    private readonly subscribe?: (kind: string, interest: number) => void,
  ) {}

  has(kind: string): boolean {
    return this.kinds.split(' ').includes(kind);
  }

  entries(kind: string): Entry[] {
    return this.#entries.get(kind) ?? [];
  }

  #set(kind: string, entries: Entry[]): void {
    this.#entries.set(kind, entries);
    const atLeast = entries.length > 0 || this.#kept.has(kind) ? Interest.waiting : Interest.ignoring;
    this.subscribe?.(kind, entries.some((entry) => !entry.passive) ? Interest.handling : atLeast);
  }

  keepListening(kind: string): void {
    if (this.#kept.has(kind)) return;
    this.#kept.add(kind);
    this.#set(kind, this.entries(kind));
  }

  add(kind: string, entry: Entry, isFirst: boolean = false): void {
    if (!this.has(kind))
      throw new TypeError(
        `there is no event ${JSON.stringify(kind)}. The events are ${this.kinds.replaceAll(' ', ', ')}`,
      );
    if (typeof entry.listener !== 'function') throw new TypeError('a listener must be a function');
    // A socket's messages are 'websocket' events too, so the runner must keep sending them after the wait has ended.
    if (kind === 'websocket') this.#kept.add(kind);
    this.#set(kind, isFirst ? [entry, ...this.entries(kind)] : [...this.entries(kind), entry]);
  }

  remove(kind: string | undefined, test: (entry: Entry) => boolean): void {
    for (const [name, entries] of this.#entries) {
      if ((kind ?? name) === name && entries.some(test))
        this.#set(
          name,
          entries.filter((entry) => !test(entry)),
        );
    }
  }

  /** Resolves when the listeners that are running have ended. */
  async settled(kind?: string): Promise<void> {
    await Promise.all([...this.#running].filter(([, other]) => (kind ?? other) === other).map(([call]) => call));
  }

  emit(kind: string, event: unknown, data?: unknown): void {
    const entries = this.entries(kind);
    for (const { listener, passive } of entries) {
      // Call the listener synchronously, so that any listener it adds is registered before the page
      // continues.
      const call: Promise<unknown> = new Promise((resolve) =>
        resolve(listener(event as never, (passive ? data : undefined) as never)),
      )
        .catch((error) => reportUncaught(`A ${kind} listener`, error))
        .then(() => this.#running.delete(call));
      this.#running.set(call, kind);
    }
    this.remove(kind, (entry) => Boolean(entry.once) && entries.includes(entry));
  }
}

const emitters = new WeakMap<object, Emitter>();
const emitterOf = (owner: object): Emitter => emitters.get(owner) as Emitter;

/** The methods that Playwright's objects share with Node's EventEmitter. */
export class Listenable implements API.Listenable {
  constructor(events: Emitter) {
    emitters.set(this, events);
  }

  on(event: string, listener: API.Listener): this {
    emitterOf(this).add(event, { listener });
    return this;
  }

  addListener(event: string, listener: API.Listener): this {
    return this.on(event, listener);
  }

  prependListener(event: string, listener: API.Listener): this {
    emitterOf(this).add(event, { listener }, true);
    return this;
  }

  once(event: string, listener: API.Listener): this {
    emitterOf(this).add(event, { listener, once: true });
    return this;
  }

  off(event: string, listener: API.Listener): this {
    emitterOf(this).remove(event, (entry) => entry.listener === listener);
    return this;
  }

  removeListener(event: string, listener: API.Listener): this {
    return this.off(event, listener);
  }

  removeAllListeners(event?: string, options?: { behavior?: string }): this | Promise<void> {
    emitterOf(this).remove(event, (entry) => !entry.passive);
    if (options === undefined) return this;
    return options.behavior === 'wait' ? emitterOf(this).settled(event) : Promise.resolve();
  }

  listenerCount(event: string): number {
    return emitterOf(this)
      .entries(event)
      .filter((entry) => !entry.passive).length;
  }
}
expose(Listenable, generated.Listenable, 'page');

/** Gives the methods of Listenable to a class that has another base. Its constructor must call setEmitter. */
export function addListenerMethods({ prototype }: { prototype: object }): void {
  const { constructor: _, ...methods } = Object.getOwnPropertyDescriptors(Listenable.prototype);
  Object.defineProperties(prototype, methods);
}

export function setEmitter(owner: object, events: Emitter): void {
  emitters.set(owner, events);
}

export interface Expectation {
  kind: string;
  test?: Listener;
  /** In milliseconds. Zero means no limit. */
  timeout: number;
  /** Returns the message of the timeout error. */
  missed(): string;
  /** Checked once the listener is in place. If it returns true, the wait ends at once. */
  satisfied?(): boolean;
}

/** Resolves to the first event that passes the test. Rejects on a timeout, a close or a crash. */
export function nextEvent<T>(
  source: Emitter,
  { kind, test = () => true, timeout, missed, satisfied }: Expectation,
): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    let timer = 0;
    const end = (settle: () => void): void => {
      timers.clearTimeout(timer);
      source.remove(undefined, (entry) => [listener, closed, crashed].includes(entry.listener));
      settle();
    };
    const fail = (error: unknown): void => end(() => reject(error));
    const listener = (event: never, data: never): void => {
      const finishIf = (passed: unknown): unknown => passed && end(() => resolve(event));
      try {
        const passed = test(event, data);
        if (passed instanceof Promise) passed.then(finishIf, fail);
        else finishIf(passed);
      } catch (error) {
        fail(error);
      }
    };
    const closed = (): void => {
      const message = `the ${source.owner} closed while waiting for ${kind}`;
      fail(new BrowserCommandError({ code: 'backend_unavailable', message }));
    };
    const crashed = (): void => {
      const message = `the page crashed while waiting for ${kind}. goto() or reload() brings it back`;
      fail(new BrowserCommandError({ code: 'renderer_unreachable', message }));
    };
    source.add(kind, { listener, passive: true });
    if (kind !== 'close') source.add('close', { listener: closed, passive: true });
    if (kind !== 'crash' && source.has('crash')) source.add('crash', { listener: crashed, passive: true });
    if (timeout > 0)
      timer = timers.setTimeout(() => fail(new TimeoutError(missed(), timeout, `event "${kind}"`)), timeout);
    if (satisfied?.()) end(() => resolve(undefined as T));
  });
}

/** Implements waitForEvent. `what` names the event in an error. */
export function waitOn<T>(
  source: Emitter,
  kind: string,
  options: API.Expect | API.Listener | undefined,
  defaultTimeout: number = WAIT_TIMEOUT_MS,
  what: string = `${kind} event`,
): Promise<T> {
  const settings = typeof options === 'function' ? { predicate: options } : options;
  const timeout = timeoutOf(settings) ?? defaultTimeout;
  const missed = (): string =>
    `no ${what} came within ${timeout} ms. Start the wait before the action that causes it, and await it after`;
  return nextEvent(source, {
    kind,
    test: (event) => !settings?.predicate || settings.predicate(event),
    timeout,
    missed,
  });
}

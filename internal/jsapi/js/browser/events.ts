// Event listeners and waits for one tab. The runner sends only the events that have a listener.
import { BrowserCommandError, post } from '../host.ts';
import { timers } from '../platform/timers.ts';
import { reportUncaught } from '../tracking.ts';
import { type EventData, Interest } from '../types.gen.ts';

const KINDS =
  'dialog popup download filechooser console pageerror request response requestfinished requestfailed framenavigated domcontentloaded load close'.split(
    ' ',
  );

/** A passive listener also gets the event's raw data, as the runner sent it. */
type Listener = (event: never, data: never) => unknown;

interface Entry {
  listener: Listener;
  once?: boolean;
  /** Set for the listener behind a wait such as waitForEvent, which observes without handling. */
  passive?: boolean;
  /** Set for a listener that this program adds, which may use an event that cells cannot. */
  internal?: boolean;
}

const emitters = new Map<string, Emitter>();

export function dispatchEvent({ tab, kind, value }: EventData): void {
  emitters.get(tab)?.emit(kind, value as never);
}

function interestOf(entries: Entry[]): number {
  if (entries.length === 0) return Interest.ignoring;
  return entries.every((entry) => entry.passive) ? Interest.waiting : Interest.handling;
}

export class Emitter {
  readonly #entries = new Map<string, Entry[]>();
  /** Turns an event's raw data into the object that listeners get, such as a Dialog. */
  revive: (kind: string, value: never) => unknown = (_, value) => value;

  constructor(private readonly tab: string) {
    emitters.set(tab, this);
  }

  #set(kind: string, entries: Entry[]): void {
    this.#entries.set(kind, entries);
    post('listen', { tab: this.tab, kind, interest: interestOf(entries) });
  }

  add(kind: string, entry: Entry): void {
    // The runner also sends "crash", which only internal listeners may use.
    if (!KINDS.includes(kind) && !entry.internal)
      throw new TypeError(`there is no event ${JSON.stringify(kind)}. The events are ${KINDS.join(', ')}`);
    if (typeof entry.listener !== 'function') throw new TypeError('a listener must be a function');
    this.#set(kind, [...(this.#entries.get(kind) ?? []), entry]);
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

  emit(kind: string, value: never): void {
    const entries = this.#entries.get(kind) ?? [];
    const event = this.revive(kind, value);
    for (const { listener, passive } of entries) {
      // Call the listener synchronously, so that any listener it adds is registered before the page
      // continues.
      new Promise((resolve) => resolve(listener(event as never, (passive ? value : undefined) as never))).catch(
        (error) => reportUncaught(`A ${kind} listener`, error),
      );
    }
    this.remove(kind, (entry) => Boolean(entry.once) && entries.includes(entry));
  }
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

/** Resolves to the first event from any of these tabs that passes the test. */
export function expect<T>(
  sources: Emitter[],
  { kind, test = () => true, timeout, missed, satisfied }: Expectation,
): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    let timer = 0;
    const end = (settle: () => void): void => {
      timers.clearTimeout(timer);
      for (const source of sources)
        source.remove(undefined, (entry) => [listener, closed, crashed].includes(entry.listener));
      settle();
    };
    const fail = (error: unknown): void => end(() => reject(error));
    const listener = (event: never, data: never): void => {
      new Promise((passed) => passed(test(event, data))).then((passed) => passed && end(() => resolve(event)), fail);
    };
    const closed = (): void =>
      fail(
        new BrowserCommandError({ code: 'backend_unavailable', message: `the tab closed while waiting for ${kind}` }),
      );
    const crashed = (): void => {
      const message = `the page crashed while waiting for ${kind}. goto() or reload() brings it back`;
      fail(new BrowserCommandError({ code: 'renderer_unreachable', message }));
    };
    for (const source of sources) source.add(kind, { listener, passive: true });
    if (kind !== 'close' && sources.length === 1) sources[0]?.add('close', { listener: closed, passive: true });
    if (sources.length === 1) sources[0]?.add('crash', { listener: crashed, passive: true, internal: true });
    if (timeout > 0)
      timer = timers.setTimeout(() => fail(new BrowserCommandError({ code: 'timeout', message: missed() })), timeout);
    if (satisfied?.()) end(() => resolve(undefined as T));
  });
}

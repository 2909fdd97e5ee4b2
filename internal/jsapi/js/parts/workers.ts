// Playwright's Worker and WebSocket.
import type * as API from '../../manifest/api.d.ts';
import type { Link } from '../browser/link.ts';
import * as generated from '../browser/members.gen.ts';
import {
  bufferOf,
  decode,
  Emitter,
  expose,
  Listenable,
  linkOf,
  part,
  runScript,
  setBrowserOf,
  waitOn,
} from '../core.ts';
import type { SocketEvent, WorkerData } from '../types.gen.ts';

class Worker extends Listenable implements API.Worker {
  readonly #link: Link;
  readonly #data: WorkerData;
  readonly #events: Emitter;

  constructor(link: Link, data: WorkerData, events: Emitter) {
    super(events);
    setBrowserOf(this, link.browser);
    this.#link = link;
    this.#data = data;
    this.#events = events;
  }

  url(): string {
    return this.#data.url;
  }

  #run(script: API.Script, arg: unknown, keepsResult: boolean): ReturnType<typeof runScript> {
    const where = { link: this.#link, query: { steps: [] }, worker: this.#data.id };
    return runScript(where, '', script, arg, { keepsResult });
  }

  async evaluate<T>(script: API.Script, arg?: unknown): Promise<T> {
    return decode((await this.#run(script, arg, false)).value) as T;
  }

  async evaluateHandle(script: API.Script, arg?: unknown): Promise<API.JSHandle> {
    return part('handles').handleOf(this.#link, await this.#run(script, arg, true));
  }

  waitForEvent<T>(event: string, options?: API.Expect | API.Listener): Promise<T> {
    return waitOn(this.#events, event, options, this.#link.timeout());
  }

  toJSON(): string {
    return `[worker at ${this.url().slice(0, 300)}]`;
  }
}
expose(Worker, generated.Worker, 'worker');

const workers = new Map<string, { worker: Worker; events: Emitter }>();

/** Returns the single Worker object for a worker. `near` is any tab of its context. */
export function workerOf(near: Link, data: WorkerData): API.Worker {
  let known = workers.get(data.id);
  if (!known) {
    const link = linkOf({ id: data.tab, context: near.info.context }, near.browser);
    // A worker's events come from the runner as events of its context.
    const events = new Emitter('worker', 'close console', (kind) =>
      link.context.events.keepListening(kind === 'close' ? 'workerclose' : kind),
    );
    known = { worker: new Worker(link, data, events), events };
    workers.set(data.id, known);
  }
  return known.worker;
}

/** Emits an event on a worker, if the cell has an object for it. The event's value defaults to the worker. */
export function emitOnWorker(id: string, kind: string, value?: unknown): void {
  const known = workers.get(id);
  known?.events.emit(kind, value ?? known.worker);
}

class WebSocket extends Listenable implements API.WebSocket {
  readonly #url: string;
  readonly #link: Link;
  readonly #events: Emitter;
  #isClosed = false;

  constructor(link: Link, url: string, events: Emitter) {
    super(events);
    this.#url = url;
    this.#link = link;
    this.#events = events;
    const noteClosed = (): void => {
      this.#isClosed = true;
    };
    events.add('close', { listener: noteClosed, passive: true });
  }

  url(): string {
    return this.#url;
  }

  isClosed(): boolean {
    return this.#isClosed;
  }

  waitForEvent<T>(event: string, options?: API.Expect | API.Listener): Promise<T> {
    return waitOn(this.#events, event, options, this.#link.timeout());
  }

  toJSON(): string {
    return `[WebSocket to ${this.#url.slice(0, 300)}]`;
  }
}
expose(WebSocket, generated.WebSocket, 'webSocket');

const sockets = new Map<string, { socket: WebSocket; events: Emitter }>();

/** For an 'open' event, returns the new socket for the page's listeners. Emits any other event on its socket. */
export function receiveSocketEvent(link: Link, event: SocketEvent): API.WebSocket | undefined {
  const key = `${link.info.id} ${event.id}`;
  if (event.type === 'open') {
    const events = new Emitter('WebSocket', 'framesent framereceived socketerror close');
    const socket = new WebSocket(link, event.text ?? '', events);
    sockets.set(key, { socket, events });
    return socket;
  }
  const known = sockets.get(key);
  if (event.type === 'close') {
    sockets.delete(key);
    known?.events.emit('close', known.socket);
  } else if (event.type === 'socketerror') {
    known?.events.emit('socketerror', event.text);
  } else {
    const bytes = bufferOf(event.payload ?? '');
    known?.events.emit(event.type, { payload: event.isText ? bytes.toString() : bytes });
  }
  return undefined;
}

// Stands in for the live view's WebSocket, with one request for each scene, frame and input.
import { call, type Failure, queryOf } from '../api.ts';
import { sleep } from '../dom.ts';
import type { Stream } from '../transport.ts';
import type { Frame, Scene } from '../types.ts';
import { whenActive } from './activity.ts';

/** Every message passes through the host, so the card asks for at most ten scenes and ten frames a second. */
const MIN_INTERVAL_MS = 100;
/** The pause while a session is not open, when the runner has no change to wait for. */
const RETRY_MS = 1000;
const MAX_QUEUED_INPUTS = 256;

export const bytesOf = (base64: string): Uint8Array<ArrayBuffer> =>
  Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));

export class PolledStream implements Stream {
  readyState: number = WebSocket.OPEN;
  onmessage: Stream['onmessage'] = null;
  onclose: Stream['onclose'] = null;
  readonly #closing = new AbortController();
  readonly #sessionPath: string;
  readonly #backend: string;
  /** Each input is sent when the one before has been answered, since a host keeps no order among calls. */
  #lastInput: Promise<void> = Promise.resolve();
  #queuedInputs = 0;

  constructor(streamPath: string) {
    const [path = '', query] = streamPath.split('/stream?');
    this.#sessionPath = path;
    this.#backend = new URLSearchParams(query).get('backend') ?? '';
    Promise.all([this.#followScenes(), this.#followFrames()]).catch(() => this.#fail());
  }

  close(): void {
    this.readyState = WebSocket.CLOSED;
    this.#closing.abort();
  }

  send(message: string): void {
    const input: { seen?: boolean; requestId?: string } = JSON.parse(message);
    if (input.seen) return;
    if (this.#queuedInputs >= MAX_QUEUED_INPUTS) {
      const error = { code: 'runner_busy', message: 'The page is not keeping up, so this input was dropped.' };
      queueMicrotask(() => this.#deliver({ done: input.requestId, error }));
      return;
    }
    this.#queuedInputs++;
    this.#lastInput = this.#lastInput.then(() => this.#sendInput(input));
  }

  async #sendInput(input: { requestId?: string }): Promise<void> {
    if (this.readyState !== WebSocket.OPEN) return;
    try {
      const result = await call(this.#path('/computer/input'), input);
      this.#deliver({ done: input.requestId, result });
    } catch (failure) {
      const { code, message } = failure as Failure;
      this.#deliver({ done: input.requestId, error: { code, message } });
    }
    this.#queuedInputs--;
  }

  #path(route: string, query: Record<string, number | undefined> = {}): string {
    return this.#sessionPath + route + queryOf({ backend: this.#backend, ...query });
  }

  #deliver(update: object): void {
    if (this.readyState !== WebSocket.OPEN) return;
    this.onmessage?.(new MessageEvent('message', { data: update instanceof Blob ? update : JSON.stringify(update) }));
  }

  #fail(): void {
    if (this.readyState !== WebSocket.OPEN) return;
    this.close();
    this.onclose?.(new CloseEvent('close'));
  }

  async #followScenes(): Promise<void> {
    let cursor: string | undefined;
    while (true) {
      await whenActive(this.#closing.signal);
      const path = `${this.#sessionPath}/next-scene${queryOf({ cursor })}`;
      const next: { scene: Scene; cursor?: string } = await call(path);
      cursor = next.cursor;
      this.#deliver({ scene: next.scene });
      await sleep(cursor ? MIN_INTERVAL_MS : RETRY_MS);
    }
  }

  async #followFrames(): Promise<void> {
    let sequence: number | undefined;
    while (true) {
      await whenActive(this.#closing.signal);
      const interval = sleep(MIN_INTERVAL_MS);
      // A session that is not open has no frame, which its scene reports.
      const next = await call<Frame>(this.#path('/next-frame', { sequence })).catch(() => undefined);
      sequence = next?.sequence;
      if (next) {
        const { data, ...frame } = next;
        this.#deliver({ frame, picture: Boolean(data) });
        if (data) this.#deliver(new Blob([bytesOf(data)]));
      }
      await (next ? interval : sleep(RETRY_MS));
    }
  }
}

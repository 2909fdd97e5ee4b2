// Requests from the cell to the runner, which are the cell's only access to anything outside it.
// They pass through the worker: see jsvm/worker/engine.go.
import { FIND_TIMEOUT_MS, type Setup, WAIT_TIMEOUT_MS } from './types.gen.ts';

declare function __native(name: string, ...args: string[]): string;

/** Saved here because the worker deletes the global before the cell runs. */
export const native: typeof __native = __native;

// Saved here so that a cell which replaces JSON's methods does not break its own results.
export const { parse, stringify } = JSON;

export const setup = {} as Setup;

interface Fault {
  code?: string;
  message: string;
  uncertain?: boolean;
  owner?: string;
}

interface Answer {
  body?: unknown;
  error?: Fault;
}

/** The error of a failed browser command, with the fields that ZCode's has. */
export class BrowserCommandError extends Error {
  override name = 'BrowserCommandError';
  readonly code: string;
  readonly sideEffect: 'none' | 'uncertain';
  readonly command: { method: string; tabId?: string };
  readonly result: object;
  declare readonly owner?: string;

  constructor(fault: Fault, method: string = '', tabId?: string, elapsedMs: number = 0) {
    super(fault.message);
    this.code = fault.code ?? 'browser_command_failed';
    this.sideEffect = fault.uncertain ? 'uncertain' : 'none';
    if (fault.owner) this.owner = fault.owner;
    this.command = { method, tabId };
    this.result = {
      ok: false,
      elapsedMs,
      error: { code: this.code, message: this.message, sideEffect: this.sideEffect },
    };
  }
}

/**
 * The error of a call whose time is up. Its message has Playwright's words for that too, for scripts that
 * look for them. A result shows only `explanation`.
 */
export class TimeoutError extends BrowserCommandError {
  override name = 'TimeoutError';
  readonly #explanation: string;
  #timeoutLines: string;

  constructor(fault: string | Fault, timeout: number, waitingFor?: string, ...command: [string?, string?, number?]) {
    super(typeof fault === 'string' ? { code: 'timeout', message: fault } : fault, ...command);
    this.#explanation = this.message;
    const lead = waitingFor?.startsWith('event ') ? ' while' : '. It was';
    this.#timeoutLines = `Timeout ${timeout}ms exceeded${waitingFor ? `${lead} waiting for ${waitingFor}` : ''}.`;
    this.message = `${this.#explanation}\n${this.#timeoutLines}`;
  }

  /** Names the method that timed out, such as "locator.click". */
  setMethod(label: string): void {
    if (!this.#timeoutLines.startsWith('Timeout')) return;
    this.#timeoutLines = `${label}: ${this.#timeoutLines}`;
    this.message = `${this.#explanation}\n${this.#timeoutLines}`;
  }

  get explanation(): string {
    return this.message.replace(`\n${this.#timeoutLines}`, '');
  }
}

type Params = { tab?: string; [name: string]: unknown };

function timeoutError(fault: Fault, method: string, params: Params, elapsedMs: number): TimeoutError {
  const query = params.query as { timeout?: number; label?: string; steps: unknown[] } | undefined;
  const usual = query?.steps.length ? FIND_TIMEOUT_MS : WAIT_TIMEOUT_MS;
  const timeout = query?.timeout ?? (params.timeout as number | undefined) ?? usual;
  return new TimeoutError(fault, timeout, query?.label, method, params.tab, elapsedMs);
}

/** A reply's value, and its binary data in base64. */
export type Reply<T> = [value: T, data: string];

function open<T>(answer: Answer, data: string, method: string, params: Params, began: number): Reply<T> {
  const { error } = answer;
  if (!error) return [answer.body as T, data];
  if (/^E[A-Z]+$/.test(error.code ?? '')) throw Object.assign(new Error(error.message), { code: error.code });
  if (error.code === 'timeout') throw timeoutError(error, method, params, Date.now() - began);
  throw new BrowserCommandError(error, method, params.tab, Date.now() - began);
}

let lastId = 0;
const waiting = new Map<number, (answer: Answer, data: string) => void>();

export function exchange<T>(method: string, params: Params = {}, data: string = ''): Promise<Reply<T>> {
  const began = Date.now();
  return new Promise((resolve, reject) => {
    const id = ++lastId;
    native('call', `${id}`, method, stringify(params), data);
    waiting.set(id, (answer, bytes) => {
      try {
        resolve(open(answer, bytes, method, params, began));
      } catch (error) {
        reject(error);
      }
    });
  });
}

export interface Signal {
  aborted: boolean;
  reason: unknown;
  addEventListener(type: 'abort', listener: () => void): void;
}

/** Runs `start`. If the signal fires, it rejects at once, and stops the requests that `start` has sent. */
export function abortable<T>(label: string, signal: Signal, start: () => Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const firstId = lastId + 1;
    if (!signal.aborted) start().then(resolve, reject);
    const endId = lastId;
    const abort = (): void => {
      for (let id = firstId; id <= endId; id++) if (waiting.has(id)) post('abort', id);
      const why = signal.reason instanceof Error ? signal.reason.message : String(signal.reason);
      reject(Object.assign(new Error(`${label}: ${why}`, { cause: signal.reason }), { name: 'AbortError' }));
    };
    if (signal.aborted) abort();
    else signal.addEventListener('abort', abort);
  });
}

export async function call<T = void>(method: string, params: Params = {}, data: string = ''): Promise<T> {
  return (await exchange<T>(method, params, data))[0];
}

/** Sends a request, and blocks the cell until the runner replies. */
export function exchangeSync<T>(method: string, params: Params = {}, data: string = ''): Reply<T> {
  const began = Date.now();
  const reply = native('callSync', `${++lastId}`, method, stringify(params), data);
  const end = reply.lastIndexOf('\n');
  return open(parse(reply.slice(0, end)), reply.slice(end + 1), method, params, began);
}

export function callSync<T = void>(method: string, params: Params = {}, data: string = ''): T {
  return exchangeSync<T>(method, params, data)[0];
}

/** Sends a request that gets no reply. */
export function post(method: string, params: unknown, data: string = ''): void {
  native('call', '0', method, stringify(params), data);
}

export function settle(id: number, json: string, data: string): void {
  const resolve = waiting.get(id);
  waiting.delete(id);
  resolve?.(parse(json), data);
}

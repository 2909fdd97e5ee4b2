// Requests from the cell to the runner, which are the cell's only access to anything outside it.
// They pass through the worker: see jsvm/worker/engine.go.
import type { Setup } from './types.gen.ts';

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

type Params = { tab?: string; [name: string]: unknown };

/** A reply's value, and its binary data in base64. */
export type Reply<T> = [value: T, data: string];

function open<T>(answer: Answer, data: string, method: string, params: Params, began: number): Reply<T> {
  const { error } = answer;
  if (!error) return [answer.body as T, data];
  if (/^E[A-Z]+$/.test(error.code ?? '')) throw Object.assign(new Error(error.message), { code: error.code });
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

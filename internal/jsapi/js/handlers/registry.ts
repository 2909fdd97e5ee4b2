// The handlers that this cell has added. The runner calls them by number, even after the cell has ended.
import type * as API from '../../manifest/api.d.ts';
import type { Scope } from '../browser/context.ts';
import type { Link } from '../browser/link.ts';
import { beginHandlerWork, call, disposable, linkOf, native, post } from '../core.ts';
import type { HandlerSpec, Invocation } from '../types.gen.ts';

/** One call of a handler. */
export class Call {
  readonly link: Link;
  isAnswered = false;
  /** The error with which Go refused the answer. Go reports that itself. */
  refusal: unknown;
  /** Until this is called, the timers that are set count as the handler's, and so outlast the cell. */
  readonly #endWork = beginHandlerWork();

  constructor(readonly invocation: Invocation) {
    this.link = linkOf(invocation.tab, invocation.browser);
  }

  answer(action: string, details: object = {}, body?: string): Promise<void> {
    this.isAnswered = true;
    this.#endWork();
    const { id, browser } = this.invocation;
    return call<void>('handler.answer', { ...details, id, browser, action }, body).catch((refusal) => {
      this.refusal = refusal;
      throw refusal;
    });
  }
}

export interface Handler {
  scope: Scope;
  /** The cell's own function, by which unroute() finds the handler. */
  callback?: unknown;
  /** How many more times it may be used. */
  times?: number;
  /** Reports whether it wants a call. */
  wants?(call: Call): boolean;
  /** Runs it. It must answer the call, now or later. */
  run(call: Call): unknown;
}

export type Spec = Omit<HandlerSpec, 'number'>;

const handlers = new Map<number, Handler & Spec>();
let lastNumber = 0;

/** Adds a handler. One with no `run`, such as an init script, needs nothing of this cell afterwards. */
export async function addHandler(
  spec: Spec & Record<string, unknown>,
  handler: Handler | { scope: Scope },
): Promise<API.Disposable> {
  const number = ++lastNumber;
  if ('run' in handler) {
    if (handler.times !== undefined && !(Number.isInteger(handler.times) && handler.times >= 0))
      throw new TypeError('times must be a whole number');
    handlers.set(number, { ...spec, ...handler });
    native('stay');
  }
  await call('handler.add', { ...handler.scope, ...spec, number, times: 'run' in handler ? handler.times : undefined });
  const urls = spec.kind === 'route' ? spec : undefined;
  return disposable(() => call('handler.remove', { ...handler.scope, kind: spec.kind, numbers: [number], urls }));
}

export function numbersOf(callback: unknown): number[] {
  return [...handlers].filter(([, handler]) => handler.callback === callback).map(([number]) => number);
}

export function messageOf(thrown: unknown): string {
  if (!(thrown instanceof Error)) return String(thrown);
  if (thrown.name === 'InternalError' && thrown.message === 'interrupted') return 'it ran for 5 s without a pause';
  return thrown.message;
}

async function run(call: Call, number: number): Promise<void> {
  const handler = handlers.get(number);
  if (!handler || handler.times === 0 || handler.wants?.(call) === false) return call.answer('skip');
  if (handler.times !== undefined && --handler.times === 0)
    post('handler.expire', { ...handler.scope, kind: handler.kind, numbers: [number] });
  await handler.run(call);
}

export function invoke(invocation: Invocation): void {
  const call = new Call(invocation);
  run(call, invocation.handler).catch((thrown) => {
    if (call.refusal && thrown === call.refusal) return;
    if (call.isAnswered) post('notice', `A handler failed after it had answered: ${messageOf(thrown).slice(0, 1000)}`);
    else call.answer('failed', { reason: messageOf(thrown) }).catch(() => undefined);
  });
}

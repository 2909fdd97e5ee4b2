// The client for the panel's HTTP API, and the toasts that show its errors.
import { h } from './dom.ts';
import { isWord, t } from './text.ts';
import { transport } from './transport.ts';
import type { Caller } from './types.ts';

export class Failure extends Error {
  constructor(
    readonly code: string,
    message: string = code,
  ) {
    super(isWord(code) ? t(code) : message);
  }
}

/** Fires "online", "offline" or "signedout" after each request, according to its outcome. */
export const connection: EventTarget = new EventTarget();

/** Returns the URL of a route under the secret path, so that the login cookie is sent with it. */
export function inside(path: string): string {
  return transport.prefix() + path;
}

/** Reports whether this is a fleet's panel, according to the server's last 401 response. */
export function isHosted(): boolean {
  return localStorage.getItem('hosted') === 'true';
}

/** Asks a fleet's server what this browser's login is good for. It gives undefined if there is no answer. */
export async function askCaller(): Promise<Caller | undefined> {
  const signal = AbortSignal.timeout(5000);
  const response = await fetch(inside('/api/app/caller'), { signal }).catch(() => undefined);
  return response?.ok ? response.json().catch(() => undefined) : undefined;
}

/** Returns the URL of one of a session's routes or, without a session, of the session list. */
export function pathOf(session?: string, route: string = ''): string {
  const base = inside('/api/app/agents');
  return session === undefined ? base : `${base}/${encodeURIComponent(session)}${route}`;
}

export function request(
  path: string,
  body?: object,
  signal?: AbortSignal,
  timeoutMs: number = 15_000,
): Promise<Response> {
  // GET requests time out, so that a silently dead connection does not block the next poll.
  const timeout = AbortSignal.timeout(timeoutMs);
  const init: RequestInit = body
    ? { method: 'POST', body: JSON.stringify(body), signal }
    : { signal: signal ? AbortSignal.any([signal, timeout]) : timeout };
  return send(path, init, signal);
}

export const remove = (path: string): Promise<Response> => send(path, { method: 'DELETE' });

async function send(path: string, init: RequestInit, signal?: AbortSignal): Promise<Response> {
  const response = await transport.fetch(path, init).catch(() => undefined);
  if (signal?.aborted) throw new Failure('unsent');
  if (response?.status === 401)
    localStorage.setItem('hosted', String(/realm/.test(response.headers.get('WWW-Authenticate') ?? '')));
  connection.dispatchEvent(
    new Event(
      !response || (response.status === 503 && path === pathOf())
        ? 'offline'
        : response.status === 401
          ? 'signedout'
          : 'online',
    ),
  );
  if (!response) throw new Failure('unsent');
  if (response.ok) return response;
  const { code = 'unsent', message }: { code?: string; message?: string } = await response.json().catch(() => ({}));
  throw new Failure(code, message);
}

export async function call<T>(path: string, body?: object, signal?: AbortSignal): Promise<T> {
  return (await request(path, body, signal)).json();
}

/** Returns a query string with the parameters that have a value. */
export function queryOf(parameters: Record<string, string | number | boolean | undefined>): string {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}`;
}

export const linkTo = (session: string): string => `#/s/${encodeURIComponent(session)}`;

/**
 * Returns a random id. crypto.randomUUID is missing when a tunnel serves the panel without HTTPS.
 */
export function newId(): string {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16)).join('-');
}

export const toasts: HTMLElement = h('div', { class: 'toasts', role: 'alert' });
let toastTimer: number | undefined;

export function toast(what: unknown, ms: number = 5000): void {
  toasts.replaceChildren(h('p', {}, what instanceof Error ? what.message : String(what)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toasts.replaceChildren(), ms);
}

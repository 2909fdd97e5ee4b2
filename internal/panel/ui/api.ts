// Calls of the panel's routes.
import { h } from './dom.ts';
import { isWord, t } from './text.ts';

export class Failure extends Error {
  constructor(
    readonly code: string,
    message: string = code,
  ) {
    super(isWord(code) ? t(code) : message);
  }
}

/** Says, with the events "online", "offline" and "signedout", how the last call went. */
export const connection: EventTarget = new EventTarget();

// A login brings the key to the path of its cookie. This origin's storage, unlike a cookie, is closed to other ports.
const key = new URLSearchParams(location.search).get('key');
if (key) localStorage.setItem('key', key);
history.replaceState(null, '', `/${location.hash}`);

/** The address of a route that the login's cookie goes to. */
export function inside(path: string): string {
  return `/in/${encodeURIComponent(localStorage.getItem('key') ?? '-')}${path}`;
}

/** Whether this is the panel of a fleet, as its server has last said. */
export function isHosted(): boolean {
  return localStorage.getItem('hosted') === 'true';
}

/** The address of a session's route, or with no session of the list. */
export function pathOf(session?: string, route: string = ''): string {
  const base = inside('/api/app/agents');
  return session === undefined ? base : `${base}/${encodeURIComponent(session)}${route}`;
}

export async function request(path: string, body?: object): Promise<Response> {
  // A connection that has died silently must not hold up the next look.
  const init: RequestInit = body
    ? { method: 'POST', body: JSON.stringify(body) }
    : { signal: AbortSignal.timeout(15_000) };
  const response = await fetch(path, init).catch(() => undefined);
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

export async function call<T>(path: string, body?: object): Promise<T> {
  return (await request(path, body)).json();
}

/** Unlike crypto.randomUUID, it also works where a tunnel offers the panel without HTTPS. */
export function newId(): string {
  return [...crypto.getRandomValues(new Uint32Array(4))].map((part) => part.toString(16)).join('-');
}

export const toasts: HTMLElement = h('div', { class: 'toasts', role: 'alert' });
let toastTimer: number | undefined;

export function toast(what: unknown): void {
  toasts.replaceChildren(h('p', {}, what instanceof Error ? what.message : String(what)));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toasts.replaceChildren(), 5000);
}

// Playwright's BrowserContext: a group of tabs with their own cookies and settings.
import type * as API from '../../manifest/api.d.ts';
import { timeoutOf } from '../arguments.ts';
import { call, callSync, post } from '../host.ts';
import { part } from '../parts.ts';
import { URL } from '../platform/url.ts';
import type { PartitionInfo, WorkerData } from '../types.gen.ts';
import { browserOf } from './browser.ts';
import { Emitter, Listenable, waitOn } from './events.ts';
import { expose, sendCommand, setBrowserOf } from './expose.ts';
import type { Defaults } from './link.ts';
import { matchOf } from './matching.ts';
import * as generated from './members.gen.ts';
import { addRoutingMethods } from './routing.ts';
import { linkOf } from './tab.ts';

/** Names a context, or one of its tabs, in a request. `context` is absent for a browser's default one. */
export type Scope = { browser: string; context?: string; tab?: string };

/** Maps the name of a page's event to its name on a context, where the two differ. */
export const CONTEXT_NAMES: Record<string, string> = { close: 'pageclose', load: 'pageload', pageerror: 'weberror' };

const CONTEXT_EVENTS =
  'page pageclose pageload weberror console dialog dialogclosed download request response requestfinished requestfailed ' +
  'frameattached framedetached framenavigated serviceworker backgroundpage close';

/** What a context shares with its tabs. */
export interface ContextState {
  context: BrowserContext;
  scope: Scope;
  events: Emitter;
  defaults: Defaults;
}

function appliesTo({ domain = '', path = '/', secure }: API.Cookie, address: string): boolean {
  const { hostname, pathname, protocol } = new URL(address);
  const onHost = domain.startsWith('.') ? `.${hostname}`.endsWith(domain) : hostname === domain;
  return onHost && pathname.startsWith(path) && (!secure || protocol === 'https:' || hostname === 'localhost');
}

export function listContexts(browser: string): PartitionInfo[] {
  return callSync('context.list', { browser });
}

export interface BrowserContext extends generated.BrowserContextCommands, API.Routing {}
export class BrowserContext extends Listenable implements API.BrowserContext {
  readonly #state: Omit<ContextState, 'context'>;
  readonly #scope: Scope;
  #clock?: API.Clock;
  #request?: API.APIRequestContext;

  constructor(state: Omit<ContextState, 'context'>) {
    super(state.events);
    setBrowserOf(this, state.scope.browser);
    this.#state = state;
    this.#scope = state.scope;
  }

  get clock(): API.Clock {
    this.#clock ??= new (part('devtools').Clock)(this.#scope);
    return this.#clock;
  }

  get request(): API.APIRequestContext {
    this.#request ??= new (part('requests').APIRequestContext)(this);
    return this.#request;
  }

  get tracing(): API.Tracing {
    return new (part('contexts').Tracing)(this.#scope);
  }

  async cookies(urls: string | string[] = []): Promise<API.Cookie[]> {
    const addresses = [urls].flat();
    const all = await call<API.Cookie[]>('cookies.get', this.#scope);
    return all.filter((cookie) => addresses.length === 0 || addresses.some((address) => appliesTo(cookie, address)));
  }

  addCookies(cookies: API.Cookie[]): Promise<void> {
    const isWhole = (cookie: API.Cookie): boolean =>
      typeof cookie?.name === 'string' && typeof cookie.value === 'string' && Boolean(cookie.url ?? cookie.domain);
    if (!Array.isArray(cookies) || !cookies.every(isWhole))
      throw new TypeError('addCookies takes a list of { name, value }, each with a url or a domain');
    return call('cookies.set', { ...this.#scope, cookies });
  }

  async clearCookies(options: API.CookieFilter = {}): Promise<void> {
    const tests = Object.entries(options).filter(([, wanted]) => wanted !== undefined);
    if (tests.length === 0) return call('cookies.set', { ...this.#scope, replace: true });
    const filter = Object.fromEntries(tests.map(([field, wanted]) => [field, matchOf(wanted, true)]));
    return call('cookies.remove', { ...this.#scope, ...filter });
  }

  setStorageState(state: string | API.StorageState): Promise<void> {
    return call('storage.set', { ...this.#scope, ...part('contexts').stateSource(state) });
  }

  #set(options: API.Emulation): Promise<void> {
    return call('context.set', { ...this.#scope, options: part('contexts').runnerOptions(options) });
  }

  setExtraHTTPHeaders(headers: Record<string, string>): Promise<void> {
    return this.#set({ extraHTTPHeaders: headers });
  }

  setGeolocation(geolocation: API.Geolocation | null): Promise<void> {
    return this.#set({ geolocation });
  }

  setHTTPCredentials(httpCredentials: API.Credentials | API.Credentials[] | null): Promise<void> {
    return this.#set({ httpCredentials });
  }

  setOffline(offline: boolean): Promise<void> {
    if (typeof offline !== 'boolean') throw new TypeError('setOffline takes true or false');
    return this.#set({ offline });
  }

  setDefaultTimeout(ms: number): void {
    this.#state.defaults.action = Number(ms);
  }

  setDefaultNavigationTimeout(ms: number): void {
    this.#state.defaults.navigation = Number(ms);
  }

  pages(): API.Page[] {
    if (this.isClosed()) return [];
    const infos = callSync<API.TabInfo[]>('tabs.list', { ...this.#scope, brief: true, inContext: true });
    return infos.map((info) => linkOf(info, this.#scope.browser).page);
  }

  async newPage(): Promise<API.Page> {
    return linkOf(await call('tabs.new', this.#scope), this.#scope.browser).page;
  }

  /** Extensions of the kind that had background pages no longer run in Chromium. */
  backgroundPages(): API.Page[] {
    return [];
  }

  serviceWorkers(): API.Worker[] {
    const { browser, context } = this.#scope;
    const workers = callSync<WorkerData[]>('serviceWorkers', this.#scope);
    return workers.map((data) => part('workers').workerOf(linkOf({ id: data.tab, context }, browser), data));
  }

  browser(): API.Browser {
    return browserOf(this.#scope.browser);
  }

  isClosed(): boolean {
    const { browser, context } = this.#scope;
    return context !== undefined && !listContexts(browser).some(({ id }) => id === context);
  }

  async close(_?: { reason?: string }): Promise<void> {
    if (this.isClosed()) return;
    await call('context.close', this.#scope);
    this.#state.events.emit('close', this);
  }

  waitForEvent<T>(event: string, options?: API.Expect | API.Listener): Promise<T> {
    const what = event === 'page' ? 'new tab' : undefined;
    return waitOn(this.#state.events, event, options, this.#state.defaults.action, what);
  }

  toJSON(): string {
    return `[context with ${this.pages().length} pages]`;
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return call(name, { ...params, ...this.#scope, timeout: timeoutOf(wait) });
  }
}
addRoutingMethods(BrowserContext, (context: BrowserContext) => {
  const scope = scopeOf(context);
  return {
    scope,
    baseURL: listContexts(scope.browser).find(({ id }) => id === (scope.context ?? scope.browser))?.baseURL,
  };
});
expose(BrowserContext, generated.Routing, 'context');
expose(BrowserContext, generated.BrowserContext, 'context');

const states = new Map<string, ContextState>();

/** Returns the single BrowserContext for an id, with its state. With no id, returns the browser's default context. */
export function contextOf(browser: string, id?: string): ContextState {
  const source = id ?? browser;
  let state = states.get(source);
  if (!state) {
    const events = new Emitter('context', CONTEXT_EVENTS, (name, interest) => {
      const kind = Object.keys(CONTEXT_NAMES).find((key) => CONTEXT_NAMES[key] === name) ?? name;
      if (name !== 'close') post('listen', { source, kind, interest });
    });
    const shared = { scope: { browser, context: id }, events, defaults: {} };
    state = { ...shared, context: new BrowserContext(shared) };
    states.set(source, state);
  }
  return state;
}

export function scopeOf(context: API.BrowserContext): Scope {
  return ([...states.values()].find((state) => state.context === context) as ContextState).scope;
}

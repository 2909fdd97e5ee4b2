// page.context(): one browser's cookies and tabs, in the form of Playwright's BrowserContext.
import type * as API from '../../manifest/api.d.ts';
import { timeoutOf } from '../arguments.ts';
import { call, callSync } from '../host.ts';
import { URL } from '../platform/url.ts';
import { chainOf } from './builders.ts';
import { expect } from './events.ts';
import { expose, sendCommand, setBrowserOf } from './expose.ts';
import { WAIT_MS } from './link.ts';
import { matchOf } from './matching.ts';
import type * as generated from './members.gen.ts';

function appliesTo({ domain = '', path = '/', secure }: API.Cookie, address: string): boolean {
  const { hostname, pathname, protocol } = new URL(address);
  const onHost = domain.startsWith('.') ? `.${hostname}`.endsWith(domain) : hostname === domain;
  return onHost && pathname.startsWith(path) && (!secure || protocol === 'https:' || hostname === 'localhost');
}

export interface BrowserContext extends generated.BrowserContextCommands {}
export class BrowserContext implements API.BrowserContext {
  readonly #pageOf: (info: API.TabInfo) => API.Page;
  readonly #browser: string;

  constructor(browser: string, pageOf: (info: API.TabInfo) => API.Page) {
    setBrowserOf(this, browser);
    this.#browser = browser;
    this.#pageOf = pageOf;
  }

  async cookies(urls: string | string[] = []): Promise<API.Cookie[]> {
    const addresses = [urls].flat();
    const all = await call<API.Cookie[]>('cookies.get', { browser: this.#browser });
    return all.filter((cookie) => addresses.length === 0 || addresses.some((address) => appliesTo(cookie, address)));
  }

  addCookies(cookies: API.Cookie[]): Promise<void> {
    const isWhole = (cookie: API.Cookie): boolean =>
      typeof cookie?.name === 'string' && typeof cookie.value === 'string' && Boolean(cookie.url ?? cookie.domain);
    if (!Array.isArray(cookies) || !cookies.every(isWhole))
      throw new TypeError('addCookies takes a list of { name, value }, each with a url or a domain');
    return call('cookies.set', { browser: this.#browser, cookies });
  }

  async clearCookies(options: { name?: API.Text; domain?: API.Text; path?: API.Text } = {}): Promise<void> {
    const tests = Object.entries(options).filter(([, wanted]) => wanted !== undefined);
    if (tests.length === 0) return call('cookies.set', { browser: this.#browser, replace: true });
    const filter = Object.fromEntries(tests.map(([field, wanted]) => [field, matchOf(wanted, true)]));
    return call('cookies.remove', { browser: this.#browser, ...filter });
  }

  pages(): API.Page[] {
    return callSync<API.TabInfo[]>('tabs.list', { browser: this.#browser, brief: true }).map(this.#pageOf);
  }

  async newPage(): Promise<API.Page> {
    return this.#pageOf(await call('tabs.new', { browser: this.#browser }));
  }

  waitForEvent(event: 'page', options?: API.Expect | API.Listener): Promise<API.Page> {
    if (event !== 'page')
      throw new TypeError("a context has only the event 'page'. For the others, use page.waitForEvent()");
    const {
      predicate,
      timeoutMs,
      timeout = timeoutMs ?? WAIT_MS,
    }: API.Expect = typeof options === 'function' ? { predicate: options } : (options ?? {});
    const sources = this.pages().map((page) => chainOf(page).link.events);
    return expect(sources, {
      kind: 'popup',
      test: predicate,
      timeout,
      missed: () => `no new tab opened within ${timeout} ms`,
    });
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return call(name, { ...params, timeout: timeoutOf(wait), browser: this.#browser });
  }
}
expose(BrowserContext, 'BrowserContext', 'context');

// The Browser object, with browser.tabs (the agent's tabs) and browser.user (the user's).
import type * as API from '../../manifest/api.d.ts';
import { requireString, timeoutOf } from '../arguments.ts';
import { call } from '../host.ts';
import { part } from '../parts.ts';
import { Capabilities } from './capabilities.ts';
import { contextOf, listContexts } from './context.ts';
import { Emitter, Listenable } from './events.ts';
import { expose, sendCommand, setBrowserOf } from './expose.ts';
import * as generated from './members.gen.ts';
import { tabOf } from './tab.ts';

function idOf(tab: string | { id: string }): string {
  return requireString(typeof tab === 'object' && tab !== null ? tab.id : tab, "a tab's id");
}

export interface Tabs extends generated.TabsCommands {}
export class Tabs implements API.Tabs {
  readonly #browser: string;

  constructor(browser: string) {
    this.#browser = browser;
  }

  async selected(): Promise<API.Tab | undefined> {
    const info = await call<API.TabInfo | undefined>('tabs.selected', { browser: this.#browser });
    return info && tabOf(info, this.#browser);
  }

  async get(id: string): Promise<API.Tab> {
    return tabOf(await call('tab.select', { browser: this.#browser, tab: idOf(id) }), this.#browser);
  }

  async new(): Promise<API.Tab> {
    return tabOf(await call('tabs.new', { browser: this.#browser }), this.#browser);
  }

  finalize(options?: Parameters<API.Tabs['finalize']>[0]): Promise<void> {
    const keep = options?.keep?.map(({ tab, status }) => ({ tab: idOf(tab), mark: status }));
    return call('tabs.finalize', { browser: this.#browser, keep });
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return call(name, { ...params, timeout: timeoutOf(wait), browser: this.#browser });
  }
}
expose(Tabs, generated.Tabs, 'tabs');

function timeOf(date: string | Date | undefined): number | undefined {
  const time = date === undefined ? undefined : new Date(date).getTime();
  if (Number.isNaN(time)) throw new TypeError(`from and to must be dates, such as '2026-01-31', not ${date}`);
  return time;
}

class BrowserUser implements API.BrowserUser {
  readonly #browser: string;

  constructor(browser: string) {
    setBrowserOf(this, browser);
    this.#browser = browser;
  }

  async openTabs(): Promise<Array<{ id: string; title?: string; url?: string }>> {
    const tabs = await call<API.TabInfo[]>('tabs.list', { browser: this.#browser, users: true });
    return tabs.filter(({ url }) => url !== 'about:blank').map(({ id, title, url }) => ({ id, title, url }));
  }

  async claimTab(tab: string | { id: string }): Promise<API.Tab> {
    return tabOf(await call('tabs.claim', { browser: this.#browser, id: idOf(tab) }), this.#browser);
  }

  history(options?: Parameters<API.BrowserUser['history']>[0]): ReturnType<API.BrowserUser['history']> {
    const { from, to, limit = 100, queries } = options ?? {};
    return call('user.history', { browser: this.#browser, from: timeOf(from), to: timeOf(to), limit, queries });
  }
}
expose(BrowserUser, generated.BrowserUser, 'user');

export interface Browser extends generated.BrowserCommands {}
export class Browser extends Listenable implements API.Browser {
  readonly tabs: API.Tabs;
  readonly user: API.BrowserUser;
  readonly capabilities: API.Capabilities;

  readonly #events: Emitter;

  constructor(readonly browserId: string) {
    const events = new Emitter('browser', 'context disconnected');
    super(events);
    setBrowserOf(this, browserId);
    this.#events = events;
    this.tabs = new Tabs(browserId);
    this.user = new BrowserUser(browserId);
    this.capabilities = new Capabilities(browserId, 'browser');
  }

  /** Checks the name and then ignores it, because no browser has a place to show it. */
  async nameSession(name: string): Promise<void> {
    if (!requireString(name, "the session's name").trim()) throw new TypeError("the session's name must not be blank");
  }

  async newContext(options?: API.ContextOptions): Promise<API.BrowserContext> {
    const context = await part('contexts').newContext(this.browserId, options);
    this.#events.emit('context', context);
    return context;
  }

  /** With options, the page gets a context of its own, which closes when the cell closes the page. */
  async newPage(options?: API.ContextOptions): Promise<API.Page> {
    if (Object.keys(options ?? {}).length === 0) return contextOf(this.browserId).context.newPage();
    const context = await this.newContext(options);
    return Object.assign(await context.newPage(), { close: () => context.close() });
  }

  contexts(): API.BrowserContext[] {
    return listContexts(this.browserId).map(({ id }, i) => contextOf(this.browserId, i === 0 ? undefined : id).context);
  }

  browserType(): object {
    return part('contexts').chromium;
  }

  /** A browser that has gone is replaced at its next use, so a session is always connected. */
  isConnected(): boolean {
    return true;
  }

  async close(options?: { reason?: string }): Promise<void> {
    for (const context of this.contexts().reverse()) await context.close(options);
    this.#events.emit('disconnected', this);
  }

  toJSON(): object {
    return { browserId: this.browserId };
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return call(name, { ...params, timeout: timeoutOf(wait), browser: this.browserId });
  }
}
expose(Browser, generated.Browser, 'browser');

const browsers = new Map<string, Browser>();

export function browserOf(id: string): API.Browser {
  if (!browsers.has(id)) browsers.set(id, new Browser(id));
  return browsers.get(id) as Browser;
}

// The top of the object graph: agent, its browsers, and their tabs.
import type * as API from '../../manifest/api.d.ts';
import { computer } from '../computer/computer.ts';
import { computerUse } from '../computer/use.ts';
import { BrowserCommandError, call, callSync } from '../host.ts';
import { expose } from './expose.ts';
import { requireString } from './link.ts';
import { Capabilities, context, tabOf } from './tab.ts';

function idOf(tab: string | { id: string }): string {
  return requireString(typeof tab === 'object' && tab !== null ? tab.id : tab, "a tab's id");
}

class Tabs implements API.Tabs {
  list(): Promise<API.TabInfo[]> {
    return call('tabs.list');
  }

  async selected(): Promise<API.Tab | undefined> {
    const info = await call<API.TabInfo | undefined>('tabs.selected');
    return info && tabOf(info);
  }

  async get(id: string): Promise<API.Tab> {
    return tabOf(await call('tab.select', { tab: idOf(id) }));
  }

  async new(): Promise<API.Tab> {
    return tabOf(await call('tabs.new'));
  }

  finalize(options?: Parameters<API.Tabs['finalize']>[0]): Promise<void> {
    return call('tabs.finalize', { keep: options?.keep?.map(({ tab, status }) => ({ tab: idOf(tab), mark: status })) });
  }
}
expose(Tabs, 'Tabs', 'tabs');

class BrowserUser implements API.BrowserUser {
  async openTabs(): Promise<Array<{ id: string; title?: string; url?: string }>> {
    const tabs = await call<API.TabInfo[]>('tabs.list', { users: true });
    return tabs.filter(({ url }) => url !== 'about:blank').map(({ id, title, url }) => ({ id, title, url }));
  }

  async claimTab(tab: string | { id: string }): Promise<API.Tab> {
    return tabOf(await call('tabs.claim', { id: idOf(tab) }));
  }
}
expose(BrowserUser, 'BrowserUser', 'user');

class Browser implements API.Browser {
  readonly tabs: API.Tabs = new Tabs();
  readonly user: API.BrowserUser = new BrowserUser();
  readonly capabilities: API.Capabilities = new Capabilities('browser');

  constructor(readonly browserId: string) {}

  /** A headless browser has no window to show the name in. */
  async nameSession(name: string): Promise<void> {
    if (!requireString(name, "the session's name").trim()) throw new TypeError("the session's name must not be blank");
  }

  documentation(): Promise<string> {
    return call('manual.browser');
  }

  version(): Promise<string> {
    return call('browser.version');
  }

  newPage(): Promise<API.Page> {
    return context.newPage();
  }

  contexts(): API.BrowserContext[] {
    return [context];
  }

  toJSON(): object {
    return { browserId: this.browserId };
  }
}
expose(Browser, 'Browser', 'browser');

let browser: Browser | undefined;

export function currentBrowser(): API.Browser {
  browser ??= new Browser(callSync<API.BrowserDescriptor>('browser.describe').id);
  return browser;
}

let selected: API.Tab | undefined;

/** The cell's tab and page are one tab, fixed when either is first used. */
export function currentTab(): API.Tab {
  selected ??= tabOf(callSync('tabs.selected', { open: true }));
  return selected;
}

class Browsers implements API.Browsers {
  async list(): Promise<API.BrowserDescriptor[]> {
    return [await call<API.BrowserDescriptor>('browser.describe')];
  }

  async get(idOrType: string): Promise<API.Browser> {
    const all = await this.list();
    if (all.some(({ id, type }) => idOrType === id || idOrType === type)) return currentBrowser();
    const message = `Browser '${idOrType}' is unavailable. There is: ${all.map(({ type }) => type).join(', ')}. agent.browsers.getDefault() gives it`;
    throw new BrowserCommandError({ code: 'backend_unavailable', message });
  }

  async getDefault(): Promise<API.Browser> {
    return currentBrowser();
  }

  /** A session has one back end, which so serves every address. */
  async getForUrl(url: string): Promise<API.Browser> {
    requireString(url, 'the address');
    return currentBrowser();
  }

  async open(url?: string, options?: { reuseTab?: boolean }): Promise<API.Tab> {
    const address = url === undefined ? undefined : requireString(url, 'the address');
    const tab = tabOf(await call('tabs.new', { url: address, reuse: options?.reuseTab !== false }));
    if (address !== undefined) await tab.goto(address);
    return tab;
  }
}
expose(Browsers, 'Browsers', 'browsers');

class Documentation implements API.Documentation {
  get(name: string): Promise<string> {
    if (typeof name !== 'string' || !name.trim()) throw new TypeError("documentation.get takes the name of a page, such as 'overview'");
    return call('manual.page', { name });
  }
}
expose(Documentation, 'Documentation', 'documentation');

class Human implements API.Human {
  ask(reason: string): Promise<{ url: string }> {
    return call('human.ask', { reason: requireString(reason, 'the reason') });
  }

  wait(): Promise<{ notes?: string; pending?: true }> {
    return call('human.wait');
  }

  cancel(): Promise<boolean> {
    return call('human.cancel');
  }
}
expose(Human, 'Human', 'agent.human');

export const agent: API.Agent = { browsers: new Browsers(), documentation: new Documentation(), human: new Human(), computer, computerUse };

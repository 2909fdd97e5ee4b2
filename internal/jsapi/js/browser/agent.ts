// The `agent` global, and the choice of the cell's default browser and tab.
import type * as API from '../../manifest/api.d.ts';
import { requireString, timeoutOf } from '../arguments.ts';
import { call, callSync, setup } from '../host.ts';
import { part } from '../parts.ts';
import { Pdf } from '../pdf.ts';
import { Secret } from '../secret.ts';
import { browserOf } from './browser.ts';
import { expose, sendCommand } from './expose.ts';
import * as generated from './members.gen.ts';
import { tabOf } from './tab.ts';

export function currentBrowser(): API.Browser {
  return browserOf(callSync('browsers.choose'));
}

let selected: API.Tab | undefined;
let browserOfSelected: string | undefined;

/**
 * Returns the tab behind the `tab` and `page` globals, which is fixed when either is first used.
 */
export function currentTab(): API.Tab {
  if (selected) return selected;
  const [only, other] = Object.keys(setup.browsers);
  const browser = only && !other ? only : currentBrowser().browserId;
  selected = tabOf(callSync('tabs.selected', { browser, open: true }), browser);
  browserOfSelected = browser;
  return selected;
}

async function choose(by: 'name' | 'url' | 'default', text?: string): Promise<API.Browser> {
  return browserOf(await call('browsers.choose', { by, text }));
}

export interface Browsers extends generated.BrowsersCommands {}
export class Browsers implements API.Browsers {
  get(idOrType: string): Promise<API.Browser> {
    return choose('name', String(idOrType));
  }

  getDefault(): Promise<API.Browser> {
    return choose('default');
  }

  getForUrl(url: string): Promise<API.Browser> {
    return choose('url', requireString(url, 'the address'));
  }

  async open(url?: string, options?: { reuseTab?: boolean }): Promise<API.Tab> {
    const address = url === undefined ? undefined : requireString(url, 'the address');
    const browser = (await choose('default')).browserId;
    const tab = tabOf(await call('tabs.new', { browser, url: address, reuse: options?.reuseTab !== false }), browser);
    if (address !== undefined) await tab.goto(address);
    return tab;
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return call(name, { ...params, timeout: timeoutOf(wait) });
  }
}
expose(Browsers, generated.Browsers, 'browsers');

class Documentation implements API.Documentation {
  get(name: string): Promise<string> {
    if (typeof name !== 'string' || !name.trim())
      throw new TypeError("documentation.get takes the name of a page, such as 'overview'");
    return call('manual.page', { name });
  }
}
expose(Documentation, generated.Documentation, 'documentation');

export interface Human extends generated.HumanCommands {}
export class Human implements API.Human {
  ask(reason: string): Promise<{ url: string }> {
    return call('human.ask', { reason: requireString(reason, 'the reason') });
  }

  confirm(question: string): Promise<boolean> {
    return call('human.confirm', { reason: requireString(question, 'the question') });
  }

  async askSecret(reason: string): Promise<API.Secret | { pending: true }> {
    const request = { reason: requireString(reason, 'the reason'), tab: currentTab().id, browser: browserOfSelected };
    const name = await call<string>('human.askSecret', request);
    return name ? new Secret(name) : { pending: true };
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return call(name, { ...params, timeout: timeoutOf(wait) });
  }
}
expose(Human, generated.Human, 'agent.human');

class Secrets implements API.Secrets {
  list(): Promise<API.SecretInfo[]> {
    return call('secrets.list', {});
  }
}
expose(Secrets, generated.Secrets, 'agent.secrets');

export const agent: API.Agent = {
  browsers: new Browsers(),
  documentation: new Documentation(),
  human: new Human(),
  pdf: new Pdf(),
  secrets: new Secrets(),
  get computer(): API.Computer {
    return part('computer').computer;
  },
  get computerUse(): API.ComputerUse {
    return part('computer').computerUse;
  },
};

// browser.capabilities and tab.capabilities: ZCode's API for features that only some browsers have.
import type * as API from '../../manifest/api.d.ts';
import { timeoutOf } from '../arguments.ts';
import { BrowserCommandError, call } from '../host.ts';
import { expose, sendCommand, setBrowserOf } from './expose.ts';
import * as generated from './members.gen.ts';

export interface Visibility extends generated.VisibilityCommands {}
export class Visibility implements API.Visibility {
  readonly id: string;
  readonly description: string;
  readonly #browser: string;

  constructor(browser: string, { id, description }: API.Capability) {
    setBrowserOf(this, browser);
    this.#browser = browser;
    this.id = id;
    this.description = description;
  }

  async documentation(): Promise<string> {
    return `${this.description}. get() says whether it is visible, and set(true) or set(false) changes that. Tabs work either way.`;
  }

  set(visible: boolean): Promise<void> {
    if (typeof visible !== 'boolean') throw new TypeError('set takes true or false');
    return call('visibility.set', { browser: this.#browser, visible });
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return call(name, { ...params, timeout: timeoutOf(wait), browser: this.#browser });
  }
}
expose(Visibility, generated.Visibility, 'visibility');

export class Capabilities implements API.Capabilities {
  readonly #browser: string;
  readonly #owner: 'browser' | 'tab';

  constructor(browser: string, owner: 'browser' | 'tab') {
    this.#browser = browser;
    this.#owner = owner;
  }

  async list(): Promise<API.Capability[]> {
    return (await call<API.BrowserDescriptor>('browser.describe', { browser: this.#browser })).capabilities[
      this.#owner
    ];
  }

  async get(id: string): Promise<API.Visibility> {
    const found = (await this.list()).find((capability) => capability.id === id);
    if (!found)
      throw new BrowserCommandError({
        code: 'capability_unsupported',
        message: `Browser capability '${id}' is unavailable`,
      });
    return new Visibility(this.#browser, found);
  }
}
expose(Capabilities, generated.Capabilities, 'capabilities');

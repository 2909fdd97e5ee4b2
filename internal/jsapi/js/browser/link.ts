// The channel to one tab. Its Page, frames, locators and input objects all share it.
import type * as API from '../../manifest/api.d.ts';
import { timeoutOf } from '../arguments.ts';
import { BrowserCommandError, call, callSync } from '../host.ts';
import { Emitter } from './events.ts';

export const WAIT_MS = 30_000;

export class Link {
  readonly events: Emitter;
  page!: API.Page;
  /** The timeouts from setDefaultTimeout and setDefaultNavigationTimeout. */
  defaults: { action?: number; navigation?: number } = {};
  closed = false;

  constructor(
    public info: API.TabInfo,
    readonly browser: string,
  ) {
    this.events = new Emitter(info.id);
  }

  call<T = void>(method: string, params: object = {}, data?: string): Promise<T> {
    return call<T>(method, { ...params, browser: this.browser, tab: this.info.id }, data);
  }

  /** Fetches the tab's current info. For a closed tab, it returns the last info that it had. */
  refresh(): API.TabInfo {
    try {
      this.info = callSync('tab.info', { browser: this.browser, tab: this.info.id });
    } catch (error) {
      if ((error as BrowserCommandError).code !== 'backend_unavailable') throw error;
      this.closed = true;
    }
    return this.info;
  }

  /** Returns the timeout for an action, or undefined to use the runner's default. */
  timeout(options?: API.Wait | null): number | undefined {
    return timeoutOf(options) ?? this.defaults.action;
  }

  navigation(options?: API.Navigate | null): { waitUntil?: string; timeout?: number } {
    // Models also write Puppeteer's networkidle0 and networkidle2.
    const waitUntil = options?.waitUntil?.replace(/^networkidle[02]$/, 'networkidle');
    return {
      waitUntil,
      timeout: timeoutOf(options) ?? this.defaults.navigation ?? this.defaults.action,
    };
  }
}

export function timedOut(message: string): Error {
  return new BrowserCommandError({ code: 'timeout', message });
}

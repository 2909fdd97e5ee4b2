// A Link sends requests about one tab, and holds the tab's listeners and default timeouts. The tab's Page,
// frames, locators and input objects all share it.
import type * as API from '../../manifest/api.d.ts';
import { timeoutOf } from '../arguments.ts';
import { type BrowserCommandError, call, callSync, post } from '../host.ts';
import type { ContextState, Scope } from './context.ts';
import { Emitter } from './events.ts';

const PAGE_EVENTS =
  'dialog dialogclosed popup download filechooser console pageerror request response requestfinished requestfailed ' +
  'websocket worker frameattached framedetached framenavigated domcontentloaded load close crash';

/** The timeouts from setDefaultTimeout and setDefaultNavigationTimeout. */
export interface Defaults {
  action?: number;
  navigation?: number;
}

export class Link {
  readonly events: Emitter;
  page!: API.Page;
  defaults: Defaults = {};
  closed = false;

  constructor(
    public info: API.TabInfo,
    readonly browser: string,
    readonly context: ContextState,
  ) {
    this.events = new Emitter('tab', PAGE_EVENTS, (kind, interest) =>
      post('listen', { source: info.id, kind, interest }),
    );
  }

  /** Names the tab in a request. */
  get scope(): Scope {
    return { browser: this.browser, context: this.info.context, tab: this.info.id };
  }

  call<T = void>(method: string, params: object = {}, data?: string): Promise<T> {
    return call<T>(method, { ...params, ...this.scope }, data);
  }

  callSync<T = void>(method: string, params: object = {}): T {
    return callSync<T>(method, { ...params, ...this.scope });
  }

  /** Fetches the tab's current info. For a closed tab, it returns the last info that it had. */
  refresh(): API.TabInfo {
    try {
      this.info = this.callSync('tab.info');
    } catch (error) {
      if ((error as BrowserCommandError).code !== 'backend_unavailable') throw error;
      this.closed = true;
    }
    return this.info;
  }

  /** Returns the timeout for an action, or undefined to use the runner's default. */
  timeout(options?: API.Wait | null): number | undefined {
    return timeoutOf(options) ?? this.defaults.action ?? this.context.defaults.action;
  }

  /** Reports whether a method that takes a selector must find only one element. */
  isStrict(options: unknown): boolean {
    return (options as { strict?: boolean } | null | undefined)?.strict ?? this.info.strictSelectors ?? false;
  }

  navigation(options?: API.Navigate | null): { waitUntil?: string; timeout?: number } {
    // Models also write Puppeteer's networkidle0 and networkidle2.
    const waitUntil = options?.waitUntil?.replace(/^networkidle[02]$/, 'networkidle');
    const { action, navigation } = this.defaults;
    return {
      waitUntil,
      timeout: timeoutOf(options) ?? navigation ?? action ?? this.context.defaults.navigation ?? this.timeout(),
    };
  }
}

// What the objects of one tab share.
import type * as API from '../../manifest/api.d.ts';
import { BrowserCommandError, call, callSync } from '../host.ts';
import { Emitter } from './events.ts';

export const WAIT_MS = 30_000;

export class Link {
  readonly events: Emitter;
  page!: API.Page;
  /** What setDefaultTimeout and setDefaultNavigationTimeout set. */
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

  /** The tab as it is now, or as it was last seen if it has closed. */
  refresh(): API.TabInfo {
    try {
      this.info = callSync('tab.info', { browser: this.browser, tab: this.info.id });
    } catch (error) {
      if ((error as BrowserCommandError).code !== 'backend_unavailable') throw error;
      this.closed = true;
    }
    return this.info;
  }

  /** Undefined leaves the choice to the runner. */
  timeout(options?: API.Wait | null): number | undefined {
    return options?.timeout ?? options?.timeoutMs ?? this.defaults.action;
  }

  navigation(options?: API.Navigate | null): { waitUntil?: string; timeout?: number } {
    // Puppeteer's names for it come from habit too.
    const waitUntil = options?.waitUntil?.replace(/^networkidle[02]$/, 'networkidle');
    return {
      waitUntil,
      timeout: options?.timeout ?? options?.timeoutMs ?? this.defaults.navigation ?? this.defaults.action,
    };
  }
}

export function timedOut(message: string): Error {
  return new BrowserCommandError({ code: 'timeout', message });
}

export function requireString(value: unknown, what: string): string {
  if (typeof value === 'string') return value;
  throw new TypeError(
    `${what} must be a string, not ${value instanceof Promise ? 'a promise: put await before it' : value === null ? 'null' : typeof value}`,
  );
}

export function requirePoint(x: unknown, y: unknown): API.Point {
  if (!Number.isFinite(x) || !Number.isFinite(y)) throw new TypeError('x and y must be numbers');
  return { x: x as number, y: y as number };
}

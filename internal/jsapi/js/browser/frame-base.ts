// The base class of Page and Frame.
import type * as API from '../../manifest/api.d.ts';
import { requireString } from '../arguments.ts';
import { part } from '../parts.ts';
import { now, sleep } from '../platform/timers.ts';
import { type FrameData, type RequestData, WAIT_TIMEOUT_MS } from '../types.gen.ts';
import { Builders, chainOf, pinned } from './builders.ts';
import { nextEvent } from './events.ts';
import { expose, sendCommand } from './expose.ts';
import type { Link } from './link.ts';
import { rootLocator } from './locator.ts';
import { urlTest } from './matching.ts';
import * as generated from './members.gen.ts';
import { responseOf } from './network.ts';
import { evaluate, evaluateHandle, look, snapshot } from './page-operations.ts';

/** Shorthands: page.click(selector, ...) calls page.locator(selector).click(...), and so on. */
const ACTIONS = [
  'click',
  'dblclick',
  'tap',
  'hover',
  'fill',
  'type',
  'press',
  'check',
  'uncheck',
  'setChecked',
  'selectOption',
  'setInputFiles',
  'focus',
  'dispatchEvent',
] as const;
const READERS = [
  'innerText',
  'textContent',
  'innerHTML',
  'inputValue',
  'getAttribute',
  'isVisible',
  'isHidden',
  'isEnabled',
  'isDisabled',
  'isChecked',
  'isEditable',
] as const;
type Shorthands = Pick<API.Surface, (typeof ACTIONS)[number] | (typeof READERS)[number]>;

const WithShorthands = Builders as new (...args: ConstructorParameters<typeof Builders>) => Builders & Shorthands;

export interface Surface extends generated.SurfaceCommands {}
export abstract class Surface extends WithShorthands implements API.Surface {
  get #link(): Link {
    return chainOf(this).link;
  }

  #send<T = void>(method: string, params: object): Promise<T> {
    return this.#link.call<T>(method, { ...params, frame: chainOf(this).frame });
  }

  abstract url(): string;

  get webmcp(): API.WebMCP {
    return new (part('devtools').WebMCP)(this);
  }

  content(options?: { includeShadow?: boolean }): Promise<string> {
    return this.#send('readPage', { property: options?.includeShadow ? 'contentWithShadow' : 'content' });
  }

  ref(ref: string): API.Locator {
    return pinned(this, requireString(ref, 'a ref').replace(/^\[?(?:ref=|@)?(\w+)\]?$/, '$1'));
  }

  look(options?: API.Look): Promise<string> {
    return look(this, options);
  }

  snapshot(options?: API.View): Promise<string> {
    return snapshot(this, 'model', options);
  }

  domSnapshot(): Promise<string> {
    return snapshot(this, 'aria');
  }

  ariaSnapshot(options?: API.Aria): Promise<string> {
    return rootLocator(this).ariaSnapshot(options);
  }

  ariaSnapshotJSON(options?: API.Aria): Promise<unknown> {
    return rootLocator(this).ariaSnapshotJSON(options);
  }

  markdown(options?: API.Prose): Promise<string> {
    return snapshot(this, 'markdown', options);
  }

  async goto(url: string, options?: API.Goto): Promise<API.Response | null> {
    const address =
      typeof url === 'object' && url !== null && 'href' in url ? String(url) : requireString(url, 'the address');
    return responseOf(
      this.#link,
      await this.#send<RequestData | null>('goto', {
        url: address,
        referer: options?.referer,
        ...this.#link.navigation(options),
      }),
    );
  }

  setContent(html: string, options?: API.Navigate): Promise<void> {
    return this.#send('setContent', { html: requireString(html, 'the HTML'), ...this.#link.navigation(options) });
  }

  evaluate<T>(script: API.Script, arg?: unknown, options?: API.Evaluate): Promise<T> {
    return evaluate(this, '', script, arg, options);
  }

  evaluateHandle(script: API.Script, arg?: unknown, options?: API.Evaluate): Promise<API.JSHandle> {
    return evaluateHandle(this, '', script, arg, options);
  }

  addScriptTag(options: API.ScriptTag): Promise<API.ElementHandle> {
    return part('handles').addTag(this, true, options);
  }

  addStyleTag(options: API.ScriptTag): Promise<API.ElementHandle> {
    return part('handles').addTag(this, false, options);
  }

  async waitForLoadState(
    state?: API.LoadState | (API.Wait & { state?: API.LoadState }),
    options?: API.Wait,
  ): Promise<void> {
    const given = typeof state === 'object' && state !== null ? state : { ...options, state };
    await this.#send('waitForLoad', this.#link.navigation({ ...given, waitUntil: given.state }));
  }

  /**
   * Waits for a navigation to a matching URL, and then for the load state. With `already`, the frame's
   * current URL counts too. Returns the response if a new document was loaded, and otherwise null.
   */
  async #arrive(
    wanted: API.UrlTest | undefined,
    options: API.Navigate | undefined,
    already: boolean,
  ): Promise<API.Response | null> {
    const { frame, link } = chainOf(this);
    const passes = wanted === undefined ? (): boolean => true : urlTest(wanted, link.info.baseURL);
    const { timeout = WAIT_TIMEOUT_MS, waitUntil } = link.navigation(options);
    const began = now();
    let isNewDocument: boolean | undefined;
    const arrival = {
      kind: 'framenavigated',
      test(_: unknown, moved: FrameData): boolean {
        isNewDocument = moved.isNewDocument;
        return (frame ? moved.id === frame : !moved.parent) && passes(moved.url);
      },
      timeout,
      missed: (): string =>
        `the page did not go to ${wanted ?? 'another address'} within ${timeout} ms. It is at ${this.url()}`,
    };
    // The listener is added before the current URL is read, so no navigation is missed in between.
    await nextEvent(link.events, { ...arrival, satisfied: () => already && passes(this.url()) });
    const remaining = timeout && Math.max(1, timeout - (now() - began));
    const request = await this.#send<RequestData | null>('waitForLoad', {
      waitUntil,
      timeout: remaining,
      lenient: waitUntil === undefined,
    });
    return isNewDocument ? responseOf(link, request) : null;
  }

  async waitForURL(url: API.UrlTest, options?: API.Navigate): Promise<void> {
    urlTest(url);
    await this.#arrive(url, options, true);
  }

  waitForNavigation(options?: API.NavigateTo): Promise<API.Response | null> {
    return this.#arrive(options?.url, options, false);
  }

  async expectNavigation<T>(action: () => T, options?: API.NavigateTo): Promise<Awaited<T>> {
    // An action returns only after any navigation that it started has committed.
    const value = await action();
    await (options?.url === undefined
      ? this.#send('waitForLoad', this.#link.navigation(options))
      : this.#arrive(options.url, options, true));
    return value;
  }

  waitForFunction(script: API.Script, arg?: unknown, options?: API.Poll): Promise<API.JSHandle> {
    // Models often pass the options in place of arg. So arg is also read as the options if the
    // script is a string, or a function that declares no parameter.
    const slipped =
      options === undefined && (typeof script === 'string' || script?.length === 0)
        ? (arg as API.Poll | null)
        : undefined;
    return part('handles').waitForFunction(this, script, arg, options ?? slipped ?? {});
  }

  waitForSelector(selector: string, options?: API.Presence): Promise<API.ElementHandle | null> {
    return part('handles').waitForElement(this, selector, options);
  }

  async waitForTimeout(ms: number): Promise<void> {
    if (!Number.isFinite(ms) || ms < 0) throw new TypeError('waitForTimeout takes a number of milliseconds, from 0');
    await sleep(ms);
  }

  $(selector: string, options?: { strict?: boolean }): Promise<API.ElementHandle | null> {
    return rootLocator(this).$(selector, options);
  }

  $$(selector: string): Promise<API.ElementHandle[]> {
    return rootLocator(this).$$(selector);
  }

  $eval<T>(selector: string, script: API.Script, arg?: unknown): Promise<T> {
    return rootLocator(this).$eval(selector, script, arg);
  }

  $$eval<T>(selector: string, script: API.Script, arg?: unknown): Promise<T> {
    return rootLocator(this).$$eval(selector, script, arg);
  }

  dragAndDrop(source: string, target: string, options?: API.Drag): Promise<void> {
    return oneOf(this, source, options).dragTo(oneOf(this, target, options), options);
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return this.#send(name, { ...params, timeout: wait && this.#link.timeout(wait) });
  }
}

/** As in Playwright, a method that takes a selector uses the first match unless it is strict. */
function oneOf(surface: Surface, selector: string, options: unknown): API.Locator {
  const all = surface.locator(selector);
  return chainOf(surface).link.isStrict(options) ? all : all.first().describe(chainOf(all).label);
}

for (const name of [...ACTIONS, ...READERS]) {
  const shorthand = function (this: Surface, selector: string, ...args: unknown[]): unknown {
    const target = oneOf(this, selector, args.at(-1));
    return Reflect.apply(target[name], target, args);
  };
  Object.defineProperty(Surface.prototype, name, { value: shorthand, writable: true, configurable: true });
}
expose(Surface, generated.Surface, 'page');

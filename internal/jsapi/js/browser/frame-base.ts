// The base class of Page and Frame.
import type * as API from '../../manifest/api.d.ts';
import { requireString } from '../arguments.ts';
import type { BrowserCommandError } from '../host.ts';
import { now, sleep } from '../platform/timers.ts';
import type { FrameData, RequestData } from '../types.gen.ts';
import { Builders, chainOf, pinned, queryOf } from './builders.ts';
import { expect } from './events.ts';
import { expose, sendCommand } from './expose.ts';
import { type Link, timedOut, WAIT_MS } from './link.ts';
import { rootLocator } from './locator.ts';
import { urlTest } from './matching.ts';
import type * as generated from './members.gen.ts';
import { responseOf } from './network.ts';
import { evaluate, look, snapshot } from './page-operations.ts';

/** Shorthands: page.click(selector, ...) calls page.locator(selector).click(...), and so on. */
const ACTIONS = [
  'click',
  'dblclick',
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

  ariaSnapshot(options?: API.Wait): Promise<string> {
    return snapshot(this, 'aria', options);
  }

  markdown(options?: API.Prose): Promise<string> {
    return snapshot(this, 'markdown', options);
  }

  async goto(url: string, options?: API.Navigate): Promise<API.Response | null> {
    const address =
      typeof url === 'object' && url !== null && 'href' in url ? String(url) : requireString(url, 'the address');
    return responseOf(
      this.#link,
      await this.#send<RequestData | null>('goto', { url: address, ...this.#link.navigation(options) }),
    );
  }

  setContent(html: string, _?: API.Navigate): Promise<void> {
    return this.#send('setContent', { html: requireString(html, 'the HTML') });
  }

  evaluate<T>(script: API.Script, arg?: unknown, options?: API.Wait): Promise<T> {
    return evaluate(this, '', script, arg, options);
  }

  waitForLoadState(state?: API.LoadState | (API.Wait & { state?: API.LoadState }), options?: API.Wait): Promise<void> {
    const given = typeof state === 'object' && state !== null ? state : { ...options, state };
    return this.#send('waitForLoad', this.#link.navigation({ ...given, waitUntil: given.state }));
  }

  /**
   * Waits for a navigation to a matching URL, and then for the load state. With `acceptCurrent`,
   * the URL that the frame already has counts too.
   */
  async #arrive(wanted: API.UrlTest | undefined, options: API.Navigate | undefined, already: boolean): Promise<void> {
    const { frame, link } = chainOf(this);
    const passes = wanted === undefined ? (): boolean => true : urlTest(wanted);
    const { timeout = WAIT_MS, waitUntil } = link.navigation(options);
    const began = now();
    const arrival = {
      kind: 'framenavigated',
      test: (_: unknown, moved: FrameData): boolean =>
        (frame ? moved.id === frame : !moved.parent) && passes(moved.url),
      timeout,
      missed: (): string =>
        `the page did not go to ${wanted ?? 'another address'} within ${timeout} ms. It is at ${this.url()}`,
    };
    // The listener is added before the current URL is read, so no navigation is missed in between.
    await expect([link.events], { ...arrival, satisfied: () => already && passes(this.url()) });
    const remaining = timeout && Math.max(1, timeout - (now() - began));
    await this.#send('waitForLoad', { waitUntil, timeout: remaining, lenient: waitUntil === undefined });
  }

  waitForURL(url: API.UrlTest, options?: API.Navigate): Promise<void> {
    urlTest(url);
    return this.#arrive(url, options, true);
  }

  async waitForNavigation(options?: API.NavigateTo): Promise<null> {
    await this.#arrive(options?.url, options, false);
    return null;
  }

  async expectNavigation<T>(action: () => T, options?: API.NavigateTo): Promise<Awaited<T>> {
    // An action returns only after any navigation that it started has committed.
    const value = await action();
    await (options?.url === undefined
      ? this.#send('waitForLoad', this.#link.navigation(options))
      : this.#arrive(options.url, options, true));
    return value;
  }

  async waitForFunction<T>(
    script: API.Script,
    arg?: unknown,
    options?: API.Poll,
  ): Promise<{ jsonValue(): Promise<T> }> {
    // Models often pass the options in place of arg. If the script takes no parameter, arg can only
    // have been meant as options.
    const slipped =
      options === undefined && (typeof script === 'string' || script?.length === 0)
        ? (arg as API.Poll | null)
        : undefined;
    const settings = options ?? slipped ?? {};
    const timeout = this.#link.timeout(settings) ?? WAIT_MS;
    for (const began = now(); ; await sleep(typeof settings.polling === 'number' ? settings.polling : 30)) {
      const value = await evaluate<T>(this, '', script, arg).catch((error: BrowserCommandError) => {
        if (!error.message.startsWith('the page navigated')) throw error;
      });
      if (value) return Object.defineProperty({ jsonValue: async () => value }, 'toJSON', { value: () => value });
      if (timeout > 0 && now() - began >= timeout)
        throw timedOut(`the function still gave ${JSON.stringify(value)} after ${timeout} ms`);
    }
  }

  async waitForSelector(selector: string, options?: API.Presence): Promise<API.Locator | null> {
    const { state = 'visible' } = options ?? {};
    // Any match satisfies "attached" and "visible". For "detached" and "hidden", none may be left.
    const target = this.locator(selector, { visible: state === 'visible' || state === 'hidden' ? true : undefined })
      .first()
      .describe(`locator('${selector}')`);
    const ref = await this.#link.call<string>('waitFor', { query: queryOf(target, options), state });
    return ref ? pinned(this, ref) : null;
  }

  async waitForTimeout(ms: number): Promise<void> {
    if (!Number.isFinite(ms) || ms < 0) throw new TypeError('waitForTimeout takes a number of milliseconds, from 0');
    await sleep(ms);
  }

  $(selector: string): Promise<API.Locator | null> {
    return rootLocator(this).$(selector);
  }

  $$(selector: string): Promise<API.Locator[]> {
    return rootLocator(this).$$(selector);
  }

  $eval<T>(selector: string, script: API.Script, arg?: unknown): Promise<T> {
    return rootLocator(this).$eval(selector, script, arg);
  }

  $$eval<T>(selector: string, script: API.Script, arg?: unknown): Promise<T> {
    return rootLocator(this).$$eval(selector, script, arg);
  }

  dragAndDrop(source: string, target: string, options?: API.Drag): Promise<void> {
    return this.locator(source).first().dragTo(this.locator(target).first(), options);
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return this.#send(name, { ...params, timeout: wait && this.#link.timeout(wait) });
  }
}

// As in Playwright, a shorthand uses the first match unless its options have strict: true.
for (const name of [...ACTIONS, ...READERS]) {
  const shorthand = function (this: Surface, selector: string, ...args: unknown[]): unknown {
    const all = this.locator(selector);
    const target = args.some((arg) => (arg as { strict?: boolean } | null)?.strict === true)
      ? all
      : all.first().describe(chainOf(all).label);
    return Reflect.apply(target[name], target, args);
  };
  Object.defineProperty(Surface.prototype, name, { value: shorthand, writable: true, configurable: true });
}
expose(Surface, 'Surface', 'page');

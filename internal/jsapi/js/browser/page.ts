// Playwright's Page.
import type * as API from '../../manifest/api.d.ts';
import { requirePoint } from '../arguments.ts';
import { listedError, listedMessage, listedRequest } from '../history-lists.ts';
import { BrowserCommandError, exchange } from '../host.ts';
import { bufferOf } from '../platform/buffer.ts';
import type { MessageData, RequestData } from '../types.gen.ts';
import type { BrowserContext } from './context.ts';
import { type ChooserData, ConsoleMessage, Dialog, Download, FileChooser, pageError } from './event-objects.ts';
import { expect } from './events.ts';
import { expose, sendCommand } from './expose.ts';
import { frameOf, framesOf, lastSeen } from './frame.ts';
import { Surface } from './frame-base.ts';
import { Keyboard, Mouse } from './input.ts';
import { type Link, WAIT_MS } from './link.ts';
import { urlTest } from './matching.ts';
import type * as generated from './members.gen.ts';
import { Request, responseOf } from './network.ts';
import { capture, screenshot } from './page-operations.ts';
import { printParams } from './print.ts';

const MEDIA_FEATURES = {
  media: 'media',
  colorScheme: 'prefers-color-scheme',
  reducedMotion: 'prefers-reduced-motion',
  forcedColors: 'forced-colors',
  contrast: 'prefers-contrast',
};

/** What a Page needs from tab.ts, passed in to avoid an import cycle. */
export interface PageDependencies {
  context: BrowserContext;
  pageOf(info: API.TabInfo): API.Page;
}

function reviver(link: Link, around: PageDependencies): (kind: string, value: never) => unknown {
  const revivers: Record<string, (value: never) => unknown> = {
    console: (value) => new ConsoleMessage(value),
    dialog: (value) => new Dialog(link, value),
    download: (value) => new Download(link, value),
    filechooser: (value) => new FileChooser(link, value),
    framenavigated: (value) => frameOf(link, value),
    pageerror: pageError,
    popup: around.pageOf,
    response: (value) => responseOf(link, value),
  };
  return (kind, value) =>
    kind.startsWith('request') ? new Request(link, value) : (revivers[kind]?.(value) ?? link.page);
}

export interface Page extends generated.PageCommands {}
export class Page extends Surface implements API.Page {
  readonly keyboard: Keyboard;
  readonly mouse: Mouse;
  readonly #link: Link;
  readonly #around: PageDependencies;

  constructor(link: Link, around: PageDependencies) {
    super({ link, frame: '', steps: [], label: '' });
    this.keyboard = new Keyboard(link);
    this.mouse = new Mouse(link);
    this.#link = link;
    this.#around = around;
    link.events.revive = reviver(link, around);
  }

  url(): string {
    return this.#link.refresh().url ?? '';
  }

  async #travel(delta: number, options?: API.Navigate): Promise<API.Response | null> {
    return responseOf(
      this.#link,
      await this.#link.call<RequestData | null>('moveInHistory', { delta, ...this.#link.navigation(options) }),
    );
  }

  goBack(options?: API.Navigate): Promise<API.Response | null> {
    return this.#travel(-1, options);
  }

  goForward(options?: API.Navigate): Promise<API.Response | null> {
    return this.#travel(1, options);
  }

  reload(options?: API.Navigate): Promise<API.Response | null> {
    return this.#travel(0, options);
  }

  async close(): Promise<void> {
    if (!this.isClosed()) await this.#link.call('tab.close');
  }

  isClosed(): boolean {
    this.#link.refresh();
    return this.#link.closed;
  }

  async bringToFront(): Promise<void> {
    await this.#link.call('tab.select');
  }

  screenshot(options?: API.Shot): Promise<Uint8Array> {
    return screenshot(this.#link, options);
  }

  async pdf(options?: API.Print): Promise<Uint8Array> {
    return bufferOf(
      (await exchange('pdf', { tab: this.#link.info.id, print: printParams(options), path: options?.path }))[1],
    );
  }

  async setViewportSize(size: API.Size): Promise<void> {
    const fits = (side: unknown, most: number): boolean =>
      Number.isInteger(side) && (side as number) >= 320 && (side as number) <= most;
    if (!fits(size?.width, 3840) || !fits(size.height, 2160))
      throw new TypeError('a viewport is { width: 320 to 3840, height: 320 to 2160 }, in whole pixels');
    await this.#link.call('viewport', { width: size.width, height: size.height });
  }

  viewportSize(): API.Size | null {
    return this.#link.refresh().viewport;
  }

  emulateMedia(options: API.Media = {}): Promise<void> {
    const given = Object.entries(MEDIA_FEATURES).filter(([option]) => options[option as keyof API.Media] !== undefined);
    return this.#link.call('media', {
      changes: Object.fromEntries(
        given.map(([option, feature]) => [feature, options[option as keyof API.Media] ?? '']),
      ),
    });
  }

  setDefaultTimeout(ms: number): void {
    this.#link.defaults.action = Number(ms);
  }

  setDefaultNavigationTimeout(ms: number): void {
    this.#link.defaults.navigation = Number(ms);
  }

  frames(): API.Frame[] {
    return framesOf(this.#link);
  }

  mainFrame(): API.Frame {
    return this.frames()[0] as API.Frame;
  }

  frame(nameOrTest: string | { name?: string; url?: API.UrlTest }): API.Frame | null {
    const { name, url } = typeof nameOrTest === 'string' ? { name: nameOrTest, url: undefined } : nameOrTest;
    const passes = url === undefined ? (): boolean => true : urlTest(url);
    return (
      this.frames().find((frame) => (name ?? frame.name()) === frame.name() && passes(lastSeen(frame).url)) ?? null
    );
  }

  context(): API.BrowserContext {
    return this.#around.context;
  }

  on(event: API.EventName, listener: API.Listener): API.Page {
    this.#link.events.add(event, { listener });
    return this;
  }

  once(event: API.EventName, listener: API.Listener): API.Page {
    this.#link.events.add(event, { listener, once: true });
    return this;
  }

  off(event: API.EventName, listener: API.Listener): API.Page {
    this.#link.events.remove(event, (entry) => entry.listener === listener);
    return this;
  }

  removeListener(event: API.EventName, listener: API.Listener): API.Page {
    return this.off(event, listener);
  }

  removeAllListeners(event?: API.EventName): API.Page {
    this.#link.events.remove(event, (entry) => !entry.passive);
    return this;
  }

  #expect<T>(kind: string, test: API.Listener | undefined, options: API.Wait | undefined, what: string): Promise<T> {
    const timeout = this.#link.timeout(options) ?? WAIT_MS;
    const missed = (): string =>
      `no ${what} came within ${timeout} ms. Start the wait before the action that causes it, and await it after`;
    return expect<T>([this.#link.events], { kind, test: test && ((event) => test(event)), timeout, missed });
  }

  waitForEvent<T>(event: API.EventName, options?: API.Expect | API.Listener): Promise<T> {
    const settings = typeof options === 'function' ? { predicate: options } : options;
    return this.#expect(event, settings?.predicate, settings, `${event} event`);
  }

  #expectTraffic<T>(kind: string, test: API.Text | API.Listener, options?: API.Wait): Promise<T> {
    if (typeof test === 'function') return this.#expect(kind, test, options, `matching ${kind}`);
    const passes = urlTest(test);
    return this.#expect(kind, (message: API.Request) => passes(message.url()), options, `${kind} for ${test}`);
  }

  waitForRequest(test: API.Text | API.Listener, options?: API.Wait): Promise<API.Request> {
    return this.#expectTraffic('request', test, options);
  }

  waitForResponse(test: API.Text | API.Listener, options?: API.Wait): Promise<API.Response> {
    return this.#expectTraffic('response', test, options);
  }

  async fileChooser(): Promise<API.FileChooser> {
    const data = await this.#link.call<ChooserData | undefined>('chooser');
    if (!data)
      throw new BrowserCommandError({
        code: 'execution_error',
        message: 'the page has not asked for a file. Click what opens its file picker first',
      });
    return new FileChooser(this.#link, data);
  }

  async consoleMessages(): Promise<API.ConsoleMessage[]> {
    return (await this.#link.call<MessageData[]>('history.console')).map((data, index) =>
      listedMessage(new ConsoleMessage(data), data, index),
    );
  }

  async pageErrors(): Promise<Error[]> {
    return (await this.#link.call<MessageData[]>('history.errors')).map((data, index) =>
      listedError(pageError(data), data, index),
    );
  }

  async requests(): Promise<API.Request[]> {
    return (await this.#link.call<RequestData[]>('history.requests')).map((data, index) =>
      listedRequest(new Request(this.#link, data), data, index),
    );
  }

  async elementInfo(options: API.Probe): Promise<Array<{ boundingBox: API.Box }>> {
    const args = { ...options, ...requirePoint(options?.x, options?.y) };
    return JSON.parse(await this.#link.call<string>('elementsAt', args));
  }

  async elementScreenshot(options: API.Probe): Promise<Uint8Array> {
    return capture(this.#link, 'screenshot', {
      shot: {},
      outline: (await this.elementInfo(options)).map((element) => element.boundingBox),
    });
  }

  toJSON(): string {
    return `[page of tab ${this.#link.info.id}, at ${this.url()}]`;
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return this.#link.call(name, { ...params, timeout: wait && this.#link.timeout(wait) });
  }
}
expose(Page, 'Page', 'page');

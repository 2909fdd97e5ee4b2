// Playwright's Page.
import type * as API from '../../manifest/api.d.ts';
import { requirePoint } from '../arguments.ts';
import { listedError, listedMessage, listedRequest } from '../history-lists.ts';
import { BrowserCommandError, exchange } from '../host.ts';
import { part } from '../parts.ts';
import { bufferOf } from '../platform/buffer.ts';
import type { MessageData, RequestData, WorkerData } from '../types.gen.ts';
import { chainOf } from './builders.ts';
import { type ChooserData, ConsoleMessage, FileChooser, pageError } from './event-objects.ts';
import { addListenerMethods, setEmitter, waitOn } from './events.ts';
import { expose, sendCommand } from './expose.ts';
import { framesOf, lastSeen } from './frame.ts';
import { Surface } from './frame-base.ts';
import { Keyboard, Mouse, Touchscreen } from './input.ts';
import type { Link } from './link.ts';
import { urlTest } from './matching.ts';
import * as generated from './members.gen.ts';
import { requestOf, responseOf } from './network.ts';
import { capture, screenshot } from './page-operations.ts';
import { printParams } from './print.ts';
import { addRoutingMethods } from './routing.ts';
import { linkOf } from './tab.ts';

export interface Page extends generated.PageCommands, API.Listenable, API.Routing {}
export class Page extends Surface implements API.Page {
  readonly keyboard: Keyboard;
  readonly mouse: Mouse;
  readonly touchscreen: Touchscreen;
  readonly #link: Link;

  constructor(link: Link) {
    super({ link, frame: '', steps: [], label: '' });
    setEmitter(this, link.events);
    this.keyboard = new Keyboard(link);
    this.mouse = new Mouse(link);
    this.touchscreen = new Touchscreen(link);
    this.#link = link;
  }

  get clock(): API.Clock {
    return this.context().clock;
  }

  get request(): API.APIRequestContext {
    return this.context().request;
  }

  get coverage(): API.Coverage {
    return new (part('devtools').Coverage)(this.#link);
  }

  get localStorage(): API.WebStorage {
    return new (part('devtools').WebStorage)(this, 'localStorage');
  }

  get sessionStorage(): API.WebStorage {
    return new (part('devtools').WebStorage)(this, 'sessionStorage');
  }

  async emulate(options: API.Emulation | null): Promise<void> {
    if (options === undefined)
      throw new TypeError("emulate takes options, such as devices['iPhone 15'], or null to undo them");
    await this.#link.call('emulate', { options: options && part('contexts').runnerOptions(options) });
    this.#link.refresh();
  }

  profile(action: () => unknown, options?: { path?: string }): Promise<string> {
    return part('devtools').profile(this.#link, action, options?.path);
  }

  tools(): Promise<API.Tool[]> {
    return this.webmcp.tools();
  }

  callTool(name: string, input?: unknown, options?: API.Wait): Promise<unknown> {
    return this.webmcp.callTool(name, input, options);
  }

  getByRef(ref: string): API.Locator {
    return this.ref(ref);
  }

  addLocatorHandler(locator: API.Locator, handler: API.Listener, options?: API.LocatorHandling): Promise<void> {
    return part('handlers').addLocatorHandler(this.#link.scope, locator, handler, options);
  }

  removeLocatorHandler(locator: API.Locator): Promise<void> {
    return part('handlers').removeLocatorHandler(this.#link.scope, locator);
  }

  async opener(): Promise<API.Page | null> {
    const info = await this.#link.call<API.TabInfo | null>('tab.opener');
    return info ? linkOf(info, this.#link.browser).page : null;
  }

  workers(): API.Worker[] {
    return this.#link.callSync<WorkerData[]>('workers').map((data) => part('workers').workerOf(this.#link, data));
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

  async close(options?: { runBeforeUnload?: boolean; reason?: string }): Promise<void> {
    if (!this.isClosed()) await this.#link.call(options?.runBeforeUnload ? 'tab.askToClose' : 'tab.close');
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
      (await exchange('pdf', { ...this.#link.scope, print: printParams(options), path: options?.path }))[1],
    );
  }

  async setViewportSize(size: API.Size): Promise<void> {
    if (!Number.isInteger(size?.width) || !Number.isInteger(size.height))
      throw new TypeError('a viewport is { width, height }, in whole pixels');
    await this.#link.call('anyViewport', { width: size.width, height: size.height });
  }

  viewportSize(): API.Size | null {
    return this.#link.refresh().viewport;
  }

  emulateMedia(options: API.Media = {}): Promise<void> {
    const given = Object.entries(options).filter(([, value]) => value !== undefined);
    return this.#link.call('media', { changes: Object.fromEntries(given.map(([name, value]) => [name, value ?? ''])) });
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
    const passes = url === undefined ? (): boolean => true : urlTest(url, this.#link.info.baseURL);
    return (
      this.frames().find((frame) => (name ?? frame.name()) === frame.name() && passes(lastSeen(frame).url)) ?? null
    );
  }

  context(): API.BrowserContext {
    return this.#link.context.context;
  }

  waitForEvent<T>(event: API.EventName, options?: API.Expect | API.Listener): Promise<T> {
    return waitOn(this.#link.events, event, options, this.#link.timeout());
  }

  #expectTraffic<T>(kind: string, test: API.Text | API.Listener, options?: API.Wait): Promise<T> {
    const { events, info } = this.#link;
    if (typeof test === 'function')
      return waitOn(events, kind, { predicate: test }, this.#link.timeout(options), `matching ${kind}`);
    const passes = urlTest(test, info.baseURL);
    const predicate = (message: API.Request): boolean => passes(message.url());
    return waitOn(events, kind, { predicate }, this.#link.timeout(options), `${kind} for ${test}`);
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

  async consoleMessages(options?: API.HistoryFilter): Promise<API.ConsoleMessage[]> {
    return (await this.#link.call<MessageData[]>('history.console', options)).map((data, index) =>
      listedMessage(new ConsoleMessage(this.#link, data), data, index),
    );
  }

  async pageErrors(options?: API.HistoryFilter): Promise<Error[]> {
    return (await this.#link.call<MessageData[]>('history.errors', options)).map((data, index) =>
      listedError(pageError(this.#link, data), data, index),
    );
  }

  async requests(): Promise<API.Request[]> {
    return (await this.#link.call<RequestData[]>('history.requests')).map((data, index) =>
      listedRequest(requestOf(this.#link, data), data, index),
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
addListenerMethods(Page);
addRoutingMethods(Page, (page: Page) => {
  const { scope, info } = chainOf(page).link;
  return { scope, baseURL: info.baseURL };
});
expose(Page, generated.Routing, 'page');
expose(Page, generated.Page, 'page');

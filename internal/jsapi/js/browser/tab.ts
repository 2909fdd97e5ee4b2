// ZCode's Tab, which is mostly an adapter over the tab's Page.
import type * as API from '../../manifest/api.d.ts';
import { requireString } from '../arguments.ts';
import { call } from '../host.ts';
import type { DialogData } from '../types.gen.ts';
import { Capabilities } from './capabilities.ts';
import { contextOf } from './context.ts';
import { JsDialog } from './event-objects.ts';
import { expose, sendCommand } from './expose.ts';
import { Cua, DomCua } from './input.ts';
import { Link } from './link.ts';
import * as generated from './members.gen.ts';
import { Page } from './page.ts';

class Recorder implements API.Recorder {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  start(options: API.Recording = {}): Promise<API.RecordingJob> {
    return this.#link.call('recording.start', { options });
  }

  status(id: string, options?: { outputPath?: string }): Promise<API.RecordingJob> {
    return call('recording.status', {
      browser: this.#link.browser,
      id: requireString(id, "a recording's id"),
      outputPath: options?.outputPath,
    });
  }

  stop(id?: string, options?: { outputPath?: string }): Promise<API.RecordingJob> {
    if (id !== undefined) requireString(id, "a recording's id");
    return this.#link.call('recording.stop', { id, outputPath: options?.outputPath });
  }

  cancel(id: string): Promise<API.RecordingJob> {
    return call('recording.cancel', { browser: this.#link.browser, id: requireString(id, "a recording's id") });
  }
}
expose(Recorder, generated.Recorder, 'recording');

export interface Tab extends generated.TabCommands {}
export class Tab implements API.Tab {
  readonly id: string;
  readonly playwright: API.Page;
  readonly cua: API.Cua;
  readonly dom_cua: API.DomCua;
  readonly recording: API.Recorder;
  readonly capabilities: API.Capabilities;
  readonly #link: Link;

  constructor(link: Link) {
    this.capabilities = new Capabilities(link.browser, 'tab');
    this.#link = link;
    this.id = link.info.id;
    this.playwright = link.page;
    this.cua = new Cua(link);
    this.dom_cua = new DomCua(link);
    this.recording = new Recorder(link);
  }

  async goto(url: string, options?: API.Navigate): Promise<void> {
    await this.playwright.goto(url, options);
  }

  async back(): Promise<void> {
    await this.playwright.goBack();
  }

  async forward(): Promise<void> {
    await this.playwright.goForward();
  }

  async reload(): Promise<void> {
    await this.playwright.reload();
  }

  close(): Promise<void> {
    return this.playwright.close();
  }

  async url(): Promise<string | undefined> {
    return (await this.#link.call<API.TabInfo>('tab.info')).url;
  }

  async title(): Promise<string | undefined> {
    return (await this.playwright.title()) || undefined;
  }

  screenshot(options?: API.Shot): Promise<Uint8Array> {
    if (options?.fullPage && options.clip) throw new TypeError('tab.screenshot takes fullPage or clip, not both');
    return this.playwright.screenshot({ scale: 'css', ...options }); // tab.cua takes CSS pixels
  }

  async getJsDialog(): Promise<API.JsDialog | undefined> {
    const data = await this.#link.call<DialogData | null>('dialog');
    return data ? new JsDialog(this.#link, data) : undefined;
  }

  setViewportSize(size: API.Size): Promise<void> {
    const fits = (side: unknown, most: number): boolean =>
      Number.isInteger(side) && (side as number) >= 320 && (side as number) <= most;
    if (!fits(size?.width, 3840) || !fits(size.height, 2160))
      throw new TypeError('a viewport is { width: 320 to 3840, height: 320 to 2160 }, in whole pixels');
    return this.#link.call('viewport', { width: size.width, height: size.height });
  }

  viewportSize(): API.Size | null {
    return this.playwright.viewportSize();
  }

  finalize(options?: { deliverable?: boolean }): Promise<void> {
    return this.#link.call('tab.mark', { mark: options?.deliverable ? 'deliverable' : '' });
  }

  toJSON(): object {
    return { id: this.id, url: this.#link.refresh().url };
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return this.#link.call(name, { ...params, timeout: wait && this.#link.timeout(wait) });
  }
}
expose(Tab, generated.Tab, 'tab');

const links = new Map<string, Link>();
const tabs = new Map<string, Tab>();

/**
 * Returns the single Link for a tab id, so that all of its listeners are in one place. If only the tab's
 * ids are given, a new Link asks the runner for the rest.
 */
export function linkOf(info: Partial<API.TabInfo> & { id: string }, browser: string): Link {
  let link = links.get(info.id);
  if (!link) {
    link = new Link(info as API.TabInfo, browser, contextOf(browser, info.context));
    link.page = new Page(link);
    links.set(info.id, link);
    if (!info.viewport) link.refresh();
  }
  return link;
}

export function tabOf(info: API.TabInfo, browser: string): API.Tab {
  if (!tabs.has(info.id)) tabs.set(info.id, new Tab(linkOf(info, browser)));
  return tabs.get(info.id) as Tab;
}

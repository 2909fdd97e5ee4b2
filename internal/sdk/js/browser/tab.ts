// A tab as ZCode has it: mostly an adapter over its Page.
import type * as API from '../../manifest/api.d.ts';
import { BrowserCommandError, call } from '../host.ts';
import { BrowserContext } from './context.ts';
import { Cua, DomCua } from './devices.ts';
import { expose } from './expose.ts';
import { Link, requireString } from './link.ts';
import { Page } from './page.ts';
import { type DialogData, JsDialog } from './records.ts';

export class Capabilities implements API.Capabilities {
  readonly #owner: 'browser' | 'tab';

  constructor(owner: 'browser' | 'tab') {
    this.#owner = owner;
  }

  async list(): Promise<API.Capability[]> {
    return (await call<API.BrowserDescriptor>('browser.describe')).capabilities[this.#owner];
  }

  async get(id: string): Promise<API.Capability> {
    const found = (await this.list()).find((capability) => capability.id === id);
    if (!found) throw new BrowserCommandError({ code: 'capability_unsupported', message: `Browser capability '${id}' is unavailable` });
    return found;
  }
}
expose(Capabilities, 'Capabilities', 'capabilities');

class Recorder implements API.Recorder {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  start(options: API.Recording = {}): Promise<API.RecordingJob> {
    return this.#link.call('recording.start', { options });
  }

  status(id: string, options?: { outputPath?: string }): Promise<API.RecordingJob> {
    return call('recording.status', { id: requireString(id, "a recording's id"), outputPath: options?.outputPath });
  }

  cancel(id: string): Promise<API.RecordingJob> {
    return call('recording.cancel', { id: requireString(id, "a recording's id") });
  }
}
expose(Recorder, 'Recorder', 'recording');

class Tab implements API.Tab {
  readonly id: string;
  readonly playwright: API.Page;
  readonly cua: API.Cua;
  readonly dom_cua: API.DomCua;
  readonly recording: API.Recorder;
  readonly capabilities: API.Capabilities = new Capabilities('tab');
  readonly #link: Link;

  constructor(info: API.TabInfo) {
    const link = new Link(info);
    link.page = new Page(link, { context, pageOf });
    this.#link = link;
    this.id = info.id;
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
    return this.playwright.screenshot(options);
  }

  async getJsDialog(): Promise<API.JsDialog | undefined> {
    const data = await this.#link.call<DialogData | null>('dialog');
    return data ? new JsDialog(this.#link, data) : undefined;
  }

  setViewportSize(size: API.Size): Promise<void> {
    return this.playwright.setViewportSize(size);
  }

  viewportSize(): API.Size | null {
    return this.playwright.viewportSize();
  }

  markDeliverable(): Promise<void> {
    return this.#link.call('tab.mark', { mark: 'deliverable' });
  }

  markHandoff(): Promise<void> {
    return this.#link.call('tab.mark', { mark: 'handoff' });
  }

  finalize(options?: { deliverable?: boolean }): Promise<void> {
    return this.#link.call('tab.mark', { mark: options?.deliverable ? 'deliverable' : '' });
  }

  toJSON(): object {
    return { id: this.id, url: this.#link.refresh().url };
  }
}
expose(Tab, 'Tab', 'tab');

const tabs = new Map<string, Tab>();

/** The one object for a tab, so that its listeners are in one place. */
export function tabOf(info: API.TabInfo): API.Tab {
  if (!tabs.has(info.id)) tabs.set(info.id, new Tab(info));
  return tabs.get(info.id) as Tab;
}

function pageOf(info: API.TabInfo): API.Page {
  return tabOf(info).playwright;
}

export const context = new BrowserContext(pageOf);

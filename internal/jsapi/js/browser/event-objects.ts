// The objects that events carry: dialogs, downloads, file choosers and console messages.

import type * as API from '../../manifest/api.d.ts';
import { requireString, timeoutOf } from '../arguments.ts';
import { call, exchange } from '../host.ts';
import { part } from '../parts.ts';
import { bufferOf } from '../platform/buffer.ts';
import type { DialogData, DownloadData, HandleData, MessageData } from '../types.gen.ts';
import { expose, setBrowserOf } from './expose.ts';
import type { Link } from './link.ts';
import * as generated from './members.gen.ts';
import { uploadsOf } from './page-operations.ts';

/** ZCode's dialog object, in which type and message are properties. */
export class JsDialog implements API.JsDialog {
  readonly type: API.JsDialog['type'];
  readonly message: string;
  readonly #answer: (accept: boolean, text?: string) => Promise<void>;

  constructor(link: Link, { id, type, message }: DialogData) {
    this.type = type as API.JsDialog['type'];
    this.message = message;
    this.#answer = (accept, text) => link.call('dialog.answer', { id, accept, text });
  }

  accept(text?: string): Promise<void> {
    return this.#answer(true, text === undefined ? undefined : String(text));
  }

  dismiss(): Promise<void> {
    return this.#answer(false);
  }
}
expose(JsDialog, generated.JsDialog, 'dialog');

/** Playwright's dialog object, in which type and message are methods. */
export class Dialog implements API.Dialog {
  readonly #inner: JsDialog;
  readonly #defaultValue: string;
  readonly #page: API.Page;

  constructor(link: Link, data: DialogData) {
    this.#inner = new JsDialog(link, data);
    this.#defaultValue = data.defaultValue;
    this.#page = link.page;
  }

  page(): API.Page {
    return this.#page;
  }

  type(): string {
    return this.#inner.type;
  }

  message(): string {
    return this.#inner.message;
  }

  defaultValue(): string {
    return this.#defaultValue;
  }

  accept(text?: string): Promise<void> {
    return this.#inner.accept(text);
  }

  dismiss(): Promise<void> {
    return this.#inner.dismiss();
  }

  toJSON(): object {
    return this.#inner;
  }
}
expose(Dialog, generated.Dialog, 'dialog');

export class Download implements API.Download {
  readonly #data: DownloadData;
  readonly #about: { browser: string; id: string };
  readonly #page: API.Page;

  constructor({ browser, page }: Link, data: DownloadData) {
    this.#page = page;
    setBrowserOf(this, browser);
    this.#about = { browser, id: data.id };
    this.#data = data;
  }

  page(): API.Page {
    return this.#page;
  }

  /** A cell has no streams, so this returns an async iterable that yields the whole file as one chunk. */
  async createReadStream(): Promise<AsyncIterable<Uint8Array>> {
    const [, content] = await exchange('fs.read', { path: await this.path() });
    return (async function* (): AsyncGenerator<Uint8Array> {
      yield bufferOf(content);
    })();
  }

  async delete(): Promise<void> {
    const { path } = await call<DownloadData>('download.await', this.#about);
    if (path) await call('fs.remove', { path });
  }

  suggestedFilename(): string {
    return this.#data.suggestedFilename;
  }

  url(): string {
    return this.#data.url;
  }

  path(options?: API.Wait): Promise<string> {
    return call('download.path', { ...this.#about, timeout: timeoutOf(options) });
  }

  async saveAs(path: string): Promise<void> {
    await call('download.path', { ...this.#about, saveAs: requireString(path, 'the path') });
  }

  async failure(): Promise<string | null> {
    return (await call<DownloadData>('download.await', this.#about)).failure ?? null;
  }

  async cancel(): Promise<void> {
    await call('download.await', { ...this.#about, cancel: true });
  }

  toJSON(): object {
    return { suggestedFilename: this.suggestedFilename(), url: this.url().slice(0, 300) };
  }
}
expose(Download, generated.Download, 'download');

export interface ChooserData {
  id: string;
  multiple: boolean;
}

export class FileChooser implements API.FileChooser {
  readonly #link: Link;
  readonly #data: ChooserData;

  constructor(link: Link, data: ChooserData) {
    this.#link = link;
    this.#data = data;
  }

  page(): API.Page {
    return this.#link.page;
  }

  element(): API.ElementHandle {
    return part('handles').elementOf(this.page(), this.#link.callSync('chooser.element', { id: this.#data.id }));
  }

  isMultiple(): boolean {
    return this.#data.multiple;
  }

  setFiles(files: API.Upload | API.Upload[], _?: API.Wait): Promise<void> {
    return this.#link.call('upload', { chooser: this.#data.id, files: uploadsOf(files) });
  }
}
expose(FileChooser, generated.FileChooser, 'fileChooser');

export class ConsoleMessage implements API.ConsoleMessage {
  readonly #data: MessageData;

  readonly #link: Link;
  #args?: API.JSHandle[];

  constructor(link: Link, data: MessageData) {
    setBrowserOf(this, link.browser);
    this.#link = link;
    this.#data = data;
  }

  args(): API.JSHandle[] {
    this.#args ??= this.#link
      .callSync<HandleData[]>('console.args', { id: this.#data.id })
      .map((data) => part('handles').handleOf(this.#link, data));
    return this.#args;
  }

  page(): API.Page {
    return this.#link.page;
  }

  worker(): API.Worker | null {
    return this.#data.worker ? part('workers').workerOf(this.#link, this.#data.worker) : null;
  }

  timestamp(): number {
    return this.#data.timestamp;
  }

  type(): string {
    return this.#data.type;
  }

  text(): string {
    return this.#data.text;
  }

  location(): ReturnType<API.ConsoleMessage['location']> {
    const { url, lineNumber, columnNumber } = this.#data;
    return { url, line: lineNumber, column: columnNumber, lineNumber, columnNumber };
  }

  toString(): string {
    return this.text();
  }

  toJSON(): string {
    return `[${this.type()}] ${this.text()}`;
  }
}
expose(ConsoleMessage, generated.ConsoleMessage, 'message');

/** Rebuilds an Error from the text of a page's uncaught exception. Its stack uses the page's source maps. */
export function pageError(link: Link, { text }: MessageData): Error {
  const [, name = 'Error', message = ''] = /^(?:(\w*(?:Error|Exception)): )?(.*?)(?:\n {4}at |$)/s.exec(text) ?? [];
  let stack: string | undefined;
  const get = (): string => {
    link.refresh();
    stack ??= link.closed ? text : link.callSync<string>('originalStack', { stack: text });
    return stack;
  };
  return Object.defineProperty(Object.assign(new Error(message), { name }), 'stack', { get, configurable: true });
}

export class WebError implements API.WebError {
  readonly #link: Link;
  readonly #error: Error;
  readonly #data: MessageData;

  constructor(link: Link, error: Error, data: MessageData) {
    this.#link = link;
    this.#error = error;
    this.#data = data;
  }

  page(): API.Page {
    return this.#link.page;
  }

  error(): Error {
    return this.#error;
  }

  location(): { url: string; line: number; column: number } {
    return { url: this.#data.url, line: this.#data.lineNumber, column: this.#data.columnNumber };
  }

  toJSON(): Error {
    return this.#error;
  }
}
expose(WebError, generated.WebError, 'webError');

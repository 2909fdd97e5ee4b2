// The objects that events carry: dialogs, downloads, file choosers and console messages.
import type * as API from '../../manifest/api.d.ts';
import { requireString, timeoutOf } from '../arguments.ts';
import { call } from '../host.ts';
import type { DialogData, DownloadData, MessageData } from '../types.gen.ts';
import { expose, setBrowserOf } from './expose.ts';
import type { Link } from './link.ts';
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
expose(JsDialog, 'JsDialog', 'dialog');

/** Playwright's dialog object, in which type and message are methods. */
export class Dialog implements API.Dialog {
  readonly #inner: JsDialog;
  readonly #defaultValue: string;

  constructor(link: Link, data: DialogData) {
    this.#inner = new JsDialog(link, data);
    this.#defaultValue = data.defaultValue;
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
expose(Dialog, 'Dialog', 'dialog');

export class Download implements API.Download {
  readonly #data: DownloadData;
  readonly #about: { browser: string; id: string };

  constructor({ browser }: Link, data: DownloadData) {
    setBrowserOf(this, browser);
    this.#about = { browser, id: data.id };
    this.#data = data;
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
expose(Download, 'Download', 'download');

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

  isMultiple(): boolean {
    return this.#data.multiple;
  }

  setFiles(files: API.Upload | API.Upload[], _?: API.Wait): Promise<void> {
    return this.#link.call('upload', { chooser: this.#data.id, files: uploadsOf(files) });
  }
}
expose(FileChooser, 'FileChooser', 'fileChooser');

export class ConsoleMessage implements API.ConsoleMessage {
  readonly #data: MessageData;

  constructor(data: MessageData) {
    this.#data = data;
  }

  type(): string {
    return this.#data.type;
  }

  text(): string {
    return this.#data.text;
  }

  location(): ReturnType<API.ConsoleMessage['location']> {
    const { url, lineNumber, columnNumber } = this.#data;
    return { url, lineNumber, columnNumber };
  }

  toString(): string {
    return this.text();
  }

  toJSON(): string {
    return `[${this.type()}] ${this.text()}`;
  }
}
expose(ConsoleMessage, 'ConsoleMessage', 'message');

/** Rebuilds an Error from the text of a page's uncaught exception. */
export function pageError({ text }: MessageData): Error {
  const [, name = 'Error', message = ''] = /^(?:(\w*(?:Error|Exception)): )?(.*?)(?:\n {4}at |$)/s.exec(text) ?? [];
  return Object.assign(new Error(message), { name, stack: text });
}

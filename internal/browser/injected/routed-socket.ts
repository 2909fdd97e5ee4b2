// Replaces the WebSocket class with one whose messages go to a cell's handler. See browser/socket_routes.go.
import { nextNumber, sendToGo } from './page-messages.ts';
import type { SocketClosing, SocketNote, SocketPayload } from './socket-notes.ts';

type Data = string | ArrayBufferLike | ArrayBufferView | Blob;

const RealSocket = globalThis.WebSocket;
const [CONNECTING, OPEN, CLOSING, CLOSED] = [0, 1, 2, 3];
const ABNORMAL_CLOSURE = 1006;
const NO_STATUS = 1005;

const receivers = new Map<number, (note: SocketNote) => void>();

async function payloadOf(data: Data): Promise<SocketPayload> {
  if (typeof data === 'string') return { data, isBinary: false };
  const bytes = new Uint8Array(await new Blob([data as BlobPart]).arrayBuffer());
  return { data: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join('')), isBinary: true };
}

function dataOf({ data, isBinary }: SocketPayload): string | ArrayBuffer {
  return isBinary ? Uint8Array.from(atob(data), (char) => char.charCodeAt(0)).buffer : data;
}

function socketURL(address: string | URL): string {
  const url = new URL(address, globalThis.document?.baseURI ?? location.href);
  url.protocol = url.protocol.replace('http', 'ws');
  if (!url.protocol.startsWith('ws') || url.hash)
    throw new DOMException(`Failed to construct 'WebSocket': The URL '${address}' is invalid.`, 'SyntaxError');
  return url.href;
}

class RoutedSocket extends EventTarget {
  readonly url: string;
  readyState = CONNECTING;
  protocol = '';
  extensions = '';
  binaryType: BinaryType = 'blob';

  readonly #number = nextNumber();
  readonly #protocols: string[];
  #server?: WebSocket;
  /** The messages for a server that is still connecting. */
  #unsent: Array<string | ArrayBuffer> = [];
  #passesThrough = false;
  /** Keeps the notes in order, although a Blob takes time to read. */
  #lastNote: Promise<void> = Promise.resolve();

  constructor(url: string | URL, protocols: string | string[] = []) {
    super();
    this.url = socketURL(url);
    this.#protocols = [protocols].flat();
    for (const type of ['open', 'message', 'error', 'close']) {
      Reflect.set(this, `on${type}`, null);
      this.addEventListener(type, (event) =>
        (Reflect.get(this, `on${type}`) as EventListener | null)?.call(this, event),
      );
    }
    receivers.set(this.#number, (note) => this.#receive(note));
    sendToGo({ kind: 'openSocket', number: this.#number, name: this.url, data: this.#protocols });
  }

  get bufferedAmount(): number {
    return this.#server?.bufferedAmount ?? 0;
  }

  send(data: Data): void {
    if (this.readyState === CONNECTING)
      throw new DOMException(
        "Failed to execute 'send' on 'WebSocket': Still in CONNECTING state.",
        'InvalidStateError',
      );
    if (this.readyState !== OPEN) return;
    const isData = data instanceof Blob || data instanceof ArrayBuffer || ArrayBuffer.isView(data);
    if (this.#passesThrough) this.#server?.send(data as string);
    else
      this.#tell(
        payloadOf(isData ? data : String(data)).then((payload) => ({ type: 'message', side: 'page', ...payload })),
      );
  }

  close(code?: number, reason?: string): void {
    if (code !== undefined && code !== 1000 && (code < 3000 || code > 4999))
      throw new DOMException('The close code must be either 1000, or between 3000 and 4999.', 'InvalidAccessError');
    if (this.readyState >= CLOSING) return;
    this.readyState = CLOSING;
    if (this.#passesThrough) this.#server?.close(code, reason);
    else this.#tell({ type: 'close', side: 'page', code, reason, wasClean: true });
  }

  #tell(note: SocketNote | Promise<SocketNote>): void {
    this.#lastNote = this.#lastNote.then(async () =>
      sendToGo({ kind: 'socket', number: this.#number, name: '', data: await note }),
    );
  }

  #receive(note: SocketNote): void {
    switch (note.type) {
      case 'passThrough':
        this.#passesThrough = true;
        if (this.readyState === CLOSING) this.#closePage({ code: ABNORMAL_CLOSURE, wasClean: false });
        else this.#connect();
        break;
      case 'connect':
        this.#connect();
        break;
      case 'ready':
        if (!this.#server) this.#openPage();
        break;
      case 'abort':
        this.#server?.close();
        if (this.readyState !== CLOSED) this.dispatchEvent(new Event('error'));
        this.#closePage({ code: ABNORMAL_CLOSURE, wasClean: false });
        break;
      case 'message':
        if (note.side === 'page') this.#deliver(dataOf(note));
        else if (this.#server?.readyState === CONNECTING) this.#unsent.push(dataOf(note));
        else this.#server?.send(dataOf(note));
        break;
      case 'close':
        if (note.side === 'page') this.#closePage(note);
        else this.#closeServer(note);
    }
  }

  #connect(): void {
    const server = new RealSocket(this.url, this.#protocols);
    this.#server = server;
    server.binaryType = 'arraybuffer';
    server.onopen = (): void => {
      for (const data of this.#unsent.splice(0)) server.send(data);
      this.#openPage();
    };
    server.onerror = (): void => void this.dispatchEvent(new Event('error'));
    server.onmessage = ({ data }): void => {
      if (this.#passesThrough) this.#deliver(data);
      else this.#tell(payloadOf(data).then((payload) => ({ type: 'message', side: 'server', ...payload })));
    };
    server.onclose = ({ code, reason, wasClean }): void => {
      if (this.#passesThrough) this.#closePage({ code, reason, wasClean });
      else this.#tell({ type: 'close', side: 'server', code, reason, wasClean });
      this.#forgetIfClosed();
    };
  }

  #openPage(): void {
    if (this.readyState !== CONNECTING) return;
    this.protocol = this.#server?.protocol || (this.#protocols[0] ?? '');
    this.extensions = this.#server?.extensions ?? '';
    this.readyState = OPEN;
    this.dispatchEvent(new Event('open'));
  }

  #deliver(data: string | ArrayBuffer): void {
    this.#openPage();
    if (this.readyState !== OPEN) return;
    const given = typeof data !== 'string' && this.binaryType === 'blob' ? new Blob([data]) : data;
    this.dispatchEvent(new MessageEvent('message', { data: given, origin: new URL(this.url).origin }));
  }

  #closePage({ code = NO_STATUS, reason, wasClean }: SocketClosing): void {
    if (this.readyState === CLOSED) return;
    // If the handler closed this side, it is told so, and then closes the server's side too.
    const isByHandler = this.readyState !== CLOSING && this.#server?.readyState !== CLOSED && !this.#passesThrough;
    this.readyState = CLOSED;
    if (isByHandler) this.#tell({ type: 'close', side: 'page', code, reason, wasClean });
    this.dispatchEvent(new CloseEvent('close', { code, reason, wasClean }));
    this.#forgetIfClosed();
  }

  #closeServer(closing: SocketClosing): void {
    const { code = 0, reason } = closing;
    if (!this.#server) this.#closePage(closing);
    else if (code === 1000 || (code >= 3000 && code <= 4999)) this.#server.close(code, reason);
    else this.#server.close(); // a script may send no other code
  }

  #forgetIfClosed(): void {
    if (this.readyState !== CLOSED || (this.#server?.readyState ?? CLOSED) !== CLOSED) return;
    if (receivers.delete(this.#number) && !this.#passesThrough) this.#tell({ type: 'gone' });
  }
}

export function routeSockets(): void {
  for (const owner of [RoutedSocket, RoutedSocket.prototype])
    Object.assign(owner, { CONNECTING, OPEN, CLOSING, CLOSED });
  Object.defineProperty(RoutedSocket, 'name', { value: 'WebSocket' });
  if (globalThis.WebSocket === RealSocket) Reflect.set(globalThis, 'WebSocket', RoutedSocket);
}

export function tellSocket(number: number, note: SocketNote): void {
  receivers.get(number)?.(note);
}

// page.routeWebSocket() and Playwright's WebSocketRoute. The socket itself is in the page: see
// browser/injected/routed-socket.ts.
import type { Side, SocketNote } from '../../../browser/injected/socket-notes.ts';
import type * as API from '../../manifest/api.d.ts';
import type { Scope } from '../browser/context.ts';
import * as generated from '../browser/members.gen.ts';
import { beginHandlerWork, bufferOf, bytesOf, expose, post, requireType, toBase64, urlTest } from '../core.ts';
import { addHandler, type Call, messageOf } from './registry.ts';
import { urlSpec } from './route.ts';

interface Opened {
  id: string;
  url: string;
  protocols: string[];
}

interface Listeners {
  message?: (message: string | Uint8Array) => unknown;
  close?: (code?: number, reason?: string) => unknown;
}

/** The state that both sides of one routed socket share. */
class Socket {
  readonly listeners: Record<Side, Listeners> = { page: {}, server: {} };
  isConnected = false;

  constructor(
    readonly opened: Opened,
    readonly browser: string,
  ) {}

  tell(note: SocketNote): void {
    post('socket.tell', { browser: this.browser, id: this.opened.id, data: note });
  }

  /** An event with no listener is passed on to the other side. */
  async receive(note: SocketNote): Promise<void> {
    if (note.type !== 'message' && note.type !== 'close') return;
    const { message, close } = this.listeners[note.side];
    const side = note.side === 'page' ? 'server' : 'page';
    if (note.type === 'message' && message) await message(note.isBinary ? bufferOf(note.data) : note.data);
    else if (note.type === 'close' && close) await close(note.code, note.reason);
    else if (note.type === 'close' || this.isConnected) this.tell({ ...note, side });
    // With no server to answer it, a page's close is answered here.
    if (note.type === 'close' && close && !this.isConnected) this.tell(note);
  }
}

class WebSocketRoute implements API.WebSocketRoute {
  readonly #socket: Socket;
  readonly #side: Side;

  constructor(socket: Socket, side: Side) {
    this.#socket = socket;
    this.#side = side;
  }

  url(): string {
    return this.#socket.opened.url;
  }

  protocols(): string[] {
    return [...this.#socket.opened.protocols];
  }

  onMessage(handler: API.Listener): void {
    this.#socket.listeners[this.#side].message = handler;
  }

  onClose(handler: (code?: number, reason?: string) => unknown): void {
    this.#socket.listeners[this.#side].close = handler;
  }

  send(message: string | Uint8Array): void {
    const isBinary = typeof message !== 'string';
    this.#socket.tell({
      type: 'message',
      side: this.#side,
      isBinary,
      data: isBinary ? toBase64(bytesOf(message)) : message,
    });
  }

  async close(options?: { code?: number; reason?: string }): Promise<void> {
    this.#socket.tell({ type: 'close', side: this.#side, ...options, wasClean: true });
  }

  connectToServer(): API.WebSocketRoute {
    if (this.#socket.isConnected) throw new Error('Already connected to the server');
    this.#socket.isConnected = true;
    this.#socket.tell({ type: 'connect' });
    return new WebSocketRoute(this.#socket, 'server');
  }
}
expose(WebSocketRoute, generated.WebSocketRoute, 'webSocketRoute');

const sockets = new Map<string, Socket>();

export function receiveSocketNote({ id, data }: { id: string; data: SocketNote }): void {
  const socket = sockets.get(id);
  if (data.type === 'gone') sockets.delete(id);
  const endWork = beginHandlerWork();
  Promise.resolve(socket?.receive(data))
    .catch((thrown) =>
      post('notice', `A listener of the routed WebSocket ${socket?.opened.url} failed: ${messageOf(thrown)}`),
    )
    .finally(endWork);
}

export async function routeWebSocket(
  scope: Scope,
  baseURL: string | undefined,
  url: API.UrlTest,
  callback: API.Listener,
): Promise<void> {
  const socketBase = baseURL?.replace(/^http/, 'ws');
  const matches = urlTest(url, socketBase);
  requireType(callback, 'function', "a WebSocket route's handler");
  await addHandler(urlSpec('socket', url, callback, socketBase), {
    scope,
    wants: ({ invocation }) => matches((invocation.data as Opened).url),
    async run(call: Call): Promise<void> {
      const socket = new Socket(call.invocation.data as Opened, call.invocation.browser);
      sockets.set(socket.opened.id, socket);
      await callback(new WebSocketRoute(socket, 'page'));
      await call.answer('done');
    },
  });
}

// The notes that pass between a routed WebSocket in a page and its handler in a cell's engine.

/** A side of a routed WebSocket: the page's own object, or the connection to the real server. */
export type Side = 'page' | 'server';

export interface SocketPayload {
  /** The text, or the bytes in base64. */
  data: string;
  isBinary: boolean;
}

export interface SocketClosing {
  code?: number;
  reason?: string;
  wasClean: boolean;
}

/** From the page, `side` is where the event came from. To the page, it is where to send the event. */
export type SocketNote =
  | ({ type: 'message'; side: Side } & SocketPayload)
  | ({ type: 'close'; side: Side } & SocketClosing)
  /** The handler asks for a connection to the real server. */
  | { type: 'connect' }
  /** Go says that the handler has run, that no handler wants the socket, or that it must fail. */
  | { type: 'ready' | 'passThrough' | 'abort' }
  /** Both sides have closed. */
  | { type: 'gone' };

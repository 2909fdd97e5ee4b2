// How the panel's elements reach the runner. The panel uses HTTP. The card in a chat has no network and
// no storage, so it puts another transport in place before it creates any element.

/** The part of a WebSocket that the live view uses. */
export interface Stream {
  readonly readyState: number;
  onmessage: ((event: MessageEvent) => void) | null;
  onclose: ((event: CloseEvent) => void) | null;
  send(message: string): void;
  close(): void;
}

export interface Transport {
  /** Returns what comes before /api/ in the path of a route. */
  prefix(): string;
  fetch(path: string, init: RequestInit): Promise<Response>;
  openStream(path: string): Stream;
  loadPicture(image: HTMLImageElement, path: string): void;
  /** Returns the storage for what should outlast a reload of this tab. */
  tabStorage(): Pick<Storage, 'getItem' | 'setItem' | 'removeItem'>;
}

export let transport: Transport = {
  // The login cookie is sent only under this secret path. See signin.ts.
  prefix: () => `/in/${encodeURIComponent(localStorage.getItem('key') ?? '-')}`,
  fetch: (path, init) => fetch(path, init),
  openStream: (path) => new WebSocket(location.origin.replace(/^http/, 'ws') + path),
  loadPicture: (image, path) => image.setAttribute('src', path),
  tabStorage: () => sessionStorage,
};

export function setTransport(other: Transport): void {
  transport = other;
}

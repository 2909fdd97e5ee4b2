// Runs in a page's own world. It defines the functions that a cell has exposed, routes WebSockets,
// and lets the page read the session's clipboard.
import { decode, describeNode, encode } from './codec.ts';
import type { BindingsConfig, ClipboardItems } from './operations.gen.ts';
import { provide } from './page-global.ts';
import { nextNumber, sendToGo } from './page-messages.ts';
import { routeSockets, tellSocket } from './routed-socket.ts';

const waiting = new Map<number, { resolve(value: unknown): void; reject(error: unknown): void }>();
const exposed = new Set<string>();
let readsClipboard = false;

function callGo(kind: string, name: string, args: unknown[]): Promise<unknown> {
  return new Promise((resolve, reject) => {
    const number = nextNumber();
    sendToGo({ kind, number, name, data: encode(args, describeNode) });
    waiting.set(number, { resolve, reject });
  });
}

function settle(how: 'resolve' | 'reject', number: number, value: unknown): void {
  waiting.get(number)?.[how](decode(value));
  waiting.delete(number);
}

async function clipboardItems(): Promise<ClipboardItems> {
  try {
    return ((await callGo('clipboard', '', [])) ?? {}) as ClipboardItems;
  } catch {
    throw new DOMException('Read permission denied.', 'NotAllowedError');
  }
}

function blobOf(type: string, content: string): Blob {
  const isBase64 = type === 'image/png';
  return new Blob([isBase64 ? Uint8Array.from(atob(content), (char) => char.charCodeAt(0)) : content], { type });
}

function replaceClipboardReads(): void {
  // Only a secure context has a Clipboard.
  if (readsClipboard || typeof Clipboard !== 'function') return;
  readsClipboard = true;
  Clipboard.prototype.readText = async (): Promise<string> => (await clipboardItems())['text/plain'] ?? '';
  Clipboard.prototype.read = async (): Promise<ClipboardItem[]> => {
    const blobs = Object.entries(await clipboardItems()).map(([type, content]) => [type, blobOf(type, content)]);
    return blobs.length > 0 ? [new ClipboardItem(Object.fromEntries(blobs))] : [];
  };
}

function installBindings(config: BindingsConfig): void {
  if (config.routesSockets) routeSockets();
  const isWorker = typeof document === 'undefined';
  if (isWorker) return;
  if (config.readsClipboard) replaceClipboardReads();
  for (const name of config.functions) {
    if (exposed.has(name)) continue;
    exposed.add(name);
    Reflect.set(globalThis, name, (...args: unknown[]) => callGo('call', name, args));
  }
}

provide({
  installBindings,
  tellSocket,
  withdrawFunction: (name: string): boolean => exposed.delete(name) && Reflect.deleteProperty(globalThis, name),
  resolveCall: (number: number, value: unknown): void => settle('resolve', number, value),
  rejectCall: (number: number, error: unknown): void => settle('reject', number, error),
});

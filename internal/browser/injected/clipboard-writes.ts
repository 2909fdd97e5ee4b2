// No event reports a write through navigator.clipboard, so this file wraps its methods in the main
// world and forwards each write to clipboard-copy.ts.
//
// A headless browser refuses such writes. Granting the permission would let pages write to a
// clipboard that all sessions share. So the wrapper makes a write succeed without the permission,
// if an ordinary browser would allow it. Reading is unchanged.
import { WRITE_EVENT } from './clipboard-copy.ts';
import type { ClipboardItems } from './operations.gen.ts';

type Method = 'write' | 'writeText';

async function itemsOf(written: Iterable<ClipboardItem>): Promise<ClipboardItems> {
  const items: ClipboardItems = {};
  for (const item of written) {
    for (const type of item.types) {
      const blob = await item.getType(type);
      items[type] = type === 'image/png' ? await toBase64(blob) : await blob.text();
    }
  }
  return items;
}

function toBase64(blob: Blob): Promise<string> {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(String(reader.result).replace(/^.*?,/, ''));
    reader.readAsDataURL(blob);
  });
}

/**
 * Applies Chromium's rule: a write needs a recent click or key, and in a cross-origin frame
 * allow="clipboard-write".
 */
function mayWrite(): boolean {
  const { featurePolicy } = document as { featurePolicy?: { allowsFeature(name: string): boolean } };
  return navigator.userActivation.isActive && featurePolicy?.allowsFeature('clipboard-write') !== false;
}

/**
 * Reports whether Chromium would accept the arguments. It writes one item at a time, and only known
 * types.
 */
function isWritable(method: Method, args: unknown[]): boolean {
  if (method === 'writeText') return args.length > 0;
  const [items] = args;
  if (!Array.isArray(items) || items.length !== 1) return false;
  const [item] = items;
  return item instanceof ClipboardItem && item.types.every((type) => ClipboardItem.supports(type));
}

function ignoreRefusal(error: unknown): void {
  if (!(error instanceof DOMException && error.name === 'NotAllowedError')) throw error;
}

async function forwardWrite(method: Method, written: unknown): Promise<void> {
  const items = method === 'writeText' ? { 'text/plain': String(written) } : await itemsOf(written as ClipboardItem[]);
  dispatchEvent(new CustomEvent(WRITE_EVENT, { detail: JSON.stringify(items) }));
}

export function watchWrites(): void {
  // Only a secure context has a Clipboard.
  if (typeof Clipboard !== 'function') return;
  for (const method of ['write', 'writeText'] as const) {
    const observed = new Proxy(Clipboard.prototype[method], {
      async apply(write, clipboard: Clipboard, args: unknown[]): Promise<void> {
        // The browser's own write is for a person at a visible browser, who pastes from the
        // system's clipboard.
        const native: Promise<void> = Reflect.apply(write, clipboard, args);
        if (mayWrite() && isWritable(method, args)) {
          // The write is forwarded without waiting for the browser, so that a paste right after the
          // click gets it.
          await Promise.all([native.catch(ignoreRefusal), forwardWrite(method, args[0])]);
          return;
        }
        await native;
        await forwardWrite(method, args[0]);
      },
    });
    Object.assign(Clipboard.prototype, { [method]: observed });
  }
}

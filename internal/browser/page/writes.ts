// Runs at the start of every document, in the page's own world. No event tells of a write through
// navigator.clipboard, so this passes each one on to copies.ts.
import { type ClipboardItems, WRITE_EVENT } from './copies.ts';

async function itemsOf(written: string | ClipboardItem[]): Promise<ClipboardItems> {
  if (!Array.isArray(written)) return { 'text/plain': String(written) };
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

// Only a secure context has a Clipboard.
if (typeof Clipboard === 'function') {
  for (const method of ['write', 'writeText'] as const) {
    const observed = new Proxy(Clipboard.prototype[method], {
      async apply(write, clipboard: Clipboard, args: [string | ClipboardItem[]]): Promise<void> {
        await Reflect.apply(write, clipboard, args);
        dispatchEvent(new CustomEvent(WRITE_EVENT, { detail: JSON.stringify(await itemsOf(args[0])) }));
      },
    });
    Object.assign(Clipboard.prototype, { [method]: observed });
  }
}

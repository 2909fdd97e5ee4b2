// Reads what a copy would put on the clipboard, and reports the copies that a page's scripts make.
// early.ts bundles this file too, so it has few imports.
import { report } from './listeners.ts';
import type { ClipboardItems } from './operations.gen.ts';

/** clipboard-writes.ts, in the main world, sends this event for each navigator.clipboard write. */
export const WRITE_EVENT = 'wheelhouse-clipboard-write';

function selectedHTML(selection: Selection): string {
  // An inert document loads none of the selection's images.
  const holder = document.implementation.createHTMLDocument('').createElement('div');
  const range = selection.getRangeAt(0);
  const container = range.commonAncestorContainer;
  let content: Node = range.cloneContents();
  // A selection inside a link, emphasis, list or table keeps those ancestors.
  let around = container instanceof Element ? container : container.parentElement;
  for (
    ;
    around?.matches('a, b, code, em, i, s, strong, sub, sup, u, ol, ul, table, tbody, tr');
    around = around.parentElement
  ) {
    const wrapper = around.cloneNode(false);
    wrapper.appendChild(content);
    content = wrapper;
  }
  holder.append(content);
  for (const hidden of holder.querySelectorAll('script, style, template, input[type=hidden]')) hidden.remove();
  for (const field of holder.querySelectorAll('input')) field.removeAttribute('value');
  return holder.innerHTML;
}

/** Returns what the browser would copy from the selection, or undefined if it would copy nothing. */
export function selectedItems(focused: unknown): ClipboardItems | undefined {
  const selection = getSelection();
  if (focused instanceof HTMLInputElement && focused.type === 'password') return undefined;
  if (focused instanceof HTMLInputElement || focused instanceof HTMLTextAreaElement) {
    const { value, selectionStart, selectionEnd } = focused;
    const text = selectionStart === null ? String(selection ?? '') : value.slice(selectionStart, selectionEnd ?? 0);
    return text === '' ? undefined : { 'text/plain': text };
  }
  if (!selection || selection.rangeCount === 0 || selection.type !== 'Range') return undefined;
  return { 'text/plain': String(selection).replaceAll('\u00a0', ' '), 'text/html': selectedHTML(selection) };
}

/** Returns the data that the page's listeners set on a copy event, or undefined if they set none. */
export function transferredItems(data: DataTransfer): ClipboardItems | undefined {
  const types = data.types.filter((type) => type !== 'Files');
  return types.length === 0 ? undefined : Object.fromEntries(types.map((type) => [type, data.getData(type)]));
}

/** early.ts and main.ts each bundle this file, and share one listener through this global. */
const shared = globalThis as { copyListener?: (event: Event) => void };

/**
 * Reports the copies that the page's scripts make with execCommand or navigator.clipboard.
 * Calling it again restores the listener, which document.open() removes.
 */
export function watchCopies(): void {
  shared.copyListener ??= (event) => {
    if (event instanceof ClipboardEvent) watchOneCopy(event);
    else if (event.type === WRITE_EVENT) report({ kind: 'copy', text: `${(event as CustomEvent<string>).detail}` });
  };
  for (const type of ['copy', 'cut', WRITE_EVENT]) addEventListener(type, shared.copyListener, true);
}

/**
 * Reports the data of one copy event. The data is readable only during dispatch, and is complete
 * only after the page's last listener, which may stop propagation anywhere. So a listener is added
 * after the page's own at every step of the event's path.
 */
function watchOneCopy(event: ClipboardEvent): void {
  if (!event.isTrusted) return;
  const path = event.composedPath();
  const listening = new AbortController();
  const read = (seen: Event): void => {
    if (seen !== event || !event.clipboardData) return;
    const isLast = event.cancelBubble || (event.currentTarget === window && event.eventPhase === Event.BUBBLING_PHASE);
    if (!isLast) return;
    const items = event.defaultPrevented ? transferredItems(event.clipboardData) : selectedItems(path[0]);
    if (items) report({ kind: 'copy', text: JSON.stringify(items) });
  };
  for (const step of path) {
    step.addEventListener(event.type, read, { signal: listening.signal });
    step.addEventListener(event.type, read, { signal: listening.signal, capture: true });
  }
  setTimeout(() => listening.abort());
}

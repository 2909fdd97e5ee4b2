// Copy, cut and paste, with a clipboard that Go stores. Each function does what the browser would
// do after the keyboard shortcut.
import { selectedItems, transferredItems } from './clipboard-copy.ts';
import { focusedElement, matchesCSS } from './dom.ts';
import { installListeners } from './listeners.ts';
import type { ClipboardItems, UseClipboardParams } from './operations.gen.ts';
import { numberOf } from './refs.ts';
import { isField } from './states.ts';

const NATIVE_EVENT_INIT = { bubbles: true, cancelable: true, composed: true };

/** Returns the element number of the focused iframe, or zero if the focus is in this document. */
export function focusedFrame(): number {
  const focused = focusedElement();
  return focused && matchesCSS(focused, 'iframe, frame') ? numberOf(focused) : 0;
}

function isEditable(element: Element | null): boolean {
  if (element && isField(element)) return !element.readOnly && !element.disabled;
  return element instanceof HTMLElement && element.isContentEditable;
}

/** The browser sends a clipboard event to the focused field, or else to the start of the selection. */
function eventTarget(): Element {
  const focused = focusedElement() ?? document.documentElement;
  const start = getSelection()?.anchorNode;
  const selected = start instanceof Element ? start : start?.parentElement;
  return !isField(focused) && selected && focused.contains(selected) ? selected : focused;
}

function mayEdit(inputType: string, init: InputEventInit = {}): boolean {
  const focused = focusedElement();
  if (!focused || !isEditable(focused)) return false;
  return focused.dispatchEvent(new InputEvent('beforeinput', { ...NATIVE_EVENT_INIT, ...init, inputType }));
}

function copy(command: 'copy' | 'cut'): ClipboardItems | undefined {
  const clipboardData = new DataTransfer();
  if (!eventTarget().dispatchEvent(new ClipboardEvent(command, { ...NATIVE_EVENT_INIT, clipboardData }))) {
    return transferredItems(clipboardData);
  }
  if (command === 'cut' && !isEditable(focusedElement())) return undefined;
  const items = selectedItems(focusedElement());
  if (items && command === 'cut' && mayEdit('deleteByCut')) document.execCommand('delete');
  return items;
}

/**
 * Pastes HTML and reports success. The HTML may come from another site, so it is pasted only if the
 * browser can sanitise it.
 */
function insertHTML(html: string): boolean {
  const holder: Element & { setHTML?: (html: string) => void } = document.createElement('div');
  if (!holder.setHTML) return false;
  holder.setHTML(html);
  try {
    return document.execCommand('insertHTML', false, holder.innerHTML);
  } catch {
    return false; // the page requires Trusted Types
  }
}

export function copySelection(): ClipboardItems | undefined {
  return copy('copy');
}

/**
 * Dispatches a paste event. `handled` is set if the page cancelled the event in order to insert the
 * content itself.
 */
export function dispatchPaste(items: ClipboardItems): { handled: boolean; clipboardData: DataTransfer } {
  const clipboardData = new DataTransfer();
  for (const [type, content] of Object.entries(items)) {
    if (type === 'image/png') {
      const bytes = Uint8Array.from(atob(content), (character) => character.charCodeAt(0));
      clipboardData.items.add(new File([bytes], 'image.png', { type }));
    } else {
      clipboardData.setData(type, content);
    }
  }
  const handled = !eventTarget().dispatchEvent(new ClipboardEvent('paste', { ...NATIVE_EVENT_INIT, clipboardData }));
  return { handled, clipboardData };
}

function paste(items: ClipboardItems): void {
  const { handled, clipboardData } = dispatchPaste(items);
  if (handled) return;

  const { 'text/plain': text = '', 'text/html': html } = items;
  const focused = focusedElement();
  const inField = focused !== null && isField(focused);
  if (text === '' && (inField || !html)) return;
  if (!mayEdit('insertFromPaste', inField ? { data: text } : { dataTransfer: clipboardData })) return;
  if (inField || !html || !insertHTML(html)) document.execCommand('insertText', false, text);
}

/** Returns the JSON of what was copied, or '' if nothing was. */
export function useClipboard({ command, items, maxLength }: UseClipboardParams): string {
  if (installListeners().keyDown?.defaultPrevented) return '';
  if (command === 'paste' || command === 'pasteText') {
    paste(command === 'paste' ? (items ?? {}) : { 'text/plain': items?.['text/plain'] ?? '' });
    return '';
  }
  const copied = copy(command);
  // JSON over the limit is cut one character past it, so that Go can tell and reject it.
  return copied ? JSON.stringify(copied).slice(0, maxLength + 1) : '';
}

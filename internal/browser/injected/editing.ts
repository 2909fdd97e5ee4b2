// The operations that fill and read a text editor. editors.ts defines what counts as an editor.
import { copySelection, dispatchPaste } from './clipboard.ts';
import type { ClipboardItems } from './clipboard-copy.ts';
import { focusedElement, isInside, matchesCSS, selectAll } from './dom.ts';
import {
  editContextOf,
  editingHost,
  isAnyEditor,
  isMonospace,
  preservesSpaces,
  proxyBox,
  type ShownText,
  shownText,
} from './editors.ts';
import { type LocatorArgs, resolveOne } from './query.ts';
import { read } from './read.ts';
import { elementByNumber, numberOf } from './refs.ts';
import { nextFrame } from './stability.ts';
import { controlOf, isField } from './states.ts';

/** Mirrors editorState in editor.go. */
export interface EditorState extends ShownText {
  number: number;
  /** Set if only the editor's own shortcut can select all its text, because some is not in the DOM. */
  usesKeys: boolean;
  /**
   * Set if only a copy gives the exact text. Rendered text may have lost tabs and empty lines, and
   * gained line breaks.
   */
  needsCopy: boolean;
  isCode: boolean;
  /** Set if the editor renders a run of plain spaces as one. */
  collapsesSpaces: boolean;
  /** Set if the editor is a single paragraph or heading, which cannot contain another. */
  isOneBlock: boolean;
}

/**
 * Returns the control that takes text for an element. For a wrapper of one editor, that is the
 * editor.
 */
export function textControlOf(element: Element): Element {
  const control = controlOf(element);
  if (isField(control) || isAnyEditor(control) || control instanceof HTMLSelectElement) return control;
  const proxies = selectAll(element, 'textarea, [role=textbox]').filter((inner) => proxyBox(inner));
  const [proxy] = proxies;
  const fillsIt = (box: Element): boolean =>
    box.getBoundingClientRect().height > element.getBoundingClientRect().height * 0.9;
  return proxy && proxies.length === 1 && fillsIt(proxyBox(proxy) as Element) ? proxy : control;
}

export function stateOf(editor: Element): EditorState {
  const shown = shownText(editor);
  const hasModel = proxyBox(editor) !== null || editContextOf(editor) !== undefined;
  const isOneBlock =
    !hasModel &&
    matchesCSS(editingHost(editor), 'p, h1, h2, h3, h4, h5, h6, span, a, code, figcaption, cite, li, td, th');
  const needsCopy =
    shown.partial || proxyBox(editor) !== null || (hasModel && editContextOf(editor)?.text !== shown.text);
  return {
    ...shown,
    collapsesSpaces: !hasModel && !preservesSpaces(editor),
    isOneBlock,
    needsCopy,
    number: numberOf(editor),
    usesKeys: hasModel || shown.partial,
    isCode: hasModel || isMonospace(editor),
  };
}

/** Returns the value of a field or a select, or the state of an editor. */
export function inputValue(args: LocatorArgs): { text: unknown } | { editor: EditorState } {
  const control = textControlOf(resolveOne(args));
  return isAnyEditor(control) ? { editor: stateOf(control) } : { text: read({ ...args, property: 'value', name: '' }) };
}

/**
 * Returns an editor's state after it has rendered a change. If the change replaced the editor's
 * element, the focused element is used.
 */
export async function editorAfterChange({ number }: { number: number }): Promise<EditorState | null> {
  await nextFrame();
  const original = elementByNumber(number);
  const editor = original?.isConnected && isAnyEditor(original) ? original : focusedElement();
  return editor && isAnyEditor(editor) ? stateOf(editor) : null;
}

/**
 * Focuses an editor. It returns the number of the previously focused element, or zero if the editor
 * does not take the focus.
 */
export function focusEditor({ number }: { number: number }): number {
  const editor = elementByNumber(number);
  if (!editor) return 0;
  const before = focusedElement() ?? document.documentElement;
  (editingHost(editor) as HTMLElement).focus({ preventScroll: true });
  return isInside(focusedElement(), editingHost(editor)) ? numberOf(before) : 0;
}

export function restoreFocus({ number }: { number: number }): void {
  const before = elementByNumber(number);
  if (before === document.body) (focusedElement() as HTMLElement | null)?.blur();
  else if (before instanceof HTMLElement) before.focus({ preventScroll: true });
}

/**
 * Returns the text that the focused editor would copy, or null if there is none. No clipboard is
 * used.
 */
export async function copyFromEditor(): Promise<string | null> {
  await nextFrame();
  return copySelection()?.['text/plain']?.replaceAll('\r\n', '\n') ?? null;
}

function asParagraphs(text: string): string {
  const lines = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').split('\n');
  if (preservesSpaces(focusedElement() ?? document.documentElement))
    return lines.map((line) => `<p style="white-space:pre-wrap">${line || '<br>'}</p>`).join('');
  // Where white space collapses, extra spaces become no-break spaces, as they do when typed.
  return lines.map((line) => `<p>${line.replace(/^ | $|(?<= ) /g, '&nbsp;') || '&nbsp;'}</p>`).join('');
}

/**
 * Sends text to the focused editor as a paste event, and reports whether the editor handled it. No
 * clipboard is used.
 */
export function pasteIntoEditor({ text, html }: { text: string; html: boolean }): boolean {
  const items: ClipboardItems = { 'text/plain': text };
  if (html) items['text/html'] = asParagraphs(text);
  return dispatchPaste(items).handled;
}

const MAX_LINE_BREAKS = 50;

/**
 * Replaces the selection line by line, with the line break that Shift+Enter makes but without that key.
 * It returns false, and does nothing, if there are too many lines for that.
 */
export async function insertWithLineBreaks({ text }: { text: string }): Promise<boolean> {
  const lines = text.split('\n');
  if (lines.length > MAX_LINE_BREAKS) return false;
  const editor = focusedElement();
  for (const [i, line] of lines.entries()) {
    if (i > 0) {
      await nextFrame(); // an editor with a model reads each change before it takes the next
      if (focusedElement() !== editor) break;
      const event = new InputEvent('beforeinput', {
        bubbles: true,
        cancelable: true,
        composed: true,
        inputType: 'insertLineBreak',
      });
      if (editor?.dispatchEvent(event)) document.execCommand('insertLineBreak');
      await nextFrame();
    }
    if (focusedElement() === editor && (i === 0 || line)) document.execCommand('insertText', false, line);
  }
  return true;
}

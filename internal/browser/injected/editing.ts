// The operations that fill and read a text editor. editors.ts defines what counts as an editor.
import { copySelection, dispatchPaste } from './clipboard.ts';
import { focusedElement, isInside } from './dom.ts';
import { stateOf, textControlOf } from './editor-state.ts';
import { editingHost, isAnyEditor, preservesSpaces } from './editors.ts';
import type {
  ClipboardItems,
  EditorState,
  ElementParams,
  InputValue,
  Located,
  PasteParams,
  TextParams,
} from './operations.gen.ts';
import { resolveOne } from './query.ts';
import { read } from './read.ts';
import { elementByNumber, numberOf } from './refs.ts';
import { nextFrame } from './stability.ts';

/** Returns the value of a field or a select, or the state of an editor. */
export function inputValue(args: Located): InputValue {
  const control = textControlOf(resolveOne(args));
  if (isAnyEditor(control)) return { editor: stateOf(control) };
  return { text: read({ ...args, property: 'value', name: '' }) as string };
}

/**
 * Returns an editor's state after it has rendered a change. If the change replaced the editor's
 * element, the focused element is used.
 */
export async function editorAfterChange({ number }: ElementParams): Promise<EditorState | null> {
  await nextFrame();
  const original = elementByNumber(number);
  const editor = original?.isConnected && isAnyEditor(original) ? original : focusedElement();
  return editor && isAnyEditor(editor) ? stateOf(editor) : null;
}

/**
 * Focuses an editor. It returns the number of the previously focused element, or zero if the editor
 * does not take the focus.
 */
export function focusEditor({ number }: ElementParams): number {
  const editor = elementByNumber(number);
  if (!editor) return 0;
  const before = focusedElement() ?? document.documentElement;
  (editingHost(editor) as HTMLElement).focus({ preventScroll: true });
  return isInside(focusedElement(), editingHost(editor)) ? numberOf(before) : 0;
}

export function restoreFocus({ number }: ElementParams): void {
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
export function pasteIntoEditor({ text, html }: PasteParams): boolean {
  const items: ClipboardItems = { 'text/plain': text };
  if (html) items['text/html'] = asParagraphs(text);
  return dispatchPaste(items).handled;
}

const MAX_LINE_BREAKS = 50;

/**
 * Replaces the selection line by line, with the line break that Shift+Enter makes but without that key.
 * It returns false, and does nothing, if there are too many lines for that.
 */
export async function insertWithLineBreaks({ text }: TextParams): Promise<boolean> {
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

// Turns the user's typing into input actions: key presses, IME text, phone keyboard edits and
// pastes.
import type { ClipboardBridge } from './clipboard.ts';
import { h } from './dom.ts';
import { t } from './text.ts';
import type { Action } from './types.ts';

/**
 * The field always holds this text, so that a phone's Backspace, which fires no key event, has
 * something to delete.
 */
const FILLER = '\u200b\u200b';
const NAMED = /^(Enter|Tab|Escape|Backspace|Delete|Insert|Home|End|Page(Up|Down)|Arrow\w+|F([1-4]|[7-9]|10))$/;
/** What a phone's keyboard inserts when the person takes its suggestion of a one-time code. */
const ONE_TIME_CODE = /^(\d[\d -]{2,}\d|(?=.*\d)[A-Za-z\d-]{4,12})$/;
/** A longer text comes from a phone keyboard's own list of copies, and is pasted. */
const MAX_TYPED = 100;
const onMac = /Mac|iPhone|iPad/.test(navigator.platform);

export interface KeyboardTarget {
  send(action: Action): void;
  clipboard: ClipboardBridge;
  /** Called for Escape before it is sent. Returns true to keep the key from the remote page. */
  escape(event: KeyboardEvent): boolean;
}

function keyOf(event: KeyboardEvent): Action | undefined {
  const isCharacter = [...event.key].length === 1;
  if (!isCharacter && !NAMED.test(event.key)) return undefined;
  const command = event.ctrlKey || event.metaKey;
  // AltGr, and Option on a Mac, select a character; they do not make a shortcut.
  if (isCharacter && (event.getModifierState('AltGraph') || (!command && (!event.altKey || onMac))))
    return { kind: 'key', key: event.key };
  if ((command && /^[v0=+-]$/i.test(event.key)) || (event.shiftKey && event.key === 'Insert')) return undefined; // paste and zoom are this browser's
  const modifiers = [command && 'ControlOrMeta', event.altKey && 'alt', event.shiftKey && 'shift'].filter(
    (name) => name !== false,
  );
  return { kind: 'key', key: isCharacter ? event.key.toLowerCase() : event.key, modifiers };
}

/** Returns the invisible input element that receives the user's typing. */
export function keyboard(typist: KeyboardTarget): HTMLInputElement {
  const field = h('input', {
    class: 'typing',
    'aria-label': t('page'),
    autocomplete: 'one-time-code',
    autocapitalize: 'none',
    autocorrect: 'off',
    spellcheck: 'false',
  });

  function reset(): void {
    field.value = FILLER;
    field.setSelectionRange(FILLER.length, FILLER.length);
    field.classList.remove('composing');
  }

  function type(text: string): void {
    const characters = [...text];
    if (characters.length === 1) typist.send({ kind: 'key', key: text });
    else if (ONE_TIME_CODE.test(text) || characters.length > MAX_TYPED) typist.clipboard.send({ 'text/plain': text });
    else if (text) typist.send({ kind: 'text', text });
  }

  function commit(): void {
    const { value } = field;
    reset();
    if (value.length < FILLER.length && FILLER.startsWith(value)) typist.send({ kind: 'key', key: 'Backspace' });
    else type(value.replaceAll('\u200b', ''));
  }

  let isShiftDown = false;
  field.addEventListener('keydown', (event) => {
    isShiftDown = event.shiftKey && event.key !== 'Insert';
    // Key code 229 means that an IME has consumed the key, such as the Enter that confirms a word.
    if (event.isComposing || event.keyCode === 229) return;
    if (event.key === 'Escape' && typist.escape(event)) return event.preventDefault();
    const letter = (event.ctrlKey || event.metaKey) && !event.shiftKey && !event.altKey ? event.key.toLowerCase() : '';
    if (letter === 'c' || letter === 'x' || (letter === 'v' && typist.clipboard.prefersSession)) {
      event.preventDefault();
      return void typist.clipboard.shortcut(letter);
    }
    const action = keyOf(event);
    if (!action) return;
    event.preventDefault();
    typist.send(action);
  });
  field.addEventListener('compositionstart', () => field.classList.add('composing'));
  field.addEventListener('compositionend', commit);
  field.addEventListener('input', (event) => (event as InputEvent).isComposing || commit());
  field.addEventListener('paste', (event) => {
    event.preventDefault();
    void typist.clipboard.paste(event.clipboardData, isShiftDown);
  });
  field.addEventListener('focus', reset);
  return field;
}

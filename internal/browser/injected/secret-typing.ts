// Types a secret. Real input goes to whatever has the focus when it arrives, which may by then be
// another field or a frame of another origin. So a secret is inserted from here, in the same task as
// the check of its field. The page gets a trusted input event, and key events that are not trusted.

import { focusedElement, isInside, selectAll } from './dom.ts';
import { editingHost } from './editors.ts';
import { NotActionableError, OperationError } from './errors.ts';
import type { ElementParams, InsertedSecret, InsertSecretParams, SecretField, SecretKey } from './operations.gen.ts';
import { describe, elementByNumber, numberOf } from './refs.ts';
import { insertSecretText, mask, withholdField } from './secrets.ts';
import { nextFrame } from './stability.ts';
import { isDisabled, isEditor, isField, isReadOnly, isVisible } from './states.ts';

/** A field that takes at most this many characters is one box of a code. */
const MAX_BOX_LENGTH = 4;
/** How many frames a page gets to move the focus on from a box that is full. */
const FRAMES_TO_MOVE_FOCUS = 6;

const isPasswordField = (element: Element): boolean =>
  element instanceof HTMLInputElement && element.type === 'password';

function takesText(element: Element): boolean {
  const hasTextType =
    !(element instanceof HTMLInputElement) || /^(text|password|tel|number|email|url|search)$/.test(element.type);
  return (isField(element) || isEditor(element)) && hasTextType && !isDisabled(element) && !isReadOnly(element);
}

const isBox = (element: Element): element is HTMLInputElement =>
  element instanceof HTMLInputElement && element.maxLength > 0 && element.maxLength <= MAX_BOX_LENGTH;

const hasFocus = (element: Element): boolean => isInside(focusedElement(), editingHost(element));

/** Describes the element with that number or, for zero, the one that has the focus. */
export function secretField({ number }: ElementParams): SecretField {
  const element = number === 0 ? (focusedElement() ?? document.documentElement) : elementByNumber(number);
  if (!element) throw new NotActionableError('the element was replaced');
  return {
    origin: self.origin,
    number: numberOf(element),
    description: describe(element),
    takesText: takesText(element),
    isPassword: isPasswordField(element),
    isBox: isBox(element),
  };
}

/** Returns the field for the next character of a code. A full box leads on to the next, if the page does not. */
async function nextField(last: Element): Promise<Element | null> {
  const isFull = (): boolean => isBox(last) && last.value.length >= last.maxLength;
  await nextFrame();
  for (let frames = 1; frames < FRAMES_TO_MOVE_FOCUS && isFull() && hasFocus(last); frames++) await nextFrame();
  if (isFull() && hasFocus(last)) {
    const inputs = selectAll(document, 'input').filter(isVisible);
    const following = inputs[inputs.indexOf(last) + 1];
    if (!following || !isBox(following)) return null;
    following.focus();
  }
  const focused = focusedElement();
  return focused === last || focused instanceof HTMLInputElement ? focused : null;
}

function sendKey(type: string, field: Element, text: string, { code, keyCode }: SecretKey): boolean {
  const charCode = type === 'keypress' ? text.charCodeAt(0) : 0;
  const init = { key: text, code, charCode, keyCode: charCode || keyCode, which: charCode || keyCode };
  return field.dispatchEvent(new KeyboardEvent(type, { ...init, bubbles: true, cancelable: true, composed: true }));
}

/** Inserts a whole secret, or one character of it. If the focus has gone elsewhere, it inserts nothing. */
export async function insertSecret(params: InsertSecretParams): Promise<InsertedSecret> {
  const { text, key, isFirst } = params;
  let field = elementByNumber(params.number) ?? null;
  if (field && !isFirst && params.followsFocus) field = await nextField(field);
  if (field && isFirst && !hasFocus(field)) (editingHost(field) as HTMLElement).focus();
  const isUsable = (element: Element | null): element is Element =>
    element !== null && hasFocus(element) && takesText(element) && (!params.needsPassword || isPasswordField(element));
  if (!isUsable(field)) return { number: 0, isWhole: false };

  if (isField(field)) withholdField(field);
  else mask(editingHost(field) as HTMLElement);
  const replaces = isFirst ? params.replaces : numberOf(field) !== params.number;
  if (replaces && isField(field)) field.select();
  else if (replaces) getSelection()?.selectAllChildren(field);
  const init = { inputType: 'insertText', data: text, bubbles: true, cancelable: true, composed: true };
  // A page that cancels one of these events puts the text in by itself.
  const isWanted =
    (!key || (sendKey('keydown', field, text, key) && sendKey('keypress', field, text, key))) &&
    field.dispatchEvent(new InputEvent('beforeinput', init));
  if (isWanted && !isUsable(field)) return { number: 0, isWhole: false };
  if (isWanted && !insertSecretText(text)) throw new OperationError(`${describe(field)} did not take the text`);
  if (key) sendKey('keyup', focusedElement() ?? field, text, key);
  const isWhole = Boolean(key) || !replaces || !field.isConnected || !isField(field) || field.value === text;
  return { number: numberOf(field), isWhole };
}

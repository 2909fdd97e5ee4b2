// The operations on fields, editors, selects, checkboxes and file inputs. main.ts registers every
// export of this file as an operation under its own name.

import { fits, focusedElement, isInside, selectAll } from './dom.ts';
import { type EditorState, stateOf, textControlOf } from './editing.ts';
import { editingHost, isAnyEditor, proxyBox } from './editors.ts';
import { scrollTo } from './geometry.ts';
import { arm, canListen } from './guard.ts';
import { describe, describeCover, numbered, numberOf } from './marks.ts';
import { nextFrame } from './motion.ts';
import { Obstacle, Refusal } from './outcome.ts';
import type { Aim } from './pointer.ts';
import { type Located, listed, one } from './query.ts';
import { roleOf } from './roles.ts';
import { isSecret } from './secrets.ts';
import { checkedOf, controlOf, isChecked, isDisabled, isEditor, isField, isReadOnly, isVisible } from './states.ts';
import { normalize, quote } from './text.ts';
import { finishedFiles } from './uploads.ts';

/** The input types that take no typed text, each with the format that its value must have. */
const SET_DIRECTLY: Record<string, string> = {
  color: '#rrggbb',
  date: 'YYYY-MM-DD',
  'datetime-local': 'YYYY-MM-DDThh:mm',
  month: 'YYYY-MM',
  range: 'a number on one of its steps',
  time: 'hh:mm',
  week: 'YYYY-Www',
};
const NOT_FILLED: Record<string, string> = { checkbox: 'check()', radio: 'check()', file: 'setInputFiles()' };

function announce(element: Element): void {
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
}

function requireUsable(element: Element): void {
  if (!isVisible(proxyBox(element) ?? element)) throw new Obstacle(`${describe(element)} is not visible`);
  if (isDisabled(element)) throw new Obstacle(`${describe(element)} is disabled`);
}

function wrongKind(element: Element, wanted: string, css: string): Refusal {
  const inside = selectAll(element, css);
  return new Refusal(
    `${describe(element)} is not ${wanted}${inside.length > 0 ? `. These are inside it:${listed(inside)}` : ''}`,
  );
}

function fillable(args: Located): HTMLElement {
  const element = textControlOf(one(args));
  if (element instanceof HTMLSelectElement) throw new Refusal(`${describe(element)} is a select. Use selectOption()`);
  if (element instanceof HTMLInputElement && /^(checkbox|radio|file|button|submit|reset|image)$/.test(element.type)) {
    throw new Refusal(
      `${describe(element)} is an input of type ${element.type}. Use ${NOT_FILLED[element.type] ?? 'click()'}`,
    );
  }
  if (!isField(element) && !isAnyEditor(element))
    throw wrongKind(element, 'a text field or an editor', 'input, textarea, [contenteditable]');
  requireUsable(element);
  if (isReadOnly(element)) throw new Obstacle(`${describe(element)} is read-only`);
  return element;
}

function focusOn(element: Element): void {
  (editingHost(element) as HTMLElement).focus?.();
}

function selectContents(element: Element): void {
  if (isField(element)) element.select();
  else getSelection()?.selectAllChildren(element);
}

function hasFocus(element: Element): boolean {
  return isInside(focusedElement(), editingHost(element));
}

function withoutFocus(element: Element): Obstacle {
  const holder = focusedElement();
  const modal = selectAll(document, 'dialog:modal').find((dialog) => !isInside(element, dialog));
  const instead = modal
    ? `: ${describe(modal)} is open`
    : holder && holder !== document.body
      ? `: ${describeCover(holder)} has it`
      : '';
  return new Obstacle(`${describe(element)} does not take the focus${instead}`);
}

function guardKeys(guardId: number, element: Element, accepts: (receiver: Element) => boolean): Aim {
  const guarded = !focusedElement()?.matches('iframe, frame') && arm(guardId, 'keys', accepts);
  return { target: describe(element), number: numberOf(element), guarded };
}

/**
 * Focuses a field, selects its content and arms the guard, so that Go can type over it. An element
 * number of zero in the result means that the field takes no typing and needs setValue.
 */
export async function aimFill(
  args: Located & { value: string; guardId: number },
): Promise<Aim & { editor?: EditorState }> {
  const element = fillable(args);
  if (element instanceof HTMLInputElement) {
    if (element.type in SET_DIRECTLY) return { target: '', number: 0, guarded: false };
    if (element.type === 'number' && Number.isNaN(Number(args.value)))
      throw new Refusal(`${describe(element)} takes only a number`);
  }
  const editor = isAnyEditor(element) ? stateOf(element) : undefined;
  focusOn(element);
  if (!editor?.usesKeys) selectContents(element);
  if (editor && !editor.usesKeys) {
    // An editor with its own document model learns of the selection from an event, and may first
    // restore its old selection.
    await nextFrame();
    selectContents(element);
    await nextFrame();
  }
  if (!hasFocus(element)) throw withoutFocus(element);
  return { ...guardKeys(args.guardId, element, (receiver) => isInside(receiver, editingHost(element))), editor };
}

export function setValue(args: Located & { value: string }): void {
  const input = fillable(args) as HTMLInputElement;
  const value = args.value.trim();
  // The browser silently replaces a value in the wrong format, so the value is tried on a copy
  // first.
  const copy = input.cloneNode() as HTMLInputElement;
  copy.value = value;
  const same =
    input.type === 'range'
      ? Number(copy.value) === Number(value) && value !== ''
      : input.type === 'color'
        ? copy.value === value.toLowerCase()
        : copy.value !== '' || value === '';
  if (!same)
    throw new Refusal(`${describe(input)} does not take ${quote(value, 80)}. It takes ${SET_DIRECTLY[input.type]}`);
  input.focus();
  input.value = value;
  announce(input);
}

/** Describes how a field's value differs from what was filled in, or returns "" if it does not. */
export function holds(args: { number: number; value: string }): string {
  const element = numbered(args.number);
  if (!element?.isConnected || !isField(element) || normalize(element.value) === normalize(args.value)) return '';
  const held = isSecret(element)
    ? `${element.value.length} characters`
    : element.value
      ? quote(element.value, 200)
      : 'nothing';
  return `${describe(element)} holds ${held}, which is not what was given`;
}

export function aimKeys(args: Located & { typing: boolean; guardId: number }): Aim {
  const element = textControlOf(one(args));
  if (isDisabled(element)) throw new Obstacle(`${describe(element)} is disabled`);
  if (args.typing && isReadOnly(element)) throw new Obstacle(`${describe(element)} is read-only`);
  if (!hasFocus(element)) {
    focusOn(element);
    // The caret moves to the end, so that typing appends.
    const movesCaret = args.typing && !proxyBox(element);
    if (movesCaret && isField(element) && element.selectionStart !== null)
      element.setSelectionRange(element.value.length, element.value.length);
    else if (movesCaret && (isField(element) || isEditor(element)))
      getSelection()?.modify('move', 'forward', 'documentboundary');
  }
  // Keys for an element that cannot be focused, such as a canvas, go to the document, as a person's
  // keys would.
  const isPlain =
    !isField(element) && !isAnyEditor(element) && isVisible(element) && fits(element, ':not(a[href], button, select)');
  const accepts = (receiver: Element): boolean =>
    isInside(receiver, editingHost(element)) || (isPlain && isInside(element, receiver));
  if (!accepts(focusedElement() ?? document.documentElement))
    throw isVisible(element) ? withoutFocus(element) : new Obstacle(`${describe(element)} is not visible`);
  return guardKeys(args.guardId, element, accepts);
}

/**
 * Reports whether a control has the wanted state. A mixed control has neither state, unless it is
 * an input, whose form submits one or the other.
 */
function hasState(control: Element, checked: boolean): boolean {
  return control instanceof HTMLInputElement ? isChecked(control) === checked : checkedOf(control) === checked;
}

/** Mirrors checkState in check.go. */
export function checkState(args: Located & { checked: boolean }): { wanted: boolean; mixed: boolean } {
  const element = controlOf(one(args));
  const state = checkedOf(element);
  if (state === undefined)
    throw wrongKind(element, 'a checkbox, a radio button or a switch', '[type=checkbox], [type=radio], [aria-checked]');
  if (state === true && !args.checked && roleOf(element) === 'radio')
    throw new Refusal('a radio button is unchecked only by checking another');
  return { wanted: hasState(element, args.checked), mixed: state === 'mixed' };
}

/**
 * Waits for a clicked control to reach the wanted state, and reports whether it did. A control that
 * the click removed counts as a success.
 */
export async function becomes(args: { number: number; checked: boolean }): Promise<boolean> {
  for (const end = performance.now() + (canListen() ? 1000 : 0); ; await nextFrame()) {
    const element = numbered(args.number);
    if (!element?.isConnected || hasState(controlOf(element), args.checked)) return true;
    if (performance.now() >= end) return false;
  }
}

interface Choice {
  any?: string;
  value?: string;
  label?: string;
  index?: number;
}

function optionFor(options: HTMLOptionElement[], { any, value, label, index }: Choice): HTMLOptionElement | undefined {
  if (any !== undefined) return optionFor(options, { value: any }) ?? optionFor(options, { label: any });
  const fits = (option: HTMLOptionElement): boolean =>
    (value === undefined || option.value === value) &&
    (label === undefined || normalize(option.label) === normalize(label)) &&
    (index === undefined || option.index === index);
  return options.find(fits);
}

export function selectOption(args: Located & { choices: Choice[]; force?: boolean }): string[] {
  const select = controlOf(one(args));
  if (!(select instanceof HTMLSelectElement)) {
    throw wrongKind(
      select,
      "a <select>. If it is a custom list, click it, and then click the option with getByRole('option')",
      'select',
    );
  }
  if (!args.force) requireUsable(select);
  if (args.choices.length > 1 && !select.multiple) throw new Refusal(`${describe(select)} takes only one option`);
  const options = [...select.options];
  const chosen = args.choices.map((choice) => {
    const option = optionFor(options, choice);
    if (option && !option.matches(':disabled')) return option;
    if (option) throw new Obstacle(`its option ${quote(option.label)} is disabled`);
    const shown = options
      .slice(0, 30)
      .map((other) => quote(other.label, 60) + (other.value === other.label ? '' : ` (${quote(other.value, 40)})`));
    throw new Obstacle(
      `it has no such option. It has ${shown.join(', ') || 'none'}${options.length > 30 ? ', …' : ''}`,
    );
  });
  select.selectedIndex = -1;
  for (const option of chosen) option.selected = true;
  announce(select);
  return chosen.map((option) => option.value);
}

function fileInput(args: Located & { isFolder: boolean }, count: number): HTMLInputElement {
  const input = controlOf(one(args));
  if (!(input instanceof HTMLInputElement) || input.type !== 'file') {
    throw wrongKind(
      input,
      'a file input. If clicking it asks for a file, use page.fileChooser() after the click',
      '[type=file]',
    );
  }
  if (args.isFolder && !input.webkitdirectory)
    throw new Refusal(`${describe(input)} takes files, not a folder. Give it their paths`);
  if (count > 1 && !input.multiple && !args.isFolder) throw new Refusal(`${describe(input)} takes only one file`);
  if (input.disabled) throw new Obstacle(`${describe(input)} is disabled`);
  return input;
}

export function checkFileInput(args: Located & { count: number; isFolder: boolean }): void {
  fileInput(args, args.count);
}

/** Sets an input's files to those that were staged under the upload's id. */
export function setFiles(args: Located & { upload: string; isFolder: boolean }): void {
  const files = finishedFiles(args.upload);
  const input = fileInput(args, files.length);
  input.files = files;
  announce(input);
}

export function focus(args: Located): void {
  const element = controlOf(one(args));
  focusOn(element);
  if (!hasFocus(element)) throw withoutFocus(element);
}

export function blur(args: Located): void {
  (controlOf(one(args)) as HTMLElement).blur?.();
}

export function selectText(args: Located): void {
  const element = controlOf(one(args));
  if (!isVisible(element)) throw new Obstacle(`${describe(element)} is not visible`);
  focusOn(element);
  selectContents(element);
}

export async function reveal(args: Located): Promise<void> {
  const element = one(args);
  if (!element.checkVisibility() && !isVisible(element)) throw new Obstacle(`${describe(element)} is not visible`);
  scrollTo(element);
  await nextFrame(); // so that the page has heard of it
}

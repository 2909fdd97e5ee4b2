// The operations on fields, editors, selects, checkboxes and file inputs.

import { focusedElement, isInside, matchesCSS, selectAll } from './dom.ts';
import { stateOf, textControlOf } from './editor-state.ts';
import { editingHost, isAnyEditor, proxyBox } from './editors.ts';
import { NotActionableError, OperationError } from './errors.ts';
import { scrollTo } from './geometry.ts';
import { armGuard, scriptsEnabled } from './input-guard.ts';
import type {
  ActionTarget,
  AwaitCheckedParams,
  CheckFileInputParams,
  CheckState,
  CheckStateParams,
  FillMismatchParams,
  Located,
  OptionChoice,
  PrepareFillParams,
  PrepareKeysParams,
  SelectOptions,
  SetFilesParams,
  ValueParams,
} from './operations.gen.ts';
import { formatElementList, resolveOne } from './query.ts';
import { describe, describeCover, elementByNumber, numberOf } from './refs.ts';
import { roleOf } from './roles.ts';
import { isSecret } from './secrets.ts';
import { nextFrame } from './stability.ts';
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

function dispatchInputAndChange(element: Element): void {
  element.dispatchEvent(new Event('input', { bubbles: true, composed: true }));
  element.dispatchEvent(new Event('change', { bubbles: true }));
}

function requireUsable(element: Element): void {
  if (!isVisible(proxyBox(element) ?? element)) throw new NotActionableError(`${describe(element)} is not visible`);
  if (isDisabled(element)) throw new NotActionableError(`${describe(element)} is disabled`);
}

function wrongKindError(element: Element, wanted: string, css: string): OperationError {
  const inside = selectAll(element, css);
  return new OperationError(
    `${describe(element)} is not ${wanted}${inside.length > 0 ? `. These are inside it:${formatElementList(inside)}` : ''}`,
  );
}

function fillableElement(args: Located): HTMLElement {
  const element = textControlOf(resolveOne(args));
  if (element instanceof HTMLSelectElement)
    throw new OperationError(`${describe(element)} is a select. Use selectOption()`);
  if (element instanceof HTMLInputElement && /^(checkbox|radio|file|button|submit|reset|image)$/.test(element.type)) {
    throw new OperationError(
      `${describe(element)} is an input of type ${element.type}. Use ${NOT_FILLED[element.type] ?? 'click()'}`,
    );
  }
  if (!isField(element) && !isAnyEditor(element))
    throw wrongKindError(element, 'a text field or an editor', 'input, textarea, [contenteditable]');
  requireUsable(element);
  if (isReadOnly(element)) throw new NotActionableError(`${describe(element)} is read-only`);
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

function notFocusedError(element: Element): NotActionableError {
  const holder = focusedElement();
  const modal = selectAll(document, 'dialog:modal').find((dialog) => !isInside(element, dialog));
  const instead = modal
    ? `: ${describe(modal)} is open`
    : holder && holder !== document.body
      ? `: ${describeCover(holder)} has it`
      : '';
  return new NotActionableError(`${describe(element)} does not take the focus${instead}`);
}

function guardKeys(guardId: number, element: Element, accepts: (receiver: Element) => boolean): ActionTarget {
  const isGuarded = !focusedElement()?.matches('iframe, frame') && armGuard(guardId, 'keys', { accepts });
  return { description: describe(element), number: numberOf(element), isGuarded, isPassword: isSecret(element) };
}

/**
 * Focuses a field, selects its content and arms the guard, so that Go can type over it. An element
 * number of zero in the result means that the field takes no typing and needs setValue.
 */
export async function prepareFill(args: Located & PrepareFillParams): Promise<ActionTarget> {
  const element = fillableElement(args);
  if (element instanceof HTMLInputElement) {
    if (element.type in SET_DIRECTLY) return { description: '', number: 0, isGuarded: false };
    if (element.type === 'number' && Number.isNaN(Number(args.value)))
      throw new OperationError(`${describe(element)} takes only a number`);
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
  if (!hasFocus(element)) throw notFocusedError(element);
  return { ...guardKeys(args.guardId, element, (receiver) => isInside(receiver, editingHost(element))), editor };
}

export function setValue(args: Located & ValueParams): void {
  const input = fillableElement(args) as HTMLInputElement;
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
    throw new OperationError(
      `${describe(input)} does not take ${quote(value, 80)}. It takes ${SET_DIRECTLY[input.type]}`,
    );
  input.focus();
  input.value = value;
  dispatchInputAndChange(input);
}

/** Describes how a field's value differs from what was filled in, or returns "" if it does not. */
export function describeFillMismatch(args: FillMismatchParams): string {
  const element = elementByNumber(args.number);
  if (!element?.isConnected || !isField(element) || normalize(element.value) === normalize(args.value)) return '';
  const held = isSecret(element)
    ? `${element.value.length} characters`
    : element.value
      ? quote(element.value, 200)
      : 'nothing';
  return `${describe(element)} holds ${held}, which is not what was given`;
}

export function prepareKeys(args: Located & PrepareKeysParams): ActionTarget {
  const element = textControlOf(resolveOne(args));
  if (isDisabled(element)) throw new NotActionableError(`${describe(element)} is disabled`);
  if (args.typing && isReadOnly(element)) throw new NotActionableError(`${describe(element)} is read-only`);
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
    !isField(element) &&
    !isAnyEditor(element) &&
    isVisible(element) &&
    matchesCSS(element, ':not(a[href], button, select)');
  const accepts = (receiver: Element): boolean =>
    isInside(receiver, editingHost(element)) || (isPlain && isInside(element, receiver));
  if (!accepts(focusedElement() ?? document.documentElement))
    throw isVisible(element) ? notFocusedError(element) : new NotActionableError(`${describe(element)} is not visible`);
  return guardKeys(args.guardId, element, accepts);
}

/**
 * Reports whether a control has the wanted state. A mixed control has neither state, unless it is
 * an input, whose form submits one or the other.
 */
function hasState(control: Element, checked: boolean): boolean {
  return control instanceof HTMLInputElement ? isChecked(control) === checked : checkedOf(control) === checked;
}

export function checkState(args: Located & CheckStateParams): CheckState {
  const element = controlOf(resolveOne(args));
  const state = checkedOf(element);
  if (state === undefined)
    throw wrongKindError(
      element,
      'a checkbox, a radio button or a switch',
      '[type=checkbox], [type=radio], [aria-checked]',
    );
  if (state === true && !args.checked && roleOf(element) === 'radio')
    throw new OperationError('a radio button is unchecked only by checking another');
  return { isAsWanted: hasState(element, args.checked), isMixed: state === 'mixed' };
}

/**
 * Waits for a clicked control to reach the wanted state, and reports whether it did. A control that
 * the click removed counts as a success.
 */
export async function awaitChecked(args: AwaitCheckedParams): Promise<boolean> {
  for (const end = performance.now() + (scriptsEnabled() ? 1000 : 0); ; await nextFrame()) {
    const element = elementByNumber(args.number);
    if (!element?.isConnected || hasState(controlOf(element), args.checked)) return true;
    if (performance.now() >= end) return false;
  }
}

function optionFor(
  options: HTMLOptionElement[],
  { any, value, label, index }: OptionChoice,
): HTMLOptionElement | undefined {
  if (any !== undefined) return optionFor(options, { value: any }) ?? optionFor(options, { label: any });
  const isMatch = (option: HTMLOptionElement): boolean =>
    (value === undefined || option.value === value) &&
    (label === undefined || normalize(option.label) === normalize(label)) &&
    (index === undefined || option.index === index);
  return options.find(isMatch);
}

export function selectOption(args: Located & SelectOptions): string[] {
  const select = controlOf(resolveOne(args));
  if (!(select instanceof HTMLSelectElement)) {
    throw wrongKindError(
      select,
      "a <select>. If it is a custom list, click it, and then click the option with getByRole('option')",
      'select',
    );
  }
  if (!args.force) requireUsable(select);
  const options = [...select.options];
  const chosen = args.choices.map((choice) => {
    const option = optionFor(options, choice);
    if (option && !option.matches(':disabled')) return option;
    if (option) throw new NotActionableError(`its option ${quote(option.label)} is disabled`);
    const shown = options
      .slice(0, 30)
      .map((other) => quote(other.label, 60) + (other.value === other.label ? '' : ` (${quote(other.value, 40)})`));
    throw new NotActionableError(
      `it has no such option. It has ${shown.join(', ') || 'none'}${options.length > 30 ? ', …' : ''}`,
    );
  });
  // A select that takes one option gets the first of those chosen, as in Playwright.
  const selected = options.filter((option) => chosen.includes(option)).slice(0, select.multiple ? undefined : 1);
  select.selectedIndex = -1;
  for (const option of selected) option.selected = true;
  dispatchInputAndChange(select);
  return selected.map((option) => option.value);
}

function fileInput(args: Located & { isFolder: boolean }, count: number): HTMLInputElement {
  const input = controlOf(resolveOne(args));
  if (!(input instanceof HTMLInputElement) || input.type !== 'file') {
    throw wrongKindError(
      input,
      'a file input. If clicking it asks for a file, use page.fileChooser() after the click',
      '[type=file]',
    );
  }
  if (args.isFolder && !input.webkitdirectory)
    throw new OperationError(`${describe(input)} takes files, not a folder. Give it their paths`);
  if (count > 1 && !input.multiple && !args.isFolder)
    throw new OperationError(`${describe(input)} takes only one file`);
  if (input.disabled) throw new NotActionableError(`${describe(input)} is disabled`);
  return input;
}

export function checkFileInput(args: Located & CheckFileInputParams): void {
  fileInput(args, args.count);
}

/** Sets an input's files to those that were staged under the upload's id. */
export function setFiles(args: Located & SetFilesParams): void {
  const files = finishedFiles(args.upload);
  const input = fileInput(args, files.length);
  input.files = files;
  dispatchInputAndChange(input);
}

export function focus(args: Located): void {
  const element = controlOf(resolveOne(args));
  focusOn(element);
  if (!hasFocus(element)) throw notFocusedError(element);
}

export function blur(args: Located): void {
  (controlOf(resolveOne(args)) as HTMLElement).blur?.();
}

export function selectText(args: Located): void {
  const element = controlOf(resolveOne(args));
  if (!isVisible(element)) throw new NotActionableError(`${describe(element)} is not visible`);
  focusOn(element);
  selectContents(element);
}

export async function scrollIntoView(args: Located): Promise<void> {
  const element = resolveOne(args);
  if (!element.checkVisibility() && !isVisible(element))
    throw new NotActionableError(`${describe(element)} is not visible`);
  scrollTo(element);
  await nextFrame(); // so that the page has heard of it
}

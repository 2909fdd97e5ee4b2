// Says which control a press or a key would activate, so that Go can hold that for a person's approval.

import { nameOf } from './accessible-name.ts';
import { elementAt, endPass, flatParent, focusedElement, matchesCSS, referencedElements, selectAll } from './dom.ts';
import { installListeners, report } from './listeners.ts';
import type { Activation, ActivationParams, Located, Point } from './operations.gen.ts';
import { resolveOne } from './query.ts';
import { numberOf } from './refs.ts';
import { roleOf, wordSet } from './roles.ts';
import { isSecret } from './secrets.ts';
import { isChecked, isEditor, isField } from './states.ts';
import { normalize, textOf } from './text.ts';

const CONTROL_ROLES = wordSet('button checkbox link menuitem menuitemcheckbox menuitemradio option radio switch tab');
const CONTROLS = 'a, area, button, summary, input:is([type=button], [type=submit], [type=reset], [type=image])';
/** The nearest of these around a control says what it acts on. */
const SURROUNDINGS = 'dialog, form, li, tr, [role=dialog], [role=alertdialog], [role=listitem], [role=row]';
/** A countdown or an age changes while a person decides, and does not make it another action. */
const TIMES = /\d+(:\d\d)+|\d+ ?(s|sec|seconds?|min|minutes?)\b/g;
const FRAMES = 'iframe, frame, object, embed';
/** An element with no role counts as a control if its text is this short, since any element can have a listener. */
const MAX_PLAIN_NAME = 60;
const MAX_NAME = 2000;
/** How long the check of a control holds for the input that follows it. */
const CHECK_LIFETIME_MS = 3000;

const isControl = (element: Element): boolean => matchesCSS(element, CONTROLS) || CONTROL_ROLES.has(roleOf(element));
const isTextField = (element: Element): boolean => (isField(element) || isEditor(element)) && !isControl(element);

function plainControlAround(element: Element): Element | undefined {
  let found: Element | undefined;
  for (let node: Element | null = element; node && node !== document.body; node = flatParent(node)) {
    const isSmall = normalize(textOf(node)).length <= MAX_PLAIN_NAME;
    if (!isSmall || selectAll(node, 'a, button, input, select, textarea, [role]').length > 0) break;
    found = node;
    if (namesOf(node).length > 0) break;
  }
  return found;
}

/** Returns the controls that an event at an element reaches, innermost first. */
function controlsAround(element: Element): Element[] {
  if (isTextField(element) || element instanceof HTMLSelectElement) return [];
  const controls: Element[] = [];
  for (let node: Element | null = element; node; node = flatParent(node)) {
    const control = node instanceof HTMLLabelElement ? node.control : node;
    if (control && isControl(control)) controls.push(control);
  }
  const plain = controls.length === 0 && !(element instanceof HTMLLabelElement) && plainControlAround(element);
  return plain ? [plain] : controls;
}

function namesOf(control: Element): string[] {
  const attributes = ['aria-label', 'title', 'alt'].map((name) => control.getAttribute(name) ?? '');
  const names = [nameOf(control, true), textOf(control), ...attributes];
  return [...new Set(names.map((name) => normalize(name).slice(0, MAX_NAME)))].filter(Boolean);
}

function formOf(element: Element): HTMLFormElement | null {
  return 'form' in element && element.form instanceof HTMLFormElement ? element.form : null;
}

/** Returns the button that Enter in one of a form's fields presses. */
function defaultButton(form: HTMLFormElement | null): Element[] {
  const buttons = selectAll(document, 'button, input[type=submit], input[type=image]') as HTMLButtonElement[];
  return buttons.filter((button) => form && button.form === form && /^(submit|image)$/.test(button.type)).slice(0, 1);
}

function controlsOfKey({ key, isShortcut }: ActivationParams, focused: Element): Element[] {
  if (key !== 'Enter' && key !== ' ')
    return selectAll(document, '[accesskey]')
      .filter((element) => element.getAttribute('accesskey')?.toLowerCase().includes(key.toLowerCase()))
      .flatMap(controlsAround);
  const highlighted = referencedElements(focused, 'aria-activedescendant');
  if (key === ' ') return isTextField(focused) ? [] : [...highlighted, focused].flatMap(controlsAround);
  const submits = focused instanceof HTMLTextAreaElement ? isShortcut : !matchesCSS(focused, CONTROLS);
  return [...[...highlighted, focused].flatMap(controlsAround), ...(submits ? defaultButton(formOf(focused)) : [])];
}

function surroundingsOf(control: Element): Element[] {
  const around: Element[] = [];
  for (let node = flatParent(control); node; node = flatParent(node))
    if (matchesCSS(node, SURROUNDINGS)) around.push(node);
  const dialog = around.find((element) => matchesCSS(element, 'dialog, [role$=dialog]'));
  return [...around.slice(0, 1), ...(dialog ? [dialog] : [])];
}

/** Returns the values and the text that go with a control, so that a yes does not cover another action. */
function fieldsOf(control: Element): string {
  const form = formOf(control);
  const fields = selectAll(document, 'input, select, textarea') as HTMLInputElement[];
  const own = fields.filter((field) => (form ? field.form === form : field.type !== 'hidden'));
  const texts = [...surroundingsOf(control), ...selectAll(document, '[contenteditable]')].map((each) => textOf(each));
  return JSON.stringify([
    own.map((field) => [isSecret(field) || field.value, isChecked(field)]),
    texts.map((text) => normalize(text).replace(TIMES, '')),
    form?.getAttribute('action'),
    control.getAttribute('href'),
  ]);
}

function describeControls(controls: Element[]): Activation {
  const described = controls.map((control) => {
    const { x, y, width, height } = control.getBoundingClientRect();
    return { number: numberOf(control), names: namesOf(control), box: { x, y, width, height } };
  });
  return { controls: described, fields: controls[0] ? fieldsOf(controls[0]) : '' };
}

function describeFrame(frame: HTMLElement, point: Point | null): Activation {
  const { left, top, width, height } = frame.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const inset = {
    x: frame.clientLeft + Number.parseFloat(paddingLeft),
    y: frame.clientTop + Number.parseFloat(paddingTop),
  };
  const inside = point && {
    x: ((point.x - left) * frame.offsetWidth) / width - inset.x,
    y: ((point.y - top) * frame.offsetHeight) / height - inset.y,
  };
  const corner = { x: left + inset.x, y: top + inset.y };
  return { controls: [], fields: '', frame: { number: numberOf(frame), corner, inside } };
}

function controlsOf(params: ActivationParams, receiver: Element | null): Element[] {
  if (!receiver) return [];
  return params.point ? controlsAround(receiver) : controlsOfKey(params, receiver);
}

/**
 * The page can change between the check and the input. So the next input is compared with what was
 * checked, and kept from the page if it would activate anything else.
 */
function expectInput(params: ActivationParams, checked: Element[]): void {
  const summary = (controls: Element[]): string =>
    JSON.stringify(controls.map((each) => [numberOf(each), namesOf(each)]));
  const [expected, expiry, listeners] = [summary(checked), performance.now() + CHECK_LIFETIME_MS, installListeners()];
  let isBlocked = false;
  listeners.checkedAt = performance.now();
  listeners.check = (event) => {
    if (performance.now() > expiry || /move$/.test(event.type) || event instanceof MouseEvent !== Boolean(params.point))
      return false;
    if (!isBlocked) {
      const receiver = event instanceof MouseEvent ? elementAt(event.clientX, event.clientY) : focusedElement();
      const controls = controlsOf(params, receiver);
      isBlocked = controls.length > 0 && summary(controls) !== expected;
      endPass();
      if (isBlocked) report({ kind: 'unchecked' });
      else listeners.check = undefined;
    }
    if (!isBlocked) return false;
    event.preventDefault();
    event.stopImmediatePropagation();
    if (event.type === 'keyup') listeners.check = undefined;
    return true;
  };
}

/** Describes what a press at a point, or a key, would activate in this document. */
export function activation(params: ActivationParams): Activation {
  const { point } = params;
  const receiver = point ? elementAt(point.x, point.y) : focusedElement();
  const isFrame = receiver instanceof HTMLElement && matchesCSS(receiver, FRAMES);
  const controls = isFrame ? [] : controlsOf(params, receiver);
  expectInput(params, controls);
  return isFrame ? describeFrame(receiver, point) : describeControls(controls);
}

/** Describes what a script that clicks or submits an element would activate. */
export function activationOfElement(args: Located): Activation {
  const element = resolveOne(args);
  return describeControls(element instanceof HTMLFormElement ? defaultButton(element) : controlsAround(element));
}

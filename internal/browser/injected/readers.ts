// The properties of an element that a cell can read, by name.

import { exposedName } from './accessible-name.ts';
import { focusedElement } from './dom.ts';
import { isAnyEditor } from './editors.ts';
import { OperationError } from './errors.ts';
import { withoutPasswords } from './query.ts';
import { describe, numberOf } from './refs.ts';
import { roleOf } from './roles.ts';
import { hidesPasswords, isSecret, whyWithheld } from './secrets.ts';
import { checkedOf, controlOf, isChecked, isDisabled, isField, isReadOnly } from './states.ts';

const PROPERTIES: Record<string, (element: Element, name: string) => unknown> = {
  aria: (element) => ({ role: roleOf(element) || 'generic', name: exposedName(element) }),
  attribute: (element, name) =>
    hidesPasswords() && /^value$/i.test(name) && isSecret(element) ? '' : element.getAttribute(name),
  control(element) {
    const control = controlOf(element);
    return control instanceof HTMLInputElement ? control.type : control.localName;
  },
  enabled: (element) => !isDisabled(controlOf(element)),
  focused: (element) => element === focusedElement(),
  innerHTML: (element) => withoutPasswords(() => element.innerHTML),
  innerText: (element) => (element as HTMLElement).innerText ?? element.textContent,
  number: numberOf,
  textContent: (element) => element.textContent,
  checked(element) {
    const control = controlOf(element);
    if (checkedOf(control) === undefined)
      throw new OperationError(`${describe(element)} is not a checkbox, a radio button or a switch`);
    return isChecked(control);
  },
  editable(element) {
    const control = controlOf(element);
    return (
      (isField(control) || isAnyEditor(control) || control instanceof HTMLSelectElement) &&
      !isDisabled(control) &&
      !isReadOnly(control)
    );
  },
  value(element) {
    const control = controlOf(element);
    if (hidesPasswords() && isSecret(control))
      throw new OperationError(`${describe(control)} ${whyWithheld()}`, 'capability_unsupported');
    if (isField(control) || control instanceof HTMLSelectElement) return control.value;
    throw new OperationError(
      `${describe(element)} is not an input, a textarea, a select or an editor. Use innerText()`,
    );
  },
};

export function reader(property: string): (element: Element, name: string) => unknown {
  const read = Object.hasOwn(PROPERTIES, property) ? PROPERTIES[property] : undefined;
  if (!read) throw new OperationError(`an element has no property ${JSON.stringify(property)}`, 'invalid_argument');
  return read;
}

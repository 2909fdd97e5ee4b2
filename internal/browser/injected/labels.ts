// The label texts that getByLabel matches against.
import { firstElement, flatChildren, memoizeForPass } from './dom.ts';
import { ariaAttribute, labelledBy } from './element-internals.ts';
import { labelsOf } from './states.ts';
import { isTextless, textOf } from './text.ts';

const hasSlot = (element: Element): boolean =>
  element instanceof HTMLSlotElement || (firstElement(element) !== null && element.querySelector('slot') !== null);

/** Returns all the text in a label, including slotted text. */
const labelText: (label: Element) => string = memoizeForPass((label: Element): string => {
  if (isTextless(label) || !hasSlot(label)) return textOf(label);
  const textOfChild = (child: Node): string => {
    if (child instanceof Element) return labelText(child);
    return child instanceof Text ? child.data : '';
  };
  return flatChildren(label).map(textOfChild).join('');
});

export function labelTexts(element: Element): string[] {
  const references = labelledBy(element);
  if (references.length > 0) return references.map(labelText);
  const label = ariaAttribute(element, 'aria-label');
  return label?.trim() ? [label] : labelsOf(element).map(labelText);
}

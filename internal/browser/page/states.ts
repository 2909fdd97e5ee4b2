// Whether an element is shown, enabled, checked and so on.
import { drawnChildren, drawnParent, fits, inherited, parentOf, perPass, shadowOf, styleOf, tagOf } from './dom.ts';
import { roleOf, words } from './roles.ts';

/** The visible image that draws an area of a map. */
export function imageOf(area: HTMLAreaElement): HTMLImageElement | null {
  const name = area.closest('map')?.name;
  return [...document.images].find((image) => image.useMap === `#${name}` && isVisible(image)) ?? null;
}

/** Whether the element has a box that a person could see, though it may be transparent or covered. */
export function isVisible(element: Element): boolean {
  if (element instanceof HTMLAreaElement) return imageOf(element) !== null;
  const style = styleOf(element);
  if (style.display === 'contents') return drawnChildren(element).some(isNodeVisible);
  if (style.visibility !== 'visible' || !element.checkVisibility()) return false;
  const { width, height } = element.getBoundingClientRect();
  return width > 0 && height > 0;
}

export function rangeOf(node: Node): Range {
  const range = document.createRange();
  range.selectNodeContents(node);
  return range;
}

function isNodeVisible(node: Node): boolean {
  if (node instanceof Element) return isVisible(node);
  return node instanceof Text && rangeOf(node).getBoundingClientRect().width > 0;
}

export const NEVER_SHOWN = words('script style template noscript head');

/** Whether a parent keeps this child from being drawn, as a closed <details> does. */
export function isWithheld(child: Node, parent: Element): boolean {
  if (!(parent instanceof HTMLDetailsElement) || parent.open) return false;
  return child !== parent.querySelector(':scope > summary');
}

/** Whether the element takes all that is inside it out of the accessibility tree. */
export function hidesSubtree(element: Element): boolean {
  if (element instanceof HTMLAreaElement) return !isVisible(element);
  if (NEVER_SHOWN.has(tagOf(element)) || styleOf(element).display === 'none') return true;
  return element.getAttribute('aria-hidden')?.toLowerCase() === 'true';
}

function isCutOff(node: Element): boolean {
  const parent = parentOf(node);
  if (!parent) return false;
  const unslotted = node.parentNode === parent && shadowOf(parent) !== null && drawnParent(node) === parent;
  return unslotted || isWithheld(node, parent) || styleOf(parent).contentVisibility === 'hidden';
}

const isInHiddenSubtree = inherited((element) => hidesSubtree(element) || isCutOff(element) || undefined);

/** Whether the element is kept from assistive technology. */
export function isHidden(element: Element): boolean {
  return styleOf(element).visibility !== 'visible' || isInHiddenSubtree(element);
}

const isSaidToBeDisabled = inherited((element) => {
  const stated = element.getAttribute('aria-disabled')?.toLowerCase();
  return stated === 'true' || (stated === 'false' ? false : undefined);
});

export function isDisabled(element: Element): boolean {
  return (fits(element, ':disabled') && !(element instanceof HTMLFieldSetElement)) || isSaidToBeDisabled(element);
}

export type Tristate = boolean | 'mixed';

function tristate(element: Element, attribute: string): Tristate {
  const value = element.getAttribute(attribute);
  return value === 'mixed' ? 'mixed' : value === 'true';
}

const CHECKABLE = words('checkbox menuitemcheckbox menuitemradio option radio switch treeitem');
const SELECTABLE = words('columnheader gridcell option row rowheader tab treeitem');
const LEVELLED = words('heading listitem row treeitem');

/** Undefined for an element that cannot be checked. */
export function checkedOf(element: Element): Tristate | undefined {
  if (element instanceof HTMLInputElement && (element.type === 'checkbox' || element.type === 'radio')) {
    return element.indeterminate && element.type === 'checkbox' ? 'mixed' : element.checked;
  }
  return CHECKABLE.has(roleOf(element)) ? tristate(element, 'aria-checked') : undefined;
}

export function pressedOf(element: Element): Tristate {
  return roleOf(element) === 'button' && tristate(element, 'aria-pressed');
}

export function selectedOf(element: Element): boolean {
  if (element instanceof HTMLOptionElement) return element.selected;
  return SELECTABLE.has(roleOf(element)) && element.getAttribute('aria-selected') === 'true';
}

/** Undefined for an element that does not expand. */
export function expandedOf(element: Element): boolean | undefined {
  if (element instanceof HTMLDetailsElement) return element.open;
  const value = element.getAttribute('aria-expanded');
  return value === null ? undefined : value === 'true';
}

/** Zero for an element with no level. */
export function levelOf(element: Element): number {
  const role = roleOf(element);
  if (!LEVELLED.has(role)) return 0;
  const stated = Number(element.getAttribute('aria-level'));
  if (Number.isInteger(stated) && stated >= 1) return stated;
  return role === 'heading' ? Number(/^h(\d)$/.exec(tagOf(element))?.[1] ?? 2) : 0;
}

export type Field = HTMLInputElement | HTMLTextAreaElement;

export function isField(element: Element): element is Field {
  return element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;
}

export function isEditor(element: Element): element is HTMLElement {
  return element instanceof HTMLElement && element.isContentEditable;
}

export function isReadOnly(element: Element): boolean {
  return isField(element) ? element.readOnly : element.getAttribute('aria-readonly') === 'true';
}

/** The control that an element stands for: itself, the one that it is in, or its label's. */
export function controlOf(element: Element): Element {
  if (fits(element, 'input, textarea, select') || isEditor(element)) return element;
  const control = element.closest('button, [role=button], [role=checkbox], [role=radio], [role=switch]');
  return control ?? (fits(element, 'a[href]') ? null : element.closest('label')?.control) ?? element;
}

const labelsByControl = perPass((root: Node): Map<Element, HTMLLabelElement[]> => {
  const labels = new Map<Element, HTMLLabelElement[]>();
  for (const label of (root as Document).querySelectorAll('label')) {
    if (label.control) labels.set(label.control, [...(labels.get(label.control) ?? []), label]);
  }
  return labels;
});

/** The same as element.labels, which walks the whole document for each control. */
export function labelsOf(element: Element): HTMLLabelElement[] {
  return labelsByControl(element.getRootNode()).get(element) ?? [];
}

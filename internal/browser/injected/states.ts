// Element states: visible, disabled, checked and so on.
import {
  childNodes,
  closest,
  flatChildren,
  flatParent,
  inheritedState,
  isInside,
  matchesCSS,
  memoizeForPass,
  parentOf,
  rootsUnder,
  shadowOf,
  styleOf,
  tagOf,
} from './dom.ts';
import { ariaAttribute } from './element-internals.ts';
import { roleOf, wordSet } from './roles.ts';

/** Returns the visible image that uses an area's map. */
export function imageOf(area: HTMLAreaElement): HTMLImageElement | null {
  const name = area.closest('map')?.name;
  return [...document.images].find((image) => image.useMap === `#${name}` && isVisible(image)) ?? null;
}

/** Reports whether an element has a visible box. It may still be transparent or covered. */
export function isVisible(element: Element): boolean {
  if (element instanceof HTMLAreaElement) return imageOf(element) !== null;
  const style = styleOf(element);
  if (style.display === 'contents') return flatChildren(element).some(isNodeVisible);
  if (style.visibility !== 'visible' || !element.checkVisibility()) return false;
  const { width, height } = element.getBoundingClientRect();
  if (width > 0 && height > 0) return true;
  // The box of an SVG shape leaves out its stroke, which is all that a straight line has.
  return (width > 0 || height > 0) && strokeWidthOf(element) > 0;
}

/** Returns the width in pixels of an SVG shape's stroke, or of the widest stroke in a group. */
export function strokeWidthOf(element: Element): number {
  if (!(element instanceof SVGGraphicsElement) || element instanceof SVGSVGElement) return 0;
  if (element instanceof SVGGElement || element instanceof SVGAElement) {
    return [...element.children].reduce((widest, child) => Math.max(widest, strokeWidthOf(child)), 0);
  }
  const { stroke, strokeWidth } = styleOf(element);
  const { a = 1, b = 0 } = element.getScreenCTM() ?? {};
  return stroke === 'none' ? 0 : Number.parseFloat(strokeWidth) * Math.hypot(a, b);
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

export const NEVER_SHOWN = wordSet('script style template noscript head');

/** Reports whether the parent is a closed <details> that does not render this child. */
export function isInClosedDetails(child: Node, parent: Element): boolean {
  if (!(parent instanceof HTMLDetailsElement) || parent.open) return false;
  return child !== parent.querySelector(':scope > summary');
}

/** Reports whether an element removes itself and its descendants from the accessibility tree. */
export function hidesSubtree(element: Element): boolean {
  if (element instanceof HTMLAreaElement) return !isVisible(element);
  if (NEVER_SHOWN.has(tagOf(element)) || styleOf(element).display === 'none') return true;
  return ariaAttribute(element, 'aria-hidden')?.toLowerCase() === 'true';
}

function isHiddenByParent(node: Element): boolean {
  const parent = parentOf(node);
  if (!parent) return false;
  const unslotted = node.parentNode === parent && shadowOf(parent) !== null && flatParent(node) === parent;
  return unslotted || isInClosedDetails(node, parent) || styleOf(parent).contentVisibility === 'hidden';
}

const isInHiddenSubtree = inheritedState((element) => hidesSubtree(element) || isHiddenByParent(element) || undefined);

/** Reports whether an element is hidden from assistive technology. */
export function isHidden(element: Element): boolean {
  return styleOf(element).visibility !== 'visible' || isInHiddenSubtree(element);
}

const isAriaDisabled = inheritedState((element) => {
  const stated = ariaAttribute(element, 'aria-disabled')?.toLowerCase();
  return stated === 'true' || (stated === 'false' ? false : undefined);
});

/** The roles that support aria-disabled. Other content beneath it, such as text, can still be clicked. */
export const DISABLEABLE =
  wordSet(`application button checkbox columnheader combobox grid gridcell group link listbox menu menubar
  menuitem menuitemcheckbox menuitemradio option radio radiogroup row rowheader scrollbar searchbox separator slider
  spinbutton switch tab tablist textbox toolbar tree treegrid treeitem`);

export function isDisabled(element: Element): boolean {
  if (matchesCSS(element, ':disabled') && !(element instanceof HTMLFieldSetElement)) return true;
  return DISABLEABLE.has(roleOf(element)) && isAriaDisabled(element);
}

export type Tristate = boolean | 'mixed';

function tristate(element: Element, attribute: string): Tristate {
  const value = ariaAttribute(element, attribute);
  return value === 'mixed' ? 'mixed' : value === 'true';
}

const CHECKABLE = wordSet('checkbox menuitemcheckbox menuitemradio option radio switch treeitem');
const SELECTABLE = wordSet('columnheader gridcell option row rowheader tab treeitem');
const LEVELLED = wordSet('heading listitem row treeitem');

/** Returns the checked state, or undefined for an element that cannot be checked. */
export function checkedOf(element: Element): Tristate | undefined {
  if (element instanceof HTMLInputElement && (element.type === 'checkbox' || element.type === 'radio')) {
    return element.indeterminate && element.type === 'checkbox' ? 'mixed' : element.checked;
  }
  return CHECKABLE.has(roleOf(element)) ? tristate(element, 'aria-checked') : undefined;
}

/**
 * Reports whether a control is checked. An indeterminate input is checked if its form would submit
 * it.
 */
export function isChecked(element: Element): boolean {
  const state = checkedOf(element);
  return state === 'mixed' && element instanceof HTMLInputElement ? element.checked : state === true;
}

export function pressedOf(element: Element): Tristate {
  return roleOf(element) === 'button' && tristate(element, 'aria-pressed');
}

export function selectedOf(element: Element): boolean {
  if (element instanceof HTMLOptionElement) return element.selected;
  return SELECTABLE.has(roleOf(element)) && ariaAttribute(element, 'aria-selected') === 'true';
}

/** Returns the expanded state, or undefined for an element that does not expand. */
export function expandedOf(element: Element): boolean | undefined {
  if (element instanceof HTMLDetailsElement) return element.open;
  const value = ariaAttribute(element, 'aria-expanded');
  return value === null ? undefined : value === 'true';
}

/** Returns the ARIA level, or zero for an element that has none. */
export function levelOf(element: Element): number {
  const role = roleOf(element);
  if (!LEVELLED.has(role)) return 0;
  const stated = Number(ariaAttribute(element, 'aria-level'));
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
  return isField(element) ? element.readOnly : ariaAttribute(element, 'aria-readonly') === 'true';
}

/**
 * Returns the label around an element in the flat tree, which may be in a shadow tree that it is
 * slotted into.
 */
export function labelAround(element: Element): HTMLLabelElement | null {
  return closest(element, (node) => node instanceof HTMLLabelElement) as HTMLLabelElement | null;
}

const FIELDS = 'input:not([type=hidden]), textarea, select, [role=checkbox], [role=radio], [role=switch]';

function areaOf(element: Element): number {
  const { width, height } = element.getBoundingClientRect();
  return width * height;
}

/**
 * Returns the control inside a component that only wraps that control, such as a design system's
 * input or button. A card or a whole application that happens to have one control does not count.
 */
export function wrappedControl(host: Element): Element | null {
  const root = shadowOf(host);
  if (!root) return null;
  const inside = (css: string): Element[] =>
    [root, ...rootsUnder(root)]
      .flatMap((tree) => [...tree.querySelectorAll(css)])
      .filter((control) => !isHidden(control) || labelsOf(control).some(isVisible));
  const fields = inside(FIELDS);
  const [control, another] = fields.length > 0 ? fields : inside('button, [role=button]');
  if (!control || another) return null;
  const parts = [control, ...labelsOf(control)];
  const text = childNodes(host).find((child) => child instanceof Text && child.data.trim() !== '');
  const drawsText = text !== undefined && parts.some((part) => isInside(flatParent(text), part));
  const area = parts.reduce((sum, part) => sum + areaOf(part), 0);
  return drawsText || root.delegatesFocus || area >= areaOf(host) / 3 ? control : null;
}

const PRESSABLE = wordSet('button checkbox radio switch');

/**
 * Returns the control that an action on an element applies to: the element itself, a control that
 * it wraps or is inside, or its label's control.
 */
export function controlOf(element: Element): Element {
  if (matchesCSS(element, 'input, textarea, select') || isEditor(element)) return element;
  const isPressable = (node: Element): boolean => tagOf(node) === 'button' || PRESSABLE.has(roleOf(node));
  if (isPressable(element)) return element;
  const control = wrappedControl(element) ?? closest(element, isPressable);
  if (control) return control;
  const labelled = matchesCSS(element, 'a[href]') ? null : labelAround(element)?.control;
  return labelled ? (wrappedControl(labelled) ?? labelled) : element;
}

const labelsByControl = memoizeForPass((root: Node): Map<Element, HTMLLabelElement[]> => {
  const labels = new Map<Element, HTMLLabelElement[]>();
  for (const label of (root as Document).querySelectorAll('label')) {
    if (label.control) labels.set(label.control, [...(labels.get(label.control) ?? []), label]);
  }
  return labels;
});

/**
 * Returns element.labels from a cache, because the native getter walks the whole document each
 * time.
 */
export function labelsOf(element: Element): HTMLLabelElement[] {
  return labelsByControl(element.getRootNode()).get(element) ?? [];
}

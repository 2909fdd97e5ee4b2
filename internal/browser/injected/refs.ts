// Gives elements the numbers that Go turns into refs, and describes elements for error messages.

import { givenName, nameOf, pseudoElementText } from './accessible-name.ts';
import { closest, flatParent, isInside, styleOf, tagOf } from './dom.ts';
import { roleOf } from './roles.ts';
import { isField } from './states.ts';
import { clean, quote, textOf } from './text.ts';

const numbers = new WeakMap<Element, number>();
const elements = new Map<number, WeakRef<Element>>();
const collector = new FinalizationRegistry<number>((number) => elements.delete(number));
let last = 0;

export function numberOf(element: Element): number {
  let number = numbers.get(element);
  if (number === undefined) {
    number = ++last;
    numbers.set(element, number);
    elements.set(number, new WeakRef(element));
    collector.register(element, number);
  }
  return number;
}

export function elementByNumber(number: number): Element | undefined {
  return elements.get(number)?.deref();
}

/** Returns a placeholder for use in text, which Go replaces with the element's ref. */
export function refPlaceholder(element: Element): string {
  return `\u0001${numberOf(element)}\u0002`;
}

/** Describes an element for an error message: by its role and name, or by its tag if it has no role. */
export function describe(element: Element): string {
  const role = roleOf(element);
  const name = nameOf(element) || (isField(element) ? '' : textOf(element).trim() || pseudoElementText(element));
  const id = element.getAttribute('id');
  const firstClass = element.getAttribute('class')?.trim().split(/\s+/)[0];
  const tag = clean(`<${tagOf(element)}${id ? `#${id}` : firstClass ? `.${firstClass}` : ''}`).slice(0, 50);
  return `${role && role !== 'none' ? role : `${tag}>`} ${name ? `${quote(name, 80)} ` : ''}${refPlaceholder(element)}`;
}

/** Describes an element that covers the target, and the named region or overlay that it belongs to. */
export function describeCover(cover: Element, target?: Element): string {
  const isRegion = (element: Element): boolean => /dialog$/.test(roleOf(element)) || givenName(element) !== '';
  // A modal with no role is identified by its heading, which may be in a sibling of its backdrop.
  const layer = closest(
    cover,
    (element) =>
      !(target && isInside(target, element)) && isInside(target ?? document.body, flatParent(element) ?? element),
  );
  const isOverlay = layer !== null && closest(cover, (element) => styleOf(element).position === 'fixed') !== null;
  const heading = isOverlay ? layer.querySelector('h1, h2, h3, h4, [role=heading]') : null;
  const region = closest(cover, isRegion);
  if (heading && !(region && isInside(region, layer as Element)))
    return `${describe(cover)}, an overlay with ${describe(heading)}`;
  return region && region !== cover && !region.contains(target ?? null)
    ? `${describe(cover)} in ${describe(region)}`
    : describe(cover);
}

/** Quotes the text of an element's row or card, which distinguishes it from similar elements. */
export function describeContainer(element: Element): string {
  const item = closest(element.parentElement, (outer) => /^(listitem|row|article)$/.test(roleOf(outer)));
  const text = item instanceof HTMLElement ? item.innerText.trim() : '';
  return text && text !== textOf(element).trim() ? ` in ${quote(text, 50)}` : '';
}

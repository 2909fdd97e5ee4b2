// Numbers for elements, which Go turns into refs, and descriptions for errors.
import { closest, drawnParent, isInside, styleOf, tagOf } from './dom.ts';
import { drawnText, givenName, nameOf } from './names.ts';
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

export function numbered(number: number): Element | undefined {
  return elements.get(number)?.deref();
}

/** The place of an element's ref in a text. See refs.go. */
export function mark(element: Element): string {
  return `\u0001${numberOf(element)}\u0002`;
}

/** An element as an error names it: as its snapshot line does, or by its tag if it has no role. */
export function describe(element: Element): string {
  const role = roleOf(element);
  const name = nameOf(element) || (isField(element) ? '' : textOf(element).trim() || drawnText(element));
  const id = element.getAttribute('id');
  const firstClass = element.getAttribute('class')?.trim().split(/\s+/)[0];
  const tag = clean(`<${tagOf(element)}${id ? `#${id}` : firstClass ? `.${firstClass}` : ''}`).slice(0, 50);
  return `${role && role !== 'none' ? role : `${tag}>`} ${name ? `${quote(name, 80)} ` : ''}${mark(element)}`;
}

/** Describes something that is in the way, with the named region that it is part of. */
export function describeCover(cover: Element, target?: Element): string {
  const isRegion = (element: Element): boolean => /dialog$/.test(roleOf(element)) || givenName(element) !== '';
  // A modal with no role is known by its heading, which may be beside its backdrop.
  const layer = closest(
    cover,
    (element) =>
      !(target && isInside(target, element)) && isInside(target ?? document.body, drawnParent(element) ?? element),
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

/** What tells an element from others like it: the text of its row or card. */
export function describePlace(element: Element): string {
  const item = closest(element.parentElement, (outer) => /^(listitem|row|article)$/.test(roleOf(outer)));
  const text = item instanceof HTMLElement ? item.innerText.trim() : '';
  return text && text !== textOf(element).trim() ? ` in ${quote(text, 50)}` : '';
}

// Numbers for elements, which Go turns into refs, and descriptions for errors.
import { closest, tagOf } from './dom.ts';
import { givenName, nameOf } from './names.ts';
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
  const name = nameOf(element) || (isField(element) ? '' : textOf(element).trim());
  const id = element.getAttribute('id');
  const firstClass = element.getAttribute('class')?.trim().split(/\s+/)[0];
  const tag = clean(`<${tagOf(element)}${id ? `#${id}` : firstClass ? `.${firstClass}` : ''}`).slice(0, 50);
  return `${role && role !== 'none' ? role : `${tag}>`} ${name ? `${quote(name, 80)} ` : ''}${mark(element)}`;
}

/** Describes something that is in the way, with the named region that it is part of. */
export function describeCover(cover: Element, target?: Element): string {
  const isRegion = (element: Element): boolean => /dialog$/.test(roleOf(element)) || givenName(element) !== '';
  const region = closest(cover, isRegion);
  return region && region !== cover && !region.contains(target ?? null) ? `${describe(cover)} in ${describe(region)}` : describe(cover);
}

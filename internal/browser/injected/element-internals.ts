// Reads ARIA attributes as Chromium does: from the element, or else from its ElementInternals. Only
// the main world can reach those, so this file queries element-internals-main.ts through events. A
// page with no internals costs one query in each pass.

import { memoizeForPass, referencedElements, tagOf } from './dom.ts';
import { ANSWER_EVENT, LABEL_EVENT, QUERY_EVENT } from './element-internals-main.ts';
import { dependOn } from './match-dependencies.ts';

interface Internals {
  attributes: Map<string, string>;
  labels: Element[];
}

/**
 * Queries the main world about a target, and returns the JSON reply. It appends any labelling
 * elements to `labels`.
 */
function queryMainWorld(target: EventTarget, labels: Element[] = []): string {
  let answer = '{}';
  const listener = (event: Event): void => {
    // A tab that was attached to twice replies twice. The older listener has seen more, so the
    // longer reply wins.
    if (event instanceof CustomEvent && String(event.detail).length > answer.length) answer = String(event.detail);
    if (event instanceof FocusEvent && event.relatedTarget instanceof Element) labels.push(event.relatedTarget);
  };
  for (const type of [ANSWER_EVENT, LABEL_EVENT]) target.addEventListener(type, listener);
  target.dispatchEvent(new Event(QUERY_EVENT));
  for (const type of [ANSWER_EVENT, LABEL_EVENT]) target.removeEventListener(type, listener);
  return answer;
}

/** Parses a reply. The page can forge one, so it may contain anything. */
function parse(answer: string): Map<string, string> {
  try {
    return new Map(Object.entries(JSON.parse(answer)).map(([name, value]) => [name, String(value)]));
  } catch {
    return new Map();
  }
}

const tagsIn = memoizeForPass(
  (page: Window): Set<string> => new Set(parse(dependOn(() => queryMainWorld(page))).keys()),
);

/** Returns CSS selectors for the custom elements that have internals. */
export function selectorsWithInternals(): string[] {
  return [...tagsIn(window)].filter((tag) => tag.includes('-')).map((tag) => CSS.escape(tag));
}

export function hasInternals(element: Element): boolean {
  const tags = tagsIn(window);
  return tags.size > 0 && tags.has(tagOf(element));
}

const internalsOf = memoizeForPass((element: Element): Internals => {
  const labels: Element[] = [];
  const answer = dependOn(() => queryMainWorld(element, labels));
  return { attributes: parse(answer), labels: [...labels] };
});

/**
 * Returns the value that a custom element's internals give to an attribute such as role or
 * aria-checked.
 */
export function internalAttribute(element: Element, name: string): string | null {
  return hasInternals(element) ? (internalsOf(element).attributes.get(name) ?? null) : null;
}

export function ariaAttribute(element: Element, name: string): string | null {
  return element.getAttribute(name) ?? internalAttribute(element, name);
}

/** Returns the elements that label this one, through aria-labelledby or ariaLabelledByElements. */
export function labelledBy(element: Element): Element[] {
  const ids = element.getAttribute('aria-labelledby');
  if (ids === null) return hasInternals(element) ? internalsOf(element).labels : [];
  // Setting the property leaves the attribute empty.
  return ids === '' ? [...(element.ariaLabelledByElements ?? [])] : referencedElements(element, 'aria-labelledby');
}

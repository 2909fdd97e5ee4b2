// ARIA attributes as Chromium reads them: from the element, or else from its ElementInternals.
// sharing.ts is the side that runs in the page's world. A page with no internals is asked once in a pass.
import { dependOn } from './dependencies.ts';
import { perPass, referenced, tagOf } from './dom.ts';
import { ANSWER_EVENT, LABEL_EVENT, QUESTION_EVENT } from './sharing.ts';

interface Internals {
  attributes: Map<string, string>;
  labels: Element[];
}

/** Returns the JSON with which the page's world answers, and adds to `labels` any that it names. */
function ask(target: EventTarget, labels: Element[] = []): string {
  let answer = '{}';
  const listener = (event: Event): void => {
    // A tab that was attached to twice has two listeners, of which the older knows more.
    if (event instanceof CustomEvent && String(event.detail).length > answer.length) answer = String(event.detail);
    if (event instanceof FocusEvent && event.relatedTarget instanceof Element) labels.push(event.relatedTarget);
  };
  for (const type of [ANSWER_EVENT, LABEL_EVENT]) target.addEventListener(type, listener);
  target.dispatchEvent(new Event(QUESTION_EVENT));
  for (const type of [ANSWER_EVENT, LABEL_EVENT]) target.removeEventListener(type, listener);
  return answer;
}

/** The page can forge an answer, so it may be anything. */
function parse(answer: string): Map<string, string> {
  try {
    return new Map(Object.entries(JSON.parse(answer)).map(([name, value]) => [name, String(value)]));
  } catch {
    return new Map();
  }
}

const tagsIn = perPass((page: Window): Set<string> => new Set(parse(dependOn(() => ask(page))).keys()));

/** CSS selectors for the custom elements that have internals. */
export function selectorsWithInternals(): string[] {
  return [...tagsIn(window)].filter((tag) => tag.includes('-')).map((tag) => CSS.escape(tag));
}

export function hasInternals(element: Element): boolean {
  const tags = tagsIn(window);
  return tags.size > 0 && tags.has(tagOf(element));
}

const internalsOf = perPass((element: Element): Internals => {
  const labels: Element[] = [];
  const answer = dependOn(() => ask(element, labels));
  return { attributes: parse(answer), labels: [...labels] };
});

/** The value that a custom element gives itself for an attribute such as role or aria-checked. */
export function internalAttribute(element: Element, name: string): string | null {
  return hasInternals(element) ? (internalsOf(element).attributes.get(name) ?? null) : null;
}

export function ariaAttribute(element: Element, name: string): string | null {
  return element.getAttribute(name) ?? internalAttribute(element, name);
}

/** The elements that label this one, through aria-labelledby or ariaLabelledByElements. */
export function labelledBy(element: Element): Element[] {
  const ids = element.getAttribute('aria-labelledby');
  if (ids === null) return hasInternals(element) ? internalsOf(element).labels : [];
  // Setting the property leaves the attribute empty.
  return ids === '' ? [...(element.ariaLabelledByElements ?? [])] : referenced(element, 'aria-labelledby');
}

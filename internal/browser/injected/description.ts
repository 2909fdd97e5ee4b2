// The accessible description and error message of an element.
import { invalidOf } from './aria-tree.ts';
import { referencedElements } from './dom.ts';
import { isField } from './states.ts';
import { normalize, textOf } from './text.ts';

function referencedText(element: Element, attribute: string): string {
  const texts = referencedElements(element, attribute).map(
    (other) => other.getAttribute('aria-label') ?? other.getAttribute('alt') ?? textOf(other),
  );
  return normalize(texts.join(' '));
}

export function descriptionOf(element: Element): string {
  if (element.hasAttribute('aria-describedby')) return referencedText(element, 'aria-describedby');
  return normalize(element.getAttribute('aria-description') ?? element.getAttribute('title') ?? '');
}

/** Returns "" while the element is valid. */
export function errorMessageOf(element: Element): string {
  const isInvalid = invalidOf(element) || (isField(element) && !element.validity.valid);
  return isInvalid ? referencedText(element, 'aria-errormessage') : '';
}

// A custom element can keep its role, name and states in an ElementInternals, which only its own
// class can reach. This file runs in the main world, where it wraps attachInternals and answers the
// queries of element-internals.ts.

/**
 * This event is a query. An element replies with the JSON of its ARIA attributes, and the window
 * with the JSON of the tags that have internals. The reply is dispatched before the query's
 * dispatch returns.
 */
export const QUERY_EVENT = 'wheelhouse-internals-question';
export const ANSWER_EVENT = 'wheelhouse-internals-answer';
/**
 * One of these events is sent for each of an element's ariaLabelledByElements, as its
 * relatedTarget.
 */
export const LABEL_EVENT = 'wheelhouse-internals-label';

const PROPERTIES = [
  'role',
  'ariaChecked',
  'ariaDisabled',
  'ariaExpanded',
  'ariaHidden',
  'ariaLabel',
  'ariaLevel',
  'ariaPlaceholder',
  'ariaPressed',
  'ariaReadOnly',
  'ariaSelected',
  'ariaValueNow',
  'ariaValueText',
] as const;

export function exposeInternals(): void {
  // The page may replace these later.
  const { CustomEvent, FocusEvent } = window;
  const { addEventListener, dispatchEvent } = EventTarget.prototype;
  const { stringify } = JSON;
  const { apply } = Reflect;
  const tags: Record<string, string> = {};

  function answer(target: EventTarget, values: Record<string, string>): void {
    apply(dispatchEvent, target, [new CustomEvent(ANSWER_EVENT, { detail: stringify(values) })]);
  }

  function answerFor(element: Element, internals: ElementInternals): void {
    const attributes: Record<string, string> = {};
    for (const property of PROPERTIES) {
      const value = internals[property];
      if (value) attributes[property.replace('aria', 'aria-').toLowerCase()] = value;
    }
    answer(element, attributes);
    for (const relatedTarget of internals.ariaLabelledByElements ?? []) {
      apply(dispatchEvent, element, [new FocusEvent(LABEL_EVENT, { relatedTarget })]);
    }
  }

  const answerForWindow = (): void => answer(window, tags);
  HTMLElement.prototype.attachInternals = new Proxy(HTMLElement.prototype.attachInternals, {
    apply(attach, element: HTMLElement): ElementInternals {
      const internals: ElementInternals = apply(attach, element, []);
      tags[element.localName] = '';
      apply(addEventListener, element, [QUERY_EVENT, () => answerFor(element, internals)]);
      // This is added each time because document.open() removes it.
      apply(addEventListener, window, [QUERY_EVENT, answerForWindow]);
      return internals;
    },
  });
}

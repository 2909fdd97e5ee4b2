// The operation behind expect(locator). It reads one property of every match, and waits for nothing.

import { exposedName } from './accessible-name.ts';
import { descriptionOf, errorMessageOf } from './description.ts';
import { focusedElement } from './dom.ts';
import { OperationError } from './errors.ts';
import type { InspectParams, Located } from './operations.gen.ts';
import { resolveAll, resolveOptional } from './query.ts';
import { reader } from './readers.ts';
import { describe } from './refs.ts';
import { roleOf } from './roles.ts';
import { checkedOf, controlOf, isField, isVisible } from './states.ts';
import { textOf } from './text.ts';

/** Resolves to the part of an element that is in the viewport, from 0 to 1. */
function viewportRatio(element: Element): Promise<number> {
  return new Promise((resolve) => {
    const observer = new IntersectionObserver(([entry]) => {
      observer.disconnect();
      resolve(entry?.intersectionRatio ?? 0);
    });
    observer.observe(element);
  });
}

/** The properties that only assertions read. They can also read those of readers.ts. */
const PROPERTIES: Record<string, (element: Element, params: InspectParams) => unknown> = {
  attached: () => true,
  checkedState: (element) => (checkedOf(controlOf(element)) === 'mixed' ? 'mixed' : reader('checked')(element, '')),
  css: (element, { name, pseudo }) => getComputedStyle(element, pseudo ? `::${pseudo}` : null).getPropertyValue(name),
  description: descriptionOf,
  empty: (element) => (isField(element) ? element.value === '' : !element.textContent?.trim()),
  errorMessage: errorMessageOf,
  hasFocus: (element) => element === focusedElement() || element === document.activeElement,
  name: exposedName,
  role: roleOf,
  text: textOf,
  viewportRatio,
  visible: isVisible,
  values(element) {
    const control = controlOf(element);
    if (!(control instanceof HTMLSelectElement && control.multiple))
      throw new OperationError(
        `${describe(element)} is not a select element with a multiple attribute. Use toHaveValue()`,
      );
    return Array.from(control.selectedOptions, (option) => option.value);
  },
};

export function inspect(args: Located & InspectParams): Promise<unknown[]> {
  const matches = args.isStrict ? [resolveOptional(args.steps) ?? []].flat() : resolveAll(args.steps);
  const own = Object.hasOwn(PROPERTIES, args.property) ? PROPERTIES[args.property] : undefined;
  return Promise.all(matches.map((element) => (own ? own(element, args) : reader(args.property)(element, args.name))));
}

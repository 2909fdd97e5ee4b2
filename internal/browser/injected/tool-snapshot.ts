// Builds the result of the managed_browser_snapshot tool: a document's text, and a flat list of its
// controls.

import { nameOf } from './accessible-name.ts';
import { inDocumentOrder, matchesCSS, rootsUnder, selectAll, tagOf } from './dom.ts';
import type { DocumentInventory, InventoryParams, NumberedControl } from './operations.gen.ts';
import { numberOf } from './refs.ts';
import { displayValue } from './snapshot-attributes.ts';
import { checkedOf, isDisabled, isField, isVisible } from './states.ts';

const CONTROLS = `a, button, input, textarea, select, summary, [contenteditable=true], [contenteditable=""],
  [role=button], [role=link], [role=checkbox], [role=radio], [role=switch], [role=tab], [role=menuitem], [role=option], [role=combobox]`;

const truncate = (text: string | null | undefined, limit: number = 200): string => (text ?? '').trim().slice(0, limit);

function itemOf(element: Element): NumberedControl {
  const text = isField(element) ? '' : truncate((element as HTMLElement).innerText ?? element.textContent);
  const label = truncate(element.getAttribute('aria-label'));
  const name = truncate(nameOf(element));
  return {
    number: numberOf(element),
    tag: tagOf(element),
    text,
    label,
    type: truncate(element.getAttribute('type')),
    placeholder: truncate(element.getAttribute('placeholder')),
    disabled: isDisabled(element),
    name: name === text || name === label ? '' : name,
    value: truncate(element instanceof HTMLSelectElement ? element.selectedOptions[0]?.label : displayValue(element)),
    href: element instanceof HTMLAnchorElement ? truncate(element.href, 500) : '',
    checked: checkedOf(element),
  };
}

export function inventory({ maxElements, maxChars }: InventoryParams): DocumentInventory {
  const controls: Element[] = [];
  for (const element of selectAll(document, CONTROLS)) {
    if (controls.length >= maxElements) break;
    // A file input is often hidden behind a label, and an upload needs its ref.
    if (isVisible(element) || matchesCSS(element, 'input[type=file]')) controls.push(element);
  }
  const parts = [document.body, ...rootsUnder(document).flatMap((root) => [...root.children].filter(isVisible))];
  const text = parts.map((part) => (part instanceof HTMLElement ? part.innerText : '')).join('\n');
  return {
    title: truncate(document.title, 300),
    text: truncate(text, maxChars),
    elements: inDocumentOrder(controls).map(itemOf),
    frames: selectAll(document, 'iframe, frame').filter(isVisible).map(numberOf),
  };
}

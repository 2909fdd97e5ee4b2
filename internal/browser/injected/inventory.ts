// Builds the result of the managed_browser_snapshot tool: a document's text, and a flat list of its
// controls.
import { fits, inDocumentOrder, rootsUnder, selectAll, tagOf } from './dom.ts';
import { heldValue } from './facts.ts';
import { numberOf } from './marks.ts';
import { nameOf } from './names.ts';
import { checkedOf, isDisabled, isField, isVisible } from './states.ts';

const CONTROLS = `a, button, input, textarea, select, summary, [contenteditable=true], [contenteditable=""],
  [role=button], [role=link], [role=checkbox], [role=radio], [role=switch], [role=tab], [role=menuitem], [role=option], [role=combobox]`;

const short = (text: string | null | undefined, limit: number = 200): string => (text ?? '').trim().slice(0, limit);

function itemOf(element: Element): object {
  const text = isField(element) ? '' : short((element as HTMLElement).innerText ?? element.textContent);
  const label = short(element.getAttribute('aria-label'));
  const name = short(nameOf(element));
  return {
    number: numberOf(element),
    tag: tagOf(element),
    text,
    label,
    type: short(element.getAttribute('type')),
    placeholder: short(element.getAttribute('placeholder')),
    disabled: isDisabled(element),
    name: name === text || name === label ? '' : name,
    value: short(element instanceof HTMLSelectElement ? element.selectedOptions[0]?.label : heldValue(element)),
    href: element instanceof HTMLAnchorElement ? short(element.href, 500) : '',
    checked: checkedOf(element),
  };
}

export function inventory(limits: { elements: number; text: number }): object {
  const controls: Element[] = [];
  for (const element of selectAll(document, CONTROLS)) {
    if (controls.length >= limits.elements) break;
    // A file input is often hidden behind a label, and an upload needs its ref.
    if (isVisible(element) || fits(element, 'input[type=file]')) controls.push(element);
  }
  const parts = [document.body, ...rootsUnder(document).flatMap((root) => [...root.children].filter(isVisible))];
  const text = parts.map((part) => (part instanceof HTMLElement ? part.innerText : '')).join('\n');
  return {
    title: short(document.title, 300),
    text: short(text, limits.text),
    elements: inDocumentOrder(controls).map(itemOf),
    frames: selectAll(document, 'iframe, frame').filter(isVisible).map(numberOf),
  };
}

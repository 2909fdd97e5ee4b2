// Describes the focused element for the live view during a takeover. A screencast does not show the
// browser's own popups, such as a select's list, so the viewer has to draw them.

import { nameOf } from './accessible-name.ts';
import { focusedElement, matchesCSS } from './dom.ts';
import type { DescribeFocusParams, DocumentFocus, NumberedPicker } from './operations.gen.ts';
import { numberOf } from './refs.ts';
import { isSecret } from './secrets.ts';
import { isEditor, isField } from './states.ts';

const MAX_OPTIONS = 5000;
const NOT_TYPED = /^(button|checkbox|color|file|image|radio|range|reset|submit)$/;

function pickerOf(element: Element): NumberedPicker | undefined {
  if (!(element instanceof HTMLSelectElement || element instanceof HTMLInputElement) || !matchesCSS(element, ':open'))
    return undefined;
  const about = { number: numberOf(element), label: nameOf(element).slice(0, 200), value: element.value.slice(0, 200) };
  if (element instanceof HTMLInputElement) return element.list ? undefined : { ...about, kind: element.type };
  if (getComputedStyle(element, '::picker(select)').appearance === 'base-select') return undefined; // the page draws it
  const options = [...element.options].slice(0, MAX_OPTIONS).map((option) => ({
    label: option.label.slice(0, 200),
    group: option.closest('optgroup')?.label.slice(0, 200),
    disabled: option.matches(':disabled'),
    hidden: Boolean(option.hidden),
    selected: option.selected,
  }));
  return { ...about, kind: 'select', options };
}

function selectionOf(element: Element): string {
  if (isSecret(element)) return '';
  return isField(element) && element.selectionStart !== null
    ? element.value.slice(element.selectionStart, element.selectionEnd ?? 0)
    : String(getSelection() ?? '');
}

export function describeFocus({ withSelection }: DescribeFocusParams): DocumentFocus {
  const element = focusedElement() ?? document.documentElement;
  if (matchesCSS(element, 'iframe, frame')) return { frame: numberOf(element) };
  return {
    editable: isEditor(element) || (isField(element) && !NOT_TYPED.test(element.type)),
    secret: isSecret(element),
    selection: withSelection ? selectionOf(element).slice(0, 100_000) : undefined,
    picker: CSS.supports('selector(:open)') ? pickerOf(element) : undefined,
  };
}

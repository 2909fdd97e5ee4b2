// Describes the focused element for the live view during a takeover. A screencast does not show the
// browser's own popups, such as a select's list, so the viewer has to draw them.

import { nameOf } from './accessible-name.ts';
import { elementAt, flatParent, focusedElement, matchesCSS, selectAll } from './dom.ts';
import type {
  DescribeFocusParams,
  DocumentFocus,
  DocumentPan,
  MayTypePasswordParams,
  NumberedPicker,
  Point,
} from './operations.gen.ts';
import { numberOf } from './refs.ts';
import { isSecret } from './secrets.ts';
import { isEditor, isField } from './states.ts';

const MAX_OPTIONS = 5000;
const MAX_SUGGESTIONS = 50;
const NOT_TYPED = /^(button|checkbox|color|file|image|radio|range|reset|submit)$/;

function pickerOf(element: Element): NumberedPicker | undefined {
  if (!(element instanceof HTMLSelectElement || element instanceof HTMLInputElement) || !matchesCSS(element, ':open'))
    return undefined;
  const about = { number: numberOf(element), label: nameOf(element).slice(0, 200), value: element.value.slice(0, 200) };
  if (element instanceof HTMLInputElement) {
    const [min, max, step] = [element.min, element.max, element.step].map((limit) => limit.slice(0, 40));
    return element.list ? undefined : { ...about, kind: element.type, min, max, step };
  }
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

const INPUT_MODES: Record<string, string> = {
  number: 'decimal',
  tel: 'tel',
  email: 'email',
  url: 'url',
  search: 'search',
};

function inputModeOf(element: Element): string | undefined {
  if (!(element instanceof HTMLElement)) return undefined;
  if (element.inputMode || !(element instanceof HTMLInputElement)) return element.inputMode;
  return /^(\[0-9\]|\\d)[*+{]/.test(element.pattern) ? 'numeric' : INPUT_MODES[element.type];
}

/** Returns the options of a field's datalist that have the text which it holds. */
function suggestionsOf(element: Element): Pick<DocumentFocus, 'suggestions' | 'number'> {
  if (!(element instanceof HTMLInputElement && element.list)) return {};
  const typed = element.value.toLowerCase();
  const fitting = [...element.list.options].filter(
    ({ value, label, disabled }) =>
      !disabled && value !== element.value && `${value} ${label}`.toLowerCase().includes(typed),
  );
  return {
    number: numberOf(element),
    suggestions: fitting.slice(0, MAX_SUGGESTIONS).map(({ value }) => value.slice(0, 200)),
  };
}

export function pansAt({ x, y }: Point): DocumentPan {
  const element = elementAt(x, y);
  if (!element || !matchesCSS(element, 'iframe, frame')) return { pans: scrollsSideways({ x, y }) };
  const { left, top } = element.getBoundingClientRect();
  const inside = { x: x - left - element.clientLeft, y: y - top - element.clientTop };
  return { pans: false, frame: numberOf(element), inside };
}

/**
 * Reports whether a sideways swipe at a point would scroll. It would not on a slider, on a draggable
 * element, or where touch-action leaves such moves to the page.
 */
function scrollsSideways({ x, y }: Point): boolean {
  for (let element = elementAt(x, y); element; element = flatParent(element)) {
    const { touchAction, overflowX } = getComputedStyle(element);
    if (
      !/auto|manipulation|pan-x/.test(touchAction) ||
      matchesCSS(element, 'input[type=range], [role=slider], [draggable=true]')
    )
      return false;
    const scrolls = /auto|scroll/.test(overflowX) || element === document.scrollingElement;
    if (scrolls && element.scrollWidth > element.clientWidth) return true;
  }
  return false;
}

export function describeFocus({ withSelection }: DescribeFocusParams): DocumentFocus {
  const element = focusedElement() ?? document.documentElement;
  if (matchesCSS(element, 'iframe, frame')) return { frame: numberOf(element) };
  return {
    editable: isEditor(element) || (isField(element) && !NOT_TYPED.test(element.type)),
    secret: isSecret(element),
    inputMode: inputModeOf(element),
    ...suggestionsOf(element),
    selection: withSelection ? selectionOf(element).slice(0, 100_000) : undefined,
    picker: CSS.supports('selector(:open)') ? pickerOf(element) : undefined,
  };
}

export function mayTypePassword({ movesFocus }: MayTypePasswordParams): boolean {
  return movesFocus ? selectAll(document, 'input').some(isSecret) : isSecret(focusedElement() ?? undefined);
}

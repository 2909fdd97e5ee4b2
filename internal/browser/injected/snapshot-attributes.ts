// The states, details and value that a snapshot line shows after an element's role and name.
import { matchesCSS } from './dom.ts';
import { proxyBox, shownText } from './editors.ts';
import { ariaAttribute, hasInternals } from './element-internals.ts';
import { isSecret } from './secrets.ts';
import { checkedOf, expandedOf, isDisabled, isEditor, isField, levelOf, pressedOf, selectedOf } from './states.ts';
import { quote } from './text.ts';
import { WIDGETS } from './tree.ts';

function flag(name: string, value: boolean | 'mixed' | undefined): string {
  if (value === 'mixed') return ` [${name}=mixed]`;
  return value ? ` [${name}]` : '';
}

/** Formats the states that Playwright's ARIA snapshots show, each with a leading space. */
export function statesOf(element: Element, role: string): string {
  if (!WIDGETS.has(role) && role !== 'heading' && !element.hasAttributes()) return '';
  const stated = matchesCSS(
    element,
    'input, option, summary, details, [aria-checked], [aria-expanded], [aria-level], [aria-pressed], [aria-selected]',
  );
  if (!stated && role !== 'heading' && !hasInternals(element))
    return flag('disabled', WIDGETS.has(role) && isDisabled(element));
  const level = levelOf(element);
  const expanded =
    element.localName === 'summary'
      ? (element.parentElement as HTMLDetailsElement).open
      : role !== 'group' && expandedOf(element);
  return (
    flag('checked', checkedOf(element)) +
    flag('disabled', WIDGETS.has(role) && isDisabled(element)) +
    flag('expanded', expanded) +
    (level ? ` [level=${level}]` : '') +
    flag('pressed', pressedOf(element)) +
    flag('selected', selectedOf(element))
  );
}

const DETAILED =
  'input, textarea, select, [aria-current], [aria-invalid], [aria-sort], [aria-placeholder], [data-placeholder]';

/** Formats the other attributes that a model needs in order to use a control, such as [required]. */
export function detailsOf(element: Element, name: string): string {
  if (!element.hasAttributes() || !matchesCSS(element, DETAILED)) return '';
  const current = element.getAttribute('aria-current');
  let details = flag('current', current !== null && current !== 'false');
  details += flag(
    'invalid',
    element.getAttribute('aria-invalid') === 'true' ||
      matchesCSS(element, 'input:user-invalid, textarea:user-invalid, select:user-invalid'),
  );
  const sort = element.getAttribute('aria-sort');
  if (sort === 'ascending' || sort === 'descending') details += ` [${sort}]`;
  const prompt = element.getAttribute('aria-placeholder') ?? element.getAttribute('data-placeholder');
  if (prompt && prompt !== name && isEditor(element) && !element.textContent?.trim())
    details += ` [placeholder=${quote(prompt)}]`;
  if (!isField(element)) return details;
  if (isSecret(element)) details += element.value ? ' [password, filled]' : ' [password]';
  else if (/^(file|date|time|datetime-local|month|week|color)$/.test(element.type))
    details += ` [type=${element.type}]`;
  if (element.placeholder && !element.value && element.placeholder.trim() !== name)
    details += ` [placeholder=${quote(element.placeholder)}]`;
  return details + flag('required', element.required) + flag('readonly', element.readOnly);
}

/** Returns a control's value as a snapshot shows it. It never returns a password. */
export function displayValue(element: Element): string {
  if (
    !matchesCSS(element, 'input, textarea, progress, meter, [aria-valuetext], [aria-valuenow], [role=textbox]') &&
    !hasInternals(element)
  )
    return '';
  if (proxyBox(element)) {
    const { text, partial } = shownText(element);
    return partial ? `${text}\n(only the lines on screen)` : text;
  }
  if (element instanceof HTMLInputElement && element.type === 'file')
    return [...(element.files ?? [])].map((file) => file.name).join(', ');
  if (isField(element))
    return isSecret(element) || /^(checkbox|radio|button|submit|reset|image)$/.test(element.type) ? '' : element.value;
  if (element instanceof HTMLProgressElement || element instanceof HTMLMeterElement)
    return `${element.value} of ${element.max}`;
  return ariaAttribute(element, 'aria-valuetext') ?? ariaAttribute(element, 'aria-valuenow') ?? '';
}

// Suggestions for the error of a locator that matches nothing.

import { nameOf, pseudoElementText } from './accessible-name.ts';
import { type Scope, selectAll } from './dom.ts';
import { hoverTriggersOf } from './hover.ts';
import { labelTexts } from './labels.ts';
import type { Located, Step } from './operations.gen.ts';
import { formatElementList, mayReadValueAttribute, resolveAll, wantedRole, withoutPasswords } from './query.ts';
import { describe } from './refs.ts';
import { roleOf } from './roles.ts';
import { isHidden, isVisible } from './states.ts';
import { isTextless, normalize, textOf } from './text.ts';
import { WIDGETS } from './tree.ts';

const MAX_CANDIDATES = 5000;

function letterPairs(text: string): Set<string> {
  const padded = ` ${normalize(text).toLowerCase().slice(0, 120)} `;
  return new Set(Array.from({ length: padded.length - 1 }, (_, i) => padded.slice(i, i + 2)));
}

/** Returns the share of letter pairs that two texts have in common, from 0 to 1. */
function similarity(wanted: Set<string>, text: string): number {
  const other = letterPairs(text);
  return (2 * [...other].filter((pair) => wanted.has(pair)).length) / (wanted.size + other.size);
}

/** Returns the element's text that a step would be compared with, or "" if it has none. */
function textFor(element: Element, step: Step): string {
  if (step.kind === 'text' || step.kind === 'hasText') {
    const showsOwnText = [...element.childNodes].some((child) => child instanceof Text && child.data.trim());
    if (showsOwnText) return isTextless(element) ? '' : textOf(element);
    if (WIDGETS.has(roleOf(element))) return nameOf(element);
    return element.hasChildNodes() ? '' : pseudoElementText(element);
  }
  if (step.kind === 'attr' && element.hasAttribute(step.value ?? ''))
    return element.getAttribute(step.value ?? '') ?? '';
  const role = roleOf(element);
  const hasRelatedRole = step.kind === 'role' ? role === wantedRole(step) || role === 'heading' : false;
  return hasRelatedRole || WIDGETS.has(role) ? nameOf(element) || (labelTexts(element)[0] ?? '') : '';
}

function closestMatches(scopes: Scope[], step: Step): Element[] {
  const wanted = letterPairs(step.match?.text ?? '');
  const scored: Array<[Element, number]> = [];
  for (const element of scopes.flatMap((scope) => selectAll(scope, '*'))) {
    const sameRole = step.kind === 'role' && roleOf(element) === wantedRole(step);
    const text = textFor(element, step);
    if (!text && !sameRole) continue;
    // An element of the wanted role is worth showing even if its name is nothing like it.
    if (scored.push([element, similarity(wanted, text) + (sameRole ? 0.3 : 0)]) > MAX_CANDIDATES) break;
  }
  return scored
    .filter(([, score]) => score >= 0.3)
    .sort((a, b) => b[1] - a[1])
    .slice(0, 40)
    .map(([element]) => element)
    .filter((element) => !isHidden(element))
    .slice(0, 5);
}

function hintsFor(steps: Step[]): string {
  const at = steps.findIndex((_, i) => resolveAll(steps.slice(0, i + 1)).length === 0);
  const step = steps[at];
  if (!step) return '';
  const before = at > 0 ? resolveAll(steps.slice(0, at)) : [];
  let text = '.';
  if (step.kind === 'role') {
    const hidden = resolveAll([...steps.slice(0, at), { ...step, states: { ...step.states, includeHidden: true } }]);
    if (hidden.length > 0) text += ` ${hidden.length} would, but for being hidden.`;
    const [first] = hidden;
    const [trigger] = first && !isVisible(first) ? hoverTriggersOf(first) : [];
    if (trigger) text += ` It may appear if you hover over ${describe(trigger)}, or click that.`;
  }
  if (selectAll(document, 'iframe, frame').some(isVisible)) {
    text += ' A locator does not look inside iframes: use frameLocator(), or a ref from page.look().';
  }
  const near = step.match || step.kind === 'role' ? closestMatches(at > 0 ? before : [document], step) : [];
  if (near.length > 0) return `${text} The nearest are:${formatElementList(near)}`;
  if (at > 0)
    return `${text} Up to the step that failed, it matches ${before.length}:${formatElementList(before.slice(0, 3))}`;
  return `${text} page.look() shows what is there`;
}

export function locatorHints({ steps }: Located): string {
  return mayReadValueAttribute(steps) ? withoutPasswords(() => hintsFor(steps)) : hintsFor(steps);
}

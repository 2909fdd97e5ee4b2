// Chooses a locator that will find an element again in another session. It prefers what a person would
// say of the element, such as its role and name, to its place in the document.
import { nameOf } from './accessible-name.ts';
import { flatParent, type Scope, selectAll } from './dom.ts';
import { OperationError } from './errors.ts';
import { labelTexts } from './labels.ts';
import type { LastingStepsParams, Step } from './operations.gen.ts';
import { resolveAll } from './query.ts';
import { elementByNumber } from './refs.ts';
import { ROLES, roleOf } from './roles.ts';
import { isEditor, isField, isHidden } from './states.ts';
import { normalize, textOf } from './text.ts';

const MAX_TEXT = 80;
/** How many ancestors, and how many of their locators, are tried as the start of a locator. */
const MAX_ANCESTORS = 15;
const MAX_TRIES = 40;
/** An element with one of these roles is distinguished from its siblings by its text. */
const ITEM_ROLES = /^(row|listitem|article|treeitem)$/;
const NO_ROLE = /^(generic|none|presentation|)$/;

/** A step, with a way to find what it matches. */
interface Candidate {
  step: Step;
  find(scope: Scope): Element[];
}

const ofStep = (step: Step): Candidate => ({ step, find: (scope) => resolveAll([step], scope) });
const ofCSS = (css: string): Candidate => ({
  step: { kind: 'selector', value: css, index: 0 },
  find: (scope) => selectAll(scope, css),
});
const nth = (index: number): Step => ({ kind: 'nth', index });

/** Reports whether a name seems to be made by a program, and so to differ at the next visit. */
function isGenerated(name: string): boolean {
  return /\d{2}|\d[a-z]|[-_]\d|^[:_«]|[:»]$|^(css|sc|jss|svelte)-/i.test(name);
}

/** Returns the ways to match a text, from the most tolerant. The first leaves out a count, as in "Inbox (3)". */
function byText(kind: string, value: string | undefined, whole: string): Candidate[] {
  const text = normalize(whole).trim();
  if (!text) return [];
  const start = [...text].slice(0, MAX_TEXT).join('');
  const withoutCount = start.replace(/\s+\(?\d+\)?$/, '');
  const matches = [...new Set(withoutCount.length >= 3 ? [withoutCount, start] : [start]).values()].map((part) => ({
    mode: 'contains',
    text: part,
    flags: 'i',
  }));
  return [...matches, ...(start === text ? [{ mode: 'equals', text }] : [])].map((match) =>
    ofStep({ kind, value, match, index: 0 }),
  );
}

function usableRole(element: Element): string {
  const role = roleOf(element);
  return ROLES.has(role) && !NO_ROLE.test(role) && !isHidden(element) ? role : '';
}

/** Returns the candidates that say which element is meant, best first. */
function* specificCandidates(element: Element, testIdAttribute: string, isTarget: boolean): Generator<Candidate> {
  const attribute = (name: string): string => element.getAttribute(name) ?? '';
  const testId = attribute(testIdAttribute);
  if (testId) yield ofStep({ kind: 'attr', value: testIdAttribute, match: { mode: 'equals', text: testId }, index: 0 });
  const role = usableRole(element);
  // A password field has a role only in some versions of Playwright.
  const isPassword = element instanceof HTMLInputElement && element.type === 'password';
  if (role && !isPassword && (isTarget || !ITEM_ROLES.test(role))) yield* byText('role', role, nameOf(element));
  yield* byText('label', undefined, labelTexts(element)[0] ?? '');
  for (const name of ['placeholder', 'alt', 'title']) yield* byText('attr', name, attribute(name));
  const holdsInput = isField(element) || isEditor(element) || element instanceof HTMLSelectElement;
  if (isTarget && !holdsInput) yield* byText('text', undefined, textOf(element));
  if (attribute('id') && !isGenerated(attribute('id'))) yield ofCSS(`#${CSS.escape(attribute('id'))}`);
  if (/^[\w.[\]-]+$/.test(attribute('name')))
    yield ofCSS(`${CSS.escape(element.localName)}[name="${attribute('name')}"]`);
}

/** Returns the candidates that say only what kind of element it is. */
function* generalCandidates(element: Element): Generator<Candidate> {
  const role = usableRole(element);
  if (role) yield ofStep({ kind: 'role', value: role, index: 0 });
  const tag = CSS.escape(element.localName);
  const classes = [...element.classList].filter(
    (name) => !isGenerated(name) && !/active|focus|hover|open|selected/i.test(name),
  );
  for (const name of classes.slice(0, 3)) yield ofCSS(`${tag}.${CSS.escape(name)}`);
  yield ofCSS(tag);
}

function isOnly(found: Element[], element: Element): boolean {
  return found.length === 1 && found[0] === element;
}

/** Returns steps that find a row or an item by a piece of its text that no other has. */
function itemSteps(item: Element): Step[] | undefined {
  const role = usableRole(item);
  if (!ITEM_ROLES.test(role)) return undefined;
  const leaves = selectAll(item, '*').filter((inner) => inner.childElementCount === 0);
  const texts = [...leaves, item].map((inner) => normalize(textOf(inner)).trim());
  // Text with letters comes first, since a number is often only the row's position.
  const usable = texts.filter((text) => text && text.length <= MAX_TEXT).slice(0, 8);
  for (const text of usable.toSorted((a, b) => Number(/\p{L}/u.test(b)) - Number(/\p{L}/u.test(a)))) {
    const steps = [
      { kind: 'role', value: role, index: 0 },
      { kind: 'hasText', match: { mode: 'contains', text, flags: 'i' }, index: 0 },
    ];
    if (isOnly(resolveAll(steps, document), item)) return steps;
  }
  return undefined;
}

function firstUnique(candidates: Iterable<Candidate>, element: Element, scope: Scope): Step | undefined {
  for (const { step, find } of candidates) if (isOnly(find(scope), element)) return step;
  return undefined;
}

/** Returns the element's ancestors that have a locator of their own, nearest first. */
function* anchorsOf(element: Element, testIdAttribute: string): Generator<[Element, Step[]]> {
  let tries = 0;
  let ancestor = flatParent(element);
  for (let depth = 0; ancestor && depth < MAX_ANCESTORS && tries < MAX_TRIES; depth++) {
    const candidates = [...specificCandidates(ancestor, testIdAttribute, false)];
    const role = usableRole(ancestor);
    if (role && !ITEM_ROLES.test(role)) candidates.push(ofStep({ kind: 'role', value: role, index: 0 }));
    tries += candidates.length;
    const own = firstUnique(candidates, ancestor, document);
    const steps = own ? [own] : itemSteps(ancestor);
    if (steps) yield [ancestor, steps];
    ancestor = flatParent(ancestor);
  }
}

export function lastingSteps({ number, testIdAttribute }: LastingStepsParams): Step[] {
  const node: Node | undefined = elementByNumber(number);
  const element = node instanceof Element ? node : node?.parentElement;
  if (!element?.isConnected) throw new OperationError('its element has left the page', 'ref_not_found');
  const specific = [...specificCandidates(element, testIdAttribute, true)];
  const alone = firstUnique(specific, element, document);
  if (alone) return [alone];

  const general = [...generalCandidates(element)];
  const byKind = specific.length === 0 && firstUnique(general, element, document);
  if (byKind) return [byKind];
  let nearest: [Scope, Step[]] | undefined;
  for (const [ancestor, steps] of anchorsOf(element, testIdAttribute)) {
    const inside = firstUnique([...specific, ...general], element, ancestor);
    if (inside) return [...steps, inside];
    // What is not unique in this ancestor is not unique in a larger one.
    if (general.at(-1)?.find(ancestor).includes(element)) {
      nearest = [ancestor, steps];
      break;
    }
  }
  const [scope, steps] = nearest ?? [document, []];
  for (const { step, find } of [...specific, ...general]) {
    const found = find(scope);
    if (found.includes(element)) return [...steps, step, ...(found.length > 1 ? [nth(found.indexOf(element))] : [])];
  }
  throw new OperationError('no locator reaches its element');
}

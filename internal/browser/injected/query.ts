// Resolves a locator's steps to elements.

import { nameOf } from './accessible-name.ts';
import { selectCSS } from './css.ts';
import { descriptionOf } from './description.ts';
import { inDocumentOrder, type Scope, selectAll } from './dom.ts';
import { NotActionableError, OperationError } from './errors.ts';
import { labelTexts } from './labels.ts';
import { cachedMatches } from './match-cache.ts';
import { dependOn } from './match-dependencies.ts';
import { shownName, TRANSPARENT_ROLES } from './model-snapshot.ts';
import type { Located, Match, Step } from './operations.gen.ts';
import { describe, describeContainer, elementByNumber } from './refs.ts';
import { candidatesFor, ROLES, roleOf } from './roles.ts';
import { hidesPasswords, withBlankedPasswords } from './secrets.ts';
import { checkedOf, expandedOf, isDisabled, isHidden, isVisible, levelOf, pressedOf, selectedOf } from './states.ts';
import { isNode } from './tables.ts';
import { cleanWithoutIcons, containsText, innermostWithText, matcher } from './text.ts';
import { buildTree, EMBEDS, hiddenControlOf, shownRole, type TreeNode } from './tree.ts';

const STATES: Record<string, (element: Element) => unknown> = {
  checked: checkedOf,
  disabled: isDisabled,
  expanded: expandedOf,
  level: levelOf,
  pressed: pressedOf,
  selected: selectedOf,
};

export function wantedRole(step: Step): string {
  const role = step.value?.toLowerCase() ?? '';
  return { image: 'img', presentation: 'none' }[role] ?? role;
}

function byRole(scope: Scope, step: Step): Element[] {
  const role = wantedRole(step);
  if (!ROLES.has(role) && !EMBEDS.has(role)) {
    const common =
      'button, link, textbox, checkbox, radio, combobox, option, heading, row, cell, listitem, tab, dialog, img';
    throw new OperationError(
      `${JSON.stringify(role)} is not an ARIA role. Common ones are ${common}`,
      'invalid_argument',
    );
  }
  const { includeHidden = false, ...states } = step.states ?? {};
  const named = step.match && matcher(step.match);
  const having = (
    css: string,
    roleFor: (element: Element) => string,
    asShown: (name: string) => string = String,
  ): Element[] =>
    selectAll(scope, css).filter(
      (element) =>
        roleFor(element) === role &&
        Object.entries(states).every(
          ([state, wanted]) => dependOn(() => STATES[state]?.(hiddenControlOf(element) ?? element)) === wanted,
        ) &&
        (includeHidden || !isHidden(element)) &&
        (!named || named(asShown(nameOf(hiddenControlOf(element) ?? element, Boolean(includeHidden))))),
    );
  const found = having(candidatesFor(role), roleOf);
  if (found.length > 0) return found;
  // getByRole must find whatever a snapshot shows. A snapshot gives a role to some controls that
  // have none, such as an editor, leaves icon glyphs out of names, and names a generic control by
  // its text.
  if (role === 'generic' && named) return genericsNamed(scope, named);
  return having('*', (element) => shownRole(element, true), cleanWithoutIcons);
}

function genericsNamed(scope: Scope, named: (name: string) => boolean): Element[] {
  const { root } = buildTree(scope instanceof Element ? scope : undefined, {
    transparent: TRANSPARENT_ROLES,
    findActionable: true,
    measure: false,
    preferVisual: true,
  });
  const nodesIn = (node: TreeNode): TreeNode[] =>
    node.children.filter(isNode).flatMap((child) => [child, ...nodesIn(child)]);
  const generics = nodesIn(root).filter(
    ({ role, ariaHidden, element }) => role === 'generic' && !ariaHidden && element !== scope,
  );
  const names = new Map(generics.map((node) => [node.element, shownName(node)]));
  return [...names].filter(([, name]) => name !== '' && named(name)).map(([element]) => element);
}

function byXPath(scope: Scope, path: string): Element[] {
  try {
    const relative = scope instanceof Element && path.startsWith('/') ? `.${path}` : path;
    const found = document.evaluate(relative, scope, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    return Array.from({ length: found.snapshotLength }, (_, i) => found.snapshotItem(i)).filter(
      (node) => node instanceof Element,
    );
  } catch {
    throw new OperationError(`${JSON.stringify(path)} is not an XPath that gives elements`, 'invalid_argument');
  }
}

function byAttribute(scope: Scope, name: string, match: Match): Element[] {
  const matches = match.mode === 'equals' ? (value: string): boolean => value === match.text : matcher(match);
  return selectAll(scope, `[${CSS.escape(name)}]`).filter((element) => matches(element.getAttribute(name) as string));
}

/** Returns the elements that a step finds in one scope. */
function search(scope: Scope, step: Step): Element[] {
  const match = step.match as Match;
  switch (step.kind) {
    case 'css':
      return selectCSS(scope, step.css ?? []);
    case 'xpath':
      return byXPath(scope, step.value ?? '');
    case 'role':
      return byRole(scope, step);
    case 'attr':
      return byAttribute(scope, step.value ?? '', match);
    case 'text':
      return [...(scope instanceof Element ? [scope] : []), ...selectAll(scope, '*')].filter(innermostWithText(match));
    case 'label': {
      const matches = matcher(match);
      return selectAll(scope, '*').filter((element) => labelTexts(element).some(matches));
    }
    case 'within':
      return resolveAll(step.steps ?? [], scope);
  }
  throw new OperationError(`a locator has no step ${JSON.stringify(step.kind)}`, 'invalid_argument');
}

function byNumber(step: Step): Element[] {
  if (step.index === 0) return []; // a ref of another document
  const element = elementByNumber(step.index);
  if (element && step.states?.detached) return [element];
  // A handle can be of a text node. An action on it goes to the element that holds the text.
  if (element?.isConnected) return [element instanceof Text ? (element.parentElement ?? element) : element];
  throw new OperationError(
    `ref ${step.value ?? ''} is gone: its element has left the page. Look again with page.look()`,
    'ref_not_found',
  );
}

function applyStep(scopes: Scope[], step: Step, root: Scope): Element[] {
  const elements = scopes.map(elementOf);
  switch (step.kind) {
    case 'node':
      return byNumber(step);
    case 'nth':
      return step.index === -1 ? elements.slice(-1) : elements.slice(step.index, step.index + 1);
    case 'visible':
      return elements.filter((element) => dependOn(() => isVisible(element)) === (step.value === 'true'));
    case 'has':
    case 'hasNot':
      return elements.filter((element) => resolveAll(step.steps ?? [], element).length > 0 === (step.kind === 'has'));
    case 'hasText':
    case 'hasNotText': {
      const holds = containsText(step.match as Match);
      return elements.filter((element) => holds(element) === (step.kind === 'hasText'));
    }
    case 'description': {
      const matches = matcher(step.match as Match);
      return elements.filter((element) => matches(descriptionOf(element)));
    }
    case 'and': {
      const own = new Set(elements);
      return resolveAll(step.steps ?? [], root).filter((element) => own.has(element));
    }
    case 'or':
      return inDocumentOrder([...elements, ...resolveAll(step.steps ?? [], root)]);
  }
  return [...new Set(scopes.flatMap((scope) => search(scope, step)))];
}

/**
 * Reports whether any text in the steps could refer to the value attribute, even by an escape or a
 * wildcard.
 */
export function mayReadValueAttribute(steps: unknown): boolean {
  if (typeof steps === 'string') return /value|attribute|[\\@]/i.test(steps);
  return typeof steps === 'object' && steps !== null && Object.values(steps).some(mayReadValueAttribute);
}

export function withoutPasswords<T>(read: () => T): T {
  return withBlankedPasswords(() => selectAll(document, 'input[value]:not([value=""])'), read);
}

function elementOf(scope: Scope): Element {
  return scope instanceof Document ? scope.documentElement : scope;
}

function applySteps(start: Scope[], steps: Step[], root: Scope): Element[] {
  return steps.reduce<Scope[]>((scopes, step) => applyStep(scopes, step, root), start).map(elementOf);
}

/**
 * Applies the steps from the document. The list that an nth step chooses from may come from the
 * cache.
 */
function applyStepsWithCache(steps: Step[]): Element[] {
  let scope: Scope = document;
  let done = 0;
  for (const [at, step] of steps.entries()) {
    if (step.kind !== 'nth') continue;
    const start: Scope = scope;
    const before = steps.slice(done, at);
    const search = (): Element[] => applySteps([start], before, document);
    // Loops do not use first() and last(), so those skip the cache and its MutationObserver.
    const matches: Element[] =
      step.index > 0 ? cachedMatches(start, JSON.stringify(before), step.index, search) : search();
    const chosen: Element | undefined =
      step.index === -1 ? matches.at(-1) : matches.slice(step.index, step.index + 1)[0];
    if (!chosen) return applySteps([], steps.slice(at + 1), document); // a later or() may still match
    scope = chosen;
    done = at + 1;
  }
  return applySteps([scope], steps.slice(done), document);
}

export function resolveAll(steps: Step[], root?: Scope): Element[] {
  if (!document.documentElement) return [];
  const start = root ?? document;
  if (hidesPasswords() && mayReadValueAttribute(steps))
    return withoutPasswords(() => applySteps([start], steps, start));
  return root ? applySteps([root], steps, root) : applyStepsWithCache(steps);
}

const MAX_LISTED = 8;

export function formatElementList(elements: Element[], note: (element: Element) => string = () => ''): string {
  const lines = elements.slice(0, MAX_LISTED).map((element) => `\n- ${describe(element)}${note(element)}`);
  return lines.join('') + (elements.length > MAX_LISTED ? `\n- … and ${elements.length - MAX_LISTED} more` : '');
}

/** Returns the only element that the steps match, or undefined. It throws if several match. */
export function resolveOptional(steps: Step[]): Element | undefined {
  const found = resolveAll(steps);
  if (found.length <= 1) return found[0];
  const list = formatElementList(
    found,
    (element) => describeContainer(element) + (isVisible(element) ? '' : ' (hidden)'),
  );
  throw new OperationError(
    `it matches ${found.length} elements (strict mode violation). Use page.ref() with one of these, or first(), nth() or filter():${list}`,
  );
}

export function resolveOne({ steps }: Located): Element {
  const element = resolveOptional(steps);
  if (!element) throw new NotActionableError('no element matches', true);
  return element;
}

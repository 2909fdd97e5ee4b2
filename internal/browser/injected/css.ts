// CSS selectors that pierce shadow roots, with Playwright's pseudo-classes. selector/css.go
// parses them.

import { inDocumentOrder, matchesCSS, parentOf, previousElement, type Scope, selectAll } from './dom.ts';
import { OperationError } from './errors.ts';
import { isLayoutTest, layoutScore } from './layout-tests.ts';
import { dependOn, dependOnList } from './match-dependencies.ts';
import type { Complex, Compound, Match, Test } from './operations.gen.ts';
import { isVisible } from './states.ts';
import { containsText, innermostWithText } from './text.ts';

type Predicate = (element: Element) => boolean;

function memoized(predicate: Predicate): Predicate {
  const known = new Map<Element, boolean>();
  return (element) => {
    if (!known.has(element)) known.set(element, predicate(element));
    return known.get(element) as boolean;
  };
}

function scopeElement(scope: Scope): Element {
  return scope instanceof Document ? scope.documentElement : scope;
}

function layoutScorer(test: Test, scope: Scope): (element: Element) => number | undefined {
  const anchors = selectCSS(scope, test.inner ?? []);
  return (element) => layoutScore(test.name, element, anchors, test.maxDistance);
}

/** Sorts the matches of a compound that has a layout test, so that first() is the nearest. */
function nearestFirst(matches: Element[], compound: Compound, scope: Scope): Element[] {
  const test = compound.tests?.findLast(({ name }) => isLayoutTest(name));
  if (!test) return matches;
  const scoreOf = layoutScorer(test, scope);
  const scores = new Map(matches.map((element) => [element, scoreOf(element) ?? 0]));
  return matches.sort((a, b) => (scores.get(a) as number) - (scores.get(b) as number));
}

function testPredicate(test: Test, scope: Scope): Predicate {
  const { inner = [], index = 0 } = test;
  if (isLayoutTest(test.name)) {
    const scoreOf = layoutScorer(test, scope);
    return (element) => dependOn(() => scoreOf(element)) !== undefined;
  }
  switch (test.name) {
    case 'scope':
      return (element) => element === scopeElement(scope);
    case 'visible':
      return (element) => dependOn(() => isVisible(element));
    case 'text':
      return innermostWithText(test.match as Match);
    case 'hasText':
      return containsText(test.match as Match);
    case 'has':
      return (element) => selectCSS(element, inner).length > 0;
    case 'nthMatch': {
      const chosen = selectCSS(scope, inner)[index - 1];
      return (element) => element === chosen;
    }
    default: {
      const options = inner.map((complex) => complexPredicate(complex, scope, false));
      return (element) => options.some((matches) => matches(element)) === (test.name === 'is');
    }
  }
}

function mentionsScope(compound: Compound): boolean {
  return (
    compound.tests?.some(
      (test) => test.name === 'scope' || (test.name === 'is' && test.inner?.flat().some(mentionsScope)),
    ) ?? false
  );
}

/** Finds a pseudo-class, such as :hover or :checked, whose matches can change while the DOM does not. */
const STATE_PSEUDO_CLASS = /:(?!(?:nth|first|last|only)-|(?:not|is|where|has)\(|(?:empty|root|scope)\b)/i;

/**
 * Returns a test for a complex selector. With `confined`, every compound must match inside the
 * scope.
 */
function complexPredicate(complex: Complex, scope: Scope, confined: boolean): Predicate {
  const inside = (element: Element | null): Element | null => (confined && element === scope ? null : element);
  const up = (element: Element): Element | null => inside(parentOf(element));
  let before: Predicate | undefined;
  for (const compound of complex) {
    if (STATE_PSEUDO_CLASS.test(compound.native))
      dependOnList(compound.native, () => selectAll(document, compound.native));
    const tests = (compound.tests ?? []).map((test) => testPredicate(test, scope));
    const step = compound.combinator === '+' || compound.combinator === '~' ? previousElement : up;
    const repeats = compound.combinator === ' ' || compound.combinator === '~';
    const earlier = before && memoized(before);
    const follows = (element: Element): boolean => {
      for (let other = step(element); other && earlier; other = repeats ? step(other) : null)
        if (earlier(other)) return true;
      return !earlier;
    };
    before = (element) =>
      matchesCSS(element, compound.native) && follows(element) && tests.every((test) => test(element));
  }
  return before as Predicate;
}

function checkSyntax(list: Complex[]): void {
  for (const { native, tests = [] } of list.flat()) {
    try {
      document.createDocumentFragment().querySelector(native);
    } catch {
      const advice = /^#\d|^[.#][^[]*[:/[]/.test(native)
        ? ' Escape special characters, or write [id="..."] or [class~="..."]'
        : '';
      throw new OperationError(`${JSON.stringify(native)} is not valid CSS.${advice}`, 'invalid_argument');
    }
    for (const test of tests) checkSyntax(test.inner ?? []);
  }
}

const checked = new WeakSet<Complex[]>();

export function selectCSS(scope: Scope, list: Complex[]): Element[] {
  if (!checked.has(list)) checkSyntax(list);
  checked.add(list);
  const results = list.map((complex) => {
    // A selector that starts at :scope may match the scope itself, or one of its siblings.
    const anchored = complex.some(mentionsScope);
    const from = anchored && scope instanceof Element ? (parentOf(scope) ?? document) : scope;
    const outward =
      anchored && (complex.length === 1 || complex.some(({ combinator }) => combinator === '+' || combinator === '~'));
    const last = complex.at(-1) as Compound;
    const candidates = selectAll(outward ? from : scope, last.native);
    return nearestFirst(candidates.filter(complexPredicate(complex, scope, !anchored)), last, scope);
  });
  return results.length === 1 ? (results[0] as Element[]) : inDocumentOrder(results.flat());
}

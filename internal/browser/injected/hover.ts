// Finds what to hover over to reveal a hidden control, such as a row's actions or a fly-out menu.
import { closest, flatParent, isInside, matchesCSS, previousElement } from './dom.ts';
import { isVisible } from './states.ts';

const MAX_ANCESTORS = 8;

export const isHovered = (element: Element): boolean => matchesCSS(element, ':hover');

/**
 * Reports whether an element wraps the whole page. Hovering over such a wrapper would only disturb
 * whatever is at its centre.
 */
function isPageWide(element: Element): boolean {
  if (element === document.body || element === document.documentElement) return true;
  const { width, height } = element.getBoundingClientRect();
  return width > 0.9 * innerWidth && height > 0.9 * innerHeight;
}

/** Returns an element's visible ancestors, innermost first. */
function visibleAncestors(element: Element): Element[] {
  const ancestors: Element[] = [];
  for (let outer = flatParent(element); outer && ancestors.length < MAX_ANCESTORS; outer = flatParent(outer)) {
    if (!isVisible(outer)) continue;
    if (isPageWide(outer)) break;
    ancestors.push(outer);
  }
  return ancestors;
}

/** Returns the visible element whose aria-controls names this element or a hidden ancestor. */
function controllerOf(element: Element): Element | undefined {
  for (let node: Element | null = element; node && !isVisible(node); node = flatParent(node)) {
    const id = node.getAttribute('id');
    if (!id) continue;
    const root = node.getRootNode() as ParentNode;
    const controller = [...root.querySelectorAll(`[aria-controls~="${CSS.escape(id)}"]`)].find(isVisible);
    if (controller) return controller;
  }
  return undefined;
}

function* selectorsIn(rules: CSSRuleList): Generator<string> {
  for (const rule of rules) {
    if (rule instanceof CSSStyleRule) yield rule.selectorText;
    else if (rule instanceof CSSGroupingRule) yield* selectorsIn(rule.cssRules);
  }
}

function hoverSelectors(sheet: CSSStyleSheet): string[] {
  try {
    return [...selectorsIn(sheet.cssRules)]
      .filter((text) => text.includes(':hover'))
      .flatMap((text) => text.split(','));
  } catch {
    return []; // a sheet from another origin cannot be read
  }
}

/**
 * Returns the trigger of a style rule such as `.trigger:hover + .menu` that applies to this element
 * or an ancestor.
 */
function styledSiblingOf(element: Element): Element | undefined {
  const root = element.getRootNode() as Document | ShadowRoot;
  const comesBefore = (other: Element): boolean =>
    isInside(element, other.parentElement ?? other) &&
    Boolean(other.compareDocumentPosition(element) & Node.DOCUMENT_POSITION_FOLLOWING);
  for (const selector of [...root.styleSheets, ...root.adoptedStyleSheets].flatMap(hoverSelectors)) {
    const [, trigger, rest] = /^(.+):hover\s*([+~].+)$/.exec(selector) ?? [];
    try {
      const applies = trigger && element.closest(trigger + rest);
      const sibling = applies && [...root.querySelectorAll(trigger)].findLast(comesBefore);
      if (sibling && isVisible(sibling)) return sibling;
    } catch {
      // The selector was split at a comma inside brackets.
    }
  }
  return undefined;
}

/**
 * Returns the visible sibling just before the ancestor's child that contains the element. A menu's
 * button is usually there.
 */
function precedingSiblingIn(ancestor: Element, element: Element): Element | undefined {
  const branch = closest(element, (node) => flatParent(node) === ancestor);
  let sibling = branch && previousElement(branch);
  while (sibling && !isVisible(sibling)) sibling = previousElement(sibling);
  return sibling ?? undefined;
}

/**
 * Returns the elements whose hovering may reveal a hidden one, most likely first. The list stops at
 * an ancestor that is already hovered, since all the ancestors above it are hovered too.
 */
export function hoverTriggersOf(element: Element): Element[] {
  if (closest(element, (node) => matchesCSS(node, 'dialog:not([open]), details:not([open]) > :not(summary)')))
    return [];
  const named = controllerOf(element) ?? styledSiblingOf(element);
  if (named) return [named];
  const triggers: Element[] = [];
  for (const ancestor of visibleAncestors(element)) {
    triggers.push(ancestor);
    if (!isHovered(ancestor)) continue;
    const neighbour = precedingSiblingIn(ancestor, element);
    return neighbour ? [...triggers, neighbour] : triggers;
  }
  return triggers;
}

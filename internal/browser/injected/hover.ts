// Finds what to hover over to reveal a hidden control, such as a row's actions or a fly-out menu.
import { closest, drawnParent, fits, isInside, previousElement } from './dom.ts';
import { isVisible } from './states.ts';

const MAX_HOLDERS = 8;

export const isHovered = (element: Element): boolean => fits(element, ':hover');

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
function holdersOf(element: Element): Element[] {
  const holders: Element[] = [];
  for (let outer = drawnParent(element); outer && holders.length < MAX_HOLDERS; outer = drawnParent(outer)) {
    if (!isVisible(outer)) continue;
    if (isPageWide(outer)) break;
    holders.push(outer);
  }
  return holders;
}

/** Returns the visible element whose aria-controls names this element or a hidden ancestor. */
function controllerOf(element: Element): Element | undefined {
  for (let node: Element | null = element; node && !isVisible(node); node = drawnParent(node)) {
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
function neighbourIn(holder: Element, element: Element): Element | undefined {
  const branch = closest(element, (node) => drawnParent(node) === holder);
  let sibling = branch && previousElement(branch);
  while (sibling && !isVisible(sibling)) sibling = previousElement(sibling);
  return sibling ?? undefined;
}

/**
 * Returns the elements whose hovering may reveal a hidden one, most likely first. The list stops at
 * an ancestor that is already hovered, since all the ancestors above it are hovered too.
 */
export function hoverTriggersOf(element: Element): Element[] {
  if (closest(element, (node) => fits(node, 'dialog:not([open]), details:not([open]) > :not(summary)'))) return [];
  const named = controllerOf(element) ?? styledSiblingOf(element);
  if (named) return [named];
  const triggers: Element[] = [];
  for (const holder of holdersOf(element)) {
    triggers.push(holder);
    if (!isHovered(holder)) continue;
    const neighbour = neighbourIn(holder, element);
    return neighbour ? [...triggers, neighbour] : triggers;
  }
  return triggers;
}

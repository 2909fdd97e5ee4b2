// Finding what to hover over so that a hidden control appears, as a row's actions and fly-out menus do.
import { closest, drawnParent, fits, isInside, previousElement } from './dom.ts';
import { isVisible } from './states.ts';

const MAX_HOLDERS = 8;

export const isHovered = (element: Element): boolean => fits(element, ':hover');

/** Hovering over a wrapper of the whole page would only disturb whatever is in its middle. */
function isPageWide(element: Element): boolean {
  if (element === document.body || element === document.documentElement) return true;
  const { width, height } = element.getBoundingClientRect();
  return width > 0.9 * innerWidth && height > 0.9 * innerHeight;
}

/** The visible ancestors of an element, from the innermost. */
function holdersOf(element: Element): Element[] {
  const holders: Element[] = [];
  for (let outer = drawnParent(element); outer && holders.length < MAX_HOLDERS; outer = drawnParent(outer)) {
    if (!isVisible(outer)) continue;
    if (isPageWide(outer)) break;
    holders.push(outer);
  }
  return holders;
}

/** The visible element whose aria-controls names a hidden part around this one. */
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

/** The trigger of a style rule such as `.trigger:hover + .menu` that applies around this element. */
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

/** What is drawn just before the part of a holder that has the element, as a menu's button is. */
function neighbourIn(holder: Element, element: Element): Element | undefined {
  const branch = closest(element, (node) => drawnParent(node) === holder);
  let sibling = branch && previousElement(branch);
  while (sibling && !isVisible(sibling)) sibling = previousElement(sibling);
  return sibling ?? undefined;
}

/**
 * The elements whose hovering may reveal a hidden one, the likeliest first. The list ends at a holder
 * that the mouse is already in, since the mouse is then in all the holders around that one too.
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

// ZCode's flat views of a page: get_visible_dom() and elementInfo(). Both are JSON with ref
// placeholders.

import { nameOf } from './accessible-name.ts';
import { closest, elementAt, flatParent, matchesCSS, parentOf, tagOf } from './dom.ts';
import { TRANSPARENT_ROLES } from './model-snapshot.ts';
import type { Box, Probe } from './operations.gen.ts';
import { refPlaceholder } from './refs.ts';
import { roleOf } from './roles.ts';
import { displayValue } from './snapshot-attributes.ts';
import { checkedOf, isDisabled, isField, isVisible } from './states.ts';
import { clean } from './text.ts';
import { buildTree, type TreeNode, WIDGETS } from './tree.ts';

const MAX_ELEMENTS = 200;
const MAX_NODES = 300;
const ATTRIBUTES = 'id href name type placeholder title alt role aria-label data-testid data-test data-qa'.split(' ');

const short = (text: string | null | undefined, limit: number): string | undefined =>
  clean((text ?? '').trim().slice(0, limit)) || undefined;
const shownText = (element: Element): string | undefined =>
  isField(element) ? undefined : short((element as HTMLElement).innerText, 100);

function boxOf(element: Element): Box {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x, y, width, height };
}

function isInViewport(element: Element): boolean {
  const box = element.getBoundingClientRect();
  return box.bottom > 0 && box.right > 0 && box.top < innerHeight && box.left < innerWidth;
}

/**
 * Returns the path from the root to an element, with each step's index among siblings of the same
 * tag.
 */
function pathOf(element: Element): Array<[tag: string, place: number]> {
  const path: Array<[string, number]> = [];
  for (let node: Element | null = element; node; node = parentOf(node)) {
    let place = 1;
    for (let other = node.previousElementSibling; other; other = other.previousElementSibling)
      place += Number(other.localName === tagOf(node));
    path.unshift([tagOf(node), place]);
  }
  return path;
}

function selectorsOf(element: Element): string[] {
  const id = element.getAttribute('id');
  const testId = element.getAttribute('data-testid');
  const short = [testId && `[data-testid=${JSON.stringify(testId)}]`, id && `#${CSS.escape(id)}`];
  const path = pathOf(element).map(([tag, place]) => `${CSS.escape(tag)}:nth-of-type(${place})`);
  return [
    ...short.filter((css): css is string => Boolean(css) && document.querySelectorAll(css as string).length === 1),
    path.join(' > '),
  ];
}

function commonFields({ element, role }: TreeNode): object {
  const present = ATTRIBUTES.filter((name) => element.hasAttribute(name));
  const attributes = Object.fromEntries(present.map((name) => [name, short(element.getAttribute(name), 240) ?? '']));
  return {
    tag: tagOf(element),
    role,
    name: short(nameOf(element), 120),
    text: shownText(element),
    inViewport: isInViewport(element),
    attributes,
  };
}

export function visibleDom(): string {
  const { root, isTruncated } = buildTree(undefined, {
    transparent: TRANSPARENT_ROLES,
    findActionable: true,
    measure: false,
    preferVisual: false,
  });
  const nodes: Array<{ node: TreeNode; depth: number; parent?: TreeNode }> = [];
  const collect = (outer: TreeNode, depth: number, parent?: TreeNode): void => {
    for (const node of outer.children) {
      if ('text' in node) continue;
      nodes.push({ node, depth, parent });
      collect(node, depth + 1, node.actionable ? node : parent);
    }
  };
  collect(root, 0);
  const actionable = nodes.filter(({ node }) => node.actionable && isVisible(node.element));
  // If there are too many elements, those in the viewport are kept first.
  const kept = new Set([...actionable.filter(({ node }) => isInViewport(node.element)), ...actionable]);
  const chosen = new Set([...kept].slice(0, MAX_ELEMENTS));
  const elements = actionable
    .filter((entry) => chosen.has(entry))
    .map(({ node, parent }) => ({
      ref: refPlaceholder(node.element),
      ...commonFields(node),
      selector: selectorsOf(node.element)[0],
      xpath: pathOf(node.element)
        .map(([tag, place]) => `/${tag}[${place}]`)
        .join(''),
      rect: boxOf(node.element),
      value: short(displayValue(node.element), 240),
      disabled: isDisabled(node.element) || undefined,
      checked: checkedOf(node.element),
      parentRef: parent && refPlaceholder(parent.element),
    }));
  const dom = nodes.slice(0, MAX_NODES).map(({ node, depth }) => ({
    ...commonFields(node),
    depth,
    ref: node.actionable ? refPlaceholder(node.element) : undefined,
  }));
  const truncated = isTruncated || actionable.length > MAX_ELEMENTS;
  return JSON.stringify({
    url: location.href,
    title: clean(document.title),
    elements,
    truncated,
    dom,
    domTruncated: isTruncated || nodes.length > MAX_NODES,
  });
}

function elementStackAt({ x, y, includeNonInteractable }: Probe): Element[] {
  const isInteractable = (element: Element): boolean =>
    WIDGETS.has(roleOf(element)) ||
    matchesCSS(element, 'summary, iframe, label, [onclick], [tabindex], [contenteditable]');
  const stack = new Set<Element>();
  for (let node = elementAt(x, y); node && node !== document.documentElement; node = flatParent(node)) stack.add(node);
  const pointed = closest(elementAt(x, y), (node) => getComputedStyle(flatParent(node) ?? node).cursor !== 'pointer');
  const looksClickable = (element: Element): boolean =>
    element === pointed && getComputedStyle(element).cursor === 'pointer';
  return [...stack]
    .filter((element) => includeNonInteractable || isInteractable(element) || looksClickable(element))
    .slice(0, 20);
}

export function elementsAt(probe: Probe): string {
  const describeOne = (element: Element): object => {
    const candidates = selectorsOf(element);
    const visibleText = shownText(element) ?? null;
    return {
      tagName: tagOf(element),
      preview: `<${tagOf(element)}>${visibleText ?? ''}`,
      selector: { candidates, primary: candidates[0], frameSelectors: [] },
      role: roleOf(element) || null,
      ariaName: short(nameOf(element), 120) ?? null,
      visibleText,
      testId: short(element.getAttribute('data-testid'), 240) ?? null,
      nodeId: refPlaceholder(element),
      boundingBox: boxOf(element),
    };
  };
  return JSON.stringify(elementStackAt(probe).map(describeOne));
}

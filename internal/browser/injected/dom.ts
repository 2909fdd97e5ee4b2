// DOM traversal that goes through open and closed shadow roots.
//
// A pass is a stretch of our code during which the page's scripts cannot run, so the DOM cannot
// change. Lookups are cached for one pass, and endPass() clears the caches.
//
// The flat tree is the DOM as it is rendered, with shadow trees in place of their hosts' children
// and slotted nodes under their slots.
import { dependOnAppearance } from './match-dependencies.ts';

/** Maps each host to its closed shadow root. Go finds these roots through CDP and registers them. */
const closedRoots = new WeakMap<Element, ShadowRoot>();

export function shadowOf(element: Element): ShadowRoot | null {
  return element.shadowRoot ?? closedRoots.get(element) ?? null;
}

export function registerRoot(root: ShadowRoot): void {
  if (root.mode === 'closed') closedRoots.set(root.host, root);
}

/**
 * Returns a getter taken from the prototype. A form's named controls shadow its properties in every
 * world, so form.parentNode may be an input.
 */
function prototypeGetter<T>(prototype: object, name: string): (node: Node) => T {
  const get = Object.getOwnPropertyDescriptor(prototype, name)?.get as () => T;
  return Function.prototype.call.bind(get);
}
const parentNode = prototypeGetter<Node | null>(Node.prototype, 'parentNode');
export const firstChild = prototypeGetter<Node | null>(Node.prototype, 'firstChild');
export const nextSibling = prototypeGetter<Node | null>(Node.prototype, 'nextSibling');
export const firstElement = prototypeGetter<Element | null>(Element.prototype, 'firstElementChild');
export const textContentOf = prototypeGetter<string>(Node.prototype, 'textContent');
export const previousElement = prototypeGetter<Element | null>(Element.prototype, 'previousElementSibling');
export const nodeTypeOf = prototypeGetter<number>(Node.prototype, 'nodeType');
export const tagOf = prototypeGetter<string>(Element.prototype, 'localName');
export const matchesCSS: (element: Element, css: string) => boolean = Function.prototype.call.bind(
  Element.prototype.matches,
);

export function childNodes(node: Node): Node[] {
  const children: Node[] = [];
  for (let child = firstChild(node); child; child = nextSibling(child)) children.push(child);
  return children;
}

/** Returns the parent element, or the host for a node at the top of a shadow tree. */
export function parentOf(node: Node): Element | null {
  const parent = parentNode(node);
  if (parent instanceof Element) return parent;
  return parent instanceof ShadowRoot ? parent.host : null;
}

/** Returns the parent in the flat tree, where a slotted node's parent is its slot. */
export function flatParent(node: Node): Element | null {
  const parent = parentNode(node);
  const root = parent instanceof Element ? shadowOf(parent) : null;
  if (!root) return parentOf(node);
  const slots = [...root.querySelectorAll('slot')];
  return slots.find((slot) => slot.assignedNodes().includes(node)) ?? (parent as Element);
}

export function flatChildren(element: Element): Node[] {
  if (element instanceof HTMLSlotElement) {
    const assigned = element.assignedNodes();
    if (assigned.length > 0) return assigned;
  }
  return childNodes(shadowOf(element) ?? element);
}

/** Returns the element or its nearest flat-tree ancestor that passes a test. */
export function closest(element: Element | null, test: (element: Element) => boolean): Element | null {
  while (element && !test(element)) element = flatParent(element);
  return element;
}

export function isInside(inner: Element | null, outer: Element): boolean {
  return closest(inner, (element) => element === outer) !== null;
}

export type Scope = Element | Document;

let rootCache = new Map<Scope | ShadowRoot, ShadowRoot[]>();
let rootless: Element[] = [];
/** Set by assumeNoRoots for the rest of the pass. rootsUnder then finds no root under any scope. */
let hasNoRoots = false;
let styleCache = new Map<Element, CSSStyleDeclaration>();
const cacheClearers: Array<() => void> = [];

/** Memoizes a function until the end of the pass. */
export function memoizeForPass<K, V>(compute: (key: K) => V): (key: K) => V {
  const memo = new Map<K, V>();
  cacheClearers.push(() => memo.clear());
  return (key) => {
    let value = memo.get(key);
    if (value === undefined) {
      value = compute(key);
      memo.set(key, value);
    }
    return value;
  };
}

/**
 * Returns a reader for an inherited state. An element takes the state of the nearest of itself and
 * its flat-tree ancestors for which `ownState` is not undefined. Results are cached for the pass.
 */
export function inheritedState(ownState: (element: Element) => boolean | undefined): (element: Element) => boolean {
  const memo = new Map<Element, boolean>();
  cacheClearers.push(() => memo.clear());
  return (element) => {
    let state = memo.get(element);
    if (state !== undefined) return state;
    const undecided: Element[] = [];
    for (let node: Element | null = element; node; node = flatParent(node)) {
      state = memo.get(node) ?? ownState(node);
      undecided.push(node);
      if (state !== undefined) break;
    }
    for (const node of undecided) memo.set(node, state ?? false);
    return state ?? false;
  };
}

export function endPass(): void {
  rootCache = new Map();
  rootless = [];
  hasNoRoots = false;
  styleCache = new Map();
  for (const clear of cacheClearers) clear();
}

/** Returns every shadow root under a scope, including the scope's own. Outer roots come first. */
export function rootsUnder(scope: Scope | ShadowRoot): ShadowRoot[] {
  let roots = hasNoRoots ? [] : rootCache.get(scope);
  if (roots) return roots;
  roots = [];
  const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT);
  for (let node = scope instanceof Element ? scope : walker.nextNode(); node; node = walker.nextNode()) {
    const root = shadowOf(node as Element);
    if (root) {
      roots.push(root);
      for (const inner of rootsUnder(root)) roots.push(inner);
    } else if (tagOf(node).includes('-')) {
      rootless.push(node as Element);
    }
  }
  rootCache.set(scope, roots);
  return roots;
}

/** Skips this pass's searches for shadow roots. Call it only if Go has found no root that contains an element. */
export function assumeNoRoots(): void {
  hasNoRoots = true;
}

/** Reuses the result of an earlier search for shadow roots. Call it only if the DOM has not changed. */
export function assumeRoots(roots: ShadowRoot[], rootlessElements: Element[]): void {
  rootCache.set(document, roots);
  rootless = [...rootlessElements];
}

/**
 * Returns the document's custom elements that have no known shadow root. rootsUnder collects them
 * as it walks.
 */
export function rootlessCustomElements(): Element[] {
  rootsUnder(document);
  return rootless;
}

/**
 * Returns the elements under a scope that match native CSS: first in its own tree, then in its
 * shadow trees.
 */
export function selectAll(scope: Scope, css: string): Element[] {
  return [scope, ...rootsUnder(scope)].flatMap((root) => [...root.querySelectorAll(css)]);
}

export function styleOf(element: Element): CSSStyleDeclaration {
  dependOnAppearance(element);
  let style = styleCache.get(element);
  if (!style) {
    style = getComputedStyle(element);
    styleCache.set(element, style);
  }
  return style;
}

/** Returns the elements whose ids are listed in an attribute such as aria-labelledby. */
export function referencedElements(element: Element, attribute: string): Element[] {
  const root = element.getRootNode();
  if (!(root instanceof Document || root instanceof ShadowRoot)) return [];
  const ids = element.getAttribute(attribute)?.split(/\s+/) ?? [];
  return ids.flatMap((id) => (id && root.getElementById(id)) || []);
}

/** Returns the slot that renders a host's own text at a point, or null if no such text is there. */
function slotAt(host: Element, x: number, y: number): Element | null {
  const range = document.createRange();
  const isAtPoint = (box: DOMRect): boolean =>
    x >= box.left - 1 && x <= box.right + 1 && y >= box.top - 1 && y <= box.bottom + 1;
  for (const child of childNodes(host)) {
    if (!(child instanceof Text)) continue;
    range.selectNodeContents(child);
    if ([...range.getClientRects()].some(isAtPoint)) return flatParent(child);
  }
  return null;
}

/** Returns the element that would receive a mouse event at a point. */
export function elementAt(x: number, y: number): Element | null {
  let hit = document.elementFromPoint(x, y);
  for (let root = hit && shadowOf(hit); root; root = hit && shadowOf(hit)) {
    const inner = root.elementFromPoint(x, y);
    // For slotted text elementFromPoint gives the host, though events go to the slot and the
    // control around it.
    if (!inner || inner.getRootNode() !== root) return slotAt(root.host, x, y) ?? hit;
    hit = inner;
  }
  return hit;
}

export function focusedElement(): Element | null {
  let focused = document.activeElement;
  for (let inner = focused; inner; inner = shadowOf(inner)?.activeElement ?? null) focused = inner;
  return focused;
}

/** Sorts elements in document order, with a shadow tree after its host's children. */
export function inDocumentOrder(elements: Iterable<Element>): Element[] {
  const hosts = (element: Element): Element[] => {
    const root = element.getRootNode();
    return root instanceof ShadowRoot ? [...hosts(root.host), element] : [element];
  };
  const compare = (a: Element[], b: Element[]): number => {
    const at = a.findIndex((element, i) => element !== b[i]);
    const [x, y] = [a[at], b[at]];
    if (!x || !y) return a.length - b.length;
    const position = x.compareDocumentPosition(y);
    if (position & Node.DOCUMENT_POSITION_CONTAINED_BY && at < a.length - 1) return 1;
    if (position & Node.DOCUMENT_POSITION_CONTAINS && at < b.length - 1) return -1;
    return position & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1;
  };
  return [...new Set(elements)]
    .map(hosts)
    .sort(compare)
    .map((chain) => chain.at(-1) as Element);
}

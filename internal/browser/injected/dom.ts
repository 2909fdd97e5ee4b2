// Moving about the DOM, through open and closed shadow roots.
import { dependOnAppearance } from './dependencies.ts';

/** Closed roots by host. Go finds them, and teaches them to this script. */
const closedRoots = new WeakMap<Element, ShadowRoot>();

export function shadowOf(element: Element): ShadowRoot | null {
  return element.shadowRoot ?? closedRoots.get(element) ?? null;
}

export function learnRoot(root: ShadowRoot): void {
  if (root.mode === 'closed') closedRoots.set(root.host, root);
}

// A form's controls shadow its properties by name, in every world, so links are read from the prototype.
function link<T>(prototype: object, name: string): (node: Node) => T {
  const get = Object.getOwnPropertyDescriptor(prototype, name)?.get as () => T;
  return Function.prototype.call.bind(get);
}
const parentNode = link<Node | null>(Node.prototype, 'parentNode');
export const firstChild = link<Node | null>(Node.prototype, 'firstChild');
export const nextSibling = link<Node | null>(Node.prototype, 'nextSibling');
export const firstElement = link<Element | null>(Element.prototype, 'firstElementChild');
export const allText = link<string>(Node.prototype, 'textContent');
export const previousElement = link<Element | null>(Element.prototype, 'previousElementSibling');
export const typeOf = link<number>(Node.prototype, 'nodeType');
export const tagOf = link<string>(Element.prototype, 'localName');
export const fits: (element: Element, css: string) => boolean = Function.prototype.call.bind(Element.prototype.matches);

export function childNodes(node: Node): Node[] {
  const children: Node[] = [];
  for (let child = firstChild(node); child; child = nextSibling(child)) children.push(child);
  return children;
}

/** The parent element, or the host at the top of a shadow tree. */
export function parentOf(node: Node): Element | null {
  const parent = parentNode(node);
  if (parent instanceof Element) return parent;
  return parent instanceof ShadowRoot ? parent.host : null;
}

/** The parent in the tree that is drawn, where a host's children hang from its slots. */
export function drawnParent(node: Node): Element | null {
  const parent = parentNode(node);
  const root = parent instanceof Element ? shadowOf(parent) : null;
  if (!root) return parentOf(node);
  const slots = [...root.querySelectorAll('slot')];
  return slots.find((slot) => slot.assignedNodes().includes(node)) ?? (parent as Element);
}

export function drawnChildren(element: Element): Node[] {
  if (element instanceof HTMLSlotElement) {
    const assigned = element.assignedNodes();
    if (assigned.length > 0) return assigned;
  }
  return childNodes(shadowOf(element) ?? element);
}

/** The element or its nearest drawn ancestor that passes a test. */
export function closest(element: Element | null, test: (element: Element) => boolean): Element | null {
  while (element && !test(element)) element = drawnParent(element);
  return element;
}

export function isInside(inner: Element | null, outer: Element): boolean {
  return closest(inner, (element) => element === outer) !== null;
}

export type Scope = Element | Document;

let rootCache = new Map<Scope | ShadowRoot, ShadowRoot[]>();
let bare: Element[] = [];
let styleCache = new Map<Element, CSSStyleDeclaration>();
const cacheClearers: Array<() => void> = [];

/** A memo that lasts only while the page's own scripts cannot run. */
export function perPass<K, V>(compute: (key: K) => V): (key: K) => V {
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

/** A state that an element has from the nearest of itself and its drawn ancestors that has a verdict. Each is asked once in a pass. */
export function inherited(verdictOf: (element: Element) => boolean | undefined): (element: Element) => boolean {
  const memo = new Map<Element, boolean>();
  cacheClearers.push(() => memo.clear());
  return (element) => {
    const undecided: Element[] = [];
    let verdict: boolean | undefined;
    for (let node: Element | null = element; node && verdict === undefined; node = drawnParent(node)) {
      verdict = memo.get(node) ?? verdictOf(node);
      undecided.push(node);
    }
    for (const node of undecided) memo.set(node, verdict ?? false);
    return verdict ?? false;
  };
}

export function endPass(): void {
  rootCache = new Map();
  bare = [];
  styleCache = new Map();
  for (const clear of cacheClearers) clear();
}

/** Every shadow root beneath a scope, its own included, each before those inside it. */
export function rootsUnder(scope: Scope | ShadowRoot): ShadowRoot[] {
  let roots = rootCache.get(scope);
  if (roots) return roots;
  roots = [];
  const walker = document.createTreeWalker(scope, NodeFilter.SHOW_ELEMENT);
  for (let node = scope instanceof Element ? scope : walker.nextNode(); node; node = walker.nextNode()) {
    const root = shadowOf(node as Element);
    if (root) {
      roots.push(root);
      for (const inner of rootsUnder(root)) roots.push(inner);
    } else if (tagOf(node).includes('-')) {
      bare.push(node as Element);
    }
  }
  rootCache.set(scope, roots);
  return roots;
}

/** Spares this pass the walk for roots, when none is known to hold an element. */
export function assumeNoRoots(): void {
  rootCache.set(document, []);
}

/** Spares this pass the walk for roots, when the DOM is as it was at an earlier walk. */
export function assumeRoots(roots: ShadowRoot[], bareElements: Element[]): void {
  rootCache.set(document, roots);
  bare = [...bareElements];
}

/** The document's custom elements that have no known root. The walk for roots finds them at no further cost. */
export function bareCustomElements(): Element[] {
  rootsUnder(document);
  return bare;
}

/** The elements beneath a scope that match plain CSS: its own tree first, then its shadow trees. */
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

/** The elements that an attribute such as aria-labelledby names. */
export function referenced(element: Element, attribute: string): Element[] {
  const root = element.getRootNode();
  if (!(root instanceof Document || root instanceof ShadowRoot)) return [];
  const ids = element.getAttribute(attribute)?.split(/\s+/) ?? [];
  return ids.flatMap((id) => (id && root.getElementById(id)) || []);
}

/** The slot that draws a host's own text at a point, if any of that text is there. */
function slotAt(host: Element, x: number, y: number): Element | null {
  const range = document.createRange();
  const isAtPoint = (box: DOMRect): boolean =>
    x >= box.left - 1 && x <= box.right + 1 && y >= box.top - 1 && y <= box.bottom + 1;
  for (const child of childNodes(host)) {
    if (!(child instanceof Text)) continue;
    range.selectNodeContents(child);
    if ([...range.getClientRects()].some(isAtPoint)) return drawnParent(child);
  }
  return null;
}

/** The element that a mouse event at a point goes to. */
export function elementAt(x: number, y: number): Element | null {
  let hit = document.elementFromPoint(x, y);
  for (let root = hit && shadowOf(hit); root; root = hit && shadowOf(hit)) {
    const inner = root.elementFromPoint(x, y);
    // For slotted text elementFromPoint gives the host, though events go to the slot and the control around it.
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

/** Sorts elements as they come in the document, with a shadow tree after its host's children. */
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

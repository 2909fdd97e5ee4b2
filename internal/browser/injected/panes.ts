// Panes: the elements that clip what is inside them, and that can usually be scrolled.
import { drawnParent, fits, styleOf } from './dom.ts';
import type { Point } from './geometry.ts';

/** Stands for no edge at all, on an axis that a pane does not clip. */
const FAR = 1e9;

const TRANSFORMS = ['transform', 'translate', 'rotate', 'scale', 'perspective', 'filter', 'backdropFilter'] as const;

/** Whether a descendant with that CSS position is laid out inside an element, and so can be clipped by it. */
function isContainingBlock(style: CSSStyleDeclaration, position: string): boolean {
  if (style.display === 'contents') return false;
  if (position !== 'absolute' && position !== 'fixed') return true;
  if (position === 'absolute' && style.position !== 'static') return true;
  if (TRANSFORMS.some((property) => style[property] !== 'none')) return true;
  return /layout|paint|strict|content/.test(style.contain) || style.willChange.includes('transform');
}

/** Whether an element clips its content. The overflow of <html>, or else of <body>, belongs to the viewport. */
export function isPane(element: Element): boolean {
  const { overflow, display } = styleOf(element);
  if (overflow === 'visible' || element === document.documentElement) return false;
  if (element === document.body) return styleOf(document.documentElement).overflow !== 'visible';
  if (element instanceof SVGElement) return element.ownerSVGElement === null;
  return display !== 'inline';
}

/** The panes that clip an element, from the innermost. */
export function panesOf(element: Element): Element[] {
  const panes: Element[] = [];
  let position = styleOf(element).position;
  let inner = element;
  for (let outer = drawnParent(inner); outer; outer = drawnParent(inner)) {
    if (fits(inner, ':modal, :popover-open')) break;
    inner = outer;
    const style = styleOf(outer);
    if (!isContainingBlock(style, position)) continue;
    position = style.position;
    if (isPane(outer)) panes.push(outer);
  }
  return panes;
}

/** How much transforms and zoom enlarge a pane. */
function scaleOf(pane: Element, box: DOMRect): Point {
  if (!(pane instanceof HTMLElement)) return { x: 1, y: 1 };
  return { x: box.width / pane.offsetWidth || 1, y: box.height / pane.offsetHeight || 1 };
}

/** The box through which a pane's content is seen: inside its borders and scroll bars. */
export function openingOf(pane: Element): DOMRect {
  const box = pane.getBoundingClientRect();
  const scale = scaleOf(pane, box);
  const opening = new DOMRect(
    box.x + pane.clientLeft * scale.x,
    box.y + pane.clientTop * scale.y,
    pane.clientWidth * scale.x,
    pane.clientHeight * scale.y,
  );
  const { overflowX, overflowY } = styleOf(pane);
  if (overflowX === 'visible') return new DOMRect(-FAR, opening.y, 2 * FAR, opening.height);
  if (overflowY === 'visible') return new DOMRect(opening.x, -FAR, opening.width, 2 * FAR);
  return opening;
}

export const viewport = (): DOMRect => new DOMRect(0, 0, innerWidth, innerHeight);

export function intersection(a: DOMRect, b: DOMRect): DOMRect {
  const left = Math.max(a.left, b.left);
  const top = Math.max(a.top, b.top);
  const width = Math.min(a.right, b.right) - left;
  const height = Math.min(a.bottom, b.bottom) - top;
  return new DOMRect(left, top, Math.max(0, width), Math.max(0, height));
}

export const hasArea = (box: DOMRect): boolean => box.width > 0 && box.height > 0;

/** What is left of a box within the panes that an element is in. */
export function clipped(element: Element, box: DOMRect): DOMRect {
  return panesOf(element).map(openingOf).reduce(intersection, box);
}

/** How far to scroll so that a point is in the middle of an opening, on each axis on which it is outside. */
function distanceTo(point: Point, opening: DOMRect, centres: boolean): Point {
  const isBeside = point.x < opening.left || point.x >= opening.right;
  const isAboveOrBelow = point.y < opening.top || point.y >= opening.bottom;
  return {
    x: isBeside ? Math.round(point.x - opening.x - opening.width / 2) : 0,
    y: isAboveOrBelow || centres ? Math.round(point.y - opening.y - opening.height / 2) : 0,
  };
}

/**
 * Scrolls the panes around an element, and the document, until a point of it is in view.
 * With `centres`, a point that is already in view also goes to the middle, clear of sticky bars.
 */
export function scrollToPoint(element: Element, currentPoint: () => Point, centres: boolean = false): void {
  for (const pane of panesOf(element)) {
    const hasScrollBar = /auto|scroll/.test(styleOf(pane).overflowY);
    const { x, y } = distanceTo(currentPoint(), openingOf(pane), centres && hasScrollBar);
    const scale = scaleOf(pane, pane.getBoundingClientRect());
    pane.scrollBy({ left: x / scale.x, top: y / scale.y, behavior: 'instant' });
  }
  const { x, y } = distanceTo(currentPoint(), viewport(), centres);
  scrollBy({ left: x, top: y, behavior: 'instant' });
}

/** Notes how an element and all above it are scrolled, and returns a function that puts that back. */
export function saveScroll(element: Element): () => void {
  const saved: Array<[Element, number, number]> = [];
  for (let node: Element | null = element; node; node = drawnParent(node)) {
    saved.push([node, node.scrollLeft, node.scrollTop]);
  }
  return () => {
    for (const [node, left, top] of saved) {
      if (node.scrollLeft !== left || node.scrollTop !== top) node.scrollTo({ left, top, behavior: 'instant' });
    }
  };
}

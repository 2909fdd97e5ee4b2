// Clipping and scrolling. A pane is an element that clips its overflow, and can usually be
// scrolled.
import { flatParent, matchesCSS, styleOf } from './dom.ts';
import type { Point } from './operations.gen.ts';

/** This distance stands for infinity, on an axis that a pane does not clip. */
const UNBOUNDED = 1e9;

const TRANSFORMS = ['transform', 'translate', 'rotate', 'scale', 'perspective', 'filter', 'backdropFilter'] as const;

/**
 * Reports whether an element is the containing block of descendants with that CSS position, and so
 * can clip them.
 */
function isContainingBlock(style: CSSStyleDeclaration, position: string): boolean {
  if (style.display === 'contents') return false;
  if (position !== 'absolute' && position !== 'fixed') return true;
  if (position === 'absolute' && style.position !== 'static') return true;
  if (TRANSFORMS.some((property) => style[property] !== 'none')) return true;
  return /layout|paint|strict|content/.test(style.contain) || style.willChange.includes('transform');
}

/**
 * Reports whether an element clips its content. The overflow of <html>, or else of <body>, applies
 * to the viewport.
 */
export function isPane(element: Element): boolean {
  const { overflow, display } = styleOf(element);
  if (overflow === 'visible' || element === document.documentElement) return false;
  if (element === document.body) return styleOf(document.documentElement).overflow !== 'visible';
  if (element instanceof SVGElement) return element.ownerSVGElement === null;
  return display !== 'inline';
}

/** Returns the panes that clip an element, innermost first. */
export function panesOf(element: Element): Element[] {
  const panes: Element[] = [];
  let position = styleOf(element).position;
  let inner = element;
  for (let outer = flatParent(inner); outer; outer = flatParent(inner)) {
    if (matchesCSS(inner, ':modal, :popover-open')) break;
    inner = outer;
    const style = styleOf(outer);
    if (!isContainingBlock(style, position)) continue;
    position = style.position;
    if (isPane(outer)) panes.push(outer);
  }
  return panes;
}

/** Returns the factor by which transforms and zoom scale a pane. */
function scaleOf(pane: Element, box: DOMRect): Point {
  if (!(pane instanceof HTMLElement)) return { x: 1, y: 1 };
  return { x: box.width / pane.offsetWidth || 1, y: box.height / pane.offsetHeight || 1 };
}

/**
 * Returns a pane's scrollport: the box inside its borders and scroll bars, in which its content
 * shows.
 */
export function scrollportOf(pane: Element): DOMRect {
  const box = pane.getBoundingClientRect();
  const scale = scaleOf(pane, box);
  const scrollport = new DOMRect(
    box.x + pane.clientLeft * scale.x,
    box.y + pane.clientTop * scale.y,
    pane.clientWidth * scale.x,
    pane.clientHeight * scale.y,
  );
  const { overflowX, overflowY } = styleOf(pane);
  if (overflowX === 'visible') return new DOMRect(-UNBOUNDED, scrollport.y, 2 * UNBOUNDED, scrollport.height);
  if (overflowY === 'visible') return new DOMRect(scrollport.x, -UNBOUNDED, scrollport.width, 2 * UNBOUNDED);
  return scrollport;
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

/** Returns the part of a box that is left after clipping by an element's panes. */
export function clipped(element: Element, box: DOMRect): DOMRect {
  return panesOf(element).map(scrollportOf).reduce(intersection, box);
}

/** Returns how far to scroll to centre a point in a scrollport, on each axis on which it is outside. */
function distanceTo(point: Point, scrollport: DOMRect, centres: boolean): Point {
  const isBeside = point.x < scrollport.left || point.x >= scrollport.right;
  const isAboveOrBelow = point.y < scrollport.top || point.y >= scrollport.bottom;
  return {
    x: isBeside ? Math.round(point.x - scrollport.x - scrollport.width / 2) : 0,
    y: isAboveOrBelow || centres ? Math.round(point.y - scrollport.y - scrollport.height / 2) : 0,
  };
}

/**
 * Scrolls an element's panes and the document until a point is in view. With `centres`, a point
 * that is already in view is also centred, away from sticky bars.
 */
export function scrollToPoint(element: Element, currentPoint: () => Point, centres: boolean = false): void {
  for (const pane of panesOf(element)) {
    const hasScrollBar = /auto|scroll/.test(styleOf(pane).overflowY);
    const { x, y } = distanceTo(currentPoint(), scrollportOf(pane), centres && hasScrollBar);
    const scale = scaleOf(pane, pane.getBoundingClientRect());
    pane.scrollBy({ left: x / scale.x, top: y / scale.y, behavior: 'instant' });
  }
  const { x, y } = distanceTo(currentPoint(), viewport(), centres);
  scrollBy({ left: x, top: y, behavior: 'instant' });
}

/**
 * Saves the scroll positions of an element and its ancestors, and returns a function that restores
 * them.
 */
export function saveScroll(element: Element): () => void {
  const saved: Array<[Element, number, number]> = [];
  for (let node: Element | null = element; node; node = flatParent(node)) {
    saved.push([node, node.scrollLeft, node.scrollTop]);
  }
  return () => {
    for (const [node, left, top] of saved) {
      if (node.scrollLeft !== left || node.scrollTop !== top) node.scrollTo({ left, top, behavior: 'instant' });
    }
  };
}

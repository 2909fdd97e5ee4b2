// Points and boxes, and their conversion from an iframe's coordinates to its parent's.

import { hasArea } from './clipping.ts';
import { flatChildren, flatParent, styleOf } from './dom.ts';
import { NotActionableError } from './errors.ts';
import type { CornersParams, Located, Point, ProjectParams } from './operations.gen.ts';
import { resolveOne } from './query.ts';
import { elementByNumber } from './refs.ts';
import { nextFrame } from './stability.ts';
import { imageOf, isVisible, rangeOf, strokeWidthOf } from './states.ts';

/** Returns the boxes in which an element is rendered. Text that wraps has several. */
export function boxesOf(element: Element): DOMRect[] {
  if (element instanceof HTMLAreaElement) return areaBoxes(element);
  const ofChild = (child: Node): DOMRect[] =>
    child instanceof Element ? boxesOf(child) : [...rangeOf(child).getClientRects()];
  const boxes =
    styleOf(element).display === 'contents' ? flatChildren(element).flatMap(ofChild) : [...element.getClientRects()];
  const drawn = boxes.filter(hasArea);
  return drawn.length === 0 && element instanceof SVGElement ? strokeBoxes(element) : drawn;
}

/**
 * Returns the box of a horizontal or vertical SVG line, which the browser reports with no
 * thickness.
 */
function strokeBoxes(element: SVGElement): DOMRect[] {
  if (!isVisible(element)) return [];
  const { x, y, width, height } = element.getBoundingClientRect();
  const stroke = Math.max(1, strokeWidthOf(element));
  return [
    height === 0 ? new DOMRect(x, y - stroke / 2, width, stroke) : new DOMRect(x - stroke / 2, y, stroke, height),
  ];
}

/** Returns the bounding box of an image map's area, positioned on its image. */
function areaBoxes(area: HTMLAreaElement): DOMRect[] {
  const image = imageOf(area)?.getBoundingClientRect();
  const numbers = area.coords.split(/[\s,]+/).map(Number);
  if (!image || numbers.length < 3) return image ? [image] : [];
  const [x = 0, y = 0, radius = 0] = numbers;
  const points = area.shape.toLowerCase().startsWith('circ')
    ? [x - radius, y - radius, x + radius, y + radius]
    : numbers;
  const [xs = [], ys = []] = [0, 1].map((axis) => points.filter((_, i) => i % 2 === axis));
  const [left, top] = [Math.min(...xs), Math.min(...ys)];
  return [new DOMRect(image.x + left, image.y + top, Math.max(...xs) - left, Math.max(...ys) - top)];
}

export function scrollTo(element: Element, block?: ScrollLogicalPosition): void {
  let boxed: Element | null = element instanceof HTMLAreaElement ? imageOf(element) : element;
  while (boxed && styleOf(boxed).display === 'contents')
    boxed =
      flatChildren(boxed).find((child) => child instanceof Element) ?? flatParent(boxed)?.closest(':not(slot)') ?? null;
  const before = JSON.stringify(boxed?.getBoundingClientRect());
  // With "nearest", an element that is already in view does not move.
  boxed?.scrollIntoView({ block: block ?? 'nearest', inline: 'nearest', behavior: 'instant' });
  if (!block && JSON.stringify(boxed?.getBoundingClientRect()) !== before)
    boxed?.scrollIntoView({ block: 'center', inline: 'nearest', behavior: 'instant' });
}

/** Returns the combined scale and rotation of the transforms on an element and its ancestors. */
function combinedTransform(element: Element): DOMMatrix {
  let total = new DOMMatrix();
  for (let node: Element | null = element; node; node = flatParent(node)) {
    const { rotate, scale, transform, zoom } = styleOf(node);
    const [sx = 1, sy = sx] = scale === 'none' ? [] : scale.split(' ').map(Number);
    const turned = /^[-\d.e]+deg$/.test(rotate) ? Number.parseFloat(rotate) : 0;
    const own = new DOMMatrix()
      .scale(Number(zoom) || 1)
      .rotate(turned)
      .scale(sx, sy);
    total = own.multiply(new DOMMatrix(transform)).multiply(total);
  }
  return total;
}

export function frameElement(number: number): HTMLElement {
  const owner = elementByNumber(number);
  if (!(owner instanceof HTMLElement) || !owner.isConnected) throw new NotActionableError('its frame was removed');
  return owner;
}

/**
 * Converts a point in an iframe's viewport to this viewport. It measures from the centre of the
 * iframe, because a 2D transform keeps that at the centre of the bounding box.
 */
export function toParentPoint(owner: HTMLElement, point: Point): Point {
  const { paddingLeft, paddingTop } = styleOf(owner);
  const x = point.x + owner.clientLeft + Number.parseFloat(paddingLeft) - owner.offsetWidth / 2;
  const y = point.y + owner.clientTop + Number.parseFloat(paddingTop) - owner.offsetHeight / 2;
  const { a, b, c, d } = combinedTransform(owner);
  const box = owner.getBoundingClientRect();
  return { x: box.x + box.width / 2 + a * x + c * y, y: box.y + box.height / 2 + b * x + d * y };
}

export async function project(args: ProjectParams): Promise<Point[]> {
  if (args.settle) await nextFrame(); // a scroll inside another process reaches this one late
  return args.points.map((point) => toParentPoint(frameElement(args.owner), point));
}

export function corners(args: Located & CornersParams): Point[] {
  const element = resolveOne(args);
  if (args.reveal && !isVisible(element)) throw new NotActionableError('it is not visible');
  if (args.reveal) scrollTo(element);
  return boxesOf(element).flatMap((box) =>
    [box.left, box.right].flatMap((x) => [box.top, box.bottom].map((y) => ({ x, y }))),
  );
}

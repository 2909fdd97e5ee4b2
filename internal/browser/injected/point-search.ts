// Searches for a point at which the mouse hits an element, scrolling if necessary.

import { clipped, hasArea, intersection, saveScroll, scrollToPoint, viewport } from './clipping.ts';
import { childNodes, elementAt, selectAll, shadowOf, styleOf } from './dom.ts';
import { boxesOf, scrollTo } from './geometry.ts';
import type { Point } from './operations.gen.ts';
import { rangeOf } from './states.ts';

const MAX_BOXES = 10;
const MAX_PARTS = 20;
const MIDDLE = [0.5];
const SPREAD = [0.5, 0.15, 0.85];
/** The fractions of the fine grid: sixteenths from coarsest to finest, and then close to each edge. */
const FINE = [...[8, 4, 12, 2, 6, 10, 14, 1, 3, 5, 7, 9, 11, 13, 15].map((n) => n / 16), 0.01, 0.99];

export const isInView = ({ x, y }: Point): boolean => x >= 0 && y >= 0 && x < innerWidth && y < innerHeight;

/** Rounds a point down, as Chromium does with a press. That can move it off a thin shape. */
const wholePixel = ({ x, y }: Point): Point => ({ x: Math.floor(x), y: Math.floor(y) });

/** Returns the points at the given fractions of each box's width and height. */
function gridOver(boxes: DOMRect[], parts: number[]): Point[] {
  const drawn = boxes.filter(hasArea);
  return parts.flatMap((down) =>
    parts.flatMap((across) => drawn.map((box) => ({ x: box.x + box.width * across, y: box.y + box.height * down }))),
  );
}

const inViewport = (box: DOMRect): DOMRect => intersection(box, viewport());

/** Yields points along the outline of an SVG shape, or of the shapes inside an element. */
function* alongOutlines(element: Element): Generator<Point> {
  const shapes = [element, ...element.querySelectorAll('path, line, polyline, polygon, circle, ellipse, rect')]
    .filter((shape) => shape instanceof SVGGeometryElement)
    .slice(0, MAX_PARTS)
    .filter((shape) => shape.checkVisibility());
  for (const part of FINE) {
    for (const shape of shapes) {
      const toViewport = shape.getScreenCTM();
      const length = shape.getTotalLength();
      if (!toViewport || length === 0) continue;
      const { x, y } = shape.getPointAtLength(length * part).matrixTransform(toViewport);
      yield wholePixel({ x: x + 0.5, y: y + 0.5 });
      // One of the pixels beside the outline is inside a filled shape, or on a hairline.
      if (shapes.length > 1) continue;
      for (const [right, down] of [
        [-1, -1],
        [1, 1],
        [-1, 1],
        [1, -1],
      ] as const) {
        yield wholePixel({ x: x + 0.5 + right, y: y + 0.5 + down });
      }
    }
  }
}

/** Returns the boxes of the text directly inside an element. */
function textBoxes(element: Element): DOMRect[] {
  const texts = childNodes(element).filter((node) => node instanceof Text && node.data.trim() !== '');
  return texts.slice(0, MAX_PARTS).flatMap((text) => [...rangeOf(text).getClientRects()]);
}

/** Returns the boxes of an element's content, which may lie outside the element's own box. */
function contentBoxes(element: Element): DOMRect[] {
  const parts = selectAll(element, '*').slice(0, MAX_PARTS);
  return [...textBoxes(element), ...parts.flatMap((part) => boxesOf(part).slice(0, 1))];
}

/** Returns the centre of the part of each of an element's boxes that is in the viewport. */
export function centresOf(element: Element): Point[] {
  return gridOver(boxesOf(element).slice(0, MAX_BOXES).map(inViewport), MIDDLE);
}

/** Yields the points that a person would try first. */
function* likelyPoints(element: Element): Generator<Point> {
  const middles = centresOf(element);
  if (element instanceof SVGElement) {
    yield* middles.map(wholePixel);
    if (styleOf(element).fill === 'none') yield* alongOutlines(element);
    return;
  }
  // A component may be much wider than the control that draws its text.
  const [middle] = middles;
  if (middle && shadowOf(element) && elementAt(middle.x, middle.y) === element) {
    yield* gridOver(textBoxes(element).map(inViewport), MIDDLE);
  }
  yield* middles;
}

/** Yields the likely points and then a few more, for an element that is partly covered or clipped. */
function* spreadPoints(element: Element): Generator<Point> {
  yield* likelyPoints(element);
  const boxes = boxesOf(element).slice(0, MAX_BOXES);
  const points = gridOver(boxes.flatMap((box) => [box, clipped(element, box)]).map(inViewport), SPREAD);
  yield* element instanceof SVGElement ? points.map(wholePixel) : points;
}

/** Yields points all over an element of any shape. `cut` returns the part of a box to search. */
function* finePoints(element: Element, cut: (box: DOMRect) => DOMRect): Generator<Point> {
  yield* gridOver(contentBoxes(element).map(cut), MIDDLE).map(wholePixel);
  yield* gridOver(boxesOf(element).slice(0, 2).map(cut), FINE).map(wholePixel);
  yield* alongOutlines(element);
}

function* allPointsInView(element: Element): Generator<Point> {
  yield* spreadPoints(element);
  const shown = clipped(element, viewport());
  yield* finePoints(element, (box) => intersection(box, shown));
}

/** Converts an action's `position` option to viewport coordinates. */
export function positionOn(element: Element, position: Point): Point {
  const box = element.getBoundingClientRect();
  return { x: box.x + element.clientLeft + position.x, y: box.y + element.clientTop + position.y };
}

/** The scroll alignments to try, in order. The first does not move an element that is in view. */
const ALIGNMENTS = [undefined, 'center', 'end', 'start'] as const;

/** A PointSearch looks for a point in the viewport at which the mouse hits a target. */
export class PointSearch {
  /**
   * @param surfaces The elements that take the target's clicks. Scrolling goes to the last.
   * @param accepts Whether an event that goes to the receiver counts as going to the target.
   */
  constructor(
    private readonly surfaces: Element[],
    private readonly accepts: (receiver: Element) => boolean,
    private readonly position: Point | null = null,
  ) {}

  private reaches(point: Point): boolean {
    const receiver = isInView(point) ? elementAt(point.x, point.y) : null;
    return receiver !== null && this.accepts(receiver);
  }

  private first(pointsOn: (surface: Element) => Iterable<Point>): Point | undefined {
    for (const surface of this.surfaces) {
      for (const point of this.position ? [positionOn(surface, this.position)] : pointsOn(surface)) {
        if (this.reaches(point)) return point;
      }
    }
    return undefined;
  }

  /** Tries the likeliest points, and does not scroll. */
  quickly(): Point | undefined {
    return this.first(likelyPoints);
  }

  /** Tries every point that is in view, and does not scroll. */
  thoroughly(): Point | undefined {
    return this.first(allPointsInView);
  }

  /** Scrolls to one of the ALIGNMENTS, and tries the points there. */
  afterScroll(alignment?: ScrollLogicalPosition): Point | undefined {
    const { position } = this;
    const surface = this.surfaces.at(-1) as Element;
    scrollTo(surface, alignment);
    if (position) scrollToPoint(surface, () => positionOn(surface, position), alignment === 'center');
    return this.first(alignment === 'center' ? spreadPoints : likelyPoints);
  }

  /** Tries each alignment after the first `skipped`, and then every point. */
  byScrolling(skipped: number): Point | undefined {
    for (const alignment of [...ALIGNMENTS.slice(skipped % ALIGNMENTS.length), 'center'] as const) {
      const point = this.afterScroll(alignment);
      if (point) return point;
    }
    return this.thoroughly() ?? this.beyondView();
  }

  /** Scrolls to each point in turn, for a surface that is too large to be in view all at once. */
  private beyondView(): Point | undefined {
    const surface = this.surfaces.at(-1) as Element;
    const start = surface.getBoundingClientRect();
    const shown = clipped(surface, viewport());
    const isTooLarge = start.width > shown.width || start.height > shown.height;
    if (this.position || !hasArea(shown) || !isTooLarge) return undefined;

    const restoreScroll = saveScroll(surface);
    for (const point of [...finePoints(surface, (box) => box)]) {
      const currentPoint = (): Point => {
        const now = surface.getBoundingClientRect();
        return wholePixel({ x: point.x + now.x - start.x, y: point.y + now.y - start.y });
      };
      scrollToPoint(surface, currentPoint);
      if (this.reaches(currentPoint())) return currentPoint();
    }
    restoreScroll();
    return undefined;
  }
}

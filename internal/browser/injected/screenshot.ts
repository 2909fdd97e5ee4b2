// Measures what a screenshot of an element or of the whole page will show, and what will be
// clipped.

import { clipped, hasArea, intersection, isPane, panesOf, scrollportOf, viewport } from './clipping.ts';
import { selectAll, styleOf } from './dom.ts';
import { NotActionableError } from './errors.ts';
import { boxesOf, frameElement, toParentPoint } from './geometry.ts';
import type { Box, ElementFraming, Located, OuterFramingParams, OverflowingPane } from './operations.gen.ts';
import { resolveOne } from './query.ts';
import { describe, numberOf } from './refs.ts';
import { nextFrame } from './stability.ts';
import { isVisible } from './states.ts';

/** A difference of this many pixels is ignored, since rounding and borders cause it. */
const TOLERANCE_PX = 3;

const toBox = ({ x, y, width, height }: Box): Box => ({ x, y, width, height });

/** Converts a box from document coordinates to viewport coordinates. */
export const toViewportBox = ({ x, y, width, height }: Box): DOMRect =>
  new DOMRect(x - scrollX, y - scrollY, width, height);

function boxAround(boxes: DOMRect[]): DOMRect {
  const left = Math.min(...boxes.map((box) => box.left));
  const top = Math.min(...boxes.map((box) => box.top));
  const right = Math.max(...boxes.map((box) => box.right));
  const bottom = Math.max(...boxes.map((box) => box.bottom));
  return new DOMRect(left, top, right - left, bottom - top);
}

export const isSmaller = (part: Box, whole: Box): boolean =>
  part.width < whole.width - TOLERANCE_PX || part.height < whole.height - TOLERANCE_PX;

function describeClipper(element: Element, box: DOMRect): string {
  const pane = panesOf(element).find((outer) => isSmaller(intersection(box, scrollportOf(outer)), box));
  return pane ? describe(pane) : '';
}

/**
 * Scrolls an element into view. One that fits is centred, away from sticky bars, and a larger one
 * is scrolled as little as possible.
 */
function scrollForScreenshot(element: Element): void {
  const before = element.getBoundingClientRect();
  element.scrollIntoView({ block: 'nearest', inline: 'nearest', behavior: 'instant' });
  const box = element.getBoundingClientRect();
  const fits = box.height <= clipped(element, viewport()).height;
  if (fits && box.y !== before.y) element.scrollIntoView({ block: 'center', inline: 'nearest', behavior: 'instant' });
}

/** Scrolls to an element, and measures how much of it is visible. */
export function elementBounds(args: Located): ElementFraming {
  const element = resolveOne(args);
  // A lazy image may have no size until it has been scrolled to.
  scrollForScreenshot(element);
  if (!isVisible(element)) throw new NotActionableError('it is not visible');
  const whole = boxAround(boxesOf(element));
  const shown = clipped(element, whole);
  const clipper = describeClipper(element, whole);
  if (!hasArea(shown)) throw new NotActionableError(`all of it is clipped by ${clipper || 'what holds it'}`);
  return { number: numberOf(element), whole: toBox(whole), shown: toBox(shown), clipper };
}

/**
 * Converts an element's bounds from a child iframe's coordinates to this document's, and clips
 * them.
 */
export async function boundsInParent({ owner, framing }: OuterFramingParams): Promise<ElementFraming> {
  await nextFrame(); // a scroll inside another process reaches this one late
  const frame = frameElement(owner);
  const outOf = ({ x, y, width, height }: Box): DOMRect => {
    const corners = [x, x + width].flatMap((across) =>
      [y, y + height].map((down) => toParentPoint(frame, { x: across, y: down })),
    );
    return boxAround(corners.map((corner) => new DOMRect(corner.x, corner.y)));
  };
  const { paddingLeft, paddingRight, paddingTop, paddingBottom } = styleOf(frame);
  const width = frame.clientWidth - Number.parseFloat(paddingLeft) - Number.parseFloat(paddingRight);
  const height = frame.clientHeight - Number.parseFloat(paddingTop) - Number.parseFloat(paddingBottom);
  const inner = outOf(framing.shown);
  const inFrame = intersection(inner, outOf({ x: 0, y: 0, width, height }));
  const shown = clipped(frame, inFrame);
  if (!hasArea(shown)) throw new NotActionableError(`it is out of sight in its frame, ${describe(frame)}`);
  const clipper = framing.clipper || (isSmaller(inFrame, inner) ? describe(frame) : describeClipper(frame, inFrame));
  return { number: framing.number, whole: toBox(outOf(framing.whole)), shown: toBox(shown), clipper };
}

/**
 * A pane is a main part of a screenshot if it fills this share of the screenshot, or of the
 * viewport.
 */
const MAIN_SHARE = 0.2;

/** Reports whether an element is a main part of a screenshot of that region. */
export function isMainPart(element: Element, region: DOMRect): boolean {
  const { width, height } = intersection(clipped(element, element.getBoundingClientRect()), region);
  return width * height >= MAIN_SHARE * Math.min(region.width, innerWidth) * Math.min(region.height, innerHeight);
}

/** Returns a scroller's visible and full sizes, if they differ by more than a few pixels. */
export function overflowOf(scroller: Element, description: string): OverflowingPane | undefined {
  const shown = { width: scroller.clientWidth, height: scroller.clientHeight };
  const whole = { width: scroller.scrollWidth, height: scroller.scrollHeight };
  return whole.width > shown.width + 8 || whole.height > shown.height + 8 ? { description, shown, whole } : undefined;
}

/** Returns the overflow of the largest pane in a screenshot that a person would scroll to see more. */
export function mainOverflow(scope: Element, region: DOMRect): OverflowingPane | undefined {
  const scrolls = (element: Element): boolean => {
    if (element.clientHeight === 0) return false;
    if (element.scrollHeight > element.clientHeight + 8 && /auto|scroll/.test(styleOf(element).overflowY)) return true;
    return element.scrollWidth > element.clientWidth + 8 && /auto|scroll/.test(styleOf(element).overflowX);
  };
  const areaOf = (element: Element): number => element.clientWidth * element.clientHeight;
  const [largest] = [scope, ...selectAll(scope, '*')]
    .filter((element) => scrolls(element) && isPane(element) && isVisible(element) && isMainPart(element, region))
    .sort((a, b) => areaOf(b) - areaOf(a));
  return largest && overflowOf(largest, describe(largest));
}

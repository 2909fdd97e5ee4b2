// Playwright's layout selectors, such as input:right-of(:text("Name")).

type Gap = (box: DOMRect, other: DOMRect) => number | undefined;

const NEAR_PIXELS = 50;

/** Returns how far a box's span on one axis reaches beyond another's, at both ends together. */
const overhang = (start: number, end: number, otherStart: number, otherEnd: number): number =>
  Math.max(otherEnd - end, 0) + Math.max(start - otherStart, 0);

/** Each returns the gap between the boxes in its direction, which is negative if they are not so placed. */
const GAPS: Record<string, Gap> = {
  'right-of': (box, other) => box.left - other.right,
  'left-of': (box, other) => other.left - box.right,
  below: (box, other) => box.top - other.bottom,
  above: (box, other) => other.top - box.bottom,
};

/** Returns a score that is lower for a closer box, or undefined if the box does not pass the test. */
function scoreOf(name: string, box: DOMRect, other: DOMRect, maxDistance?: number): number | undefined {
  if (name === 'near') {
    const distance = Object.values(GAPS).reduce((sum, gapOf) => sum + Math.max(gapOf(box, other) ?? 0, 0), 0);
    return distance <= (maxDistance ?? NEAR_PIXELS) ? distance : undefined;
  }
  const gap = GAPS[name]?.(box, other) ?? -1;
  if (gap < 0 || gap > (maxDistance ?? gap)) return undefined;
  const isHorizontal = name.endsWith('-of');
  return (
    gap +
    (isHorizontal
      ? overhang(box.top, box.bottom, other.top, other.bottom)
      : overhang(box.left, box.right, other.left, other.right))
  );
}

export const isLayoutTest = (name: string): boolean => name === 'near' || Object.hasOwn(GAPS, name);

/** Returns an element's best score against any of the anchors, or undefined if it passes for none. */
export function layoutScore(
  name: string,
  element: Element,
  anchors: Element[],
  maxDistance?: number,
): number | undefined {
  const box = element.getBoundingClientRect();
  let best: number | undefined;
  for (const anchor of anchors) {
    const score = anchor === element ? undefined : scoreOf(name, box, anchor.getBoundingClientRect(), maxDistance);
    if (score !== undefined) best = Math.min(best ?? score, score);
  }
  return best;
}

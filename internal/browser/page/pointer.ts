// Finding where the mouse reaches an element: check, scroll, hit-test, and arm the guard.
import { closest, elementAt, fits, isInside, styleOf } from './dom.ts';
import { proxyBox } from './editors.ts';
import { boxesOf, clipped, frameElement, outOfFrame, type Point, scrollTo } from './geometry.ts';
import { arm, type Guarded } from './guard.ts';
import { describe, describeCover, numberOf } from './marks.ts';
import { isAtRest, nextFrame } from './motion.ts';
import { Obstacle, Refusal } from './outcome.ts';
import { type Located, one } from './query.ts';
import { controlOf, isDisabled, isVisible, labelsOf } from './states.ts';

/** Mirrors aim in act.go. */
export interface Aim extends Partial<Point> {
  target: string;
  guarded: boolean;
  number: number;
  cover?: string;
}

interface Shared {
  force: boolean;
  guard: Guarded | '';
  guardId: number;
  /** Set if the tab has frames in other processes. */
  careful: boolean;
}

interface Request extends Located, Shared {
  position: Point | null;
  enabled: boolean;
  /** Set if the outcome will be checked, so that what is drawn over a checkbox may take its click. */
  standIns: boolean;
  attempt: number;
}

const isInView = ({ x, y }: Point): boolean => x >= 0 && y >= 0 && x < innerWidth && y < innerHeight;

/** The middle of each box as far as it is in view, then other points, for one that is partly covered. */
function pointsOn(element: Element, position: Point | null, spread: boolean): Point[] {
  if (position) {
    const box = element.getBoundingClientRect();
    return [{ x: box.x + element.clientLeft + position.x, y: box.y + element.clientTop + position.y }].filter(isInView);
  }
  const parts = spread ? [0.5, 0.15, 0.85] : [0.5];
  const boxes = boxesOf(element)
    .slice(0, 10)
    .flatMap((box) => (spread ? [box, clipped(element, box)] : [box]));
  return parts.flatMap((down) =>
    parts.flatMap((across) =>
      boxes.flatMap((box) => {
        const [left, top] = [Math.max(box.left, 0), Math.max(box.top, 0)];
        const [width, height] = [Math.min(box.right, innerWidth) - left, Math.min(box.bottom, innerHeight) - top];
        return width > 0 && height > 0 ? [{ x: left + width * across, y: top + height * down }] : [];
      }),
    ),
  );
}

/** Whether an event that goes to the receiver counts as going to the element. */
function acceptor(element: Element, standIns: boolean): (receiver: Element) => boolean {
  const whole = element.closest('button, a[href], [role=button], [role=link]') ?? element;
  const labels = labelsOf(element);
  const control = element.closest('label')?.control;
  const wrapper = standIns && element instanceof HTMLInputElement ? element.parentElement : null;
  const isOwnWrapper = wrapper?.querySelectorAll('a, button, input, select, textarea').length === 1 && wrapper.offsetHeight < 100;
  return (receiver) => {
    if (isOwnWrapper && wrapper.contains(receiver) && receiver !== wrapper) return true;
    if (isInside(receiver, element) || (control && isInside(receiver, control))) return true;
    // Another control inside a label or a button takes the click for itself.
    const taker = closest(
      receiver,
      (node) => node === whole || labels.includes(node as HTMLLabelElement) || fits(node, 'a[href], button, input, select, textarea'),
    );
    return taker === whole || labels.includes(taker as HTMLLabelElement);
  };
}

function whyHidden(element: Element): string {
  const hider = closest(element, (node) => styleOf(node).display === 'none');
  return hider && hider !== element
    ? `, being inside the hidden ${describe(hider)}`
    : '. It may appear when what holds it is hovered or opened';
}

function blocked(element: Element, position: Point | null): Obstacle {
  const [point] = pointsOn(element, position, false);
  const cover = point && elementAt(point.x, point.y);
  if (!cover) return new Obstacle(`${describe(element)} is outside the viewport, and scrolling does not bring it in`);
  if (styleOf(element).pointerEvents === 'none') return new Obstacle(`${describe(element)} takes no mouse events (pointer-events: none)`);
  if (closest(element, (node) => node.hasAttribute('inert'))) return new Obstacle(`${describe(element)} is inert`);
  if (isInside(element, cover)) return new Obstacle(`${describe(element)} is clipped, or behind ${describe(cover)}`);
  return new Obstacle(`${describe(element)} is covered by ${describeCover(cover, element)}. Close or move what covers it`);
}

export async function aim(request: Request): Promise<Aim> {
  const { position, force, guard, attempt } = request;
  const located = one(request);
  const element = proxyBox(located) ?? located; // a person clicks an editor's text, and not what takes its keys
  if (element instanceof HTMLOptionElement && !isVisible(element)) {
    throw new Refusal(`it is an option of ${describe(element.closest('select') ?? element)}. Call selectOption() on that`);
  }
  // A checkbox that is drawn by its label is reached through that label.
  const surfaces = [element, ...(fits(element, '[type=checkbox], [type=radio], [type=file]') ? labelsOf(element) : [])].filter(isVisible);
  const [first] = surfaces;
  if (!first) throw new Obstacle(`${describe(element)} is not visible${whyHidden(element)}`);
  if (request.enabled && !force && isDisabled(controlOf(element))) throw new Obstacle(`${describe(element)} is disabled`);
  if (!force && !(await isAtRest(first))) throw new Obstacle(`${describe(element)} is still moving`);
  if (!element.isConnected) throw new Obstacle('the element was replaced');

  const accepts = acceptor(element, request.standIns);
  const reaches = (point: Point): boolean => {
    const receiver = elementAt(point.x, point.y);
    return receiver !== null && accepts(receiver);
  };
  const search = (spread: boolean): Point | undefined => surfaces.flatMap((surface) => pointsOn(surface, position, spread)).find(reaches);

  // Inside a frame, what is in view here may be out of view, or covered, in the page around it.
  const places = [undefined, 'center', 'end', 'start'] as const;
  const framed = window !== top;
  let point = framed ? undefined : search(false);
  const scrolls = !point;
  for (const place of [...(framed ? places.slice(attempt % places.length) : places), 'center'] as const) {
    if (point) break;
    scrollTo(surfaces.at(-1) as Element, place);
    point = search(false) ?? (place === 'center' ? search(true) : undefined);
    if (force) break;
  }
  if (scrolls && request.careful) {
    await nextFrame();
    await nextFrame();
    point = search(true);
  }

  const result = { target: describe(element), number: numberOf(element) };
  if (point)
    return {
      ...result,
      ...point,
      guarded:
        guard !== '' &&
        !fits(element, 'iframe, frame, object, embed') &&
        arm(request.guardId, guard, accepts, guard === 'press' ? first : undefined),
    };
  const [middle] = pointsOn(first, position, false);
  const cover = middle && elementAt(middle.x, middle.y);
  if (!force || !cover) throw blocked(first, position);
  return { ...result, ...middle, guarded: false, cover: guard && describeCover(cover, element) };
}

/** Carries a point out of an iframe of this document, which must itself get none of the events. */
export async function aimThrough(request: Shared & { owner: number; point: Point }): Promise<Point> {
  const owner = frameElement(request.owner);
  if (request.careful) await nextFrame();
  if (!request.force && !(await isAtRest(owner))) throw new Obstacle('its frame is still moving');
  const point = outOfFrame(owner, request.point);
  if (!isInView(point)) {
    scrollTo(owner);
    throw new Obstacle(`its frame, ${describe(owner)}, is ${isVisible(owner) ? 'outside the viewport' : 'not visible'}`);
  }
  const receiver = elementAt(point.x, point.y);
  if (request.force) return point;
  if (receiver !== owner)
    throw new Obstacle(`its frame is covered by ${describeCover(receiver ?? owner, owner)}. Close or move what covers it`);
  if (request.guard === 'press') arm(request.guardId, 'press', () => false);
  return point;
}

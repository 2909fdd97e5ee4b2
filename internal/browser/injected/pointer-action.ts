// Prepares a mouse action: checks that the element is actionable, scrolls to it, finds a point that
// hits it, and arms the guard.

import { clipped, hasArea, saveScroll, scrollToPoint } from './clipping.ts';
import { closest, elementAt, flatChildren, isInside, matchesCSS, styleOf } from './dom.ts';
import { proxyBox } from './editors.ts';
import { NotActionableError, OperationError } from './errors.ts';
import { frameElement, scrollTo, toParentPoint } from './geometry.ts';
import { hoverTriggersOf, isHovered } from './hover.ts';
import { armGuard } from './input-guard.ts';
import type { ActionTarget, FindActionPointParams, Located, MapPointParams, Point } from './operations.gen.ts';
import { centresOf, isInView, PointSearch, positionOn } from './point-search.ts';
import { resolveOne } from './query.ts';
import { describe, describeCover, numberOf } from './refs.ts';
import { isStable, nextFrame, waitForPaint } from './stability.ts';
import { controlOf, isDisabled, isVisible, labelAround, labelsOf, wrappedControl } from './states.ts';

/**
 * The elements that a hover was meant to reveal. Scrolling to one would move it away from the
 * mouse.
 */
const hoveredFor = new WeakSet<Element>();

/** Returns a test of whether an event that goes to a receiver counts as going to the element. */
function hitTargetTest(element: Element, acceptsStandIn: boolean): (receiver: Element) => boolean {
  const whole = closest(element, (node) => matchesCSS(node, 'button, a[href], [role=button], [role=link]')) ?? element;
  const labels = labelsOf(element);
  const control = labelAround(element)?.control;
  const wrapper = acceptsStandIn && element instanceof HTMLInputElement ? element.parentElement : null;
  const isOwnWrapper =
    wrapper?.querySelectorAll('a, button, input, select, textarea').length === 1 && wrapper.offsetHeight < 100;
  return (receiver) => {
    if (isOwnWrapper && isInside(receiver, wrapper) && receiver !== wrapper) return true;
    if (isInside(receiver, element) || (control && isInside(receiver, control))) return true;
    // Another control inside a label or a button takes the click for itself.
    const handler = closest(
      receiver,
      (node) =>
        node === whole ||
        labels.includes(node as HTMLLabelElement) ||
        matchesCSS(node, 'a[href], button, input, select, textarea'),
    );
    return handler === whole || labels.includes(handler as HTMLLabelElement);
  };
}

/** Returns the visible elements that take an element's clicks. */
function clickableElements(element: Element): Element[] {
  // A checkbox that only its label displays is clicked through that label.
  const labels = matchesCSS(element, '[type=checkbox], [type=radio], [type=file]') ? labelsOf(element) : [];
  const surfaces = [element, ...labels].filter(isVisible);
  if (surfaces.length > 0 || styleOf(element).overflow !== 'visible') return surfaces;
  // A link around a floating or positioned image has no size of its own.
  return flatChildren(element)
    .filter((child) => child instanceof Element)
    .filter(isVisible)
    .slice(0, 1);
}

function whyHidden(element: Element): string {
  const hider = closest(element, (node) => styleOf(node).display === 'none');
  const place = hider && hider !== element ? `, being inside the hidden ${describe(hider)}` : '';
  return `${describe(element)} is not visible${place}`;
}

/** Returns the point that a forced action would use, and the element at that point. */
function forcedPoint(surface: Element, position: Point | null): { point?: Point; cover: Element | null } {
  const point = position ? positionOn(surface, position) : centresOf(surface)[0];
  return { point, cover: point && isInView(point) ? elementAt(point.x, point.y) : null };
}

function whyBlocked(element: Element, cover: Element | null): string {
  const subject = describe(element);
  if (!cover) return `${subject} is outside the viewport, and scrolling does not bring it in`;
  if (styleOf(element).pointerEvents === 'none') return `${subject} takes no mouse events (pointer-events: none)`;
  if (closest(element, (node) => node.hasAttribute('inert'))) return `${subject} is inert`;
  if (isInside(element, cover)) return `${subject} is clipped, or behind ${describe(cover)}`;
  return `${subject} is covered by ${describeCover(cover, element)}. Close or move what covers it`;
}

/** Reports whether an element with a box is hidden in a way that pages often undo on hover. */
function isHiddenUntilHover(element: Element): boolean {
  if (centresOf(element).length === 0 || !element.checkVisibility({ opacityProperty: true })) return true;
  return (
    !hasArea(clipped(element, element.getBoundingClientRect())) ||
    styleOf(element).clipPath !== 'none' ||
    styleOf(element).clip !== 'auto'
  );
}

/** Returns a point to hover over that may reveal a hidden element. It throws if there is none. */
async function findHoverPoint(element: Element, reason: string, request: FindActionPointParams): Promise<ActionTarget> {
  const triggers = hoverTriggersOf(element);
  const untried = request.mayHover ? triggers.filter((trigger) => !isHovered(trigger)) : [];
  const concealed = triggers.length > 0 ? `${reason}. It may appear when what holds it is hovered or opened` : reason;
  for (const trigger of untried) {
    const restoreScroll = saveScroll(trigger);
    const search = new PointSearch([trigger], (receiver) => isInside(receiver, trigger));
    const point =
      (window === top ? search.quickly() : undefined) ?? search.afterScroll() ?? search.afterScroll('center');
    if (point) {
      hoveredFor.add(element);
      if (request.awaitPaint) await waitForPaint();
      return { ...point, description: describe(trigger), number: numberOf(trigger), isGuarded: false, concealed };
    }
    restoreScroll();
  }
  if (!request.mayHover) throw new NotActionableError(concealed);
  const hovered = triggers.find(isHovered);
  if (!hovered) throw new NotActionableError(reason);
  throw new NotActionableError(
    `${reason}. Hovering over ${describe(hovered)} did not reveal it, so something may have to be clicked first`,
  );
}

export async function findActionPoint(request: Located & FindActionPointParams): Promise<ActionTarget> {
  const { position, force, guard, attempt } = request;
  const found = resolveOne(request);
  // For an editor with a proxy, the click goes to the visible text and not to the proxy.
  const element = (request.acceptsStandIn && wrappedControl(found)) || proxyBox(found) || found;
  if (element instanceof HTMLOptionElement && !isVisible(element)) {
    throw new OperationError(
      `it is an option of ${describe(element.closest('select') ?? element)}. Call selectOption() on that`,
    );
  }
  const surfaces = clickableElements(element);
  const [first] = surfaces;
  if (!first) return findHoverPoint(element, whyHidden(element), request);
  if (request.mustBeEnabled && !force && isDisabled(controlOf(element)))
    throw new NotActionableError(`${describe(element)} is disabled`);
  if (!force && !(await isStable(first))) throw new NotActionableError(`${describe(element)} is still moving`);
  if (!element.isConnected) throw new NotActionableError('the element was replaced');

  const accepts = hitTargetTest(element, request.acceptsStandIn);
  const search = new PointSearch(surfaces, accepts, position);
  // Inside a frame, a point that is in view here may be out of view, or covered, in the parent
  // page.
  const framed = window !== top;
  let point = framed && !hoveredFor.has(element) ? undefined : search.quickly();
  hoveredFor.delete(element);
  if (!point && request.noScroll) {
    point = search.thoroughly();
    if (!point && !forcedPoint(first, position).cover)
      throw new NotActionableError(`${describe(element)} is outside the viewport, and scroll is 'none'`);
  } else if (!point) {
    const restoreScroll = saveScroll(first);
    point = force ? search.afterScroll() : search.byScrolling(framed ? attempt : 0);
    if (!point && !force && isHiddenUntilHover(first)) {
      const reason = whyBlocked(first, forcedPoint(first, position).cover);
      restoreScroll();
      return findHoverPoint(element, reason, request);
    }
    if (request.awaitPaint) {
      await waitForPaint();
      point = search.thoroughly();
    }
  }

  const result = { description: describe(element), number: numberOf(element) };
  if (point) {
    const isGuardable = guard !== '' && !matchesCSS(element, 'iframe, frame, object, embed');
    const pressed = guard === 'press' ? first : undefined;
    // With no position, any point of the element will do.
    const exactPoint = position && framed && request.awaitPaint ? point : undefined;
    const isGuarded = isGuardable && armGuard(request.guardId, guard, { accepts, pressed, point: exactPoint });
    return { ...result, ...point, isGuarded };
  }
  const forced = forcedPoint(first, position);
  if (!force || !forced.cover) throw new NotActionableError(whyBlocked(first, forced.cover));
  return { ...result, ...forced.point, isGuarded: false, cover: guard && describeCover(forced.cover, element) };
}

/**
 * Converts an action's point from a child iframe to this document, and checks that it hits the
 * iframe. The guard here treats any press that this document receives as a miss.
 */
export async function mapPointThroughFrame(request: MapPointParams): Promise<Point> {
  const owner = frameElement(request.owner);
  if (request.awaitPaint) await nextFrame();
  if (!request.force && !(await isStable(owner))) throw new NotActionableError('its frame is still moving');
  const currentPoint = (): Point => toParentPoint(owner, request.point);
  let point = currentPoint();
  if (elementAt(point.x, point.y) !== owner) {
    // The frame may be larger than the viewport or its pane, so this scrolls to the point and not
    // the frame.
    scrollToPoint(owner, currentPoint);
    if (request.awaitPaint) await waitForPaint();
    point = currentPoint();
  }
  if (!isInView(point)) {
    scrollTo(owner);
    throw new NotActionableError(
      `its frame, ${describe(owner)}, is ${isVisible(owner) ? 'outside the viewport' : 'not visible'}`,
    );
  }
  const receiver = elementAt(point.x, point.y);
  if (request.force) return point;
  if (receiver !== owner)
    throw new NotActionableError(
      `its frame is covered by ${describeCover(receiver ?? owner, owner)}. Close or move what covers it`,
    );
  if (request.guard === 'press')
    armGuard(request.guardId, 'press', { accepts: () => false, entry: { iframe: owner, point } });
  return point;
}

// Triggers lazy loading before a screenshot. A sweep scrolls over the region to be captured, so
// that the page loads what it would load only near the viewport.

import { clipped, hasArea, intersection, viewport } from './clipping.ts';
import { elementAt, matchesCSS, selectAll, styleOf } from './dom.ts';
import { NotActionableError } from './errors.ts';
import { isDisarmed, scriptsEnabled } from './input-guard.ts';
import type { AwaitMediaParams, MediaReport, SweepParams, SweepReport } from './operations.gen.ts';
import { describe, elementByNumber, numberOf } from './refs.ts';
import { isMainPart, isSmaller, mainOverflow, overflowOf, toViewportBox } from './screenshot.ts';
import { needsTiles } from './screenshot-tiles.ts';
import { nextFrame, waitForPaint } from './stability.ts';

/**
 * A sweep scrolls by this share of the viewport. The overlap is for observers that need a whole
 * element in view.
 */
const STEP = 0.75;
/** A loader that waits for scrolling to stop gets this long to start on an image. */
const LOADER_DELAY_MS = 400;
const MAX_ANIMATION_MS = 1000;

const FRAMES = 'iframe, frame';
/** Matches the attributes in which lazy loaders keep an image's URL until they load it. */
const DEFERRED = '[data-src], [data-srcset], [data-lazy-src], [data-lazy], [data-original]';

/**
 * Returns a function that reports whether the operation may continue. A frame with scripts disabled
 * has nothing lazy and cannot wait, so it gets no time.
 */
function deadlineCheck({ budgetMs, guardId }: SweepParams | AwaitMediaParams): () => boolean {
  const deadline = performance.now() + (scriptsEnabled() ? budgetMs : 0);
  return () => performance.now() < deadline && !isDisarmed(guardId);
}

async function waitWhile(
  condition: () => boolean,
  hasTime: () => boolean,
  limit: number = Number.POSITIVE_INFINITY,
): Promise<void> {
  const deadline = performance.now() + limit;
  while (condition() && hasTime() && performance.now() < deadline) await nextFrame();
}

function scrollWindow(left: number, top: number): void {
  if (left !== scrollX || top !== scrollY) scrollTo({ left, top, behavior: 'instant' });
}

/** Reports whether an image or a frame has a URL and has not finished loading it. */
function isLoading(element: Element): boolean {
  if (element instanceof HTMLImageElement) return !element.complete;
  // A cross-origin frame has no readable document, so Go checks it separately.
  const inner = element instanceof HTMLIFrameElement && /^https?:/.test(element.src) ? element.contentDocument : null;
  return inner !== null && (inner.URL === 'about:blank' || inner.readyState === 'loading');
}

/** Reports whether an image or a frame is still waiting for a script to set its URL. */
function isPlaceholder(element: Element): boolean {
  if (!matchesCSS(element, DEFERRED)) return false;
  const address = element instanceof HTMLImageElement ? element.currentSrc || element.src : element.getAttribute('src');
  return !address || (/^(data|about):/.test(address) && address !== element.getAttribute('data-src'));
}

function isBroken(element: Element): boolean {
  return (
    element instanceof HTMLImageElement &&
    element.complete &&
    element.naturalWidth === 0 &&
    /^https?:/.test(element.currentSrc)
  );
}

/**
 * Reports whether part of an element is rendered in a region of the viewport. An element that has
 * not loaded may have no size yet.
 */
function isRenderedIn(element: Element, region: DOMRect): boolean {
  if (!element.checkVisibility({ visibilityProperty: true })) return false;
  const { x, y, width, height } = element.getBoundingClientRect();
  return hasArea(intersection(clipped(element, new DOMRect(x, y, width || 1, height || 1)), region));
}

const mediaIn = (scope: Element): Element[] => [scope, ...selectAll(scope, `img, ${FRAMES}`)];

const totalHeight = (images: Element[]): number => images.reduce((sum, image) => sum + image.clientHeight, 0);

/** Returns the scroll offsets at which a viewport of the given size covers a range. */
function scrollOffsets(from: number, to: number, size: number): number[] {
  const stops = [from];
  for (let at = from; at + size < to; at += size * STEP) stops.push(at + size * STEP);
  return stops;
}

/** The style overrides expire after this long, in case Go never calls endScreenshot. */
const OVERRIDE_MS = 60_000;

/**
 * Makes the browser render what content-visibility: auto skips outside the viewport. An animation
 * overrides the style without changing the DOM.
 */
function renderSkippedContent(): Animation[] {
  return selectAll(document, '*')
    .filter((element) => styleOf(element).contentVisibility === 'auto')
    .map((element) => element.animate({ contentVisibility: ['visible', 'visible'] }, OVERRIDE_MS));
}

let undoSweep: (() => void) | undefined;

/** Undoes the sweep's scrolling and style overrides, after the screenshot has been taken. */
export function endScreenshot(): void {
  undoSweep?.();
  undoSweep = undefined;
}

/** Scrolls over a region of the document and back, so that the page loads what is there. */
export async function sweep(args: SweepParams): Promise<SweepReport> {
  const region = { ...args.region };
  if (!isSmaller(intersection(toViewportBox(region), viewport()), region)) return {};

  const hasTime = deadlineCheck(args);
  const root = document.scrollingElement ?? document.documentElement;
  const start = { x: scrollX, y: scrollY };
  const wasWholePage = region.y === 0 && region.height >= Math.min(root.scrollHeight, args.maxHeight);
  const overrides = renderSkippedContent();
  undoSweep = (): void => {
    for (const override of overrides) override.cancel();
    scrollWindow(start.x, start.y);
  };
  if (!scriptsEnabled()) return {};
  if (wasWholePage) region.height = root.scrollHeight;
  const images = selectAll(document, 'img');
  const frames = selectAll(document, FRAMES);
  const imagesHeight = totalHeight(images);
  // The region grows as images with no size load, but not as an infinite list adds items.
  const bottom = (): number =>
    region.y + Math.min(region.height + Math.max(0, totalHeight(images) - imagesHeight), args.maxHeight);
  const isLoadingInView = (element: Element): boolean => isLoading(element) && isRenderedIn(element, viewport());

  let reached = region.y;
  await nextFrame();
  for (let top = region.y; hasTime() && reached < bottom(); top += innerHeight * STEP) {
    for (const left of scrollOffsets(region.x, region.x + region.width, innerWidth)) {
      scrollWindow(left, top);
      await nextFrame();
      // A frame loads its own lazy content only if it finishes loading while it is in view.
      await waitWhile(() => frames.some(isLoadingInView), hasTime, 1000);
    }
    reached = top + innerHeight;
    if (reached >= bottom()) await waitWhile(() => images.some(isLoadingInView), hasTime);
  }
  await nextFrame();
  const lastSeen = elementAt(innerWidth / 2, innerHeight / 2);
  scrollWindow(start.x, start.y);
  await waitForPaint();

  const end = wasWholePage ? Math.min(root.scrollHeight, region.y + args.maxHeight) - innerHeight : 0;
  const isShort = reached < Math.max(bottom(), end);
  return { stoppedAt: isShort ? Math.round(reached) : undefined, virtual: lastSeen?.isConnected === false };
}

/** Reports whether a short animation is running, such as the fade-in of an image that just loaded. */
function isFadingIn(scope: Element): boolean {
  const endsSoon = (animation: Animation): boolean =>
    animation.playState === 'running' && Number(animation.effect?.getComputedTiming().endTime) <= MAX_ANIMATION_MS;
  return scope.getAnimations({ subtree: true }).some(endsSoon);
}

/** Waits for the images and frames in a screenshot, and reports what the screenshot will lack. */
export async function awaitMedia(args: AwaitMediaParams): Promise<MediaReport> {
  const scope = args.number ? elementByNumber(args.number) : document.documentElement;
  if (!scope?.isConnected) throw new NotActionableError('the element was replaced');
  const currentRegion = (): DOMRect => {
    if (args.region) return toViewportBox(args.region);
    if (!args.number) return viewport();
    const box = clipped(scope, scope.getBoundingClientRect());
    return window === top ? box : intersection(box, viewport());
  };
  const inScreenshot = (test: (element: Element) => boolean): Element[] =>
    mediaIn(scope).filter(
      (element) => matchesCSS(element, `img, ${FRAMES}`) && test(element) && isRenderedIn(element, currentRegion()),
    );
  const isAwaited = (element: Element): boolean => isLoading(element) || isPlaceholder(element);

  const hasTime = deadlineCheck(args);
  await waitForPaint();
  await waitWhile(() => window !== top && document.readyState === 'loading', hasTime);
  // Media that the quick sweep did not trigger is scrolled into view for longer.
  const start = { x: scrollX, y: scrollY };
  const visited = new Set<Element>();
  for (const element of inScreenshot(isAwaited)) {
    if (!hasTime() || visited.has(element) || !isAwaited(element)) continue;
    const box = element.getBoundingClientRect();
    if (!isRenderedIn(element, viewport()))
      scrollWindow(scrollX + box.x - innerWidth / 4, scrollY + box.y - innerHeight / 4);
    const inView = inScreenshot(isAwaited).filter((other) => isRenderedIn(other, viewport()));
    for (const other of inView) visited.add(other);
    await waitForPaint();
    await waitWhile(() => inView.some(isPlaceholder), hasTime, LOADER_DELAY_MS);
  }
  scrollWindow(start.x, start.y);
  await waitWhile(() => inScreenshot(isLoading).length > 0, hasTime);
  await waitWhile(() => isFadingIn(scope), hasTime, MAX_ANIMATION_MS);

  const region = currentRegion();
  const unloaded = inScreenshot((element) => isAwaited(element) || isBroken(element));
  const frames = inScreenshot((element) => matchesCSS(element, FRAMES) && !isAwaited(element));
  const isWholeFrame = !args.number && !args.region;
  const ownOverflow = isWholeFrame ? overflowOf(document.scrollingElement ?? scope, 'a frame') : undefined;
  return {
    unloaded: unloaded.length,
    example: unloaded[0] && describe(unloaded[0]),
    overflow: ownOverflow ?? mainOverflow(scope, region),
    frames: frames.map((frame) => ({
      number: numberOf(frame),
      isMain: isMainPart(frame, region),
      isTiled: needsTiles(frame, region),
    })),
  };
}

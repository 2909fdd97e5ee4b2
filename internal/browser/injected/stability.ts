// Checks whether an element is stable, that is, not moving. Watching it for two animation frames is
// reliable, but takes longer than the rest of a click. So that is skipped while nothing in the
// document is changing.
import { endPass, flatParent, isInside } from './dom.ts';
import { scriptsEnabled } from './input-guard.ts';

const QUIET_MS = 120;

/**
 * A busy machine may take this long over one frame. After that, the document is assumed not to be
 * painted.
 */
const SLOWEST_FRAME_MS = 1000;

let lastChange = performance.now();
let lastFrame = Number.NEGATIVE_INFINITY;
/**
 * The number of frames since the last change, up to two. On a busy machine, time can pass with no
 * frame.
 */
let quietFrames = 2;

function countFrame(): void {
  lastFrame = performance.now();
  quietFrames++;
  if (quietFrames < 2) requestAnimationFrame(countFrame);
}

function noteChange(): void {
  lastChange = performance.now();
  if (quietFrames === 2) requestAnimationFrame(countFrame);
  quietFrames = 0;
}

const isBeingPainted = (): boolean => window === top && performance.now() - lastFrame < 2 * SLOWEST_FRAME_MS;

function isQuiet(): boolean {
  if (observer.takeRecords().length > 0) noteChange();
  return performance.now() - lastChange > QUIET_MS && (quietFrames === 2 || !isBeingPainted());
}

const observer = new MutationObserver(noteChange);
const observed = new WeakSet<Node>();

function observe(root: Node): void {
  if (observed.has(root)) return;
  observed.add(root);
  observer.observe(root, { subtree: true, attributeFilter: ['style', 'class', 'transform', 'hidden', 'open'] });
  root.addEventListener('scroll', noteChange, { capture: true, passive: true });
  noteChange();
}
observe(document);

/**
 * Resolves after the next animation frame, or after a timeout, because an off-screen iframe is
 * never painted.
 */
export async function nextFrame(): Promise<void> {
  if (!scriptsEnabled()) return;
  await new Promise<unknown>((resolve) => {
    requestAnimationFrame(resolve);
    setTimeout(resolve, isBeingPainted() ? SLOWEST_FRAME_MS : 100);
  });
  endPass();
}

const PAINT_ONLY =
  /^(offset|computedOffset|easing|composite|opacity|visibility|filter|fill|stroke.*|outline.*|background.*|.*[cC]olor|.*Shadow)$/;

function affectsLayout(animation: Animation): animation is Animation & { effect: KeyframeEffect } {
  const { effect } = animation;
  if (animation.playState !== 'running' || !(effect instanceof KeyframeEffect) || effect.pseudoElement) return false;
  return (
    animation.timeline === document.timeline &&
    effect.getKeyframes().some((frame) => Object.keys(frame).some((key) => !PAINT_ONLY.test(key)))
  );
}

export async function isStable(element: Element): Promise<boolean> {
  const roots = new Set<Document | ShadowRoot>();
  for (let node: Element | null = element; node; node = flatParent(node))
    roots.add(node.getRootNode() as Document | ShadowRoot);
  for (const root of roots) observe(root);
  const running = [...roots].flatMap((root) => root.getAnimations()).filter(affectsLayout);
  const own = running.filter(({ effect }) => effect.target && isInside(element, effect.target));
  // An infinite animation never stops, so it counts as stable. The guard still checks where the
  // click lands.
  if (own.length > 0) return own.every(({ effect }) => effect.getComputedTiming().endTime === Number.POSITIVE_INFINITY);
  if (running.length === 0 && isQuiet()) return true;

  const currentBox = (): string => JSON.stringify(element.getBoundingClientRect());
  const first = currentBox();
  for (let frame = 0; frame < 2; frame++) {
    await nextFrame();
    if (currentBox() !== first) return false;
  }
  return true;
}

/**
 * Resolves once the page has handled its queued events and had a frame in which to paint their
 * effects.
 */
export async function waitForPaint(): Promise<void> {
  await nextFrame();
  await nextFrame();
}

/** Resolves once scrolling has stopped, or after 30 frames. */
export async function waitForScrollEnd(): Promise<void> {
  for (let frame = 0, quiet = 0; frame < 30 && quiet < 3; frame++) {
    const before = lastChange;
    await nextFrame();
    quiet = lastChange === before ? quiet + 1 : 0;
  }
}

// Chromium does not paint a cross-origin frame while it is outside the viewport, so a screenshot
// that reaches beyond the viewport is blank there. Such frames are scrolled into view and captured
// again in tiles.

import { clipped, hasArea, intersection, viewport } from './clipping.ts';
import { selectAll } from './dom.ts';
import { frameElement } from './geometry.ts';
import { scriptsEnabled } from './input-guard.ts';
import type { Box, RegionParams, Tile, TileParams } from './operations.gen.ts';
import { numberOf } from './refs.ts';
import { isSmaller, toViewportBox } from './screenshot.ts';
import { waitForPaint } from './stability.ts';
import { isVisible } from './states.ts';

/**
 * A tile is this share of the viewport's height, and is captured at its centre, away from sticky
 * bars.
 */
const TILE_SHARE = 0.6;
const SLOWEST_FRAME_MS = 1000;

/** Reports whether a frame, or any frame inside it, is cross-origin. */
function hasCrossOriginFrame(frame: Element): boolean {
  const inner = (frame as HTMLIFrameElement).contentDocument;
  return !inner || [...inner.querySelectorAll('iframe, frame')].some(hasCrossOriginFrame);
}

const partIn = (frame: Element, region: DOMRect): DOMRect =>
  intersection(clipped(frame, frame.getBoundingClientRect()), region);

export function needsTiles(frame: Element, region: DOMRect): boolean {
  const part = partIn(frame, region);
  return (
    window === top && hasArea(part) && isSmaller(intersection(part, viewport()), part) && hasCrossOriginFrame(frame)
  );
}

function tilesOf(frame: Element, region: DOMRect): Tile[] {
  const corner = frame.getBoundingClientRect();
  const part = partIn(frame, region);
  const [left, top] = [Math.round(part.left + scrollX), Math.round(part.top + scrollY)];
  const [right, bottom] = [Math.round(part.right + scrollX), Math.round(part.bottom + scrollY)];
  const width = document.documentElement.clientWidth || innerWidth;
  const height = Math.ceil(innerHeight * TILE_SHARE);
  const tiles: Tile[] = [];
  for (let y = top; y < bottom; y += height) {
    for (let x = left; x < right; x += width) {
      const box = { x, y, width: Math.min(width, right - x), height: Math.min(height, bottom - y) };
      tiles.push({ owner: numberOf(frame), box, offsetX: x - scrollX - corner.x, offsetY: y - scrollY - corner.y });
    }
  }
  return tiles;
}

/** Returns the tiles that a screenshot of a region of the document needs. */
export function listTiles(args: RegionParams): Tile[] {
  const region = toViewportBox(args.region);
  const frames = selectAll(document, 'iframe, frame').filter((frame) => isVisible(frame) && needsTiles(frame, region));
  return frames.flatMap((frame) => tilesOf(frame, region));
}

/** Scrolls a tile into view, and returns its box in the viewport. */
export async function showTile({ tile }: TileParams): Promise<Box> {
  const frame = frameElement(tile.owner);
  const { width, height } = tile.box;
  const currentBox = (): Box => {
    const corner = frame.getBoundingClientRect();
    return { x: Math.round(corner.x + tile.offsetX), y: Math.round(corner.y + tile.offsetY), width, height };
  };
  const { x, y } = currentBox();
  const isBeside = x < 0 || x + width > innerWidth;
  scrollBy({ left: isBeside ? x : 0, top: y - (innerHeight - height) / 2, behavior: 'instant' });
  await waitForPaint();
  return currentBox();
}

/** Resolves once this frame has been painted, which starts only when it learns that it is in view. */
export async function waitForFramePaint(): Promise<void> {
  for (let frame = 0; frame < 3 && scriptsEnabled(); frame++) {
    const wasDrawn = await new Promise<boolean>((resolve) => {
      requestAnimationFrame(() => resolve(true));
      setTimeout(resolve, SLOWEST_FRAME_MS, false);
    });
    if (!wasDrawn) return;
  }
}

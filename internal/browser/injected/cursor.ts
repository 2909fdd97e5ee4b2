// Draws the mouse cursor for a recording, because screenshots do not include one.
import type { CursorParams } from './operations.gen.ts';

let dot: HTMLElement | undefined;

/** Draws the cursor at a point, or removes it if the point is null. */
export function drawCursor({ at }: CursorParams): void {
  if (!at) {
    dot?.remove();
    return;
  }
  dot ??= Object.assign(document.createElement('div'), { popover: 'manual', inert: true });
  dot.style.cssText = `all: initial; position: fixed; left: ${at.x - 9}px; top: ${at.y - 9}px; width: 14px; height: 14px;
    border: 2px solid #fff; border-radius: 50%; background: #111b; box-shadow: 0 0 3px #000; pointer-events: none`;
  if (dot.isConnected || !document.documentElement) return;
  document.documentElement.append(dot);
  dot.showPopover(); // puts it above everything, dialogs included
}

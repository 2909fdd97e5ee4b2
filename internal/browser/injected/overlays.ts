// The operations that change how the page looks for a while: masks, highlights and a screenshot's styling.

import { rootsUnder } from './dom.ts';
import type { Located, Overlay, ScreenshotStyling } from './operations.gen.ts';
import { resolveAll } from './query.ts';

let overlays: Array<{ name: string; box: HTMLElement }> = [];
let undoSteps: Array<() => void> = [];

export function addOverlay({ steps, name, style }: Located & Overlay): void {
  for (const element of resolveAll(steps)) {
    const { left, top, width, height } = element.getBoundingClientRect();
    const box = document.createElement('div');
    // A popover is drawn over everything else, even a modal dialog.
    box.popover = 'manual';
    box.ariaHidden = 'true';
    box.style.cssText = `all: initial; position: absolute; pointer-events: none; box-sizing: border-box; ${style};
      left: ${left + scrollX}px; top: ${top + scrollY}px; width: ${width}px; height: ${height}px`;
    document.documentElement.append(box);
    box.showPopover();
    overlays.push({ name, box });
  }
}

export function removeOverlay({ name }: Overlay): void {
  for (const overlay of overlays) if (name === '' || overlay.name === name) overlay.box.remove();
  overlays = overlays.filter(({ box }) => box.isConnected);
}

function addStyleSheet(root: Document | ShadowRoot, css: string): void {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(css);
  root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  undoSteps.push(() => {
    root.adoptedStyleSheets = root.adoptedStyleSheets.filter((other) => other !== sheet);
  });
}

/** Moves each animation to its end. One that has no end is cancelled, and played again afterwards. */
function stopAnimations(root: Document | ShadowRoot): void {
  for (const animation of root.getAnimations()) {
    if (animation.playbackRate === 0) continue;
    if (Number.isFinite(animation.effect?.getComputedTiming().endTime)) {
      animation.finish();
    } else {
      animation.cancel();
      undoSteps.push(() => animation.play());
    }
  }
}

export function styleForScreenshot({ animations, caret, style }: ScreenshotStyling): void {
  const css = style + (caret === 'hide' ? '\n*:not(#a#b#c) { caret-color: transparent !important }' : '');
  for (const root of [document, ...rootsUnder(document)]) {
    if (css) addStyleSheet(root, css);
    if (animations === 'disabled') stopAnimations(root);
  }
}

export function undoScreenshotStyling(): void {
  for (const undo of undoSteps) undo();
  undoSteps = [];
}

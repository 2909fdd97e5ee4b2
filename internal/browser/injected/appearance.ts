// What a person sees that the accessibility tree does not say: visible aria-hidden controls,
// covering modals, image sizes, embedded files and icon names.

import { clipped } from './clipping.ts';
import {
  closest,
  elementAt,
  flatParent,
  isInside,
  matchesCSS,
  referencedElements,
  selectAll,
  styleOf,
  tagOf,
} from './dom.ts';
import { frameElement } from './geometry.ts';
import type { IframeParams } from './operations.gen.ts';
import { describe, describeCover } from './refs.ts';
import { isVisible } from './states.ts';
import { scrollerOf } from './tables.ts';

const DIALOGS = 'dialog[open], [role=dialog], [role=alertdialog], [aria-modal=true]';
const CONTROLS = `a[href], button, input:not([type=hidden]), select, textarea, summary, [contenteditable=true], [role=button], [role=link],
  [role=checkbox], [role=radio], [role=switch], [role=tab], [role=menuitem], [role=option], [role=combobox], [role=textbox]`;
const MAX_PROBED = 30;
const MIN_SIDE = 4;

const isOpaque = (element: Element): boolean =>
  isVisible(element) && element.checkVisibility({ opacityProperty: true });

/**
 * Returns the topmost element at the centre of an element's visible part, or undefined if no part
 * is in the viewport.
 */
function topmostAt(element: Element): Element | null | undefined {
  const box = clipped(element, element.getBoundingClientRect());
  const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
  const [top, bottom] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
  return right - left < MIN_SIDE || bottom - top < MIN_SIDE
    ? undefined
    : elementAt((left + right) / 2, (top + bottom) / 2);
}

/** Reports whether scrolling the document would bring an element into view. */
function isAboveOrBelow(element: Element): boolean {
  const box = clipped(element, element.getBoundingClientRect());
  const isInDocument =
    box.left >= 0 && box.left < innerWidth && box.top + scrollY >= 0 && box.width >= MIN_SIDE && box.height >= MIN_SIDE;
  return isInDocument && !closest(element, (outer) => styleOf(outer).position === 'fixed');
}

/**
 * Reports whether an aria-hidden element contains a dialog or a control that a person can see and
 * use. Content behind a modal, on another slide or in a duplicate link is correctly hidden.
 */
export function isWronglyHidden(element: Element, mayBeIconButton: boolean = false): boolean {
  const wanted = `${DIALOGS}, ${CONTROLS}`;
  const isControl =
    matchesCSS(element, wanted) ||
    (mayBeIconButton && !matchesCSS(element, 'a') && styleOf(element).cursor === 'pointer');
  const inside = element.firstElementChild || element.shadowRoot ? selectAll(element, wanted) : [];
  const candidates = [...(isControl ? [element] : []), ...inside].filter(
    (node) =>
      !matchesCSS(node, 'a[tabindex="-1"], input[tabindex="-1"], select[tabindex="-1"], textarea[tabindex="-1"]'),
  );
  let isCovered = false;
  let isOutOfView = false;
  let probed = 0;
  for (const candidate of candidates) {
    if (!isOpaque(candidate)) continue;
    const topmost = topmostAt(candidate);
    if (topmost && isInside(topmost, candidate)) return true;
    if (topmost === undefined) isOutOfView ||= isAboveOrBelow(candidate);
    else isCovered = true;
    if (++probed === MAX_PROBED) break;
  }
  return isOutOfView && !isCovered && !selectAll(document, DIALOGS).some(isOpaque);
}

/**
 * Reports whether an element is where no scrolling of the document shows it, or is too small to
 * show anything.
 */
export function isOutOfSight(element: Element): boolean {
  if (styleOf(element).display === 'contents') return false;
  const { width, height, right, bottom } = element.getBoundingClientRect();
  const isTiny =
    (width <= 1 || height <= 1) && (styleOf(element).overflow !== 'visible' || styleOf(element).clip !== 'auto');
  return isTiny || right + scrollX < 0 || (bottom + scrollY < 0 && !scrollerOf(element));
}

/** Returns the modal dialog that keeps a person from using an element, if there is one. */
function modalOver(element: Element): Element | undefined {
  const isApart = (dialog: Element): boolean => !isInside(element, dialog) && !isInside(dialog, element);
  const dialogs = selectAll(document, DIALOGS).filter(isOpaque);
  const topmost = topmostAt(element);
  if (topmost && isInside(topmost, element)) return undefined;
  const isUnderOverlay = Boolean(
    topmost && closest(topmost, (outer) => styleOf(outer).position === 'fixed' && isApart(outer)),
  );
  const isInDialog = dialogs.some((dialog) => isInside(element, dialog));
  const covers = (dialog: Element): boolean =>
    (matchesCSS(dialog, ':modal, [aria-modal=true]') && (!isInDialog || Boolean(topmost))) ||
    isUnderOverlay ||
    isInside(topmost ?? null, dialog);
  return dialogs.findLast((dialog) => isApart(dialog) && covers(dialog));
}

/**
 * Reports whether an element is a fixed layer over nearly all the viewport, like the backdrop of a
 * modal.
 */
function isBackdrop(layer: Element): boolean {
  const { width, height } = layer.getBoundingClientRect();
  return styleOf(layer).position === 'fixed' && width * height > 0.9 * innerWidth * innerHeight;
}

/** Describes the modal dialog or overlay that covers an element, or returns "" if none does. */
export function describeModalOver(element: Element): string {
  const modal = modalOver(element);
  if (modal) return describe(modal);
  const topmost = topmostAt(element) ?? elementAt(innerWidth / 2, innerHeight / 2);
  const backdrop = closest(topmost, isBackdrop);
  if (!topmost || !backdrop || isInside(element, backdrop) || isInside(backdrop, element)) return '';
  // The element may be in a dialog that is a sibling of its backdrop, and so above it.
  return closest(element, (outer) => styleOf(outer).position === 'fixed') && !topmostAt(element)
    ? ''
    : describeCover(topmost, element);
}

export function modalOverFrame({ owner }: IframeParams): string {
  return describeModalOver(frameElement(owner));
}

const MIN_IMAGE_SIDE = 50;
const MIN_IMAGE_AREA = 150 * 100;

/** Returns an image's size, as in "500×300", or "" if it is small enough to be an icon. */
export function largeImageSize(image: Element): string {
  const { width, height } = image.getBoundingClientRect();
  const isLarge = Math.min(width, height) >= MIN_IMAGE_SIDE && width * height >= MIN_IMAGE_AREA;
  return isLarge ? `${Math.round(width)}×${Math.round(height)}` : '';
}

/** Returns the last segment of an HTTP URL's path, or "" for any other URL. */
export function fileNameIn(address: string): string {
  const name = /^https?:/.test(address) ? (address.split(/[?#]/)[0]?.split('/').slice(3).pop() ?? '') : '';
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

/** Returns the URL of the file that an element embeds, such as a PDF, or "". */
export function embeddedFile(element: Element): string {
  if (element instanceof HTMLEmbedElement) return element.src;
  if (element instanceof HTMLObjectElement) return element.data;
  return element instanceof HTMLIFrameElement && /\.pdf$/i.test(fileNameIn(element.src)) ? element.src : '';
}

const TOOLTIP_ATTRIBUTES = /^data-.*(tooltip|tip|title|label)(-(content|text))?$|^(tooltip|mattooltip|uk-tooltip)$/;
const NAME_AFTER_ICON = /^(?:fa[srlbd]?|bi|mdi|ti|ri|ph|pi|ion|lucide|feather|dashicons|.*icons?|ic)[-_]+(.+)$/i;
const NAME_BEFORE_ICON = /^(.+?)[-_]*[iI]con$/;
const ICON_STYLES =
  /^(solid|regular|light|thin|bold|brands|fw|xs|sm|md|lg|xl|\dx?|small|medium|large|only|button|btn|left|right|before|svg|has|with|root|inline)$|^Mui/i;

/** Returns the name of the icon that an element's markup refers to, or "". */
function iconNameOf(element: Element): string {
  if (tagOf(element) === 'use')
    return (element.getAttribute('href') ?? element.getAttribute('xlink:href') ?? '').replace(/^.*#/, '');
  const stated = ['data-icon', 'data-lucide', 'icon'].map((name) => element.getAttribute(name)).find(Boolean);
  if (stated) return stated;
  if (/icon$/.test(tagOf(element))) return element.getAttribute('name') ?? element.textContent?.trim() ?? '';
  const classes = [...element.classList];
  if (classes.some((token) => /^material-(icons|symbols)/.test(token))) return element.textContent?.trim() ?? '';
  const names = [NAME_AFTER_ICON, NAME_BEFORE_ICON].flatMap((pattern) =>
    classes.map((token) => pattern.exec(token)?.[1]),
  );
  const name = names.find((found) => found && !ICON_STYLES.test(found));
  if (name) return name;
  if (element instanceof SVGElement)
    return element.querySelector('title')?.textContent ?? element.getAttribute('data-testid') ?? '';
  return element instanceof HTMLImageElement ? element.title || fileNameIn(element.src) : '';
}

/** Guesses the purpose of a control with no name and no text from its markup, or returns "". */
export function hintFor(control: Element): string {
  const parts = [control, ...selectAll(control, '*').slice(0, 12)];
  const parent = flatParent(control);
  const holders = parent?.childElementCount === 1 ? [...parts, parent] : parts;
  const tooltipOf = (element: Element): string | undefined =>
    [...element.attributes].find(
      ({ name, value }) => (name === 'title' || TOOLTIP_ATTRIBUTES.test(name)) && /\p{L}{2}/u.test(value),
    )?.value;
  const found =
    holders.map(tooltipOf).find(Boolean) ??
    referencedElements(control, 'aria-describedby')
      .map(({ textContent }) => textContent?.trim())
      .find(Boolean) ??
    parts.toReversed().map(iconNameOf).find(Boolean);
  return (
    found ??
    ['data-testid', 'id', 'class', 'href', 'name', 'src'].map((name) => control.getAttribute(name)).find(Boolean) ??
    ''
  );
}

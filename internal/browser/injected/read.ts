// The operations that read elements and the document.

import { embeddedFile } from './appearance.ts';
import { elementAt, matchesCSS, rootsUnder } from './dom.ts';
import { NotActionableError, OperationError } from './errors.ts';
import { installListeners, report } from './listeners.ts';
import type {
  AwaitPresenceParams,
  DownloadMediaParams,
  Located,
  Presence,
  PropertyParams,
  ReadParams,
  WriteDocumentParams,
} from './operations.gen.ts';
import { resolveAll, resolveOne, resolveOptional, withoutPasswords } from './query.ts';
import { reader } from './readers.ts';
import { describe, numberOf } from './refs.ts';
import { isVisible } from './states.ts';

export function read(args: Located & ReadParams): unknown {
  return reader(args.property)(resolveOne(args), args.name);
}

export function readAll(args: Located & PropertyParams): unknown[] {
  return resolveAll(args.steps).map((element) => reader(args.property)(element, ''));
}

export function count({ steps }: Located): number {
  return resolveAll(steps).length;
}

export function numbers({ steps }: Located): number[] {
  return resolveAll(steps).map(numberOf);
}

export function numberOfNode(_: object, element: Element): number {
  return numberOf(element);
}

export function findOne(args: Located): Element[] {
  return [resolveOne(args)];
}

export function findAll({ steps }: Located): Element[] {
  return resolveAll(steps);
}

export function presence({ steps }: Located): Presence {
  const element = resolveOptional(steps);
  return element ? (isVisible(element) ? 'visible' : 'hidden') : 'absent';
}

export function awaitPresence(args: Located & AwaitPresenceParams): number {
  const element = resolveOne(args);
  if (args.visible && !isVisible(element))
    throw new NotActionableError(`${describe(element)} is in the page, but not visible`);
  return numberOf(element);
}

export function frameOwner(args: Located): number {
  const element = resolveOne(args);
  if (!matchesCSS(element, 'iframe, frame, object, embed'))
    throw new OperationError(`${describe(element)} is not an iframe`);
  return numberOf(element);
}

export function readPage({ property }: PropertyParams): string {
  if (property === 'title') return document.title;
  const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '';
  return doctype + withoutPasswords(property === 'contentWithShadow' ? htmlWithShadowRoots : plainHTML);
}

const plainHTML = (): string => document.documentElement?.outerHTML ?? '';

/** Writes each open shadow root as a template element inside its host. */
function htmlWithShadowRoots(): string {
  const root = document.documentElement;
  const shadowRoots = rootsUnder(document).filter(({ mode }) => mode === 'open');
  const tags = (root.cloneNode(false) as Element).outerHTML;
  const endTag = tags.lastIndexOf('</');
  return tags.slice(0, endTag) + root.getHTML({ shadowRoots }) + tags.slice(endTag);
}

/** Replaces the document. Its loading is then reported as that of a navigation is. */
export function writeDocument({ html }: WriteDocumentParams): void {
  document.open();
  installListeners();
  report({ kind: 'documentOpened' });
  document.write(html);
  document.close();
}

function mediaURL(element: Element): string {
  if (embeddedFile(element)) return embeddedFile(element);
  const media = matchesCSS(element, 'img, video, audio')
    ? element
    : (element.closest('a[href]') ?? element.querySelector('img, video, audio, a[href]'));
  if (media instanceof HTMLAnchorElement) return media.href;
  if (element instanceof HTMLCanvasElement) return element.toDataURL();
  return media instanceof HTMLImageElement || media instanceof HTMLMediaElement ? media.currentSrc || media.src : '';
}

/** Starts a download of what an element links to or shows, without navigating the page. */
export async function downloadMedia(args: Located & DownloadMediaParams): Promise<void> {
  const element = args.at ? elementAt(args.at.x, args.at.y) : resolveOne(args);
  const address = element && mediaURL(element);
  if (!element || !address || !/^(https?|blob|data):/.test(address))
    throw new OperationError('there is no link, image, video, sound or embedded file there to download');
  const url = new URL(address);
  const link = Object.assign(document.createElement('a'), {
    href: address,
    download: element.closest('a')?.download ?? '',
  });
  // The download attribute is ignored across origins, where the click would navigate.
  if (url.protocol.startsWith('http') && url.origin !== location.origin) {
    const response = await fetch(address).catch(() => undefined);
    if (!response?.ok)
      throw new OperationError(
        `${url.origin} does not let this page read the file. Open its address in a new tab, and download it there`,
      );
    link.href = URL.createObjectURL(await response.blob());
    link.download ||= decodeURIComponent(url.pathname.split('/').pop() ?? '');
  }
  link.click();
}

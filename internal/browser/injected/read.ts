// The operations that read elements and the document.

import { exposedName } from './accessible-name.ts';
import { embeddedFile } from './appearance.ts';
import { elementAt, focusedElement, matchesCSS } from './dom.ts';
import { isAnyEditor } from './editors.ts';
import { NotActionableError, OperationError } from './errors.ts';
import { scriptsEnabled } from './input-guard.ts';
import type {
  AwaitPresenceParams,
  DownloadMediaParams,
  Located,
  Presence,
  PropertyParams,
  ReadParams,
} from './operations.gen.ts';
import { resolveAll, resolveOne, resolveOptional, withoutPasswords } from './query.ts';
import { describe, numberOf } from './refs.ts';
import { roleOf } from './roles.ts';
import { hidesPasswords, isSecret } from './secrets.ts';
import { checkedOf, controlOf, isChecked, isDisabled, isField, isReadOnly, isVisible } from './states.ts';

const PROPERTIES: Record<string, (element: Element, name: string) => unknown> = {
  aria: (element) => ({ role: roleOf(element) || 'generic', name: exposedName(element) }),
  attribute: (element, name) =>
    hidesPasswords() && /^value$/i.test(name) && isSecret(element) ? '' : element.getAttribute(name),
  control(element) {
    const control = controlOf(element);
    return control instanceof HTMLInputElement ? control.type : control.localName;
  },
  enabled: (element) => !isDisabled(controlOf(element)),
  focused: (element) => element === focusedElement(),
  innerHTML: (element) => withoutPasswords(() => element.innerHTML),
  innerText: (element) => (element as HTMLElement).innerText ?? element.textContent,
  number: numberOf,
  textContent: (element) => element.textContent,
  checked(element) {
    const control = controlOf(element);
    if (checkedOf(control) === undefined)
      throw new OperationError(`${describe(element)} is not a checkbox, a radio button or a switch`);
    return isChecked(control);
  },
  editable(element) {
    const control = controlOf(element);
    return (
      (isField(control) || isAnyEditor(control) || control instanceof HTMLSelectElement) &&
      !isDisabled(control) &&
      !isReadOnly(control)
    );
  },
  value(element) {
    const control = controlOf(element);
    if (hidesPasswords() && isSecret(control))
      throw new OperationError(
        `${describe(control)} holds a password, which the managed policy withholds`,
        'capability_unsupported',
      );
    if (isField(control) || control instanceof HTMLSelectElement) return control.value;
    throw new OperationError(
      `${describe(element)} is not an input, a textarea, a select or an editor. Use innerText()`,
    );
  },
};

function reader(property: string): (element: Element, name: string) => unknown {
  const read = Object.hasOwn(PROPERTIES, property) ? PROPERTIES[property] : undefined;
  if (!read) throw new OperationError(`an element has no property ${JSON.stringify(property)}`, 'invalid_argument');
  return read;
}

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
  return doctype + withoutPasswords(() => document.documentElement?.outerHTML ?? '');
}

/** Resolves when the document has loaded, or after two seconds. */
export function waitForLoad(): Promise<void> | undefined {
  if (document.readyState === 'complete' || !scriptsEnabled()) return undefined;
  return new Promise<void>((resolve) => {
    addEventListener('load', () => resolve(), { once: true });
    setTimeout(resolve, 2000);
  });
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

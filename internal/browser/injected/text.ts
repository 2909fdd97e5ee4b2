// Matches text for selectors, and sanitises page text for snapshots and messages.
import { childNodes, memoizeForPass, shadowOf, tagOf } from './dom.ts';
import { OperationError } from './errors.ts';
import type { Match } from './operations.gen.ts';

export function normalize(text: string): string {
  return text
    .replace(/[\u200b\u00ad]/g, '')
    .replace(/\s+/g, ' ')
    .trim();
}

/**
 * Removes control characters from page text, and escapes anything that looks like a ref. Line
 * breaks stay.
 */
export function sanitize(text: string): string {
  return text
    .replace(/[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu, '')
    .replace(/\[(?=\s*ref\s*=)/gi, '[\\')
    .toWellFormed();
}

const PLAIN = /^[!-Z\\-~]+(?: [!-Z\\-~]+)*$/;

/** Returns page text sanitised and on one line, ready for a snapshot. */
export function clean(text: string): string {
  return text === '' || PLAIN.test(text) ? text : normalize(sanitize(normalize(text)));
}

/** Returns clean(text) without the private-use characters of icon fonts, which mean nothing as text. */
export function cleanWithoutIcons(text: string): string {
  const trimmed = text.trim();
  return trimmed === '' || PLAIN.test(trimmed) ? trimmed : clean(trimmed.replace(/[\ue000-\uf8ff]/g, ''));
}

export function quote(text: string, limit: number = Number.POSITIVE_INFINITY): string {
  const shown = clean(text.length > limit ? `${text.slice(0, limit)}…` : text);
  return /["\\]/.test(shown) ? JSON.stringify(shown) : `"${shown}"`;
}

/**
 * Formats page text whose spaces matter: unchanged if that is safe on one line, and otherwise as a
 * JSON string.
 */
export function exactText(text: string): string {
  const shown = clean(text);
  return shown === text ? shown : JSON.stringify(sanitize(text)).replace(/[\u2028\u2029]/g, '\\n');
}

export function matcher(match: Match): (text: string) => boolean {
  if (match.mode === 'regex') {
    try {
      const pattern = new RegExp(match.text, match.flags?.replace(/[gy]/g, ''));
      return (text) => pattern.test(text);
    } catch (error) {
      throw new OperationError(String(error), 'invalid_argument');
    }
  }
  const fold = (text: string): string => (match.flags === 'i' ? normalize(text).toLowerCase() : normalize(text));
  const wanted = fold(match.text);
  if (match.mode === 'contains') return (text) => fold(text).includes(wanted);
  if (match.mode === 'prefix') return (text) => fold(text).startsWith(wanted);
  if (match.mode === 'suffix') return (text) => fold(text).endsWith(wanted);
  return (text) => fold(text) === wanted;
}

const WITHOUT_TEXT = new Set(['script', 'noscript', 'style', 'head']);

export function isTextless(element: Element): boolean {
  return WITHOUT_TEXT.has(tagOf(element)) || (document.head?.contains(element) ?? false);
}

function buttonValue(element: Element): string | undefined {
  const isButton = element instanceof HTMLInputElement && (element.type === 'submit' || element.type === 'button');
  return isButton ? element.value : undefined;
}

function contents(element: Element): Node[] {
  const root = shadowOf(element);
  return root ? [...childNodes(element), ...childNodes(root)] : childNodes(element);
}

const MAX_DEPTH = 1000;
let depth = 0;

/** Returns all the text in an element, whether visible or not. */
export const textOf: (element: Element) => string = memoizeForPass((element: Element): string => {
  if (isTextless(element)) return '';
  if (depth > MAX_DEPTH) return element.textContent ?? '';
  let text = buttonValue(element);
  if (text !== undefined) return text;
  text = '';
  depth++;
  for (const child of contents(element)) {
    if (child instanceof Text) text += child.data;
    else if (child instanceof Element) text += textOf(child);
  }
  depth--;
  return text;
});

/** Returns the runs of text directly in an element, between its child elements. */
function ownTexts(element: Element): string[] {
  const runs = [buttonValue(element) ?? ''];
  for (const child of childNodes(element)) {
    if (child instanceof Text) runs[runs.length - 1] += child.data;
    else if (child instanceof Element) runs.push('');
  }
  const own = runs.filter((run) => run !== '');
  return own.length > 0 ? own : [''];
}

/** Returns a test for elements that contain the text at any depth. */
export function containsText(match: Match): (element: Element) => boolean {
  const matches = matcher(match);
  return (element) => !isTextless(element) && matches(textOf(element));
}

/** Returns a test for the innermost elements that contain the text. */
export function innermostWithText(match: Match): (element: Element) => boolean {
  if (match.mode === 'ownText') {
    const matches = matcher(match);
    return (element) => !isTextless(element) && ownTexts(element).some(matches);
  }
  const holds = containsText(match);
  return (element) => holds(element) && !contents(element).some((child) => child instanceof Element && holds(child));
}

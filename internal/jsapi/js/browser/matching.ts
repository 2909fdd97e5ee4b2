// Matchers for URLs and text.
import type * as API from '../../manifest/api.d.ts';
import { URL } from '../platform/url.ts';
import type { Match } from '../types.gen.ts';

/** Maps each glob token to a regular expression. Two stars between slashes also match a single slash. */
const GLOB_PARTS: Record<string, string> = { '/**/': '/(?:.*/)?', '**': '.*', '*': '[^/]*', '{': '(?:', '}': ')' };

const escaped = (text: string): string => text.replace(/[\\.+*?^$(){}|[\]]/g, '\\$&');

/** Returns the source of a regular expression, or undefined for a glob whose braces do not pair up. */
function globSource(glob: string): string | undefined {
  let depth = 0;
  const source = glob.replace(/\\.|\/\*\*\/|\*\*+|[*{},]|[.+?^$()|[\]]/g, (token) => {
    depth += Number(token === '{') - Number(token === '}');
    if (token === ',') return depth > 0 ? '|' : ',';
    return GLOB_PARTS[token] ?? GLOB_PARTS[token.slice(0, 2)] ?? escaped(token.at(-1) as string);
  });
  return depth === 0 ? source : undefined;
}

/** Converts a URL, a glob or a RegExp to a regular expression that matches URLs. */
export function patternOf(wanted: API.Text, baseURL?: string): Match {
  if (wanted instanceof RegExp) return matchOf(wanted);
  if (wanted === '') return matchOf(/^/);
  const isRelative = !/^(\*|\{|[a-z][\w+.-]*:)/i.test(wanted);
  let glob = globSource(wanted);
  if (isRelative && baseURL) {
    const start = new URL(wanted.startsWith('/') ? '/' : '.', baseURL).href;
    glob = escaped(start) + globSource(wanted.replace(/^\.?\//, ''));
  } else if (wanted.startsWith('/')) {
    glob = glob && `[^/]*//[^/]*${glob}`; // with no baseURL, a path matches on any origin
  }
  const exact = [wanted, URL.parse(wanted, baseURL)?.href ?? wanted].map(escaped);
  return { mode: 'regex', text: `^(?:${[...new Set([...exact, glob ?? '(?!)'])].join('|')})$` };
}

export function urlTest(wanted: API.UrlTest, baseURL?: string): (url: string) => boolean {
  if (typeof wanted === 'function') return (url) => Boolean(wanted(new URL(url)));
  if (typeof wanted !== 'string' && !(wanted instanceof RegExp))
    throw new TypeError('an address to wait for must be a string, a RegExp or a function');
  const { text, flags } = patternOf(wanted, baseURL);
  const pattern = new RegExp(text, flags);
  return (url) => url.search(pattern) >= 0;
}

export function matchOf(text: API.Text, exact?: boolean): Match {
  if (text instanceof RegExp) return { mode: 'regex', text: text.source, flags: text.flags };
  if (typeof text !== 'string' && typeof text !== 'number')
    throw new TypeError(`the text to match must be a string or a RegExp, not ${typeof text}`);
  return exact ? { mode: 'equals', text: `${text}` } : { mode: 'contains', text: `${text}`, flags: 'i' };
}

// Matchers for URLs and text.
import type * as API from '../../manifest/api.d.ts';
import { URL } from '../platform/url.ts';
import type { Match } from '../types.gen.ts';

const GLOB_PARTS: Record<string, string> = { '**': '.*', '*': '[^/]*', '{': '(?:', '}': ')' };

function globPattern(glob: string): RegExp {
  let depth = 0;
  const source = glob.replace(/\\.|\*\*+|[*{},]|[.+?^$()|[\]]/g, (token) => {
    depth += Number(token === '{') - Number(token === '}');
    if (token === ',') return depth > 0 ? '|' : ',';
    return GLOB_PARTS[token.slice(0, 2)] ?? `\\${token.at(-1)}`.replace(/\\(\w)/, '$1');
  });
  return new RegExp(depth === 0 ? `^${source}$` : '(?!)');
}

export function urlTest(wanted: API.UrlTest): (url: string) => boolean {
  if (typeof wanted === 'function') return (url) => Boolean(wanted(new URL(url)));
  if (wanted instanceof RegExp) return (url) => url.search(wanted) >= 0;
  if (typeof wanted !== 'string')
    throw new TypeError('an address to wait for must be a string, a RegExp or a function');
  // A pattern that starts with a slash matches that path on any origin.
  const pattern = globPattern(wanted.startsWith('/') ? `*://*${wanted}`.replace('*://', '*:\\/\\/') : wanted);
  const whole = URL.parse(wanted)?.href;
  return (url) => url === wanted || url === whole || pattern.test(url);
}

export function matchOf(text: API.Text, exact?: boolean): Match {
  if (text instanceof RegExp) return { mode: 'regex', text: text.source, flags: text.flags };
  if (typeof text !== 'string' && typeof text !== 'number')
    throw new TypeError(`the text to match must be a string or a RegExp, not ${typeof text}`);
  return exact ? { mode: 'equals', text: `${text}` } : { mode: 'contains', text: `${text}`, flags: 'i' };
}

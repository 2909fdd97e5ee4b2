// node:path, and the file URL functions of node:url. Results use forward slashes on every system.
import { setup } from '../host.ts';
import { URL } from './url.ts';

/** Splits a path into its root ('' for a relative path) and the rest. */
function rooted(path: string): [root: string, rest: string] {
  if (typeof path !== 'string') throw new TypeError(`a path must be a string, not ${typeof path}`);
  const onWindows = setup.platform === 'win32';
  const slashed = onWindows ? path.replaceAll('\\', '/') : path;
  const root = (onWindows ? /^(?:[A-Za-z]:)?\// : /^\//).exec(slashed)?.[0] ?? '';
  return [root, slashed.slice(root.length)];
}

const isAbsolute = (path: string): boolean => rooted(path)[0] !== '';

function normalize(path: string): string {
  const [root, rest] = rooted(path);
  const parts: string[] = [];
  for (const part of rest.split('/')) {
    if (part === '..' && parts.length > 0 && parts.at(-1) !== '..') parts.pop();
    else if (part !== '' && part !== '.' && (part !== '..' || !root)) parts.push(part);
  }
  const joined = root + parts.join('/') || '.';
  return rest.endsWith('/') && joined !== root ? `${joined}/` : joined;
}

function join(...paths: string[]): string {
  return normalize(paths.filter((path) => rooted(path).join('') !== '').join('/'));
}

function resolve(...paths: string[]): string {
  const all = [setup.cwd, ...paths];
  const [root, rest] = rooted(join(...all.slice(all.findLastIndex(isAbsolute))));
  return root + rest.replace(/\/$/, '');
}

function relative(from: string, to: string): string {
  const [a = [], b = []] = [from, to].map((path) => resolve(path).split('/').filter(Boolean));
  let shared = 0;
  while (shared < a.length && a[shared] === b[shared]) shared++;
  return [...a.slice(shared).fill('..'), ...b.slice(shared)].join('/');
}

function parse(path: string): { root: string; dir: string; base: string; ext: string; name: string } {
  const [root, whole] = rooted(path);
  const rest = whole.replace(/\/+$/, '');
  const slash = rest.lastIndexOf('/');
  const base = rest.slice(slash + 1);
  const dot = base === '..' ? -1 : base.lastIndexOf('.');
  const ext = dot > 0 ? base.slice(dot) : '';
  return {
    root,
    dir: root + rest.slice(0, Math.max(slash, 0)),
    base,
    ext,
    name: base.slice(0, base.length - ext.length),
  };
}

function format({ root = '', dir = root, name = '', ext = '', base }: Partial<ReturnType<typeof parse>>): string {
  const last = base || name + (ext && !ext.startsWith('.') ? '.' : '') + ext;
  return dir && dir !== root ? `${dir}/${last}` : root + last;
}

function basename(path: string, suffix: string = ''): string {
  const { base } = parse(path);
  return suffix && base !== suffix && base.endsWith(suffix) ? base.slice(0, -suffix.length) : base;
}

const dirname = (path: string): string => parse(path).dir || '.';
const extname = (path: string): string => parse(path).ext;

const posix = {
  sep: '/',
  delimiter: ':',
  basename,
  dirname,
  extname,
  format,
  isAbsolute,
  join,
  normalize,
  parse,
  relative,
  resolve,
};
export const path = { ...posix, posix };

export function pathToFileURL(file: string): URL {
  const absolute = resolve(file) + (/[^/]\/$/.test(file) ? '/' : '');
  return new URL(
    `file://${absolute.startsWith('/') ? '' : '/'}${absolute.replace(/[%?#\\\n\r\t]/g, encodeURIComponent)}`,
  );
}

export function fileURLToPath(address: string | URL): string {
  const url = new URL(address);
  if (url.protocol !== 'file:') throw new TypeError('The URL must be of scheme file');
  const file = decodeURIComponent(url.pathname);
  return setup.platform === 'win32' ? file.slice(1) : file;
}

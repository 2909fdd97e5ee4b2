// Loads the workspace's own JavaScript and JSON files, for import() and require().
import { bufferOf, callSync, exchangeSync, parse, path, requireModule, TextDecoder } from '../core.ts';
import type { Entry } from '../types.gen.ts';

const SUFFIXES = ['', '.js', '.mjs', '.cjs', '.json', '/index.js'];
const MODULE_SYNTAX =
  /^\s*(export\s*(\{|\*|default\b|const\b|let\b|var\b|function\b|async\b|class\b)|import(\s+[\w$]|\s*[{*'"]))/m;
const COMMON_JS_SYNTAX = /\b(module\.exports|exports\.\w+)\s*=/;

const required = new Map<string, { exports: unknown }>();

function notFound(message: string): Error {
  return Object.assign(new Error(message), { code: 'MODULE_NOT_FOUND' });
}

/** Returns the file that an absolute path names, with or without its extension. */
export function findFile(wanted: string): string {
  if (/\.[cm]?tsx?$/.test(wanted)) throw notFound(`Cannot load '${wanted}': a cell runs JavaScript. Compile it first`);
  let refusal: unknown;
  for (const suffix of SUFFIXES) {
    try {
      if (callSync<Entry>('fs.stat', { path: wanted + suffix }).kind === 'file') return wanted + suffix;
    } catch (error) {
      if (!/^(ENOENT|ENOTDIR)$/.test((error as { code?: string }).code ?? '')) refusal ??= error;
    }
  }
  if (refusal) throw notFound(`Cannot find module '${wanted}': ${(refusal as Error).message}`);
  throw notFound(`Cannot find module '${wanted}'. require('node:fs').readdirSync('.') lists the workspace`);
}

export function readText(file: string): string {
  const bytes = bufferOf(exchangeSync('fs.read', { path: file })[1]);
  const isUTF16 = bytes[0] === 0xff && bytes[1] === 0xfe; // as Windows PowerShell writes a file
  return new TextDecoder(isUTF16 ? 'utf-16le' : 'utf-8').decode(bytes).replace(/^#!.*/, '');
}

function isModule(file: string, text: string): boolean {
  if (/\.(json|cjs)$/.test(file)) return false;
  return file.endsWith('.mjs') || MODULE_SYNTAX.test(text) || !COMMON_JS_SYNTAX.test(text);
}

/** Returns the source of an ES module, or undefined for a file that require() must load. */
export function moduleText(file: string): string | undefined {
  const text = readText(file);
  return isModule(file, text) ? text : undefined;
}

/** Loads a CommonJS file or a JSON file, once in each cell. */
export function requireFile(file: string): unknown {
  const known = required.get(file);
  if (known) return known.exports;
  const text = readText(file);
  const folder = path.dirname(file);
  const module = { exports: {} as unknown };
  required.set(file, module); // a file that requires this one in turn gets what is exported so far
  try {
    if (file.endsWith('.json')) module.exports = parse(text);
    else {
      const run = new Function('exports', 'require', 'module', '__filename', '__dirname', text);
      run.call(module.exports, module.exports, (name: string) => requireModule(name, folder), module, file, folder);
    }
  } catch (error) {
    required.delete(file);
    if (!(error instanceof SyntaxError)) throw error;
    const advice = MODULE_SYNTAX.test(text) ? `it is an ES module. Use await import('${file}')` : error.message;
    throw new SyntaxError(`Cannot require '${file}': ${advice}`);
  }
  return module.exports;
}

// The modules that a cell can import or require: some of Node's, Playwright's, and the workspace's files.
import { agent } from '../browser/agent.ts';
import { setup, stringify } from '../host.ts';
import { part } from '../parts.ts';
import { Buffer } from './buffer.ts';
import { atob, btoa } from './bytes.ts';
import { fileURLToPath, path, pathToFileURL } from './path.ts';
import { getProcess } from './process.ts';
import { sleep } from './timers.ts';
import { URL, URLSearchParams } from './url.ts';

const BUILT_IN: Record<string, () => object> = {
  assert: () => part('assert').assert,
  'assert/strict': () => part('assert').strict,
  buffer: () => ({ Buffer, atob, btoa }),
  fs: () => part('fs').makeFS(),
  'fs/promises': () => (require('node:fs') as { promises: object }).promises,
  path: () => path,
  process: getProcess,
  'timers/promises': () => ({ setTimeout: sleep, setImmediate: (value: unknown) => sleep(0, value) }),
  url: () => ({ URL, URLSearchParams, fileURLToPath, pathToFileURL }),
};

const PLAYWRIGHT = /^(playwright(-core|\/test)?|@playwright\/test)$/;
const playwright = (): object => part('contexts').playwrightModule();

/** ZCode's bootstrap scripts import these files from the plugin root. They do not exist on disk. */
const PLUGIN: Record<string, () => object> = {
  'browser-client.mjs': () => ({
    async setupBrowserRuntime({ globals = globalThis }: { globals?: object } = {}): Promise<void> {
      if (setup.subagent) throw new Error('Browser is not available in subagent');
      Object.assign(globals, { agent });
    },
  }),
  'computer-use-client.mjs': () => ({
    async setupComputerUseRuntime({ globals = globalThis }: { globals?: object } = {}): Promise<object> {
      const computerUse = part('computer').requireComputer();
      Object.assign(globals, { agent });
      return computerUse;
    },
  }),
};

const loaded = new Map<() => object, object>();

/** Returns the absolute path that a specifier names, or undefined if it is not a path. */
function pathOf(name: string, folder: string): string | undefined {
  if (name.startsWith('file:')) return fileURLToPath(name);
  return /^(\.\.?[\\/]|\/|[a-zA-Z]:[\\/])/.test(name) ? path.resolve(folder, name) : undefined;
}

const isOnDisk = (file: string | undefined): file is string =>
  file !== undefined && !file.startsWith(`${setup.pluginRoot}/`);

/** Implements require(). A relative specifier is resolved against `folder`. */
export function require(specifier: unknown, folder: string = setup.cwd): object {
  const name = String(specifier);
  const file = pathOf(name, folder);
  if (isOnDisk(file)) return part('workspace').requireFile(part('workspace').findFile(file)) as object;
  const [table, key] =
    file === undefined
      ? [BUILT_IN, name.replace(/^node:/, '')]
      : [PLUGIN, path.relative(`${setup.pluginRoot}/scripts`, file)];
  const make = PLAYWRIGHT.test(name) ? playwright : Object.hasOwn(table, key) ? table[key] : undefined;
  if (!make) {
    const advice = /puppeteer/.test(name) ? ' The browser needs no import: use page.' : '';
    const known = Object.keys(BUILT_IN).map((other) => `node:${other}`);
    const message = `Cannot find module ${stringify(name)}. A cell is a sandbox with only ${known.join(', ')}, playwright, and files such as './lib.js'.${advice}`;
    throw Object.assign(new Error(message), { code: 'MODULE_NOT_FOUND' });
  }
  if (!loaded.has(make)) loaded.set(make, make());
  return loaded.get(make) as object;
}

export async function importModule(specifier: unknown): Promise<object> {
  if (isOnDisk(pathOf(String(specifier), setup.cwd))) return new Function('name', 'return import(name)')(specifier);
  const exports = require(specifier);
  return { ...exports, default: exports };
}

const HANDLE = 'wheelhouse.require';
Object.defineProperty(globalThis, Symbol.for(HANDLE), { value: require });

/** Returns the name under which the engine keeps a module. `importer` is a file's path, or else the cell. */
export function resolveModule(importer: string, name: string): string {
  try {
    const file = pathOf(name, path.isAbsolute(importer) ? path.dirname(importer) : setup.cwd);
    return isOnDisk(file) ? part('workspace').findFile(file) : name;
  } catch {
    return path.isAbsolute(importer) ? path.resolve(path.dirname(importer), name) : name; // loading reports the error
  }
}

/** Returns the source of a module for import(). An unknown module's source throws as require does. */
export function moduleSource(name: string): string {
  let names: string[] = [];
  try {
    const text = isOnDisk(pathOf(name, setup.cwd)) ? part('workspace').moduleText(name) : undefined;
    if (text !== undefined) return text;
    names = Object.keys(require(name)).filter((key) => /^[a-zA-Z_$][\w$]*$/.test(key) && key !== 'default');
  } catch {
    // The module throws the same error when it runs, and that one reaches the cell.
  }
  const exports = names.map((key) => `const _${key} = all.${key}; export { _${key} as ${key} };`);
  return `const all = globalThis[Symbol.for('${HANDLE}')](${stringify(name)}); export default all; ${exports.join('')}`;
}

// The modules that a cell can import or require.
import { agent } from '../browser/agent.ts';
import { requireComputer } from '../computer/use.ts';
import { setup, stringify } from '../host.ts';
import { Buffer } from './buffer.ts';
import { atob, btoa } from './bytes.ts';
import { makeFS } from './fs.ts';
import { fileURLToPath, path, pathToFileURL } from './path.ts';
import { getProcess } from './process.ts';
import { sleep } from './timers.ts';
import { URL, URLSearchParams } from './url.ts';

const BUILT_IN: Record<string, () => object> = {
  buffer: () => ({ Buffer, atob, btoa }),
  fs: makeFS,
  'fs/promises': () => (require('node:fs') as { promises: object }).promises,
  path: () => path,
  process: getProcess,
  'timers/promises': () => ({ setTimeout: sleep, setImmediate: (value: unknown) => sleep(0, value) }),
  url: () => ({ URL, URLSearchParams, fileURLToPath, pathToFileURL }),
};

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
      const computerUse = requireComputer();
      Object.assign(globals, { agent });
      return computerUse;
    },
  }),
};

const loaded = new Map<() => object, object>();

export function require(specifier: unknown): object {
  const name = String(specifier);
  const file = name.startsWith('file:') ? fileURLToPath(name) : name;
  const [table, key] =
    path.dirname(file) === `${setup.pluginRoot}/scripts`
      ? [PLUGIN, path.basename(file)]
      : [BUILT_IN, name.replace(/^node:/, '')];
  const make = Object.hasOwn(table, key) ? table[key] : undefined;
  if (!make) {
    const advice = /playwright|puppeteer/.test(name) ? ' The browser needs no import: use page.' : '';
    const known = Object.keys(BUILT_IN).map((other) => `node:${other}`);
    throw Object.assign(
      new Error(`Cannot find module ${stringify(name)}. A cell is a sandbox with only ${known.join(', ')}.${advice}`),
      {
        code: 'MODULE_NOT_FOUND',
      },
    );
  }
  if (!loaded.has(make)) loaded.set(make, make());
  return loaded.get(make) as object;
}

export async function importModule(specifier: unknown): Promise<object> {
  const exports = require(specifier);
  return { ...exports, default: exports };
}

const HANDLE = 'wheelhouse.require';
Object.defineProperty(globalThis, Symbol.for(HANDLE), { value: require });

/**
 * Returns the source of a module for import(). An unknown module's source throws as require does.
 */
export function moduleSource(name: string): string {
  let names: string[] = [];
  try {
    names = Object.keys(require(name));
  } catch {
    // The module throws the same error when it runs, and that one reaches the cell.
  }
  return `const all = globalThis[Symbol.for('${HANDLE}')](${stringify(name)}); export default all; export const { ${names.join(', ')} } = all;`;
}

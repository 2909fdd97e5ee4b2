// node:fs and node:fs/promises. The runner does the work, and decides which files a cell may use.

import {
  Buffer,
  bufferOf,
  bytesOf,
  callSync,
  exchangeSync,
  fileURLToPath,
  path as paths,
  toBase64,
  track,
  URL,
} from '../core.ts';
import type { Entry } from '../types.gen.ts';

type Path = string | URL;
type Options =
  | string
  | null
  | undefined
  | {
      encoding?: string | null;
      flag?: string;
      recursive?: boolean;
      force?: boolean;
      withFileTypes?: boolean;
      throwIfNoEntry?: boolean;
    };

function named(path: Path): string {
  if (path instanceof URL) return fileURLToPath(path);
  if (typeof path !== 'string') throw new TypeError(`a path must be a string, not ${typeof path}`);
  return path;
}

const settings = (options: Options): Exclude<Options, string | null | undefined> =>
  typeof options === 'string' ? { encoding: options } : (options ?? {});

function statsOf({ kind, ...entry }: Entry): object {
  const is = (wanted: string) => (): boolean => kind === wanted;
  return {
    ...entry,
    mtime: new Date(entry.mtimeMs),
    isFile: is('file'),
    isDirectory: is('directory'),
    isSymbolicLink: is('link'),
  };
}

/**
 * Runs a file operation. If `tolerated` is set, a missing file gives undefined instead of an error.
 */
function unlessMissing<T>(tolerated: boolean | undefined, run: () => T): T | undefined {
  try {
    return run();
  } catch (error) {
    if (tolerated && (error as { code?: string }).code === 'ENOENT') return undefined;
    throw error;
  }
}

function readFile(path: Path, options?: Options): Buffer | string {
  const data = bufferOf(exchangeSync('fs.read', { path: named(path) })[1]);
  const { encoding } = settings(options);
  return encoding ? data.toString(encoding) : data;
}

function writeFile(path: Path, data: unknown, options?: Options): void {
  const { encoding, flag = 'w' } = settings(options);
  if (typeof data !== 'string' && !ArrayBuffer.isView(data))
    throw new TypeError('the data to write must be a string or bytes. For an object, use JSON.stringify()');
  const bytes = typeof data === 'string' ? Buffer.from(data, encoding ?? undefined) : bytesOf(data);
  callSync('fs.write', { path: named(path), flag }, toBase64(bytes));
}

function readdir(path: Path, options?: Options): unknown[] {
  const { withFileTypes, recursive } = settings(options);
  const list = (under: string): unknown[] =>
    callSync<Entry[]>('fs.list', { path: paths.join(named(path), under) }).flatMap((entry) => {
      const name = paths.join(under, entry.name);
      const item = withFileTypes ? { ...statsOf(entry), parentPath: paths.join(named(path), under) } : name;
      return recursive && entry.kind === 'directory' ? [item, ...list(name)] : [item];
    });
  return list('');
}

function stat(path: Path, options?: Options): object | undefined {
  return unlessMissing(settings(options).throwIfNoEntry === false, () =>
    statsOf(callSync('fs.stat', { path: named(path) })),
  );
}

function rm(path: Path, options?: Options): void {
  const { force, recursive } = settings(options);
  unlessMissing(force, () => callSync('fs.remove', { path: named(path), recursive }));
}

function rmdir(path: Path, options?: Options): void {
  const entry = unlessMissing(true, () => callSync<Entry>('fs.stat', { path: named(path) }));
  if (entry?.kind === 'file')
    throw Object.assign(new Error(`ENOTDIR: not a directory, rmdir '${named(path)}'`), { code: 'ENOTDIR' });
  rm(path, options);
}

const operations: Record<string, (...args: never[]) => unknown> = {
  readFile,
  writeFile,
  readdir,
  stat,
  lstat: stat,
  rm,
  rmdir,
  unlink: (path: Path) => rm(path),
  access: (path: Path) => void stat(path),
  appendFile: (path: Path, data: unknown, options?: Options) =>
    writeFile(path, data, { flag: 'a', ...settings(options) }),
  copyFile: (from: Path, to: Path) => void callSync('fs.copy', { path: named(from), to: named(to) }),
  mkdir: (path: Path, options?: Options) =>
    void callSync('fs.mkdir', { path: named(path), recursive: settings(options).recursive }),
  rename: (from: Path, to: Path) => void callSync('fs.rename', { path: named(from), to: named(to) }),
};

function existsSync(path: Path): boolean {
  try {
    return stat(path) !== undefined;
  } catch {
    return false;
  }
}

function withCallback(operation: (...args: never[]) => unknown): (...args: unknown[]) => void {
  return (...args) => {
    const callback = args.pop();
    if (typeof callback !== 'function')
      throw new TypeError('this function takes a callback. Use its Sync form, or node:fs/promises');
    void Promise.resolve(args)
      .then((given) => operation(...(given as never[])))
      .then((value) => callback(null, value), callback as () => void);
  };
}

export function makeFS(): Record<string, unknown> & { promises: object } {
  const promises: Record<string, unknown> = {};
  const fs = { promises, existsSync, constants: { F_OK: 0, R_OK: 4, W_OK: 2, X_OK: 1 } };
  for (const [name, operation] of Object.entries(operations)) {
    promises[name] = (...args: never[]) => track(`fs.${name}`, () => operation(...args));
    Object.assign(fs, { [`${name}Sync`]: operation, [name]: withCallback(operation) });
  }
  return fs;
}

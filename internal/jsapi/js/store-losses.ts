// Finds the functions in `store`, and the values that would not survive a round trip through JSON.

const MAX_LISTED = 8;

export type Key = string | number;
export type StoredFunction = [path: Key[], source: string];

interface Loss {
  path: string;
  what: string;
  /** The number of such values whose paths differ only in array indexes. */
  count: number;
}

function pathText(path: Key[]): string {
  const steps = path.map((key) => {
    if (typeof key === 'number') return `[${key}]`;
    return /^[A-Za-z_$][\w$]{0,39}$/.test(key) ? `.${key}` : `[${JSON.stringify(key.slice(0, 40))}]`;
  });
  if (steps.length > 8) steps.splice(4, steps.length - 7, '…');
  return `store${steps.join('')}`;
}

/**
 * Returns the kind of a value that JSON changes or drops, or undefined for plain data and
 * containers.
 */
function lostKind(value: unknown): string | undefined {
  if (typeof value === 'string' || typeof value === 'boolean' || value === null) return undefined;
  if (typeof value === 'number') return Number.isFinite(value) ? undefined : String(value);
  if (typeof value !== 'object') return typeof value;
  const prototype = Object.getPrototypeOf(value);
  if (prototype === null || prototype === Object.prototype || prototype === Array.prototype) return undefined;
  // esbuild adds a leading underscore to the names of some of this program's classes.
  const name = String(prototype.constructor?.name ?? '').replace(/^_/, '');
  return name && name !== 'Object' ? name.slice(0, 40) : 'object with a prototype';
}

/** Adds each function that has a source to `functions`. */
function findLosses(store: object, functions: StoredFunction[]): Loss[] {
  const losses = new Map<string, Loss>();
  const path: Key[] = [];
  const add = (what: string): void => {
    const shape = `${what} ${path.map((key) => (typeof key === 'number' ? '[]' : key)).join('.')}`;
    const known = losses.get(shape);
    if (known) known.count++;
    else losses.set(shape, { path: pathText(path), what, count: 1 });
  };
  const visitChild = (key: Key, child: unknown): void => {
    if (typeof child === 'string') return; // the commonest case, kept quick
    path.push(key);
    visit(child);
    path.pop();
  };
  const visit = (value: unknown): void => {
    const what = lostKind(value);
    if (what === 'function' && !/\[native code\]\s*\}$/.test(String(value))) {
      functions.push([[...path], String(value)]);
    } else if (what) {
      add(what === 'function' ? 'built-in or bound function' : what);
    } else if (Array.isArray(value)) {
      for (let index = 0; index < value.length; index++) visitChild(index, value[index]);
      if (Object.keys(value).length > value.length) add('named properties of an array');
    } else if (typeof value === 'object' && value !== null) {
      // Do not descend into it: JSON.stringify does not, so it may contain a cycle.
      if (typeof (value as { toJSON?: unknown }).toJSON === 'function') add('object with toJSON');
      else for (const key of Object.keys(value)) visitChild(key, (value as Record<string, unknown>)[key]);
      if (Object.getOwnPropertySymbols(value).length > 0) add('symbol keys');
    }
  };
  visit(store);
  return [...losses.values()];
}

/**
 * Returns the store's functions, and a warning if it has anything that it cannot keep. JSON.stringify must
 * already have accepted the store, which rules out cycles.
 */
export function surveyStore(store: object): { functions: StoredFunction[]; warning?: string } {
  const functions: StoredFunction[] = [];
  return { functions, warning: lossWarning(findLosses(store, functions)) };
}

function lossWarning(losses: Loss[]): string | undefined {
  if (losses.length === 0) return undefined;
  const listed = losses
    .slice(0, MAX_LISTED)
    .map(({ path, what, count }) => `${path} (${what}${count > 1 ? `, and ${count - 1} more like it` : ''})`);
  const unlisted = losses.slice(MAX_LISTED);
  if (unlisted.length > 0) {
    const kinds = [...new Set(unlisted.map((loss) => loss.what))].slice(0, 12);
    listed.push(`and ${unlisted.reduce((sum, loss) => sum + loss.count, 0)} more (${kinds.join(', ')})`);
  }
  const asStored = losses.length === 1 && losses[0]?.count === 1 ? 'as it is' : 'as they are';
  return `store keeps only JSON and functions, so ${listed.join(', ')} will not come back ${asStored}. Keep plain data, such as a tab's id or a ref.`;
}

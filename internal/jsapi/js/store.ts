// The `store` global: JSON and the source of functions, which outlive the cell. It is loaded only if the cell uses it.

import { asExpression } from './function-source.ts';
import { callSync, parse, post, stringify } from './host.ts';
import { encodeUTF8 } from './platform/bytes.ts';
import { type Key, type StoredFunction, surveyStore } from './store-losses.ts';
import type { Failure } from './types.gen.ts';

const MAX_BYTES = 8 << 20;

let value: unknown;
let used = false;
let saved: string | undefined;

/** Puts a function back in its place. It has lost its closure, and sees only the globals. */
function restore(data: object, path: Key[], source: string): void {
  const owner = path.slice(0, -1).reduce((inner, key) => Reflect.get(inner, key), data);
  Reflect.set(owner, path.at(-1) as Key, new Function(`return ${asExpression(source)}`)());
}

export function getStore(): unknown {
  if (!used) {
    saved = callSync<string>('store.load');
    const stored = parse(saved);
    const [data, functions] = Array.isArray(stored) ? stored : [stored, []];
    for (const [path, source] of functions as StoredFunction[]) restore(data, path, source);
    setStore(data);
  }
  return value;
}

export function setStore(next: unknown): void {
  if (typeof next !== 'object' || next === null || Array.isArray(next))
    throw new TypeError('store must stay an object. To name a variable store, declare it with const');
  value = next;
  used = true;
}

/** Saves the store if the cell changed it. Returns a failure if it could not be saved. */
export function saveStore(): Failure | undefined {
  if (!used) return undefined;
  const refused = (why: string): Failure => ({
    message: `store was not saved, and keeps its last value: ${why}`,
    code: 'output_limit',
  });
  let text: string;
  try {
    text = stringify(value);
  } catch (error) {
    return { ...refused(`it is not JSON (${(error as Error).message})`), code: 'invalid_argument' };
  }
  const { functions, warning } = surveyStore(value as object);
  if (functions.length > 0) text = `[${text},${stringify(functions)}]`;
  if (
    text !== saved &&
    text.length > MAX_BYTES / 3 &&
    (text.length > MAX_BYTES || encodeUTF8(text).length > MAX_BYTES)
  ) {
    return refused('it is over the limit of 8 MiB. Write large data to a file with node:fs');
  }
  if (warning) post('notice', warning);
  if (text !== saved) post('store.save', text);
  return undefined;
}

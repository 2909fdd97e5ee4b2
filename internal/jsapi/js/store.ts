// The `store` global: JSON that outlives the cell. It is loaded only if the cell uses it.
import { callSync, parse, post, stringify } from './host.ts';
import { encodeUTF8 } from './platform/bytes.ts';
import { lossWarning } from './store-losses.ts';
import type { Failure } from './types.gen.ts';

const MAX_BYTES = 8 << 20;

let value: unknown;
let used = false;
let saved: string | undefined;

export function getStore(): unknown {
  if (!used) {
    saved = callSync<string>('store.load');
    setStore(parse(saved));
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
  if (
    text !== saved &&
    text.length > MAX_BYTES / 3 &&
    (text.length > MAX_BYTES || encodeUTF8(text).length > MAX_BYTES)
  ) {
    return refused('it is over the limit of 8 MiB. Write large data to a file with node:fs');
  }
  const warning = lossWarning(value as object);
  if (warning) post('notice', warning);
  if (text !== saved) post('store.save', text);
  return undefined;
}

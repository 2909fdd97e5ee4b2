// The store: JSON that outlasts the cell. It is fetched only if the cell uses it.
import { callSync, parse, post, stringify } from './host.ts';
import { encodeUTF8 } from './platform/bytes.ts';
import type { Failure } from './tracking.ts';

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

function survives(item: unknown): boolean {
  if (typeof item !== 'object' || item === null) return typeof item !== 'function';
  return Array.isArray(item) || item instanceof Date || [Object.prototype, null].includes(Object.getPrototypeOf(item));
}

/** Saves the store, or says why it is left as it was. */
export function saveStore(): Failure | undefined {
  if (!used) return undefined;
  const refused = (why: string): Failure => ({ message: `store was not saved, and keeps its last value: ${why}`, code: 'output_limit' });
  let text: string;
  try {
    text = stringify(value);
  } catch (error) {
    return { ...refused(`it is not JSON (${(error as Error).message})`), code: 'invalid_argument' };
  }
  if (text === saved) return undefined;
  if (text.length > MAX_BYTES / 3 && (text.length > MAX_BYTES || encodeUTF8(text).length > MAX_BYTES)) {
    return refused('it is over the limit of 8 MiB. Write large data to a file with node:fs');
  }
  const lossy = Object.entries(value as object).find(([, item]) => !survives(item));
  if (lossy)
    post(
      'notice',
      `store keeps only JSON, so store.${lossy[0].slice(0, 80)} will not come back as it is. Keep plain data, such as a tab's id or a ref.`,
    );
  post('store.save', text);
  return undefined;
}

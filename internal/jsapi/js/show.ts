// Formats values as text, for logs and results.
import { historyLines } from './history-lists.ts';
import { stringify, TimeoutError } from './host.ts';

const PREVIEW_ITEMS = 100;

function preview(array: ArrayBufferView): string {
  const items =
    array instanceof DataView
      ? new Uint8Array(array.buffer, array.byteOffset, array.byteLength)
      : (array as Uint8Array);
  const more = items.length > PREVIEW_ITEMS ? `, ... ${items.length - PREVIEW_ITEMS} more items` : '';
  const shown = Array.from(items.subarray(0, PREVIEW_ITEMS)).join(', ');
  return `${items[Symbol.toStringTag]}(${items.length}) [${shown ? ` ${shown}${more} ` : ''}]`;
}

function errorText(error: Error): string {
  const { code } = error as { code?: unknown };
  return `${error.name}: ${error instanceof TimeoutError ? error.explanation : error.message}${typeof code === 'string' ? ` (code: ${code})` : ''}`;
}

/** A JSON.stringify replacer for the values that JSON would print as {} or reject. */
function replacer(this: Record<string, unknown>, key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}`;
  if (typeof value !== 'object' || value === null) return value;
  const original = this[key];
  if (ArrayBuffer.isView(original)) return preview(original);
  if (Array.isArray(value)) return historyLines(value) ?? value;
  if (value instanceof Error) return errorText(value);
  if (value instanceof Promise) return '[Promise: await it to get its value]';
  if (value instanceof RegExp) return `${value}`;
  if (value instanceof Set) return [...value];
  if (value instanceof Map)
    return [...value.keys()].every((name) => typeof name === 'string') ? Object.fromEntries(value) : [...value];
  return value;
}

/** Returns a replacer that also writes "[Circular]" for an object inside itself. */
function withoutCycles(): typeof replacer {
  const ancestors: unknown[] = [];
  return function (key, value) {
    ancestors.length = ancestors.lastIndexOf(this) + 1;
    if (ancestors.includes(value)) return '[Circular]';
    const replaced = replacer.call(this, key, value);
    if (typeof replaced === 'object' && replaced !== null) ancestors.push(value, replaced);
    return replaced;
  };
}

/** The rows returned by locator.table(). An array of them is printed with one row on each line. */
export const tableRows = new WeakSet<object>();

export function show(value: unknown): string {
  if (typeof value === 'string') return value;
  if (typeof value !== 'object' || value === null) return String(value);
  try {
    if (Array.isArray(value) && value.length > 0 && value.every((row) => tableRows.has(row)))
      return `[\n${value.map((row) => stringify(row, replacer)).join(',\n')}\n]`;
    // An object whose toJSON returns a string, such as a Response, is printed as that string.
    const summary =
      value instanceof Date || ArrayBuffer.isView(value)
        ? value
        : ((value as { toJSON?(): unknown }).toJSON?.() ?? value);
    const special = replacer.call({ value }, 'value', summary);
    return typeof special === 'string' ? special : (stringify(value, replacer, 2) ?? String(value));
  } catch (error) {
    if (/out of memory/.test(`${error}`)) throw error;
    if (/circular/i.test(`${error}`)) return stringify(value, withoutCycles(), 2);
    return Object.getPrototypeOf(value) ? String(value) : '[object Object]';
  }
}

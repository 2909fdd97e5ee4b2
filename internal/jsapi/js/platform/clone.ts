// structuredClone, for the built-in types that QuickJS has.
import { bytesOf } from './bytes.ts';

function shell(value: object): object {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Date) return new Date(value);
  if (value instanceof RegExp) return new RegExp(value);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof Error) return Object.setPrototypeOf(new Error(value.message), Object.getPrototypeOf(value));
  if (!ArrayBuffer.isView(value)) return {};
  const kind = {}.toString.call(value).slice(8, -1) as 'Uint8Array';
  return new globalThis[kind](bytesOf(value).slice().buffer);
}

export function structuredClone<T>(original: T): T {
  const copies = new Map<object, object>();
  const clone = (value: unknown): unknown => {
    if (
      typeof value === 'function' ||
      typeof value === 'symbol' ||
      value instanceof Promise ||
      value instanceof WeakMap
    ) {
      throw Object.assign(new Error(`${String(value)} could not be cloned`), { name: 'DataCloneError' });
    }
    if (typeof value !== 'object' || value === null) return value;
    const known = copies.get(value);
    if (known) return known;
    const copy = shell(value);
    copies.set(value, copy);
    if (value instanceof Map)
      for (const [key, item] of value) (copy as Map<unknown, unknown>).set(clone(key), clone(item));
    else if (value instanceof Set) for (const item of value) (copy as Set<unknown>).add(clone(item));
    else if (!ArrayBuffer.isView(value)) {
      for (const [key, item] of Object.entries(value))
        Object.defineProperty(copy, key, { value: clone(item), writable: true, enumerable: true, configurable: true });
    }
    return copy;
  };
  return clone(original) as T;
}

// Deep equality and the printing of values, for expect() and node:assert.
import { URLSearchParams } from '../core.ts';

export interface AsymmetricMatcher {
  asymmetricMatch(value: unknown): boolean;
}

export const isAsymmetric = (value: unknown): value is AsymmetricMatcher =>
  typeof (value as Partial<AsymmetricMatcher> | null | undefined)?.asymmetricMatch === 'function';

export const isObject = (value: unknown): value is Record<PropertyKey, unknown> =>
  typeof value === 'object' && value !== null;

/**
 * 'loose' compares primitives with ==. 'equal' ignores classes, and properties that are undefined.
 * 'strict' compares both of those. 'subset' lets the actual objects have more properties.
 */
export type Mode = 'loose' | 'equal' | 'strict' | 'subset';

const kindOf = (value: unknown): string => Object.prototype.toString.call(value).slice(8, -1);

function keysOf(object: Record<PropertyKey, unknown>, mode: Mode): PropertyKey[] {
  const keys = Reflect.ownKeys(object).filter((key) => Object.prototype.propertyIsEnumerable.call(object, key));
  return mode === 'equal' ? keys.filter((key) => object[key] !== undefined) : keys;
}

/** Returns the value to compare for a Date, an Error, a URL, bytes and the like. For other objects, undefined. */
function contentOf(object: object): unknown {
  if (object instanceof Date || object instanceof Number || object instanceof Boolean || object instanceof String)
    return [object.valueOf()];
  if (object instanceof Error) return [object.name, object.message];
  if (object instanceof RegExp || 'href' in Object(Object.getPrototypeOf(object))) return String(object);
  if (object instanceof URLSearchParams) return String(object);
  if (object instanceof ArrayBuffer) return [...new Uint8Array(object)];
  return ArrayBuffer.isView(object) ? [...(object as Uint8Array)] : undefined;
}

/** Returns the path to the first place where two values differ, or undefined if they are equal. */
export function firstDifference(
  actual: unknown,
  expected: unknown,
  mode: Mode,
  ancestors: unknown[][] = [],
): string | undefined {
  const verdict = (isEqual: boolean): string | undefined => (isEqual ? undefined : '');
  if (isAsymmetric(expected)) return verdict(expected.asymmetricMatch(actual));
  if (isAsymmetric(actual)) return verdict(actual.asymmetricMatch(expected));
  if (!isObject(actual) && !isObject(expected) && mode === 'loose') {
    // biome-ignore lint/suspicious/noDoubleEquals: that is what assert.deepEqual does
    return verdict(Object.is(actual, expected) || actual == expected);
  }
  if (!isObject(actual) || !isObject(expected)) return verdict(Object.is(actual, expected));
  if (actual === expected || ancestors.some(([a, b]) => a === actual && b === expected)) return undefined;
  const isPlainSubset = mode === 'subset' && kindOf(expected) === 'Object' && contentOf(expected) === undefined;
  if (!isPlainSubset && kindOf(actual) !== kindOf(expected)) return '';
  if (mode === 'strict' && Object.getPrototypeOf(actual) !== Object.getPrototypeOf(expected)) return '';

  const inner = (a: unknown, b: unknown): string | undefined =>
    firstDifference(a, b, mode, [...ancestors, [actual, expected]]);
  if (contentOf(expected) !== undefined) return verdict(inner(contentOf(actual), contentOf(expected)) === undefined);
  if (expected instanceof Set || expected instanceof Map) {
    const unmatched = [...(actual as unknown as Iterable<unknown>)];
    const takesMatch = (item: unknown): boolean => {
      const at = unmatched.findIndex((other) => inner(other, item) === undefined);
      return at >= 0 && unmatched.splice(at, 1).length > 0;
    };
    return verdict([...expected].every(takesMatch) && unmatched.length === 0);
  }
  if (Array.isArray(expected) && actual.length !== expected.length) return '.length';

  for (const key of new Set([...keysOf(expected, mode), ...(mode === 'subset' ? [] : keysOf(actual, mode))])) {
    const mustBothHaveIt = mode !== 'equal' && !isAsymmetric(expected[key]);
    const rest = mustBothHaveIt && key in actual !== key in expected ? '' : inner(actual[key], expected[key]);
    if (rest !== undefined) return (Array.isArray(expected) ? `[${String(key)}]` : `.${String(key)}`) + rest;
  }
  return undefined;
}

export const equals = (actual: unknown, expected: unknown, mode: Mode = 'equal'): boolean =>
  firstDifference(actual, expected, mode) === undefined;

const MAX_PRINTED_CHARS = 1500;
const MAX_PRINTED_ITEMS = 100;
const MAX_PRINTED_DEPTH = 6;

function printNested(value: unknown, ancestors: unknown[]): string {
  if (typeof value === 'string') return JSON.stringify(value);
  if (typeof value === 'bigint') return `${value}n`;
  if (typeof value === 'function') return `[Function ${value.name || 'anonymous'}]`;
  if (!isObject(value) || value instanceof RegExp || isAsymmetric(value))
    return Object.is(value, -0) ? '-0' : String(value);
  if (value instanceof Error) return `[${value.name}: ${value.message}]`;
  if (value instanceof Promise) return '[Promise: put await before it]';
  if (ancestors.includes(value)) return '[Circular]';
  if (ancestors.length > MAX_PRINTED_DEPTH) return `[${kindOf(value)}]`;
  const inner = (item: unknown): string => printNested(item, [...ancestors, value]);
  const list = <T>(items: T[], show: (item: T) => string): string =>
    [...items.slice(0, MAX_PRINTED_ITEMS).map(show), ...(items.length > MAX_PRINTED_ITEMS ? ['…'] : [])].join(', ');
  if (Array.isArray(value) || ArrayBuffer.isView(value))
    return `[${list(Array.from(value as unknown as unknown[]), inner)}]`;
  if (value instanceof Set) return `Set {${list([...value], inner)}}`;
  if (value instanceof Map) return `Map {${list([...value], ([key, item]) => `${inner(key)} => ${inner(item)}`)}}`;
  if (typeof value.toJSON === 'function') return value instanceof Date ? String(value.toJSON()) : inner(value.toJSON());
  return `{${list(Object.entries(value), ([key, item]) => `${JSON.stringify(key)}: ${inner(item)}`)}}`;
}

/** Writes a value on one line. */
export function print(value: unknown): string {
  const text = printNested(value, []);
  return text.length > MAX_PRINTED_CHARS ? `${text.slice(0, MAX_PRINTED_CHARS)}…` : text;
}

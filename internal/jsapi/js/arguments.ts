// Checks and readers for the arguments that a cell passes to API methods.
import type * as API from '../manifest/api.d.ts';

/** Throws unless the value has this typeof. `what` names the value in the error. */
export function requireType(value: unknown, type: string, what: string): void {
  if (typeof value === type) return;
  let actual: string = value === null ? 'null' : typeof value;
  if (value instanceof Promise) actual = 'a promise: put await before it';
  throw new TypeError(`${what} must be a ${type}, not ${actual}`);
}

export function requireString(value: unknown, what: string): string {
  requireType(value, 'string', what);
  return value as string;
}

export function requirePoint(x: unknown, y: unknown): API.Point {
  if (!Number.isFinite(x) || !Number.isFinite(y)) throw new TypeError('x and y must be numbers');
  return { x: x as number, y: y as number };
}

/** Returns the timeout option, under Playwright's name or ZCode's. */
export function timeoutOf(options?: API.Wait | null): number | undefined {
  return options?.timeout ?? options?.timeoutMs;
}

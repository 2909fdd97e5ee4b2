// The object through which Go calls wheelhouse's scripts in a page's own world. See injected.CallOf.
import { PAGE_GLOBAL } from './operations.gen.ts';

/** Adds functions to the object. A script may run twice in one document, and its first run wins. */
export function provide(functions: Record<string, unknown>): void {
  if (!Object.hasOwn(globalThis, PAGE_GLOBAL))
    Object.defineProperty(globalThis, PAGE_GLOBAL, { value: { parse: JSON.parse } });
  const shared = Reflect.get(globalThis, PAGE_GLOBAL) as Record<string, unknown>;
  for (const [name, value] of Object.entries(functions)) shared[name] ??= value;
}

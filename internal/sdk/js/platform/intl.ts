// Intl, for en-US. It is loaded at its first use, since most cells have none.
import { native } from '../host.ts';

interface Collation {
  numeric?: boolean;
  sensitivity?: string;
}

function collate(a: unknown, b: unknown, options: Collation = {}): number {
  return Number(native('collate', String(a), String(b), options.numeric ? 'numeric' : '', options.sensitivity ?? ''));
}

function Collator(_locales?: unknown, options?: Collation): object {
  return { compare: (a: unknown, b: unknown): number => collate(a, b, options) };
}

const LOCALIZED: Array<[object, string]> = [
  [Number.prototype, 'toLocaleString'],
  [BigInt.prototype, 'toLocaleString'],
  [Date.prototype, 'toLocaleString'],
  [Date.prototype, 'toLocaleDateString'],
  [Date.prototype, 'toLocaleTimeString'],
];

let loaded = false;

function load(): unknown {
  if (!loaded) {
    loaded = true;
    Reflect.deleteProperty(globalThis, 'Intl');
    native('intl'); // replaces the methods below too
    Object.assign(Intl, { Collator });
  }
  return Intl;
}

function define(owner: object, name: string, value: unknown): void {
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

export function installIntl(): void {
  Object.defineProperty(globalThis, 'Intl', { configurable: true, get: load });
  for (const [prototype, name] of LOCALIZED) {
    define(prototype, name, function (this: unknown, ...args: unknown[]): unknown {
      load();
      return Reflect.get(prototype, name).apply(this, args);
    });
  }
  define(String.prototype, 'localeCompare', function (this: string, other: unknown, _locales?: unknown, options?: Collation): number {
    return collate(this, other, options);
  });
}

// Intl and the toLocale* methods. Each either honours its locale and options, or throws.
//
// QuickJS's own formatters know only en-US, and silently use it for every locale. The files in
// ./intl build other locales on top of them. They are loaded on first use, since most cells need
// none.
import { native } from '../host.ts';
import { part } from '../parts.ts';
import type { DateMethod } from './intl/dates.ts';
import type { Formatter } from './intl/locale.ts';

type Method = (this: unknown, ...args: never[]) => unknown;

/** QuickJS's own constructors, which support only en-US. */
type Engine = Pick<typeof Intl, 'DateTimeFormat' | 'NumberFormat'>;

let engine: Engine | undefined;

function define(owner: object, name: string, value: unknown): void {
  Object.defineProperty(owner, name, { value, writable: true, configurable: true });
}

/**
 * Returns a replacement for one of QuickJS's Intl constructors, whose instances come from `make`.
 * As in a browser, it can be called with or without new.
 */
function constructorOf(
  base: { name: string; prototype: object },
  make: Method,
  has: (locale: string) => boolean,
): Method {
  function construct(locales: never, options: never): unknown {
    return make.call(undefined, locales, options);
  }
  define(construct, 'name', base.name);
  define(construct, 'supportedLocalesOf', (locales: unknown) => part('intl').supportedLocales(locales, has));
  construct.prototype = base.prototype;
  define(base.prototype, 'constructor', construct);
  return construct;
}

function load(): Engine {
  if (engine) return engine;
  Reflect.deleteProperty(globalThis, 'Intl');
  native('intl');
  const { DateTimeFormat, NumberFormat } = Intl;
  engine = { DateTimeFormat, NumberFormat };
  const makeDates = (locales: unknown, options?: Intl.DateTimeFormatOptions): Formatter =>
    part('intl').dateFormatter(DateTimeFormat, part('intl').localeOf(locales), options, 'format');
  const makeNumbers = (locales: unknown, options?: Intl.NumberFormatOptions): Formatter =>
    part('intl').numberFormatter(NumberFormat, part('intl').localeOf(locales), options);
  define(Intl, 'DateTimeFormat', constructorOf(DateTimeFormat, makeDates, part('intl').hasDateFormats));
  define(Intl, 'NumberFormat', constructorOf(NumberFormat, makeNumbers, part('intl').hasNumberFormats));
  define(Intl, 'Collator', part('intl').Collator);
  defineFormattingMethods(); // native('intl') has just replaced them with QuickJS's own
  return engine;
}

/**
 * Caches the formatters that have no options, since cells often format every row of a table alike.
 */
const plainFormatters = new Map<string, Formatter>();

function cached(kind: string, locale: string, options: unknown, make: () => Formatter): Formatter {
  if (options !== undefined) return make();
  const key = `${kind} ${locale}`;
  const formatter = plainFormatters.get(key) ?? make();
  plainFormatters.set(key, formatter);
  return formatter;
}

function defineFormattingMethods(): void {
  for (const { prototype } of [Number, BigInt]) {
    define(
      prototype,
      'toLocaleString',
      function (this: number, locales?: unknown, options?: Intl.NumberFormatOptions): string {
        const locale = part('intl').localeOf(locales);
        return cached('number', locale, options, () =>
          part('intl').numberFormatter(load().NumberFormat, locale, options),
        ).format(this.valueOf());
      },
    );
  }
  for (const name of ['toLocaleString', 'toLocaleDateString', 'toLocaleTimeString'] satisfies DateMethod[]) {
    define(
      Date.prototype,
      name,
      function (this: Date, locales?: unknown, options?: Intl.DateTimeFormatOptions): string {
        const time = this.getTime();
        if (Number.isNaN(time)) return 'Invalid Date';
        const locale = part('intl').localeOf(locales);
        return cached(name, locale, options, () =>
          part('intl').dateFormatter(load().DateTimeFormat, locale, options, name),
        ).format(time);
      },
    );
  }
}

/** Replaces QuickJS's version, which passes neither the locale nor the options to the items. */
function itemsToLocaleString(this: ArrayLike<number | null | undefined>, locales?: string, options?: object): string {
  return Array.from(this, (item) => item?.toLocaleString(locales, options) ?? '').join(',');
}

export function installIntl(): void {
  Object.defineProperty(globalThis, 'Intl', { configurable: true, get: () => load() && Intl });
  defineFormattingMethods();
  define(Array.prototype, 'toLocaleString', itemsToLocaleString);
  define(Object.getPrototypeOf(Uint8Array.prototype), 'toLocaleString', itemsToLocaleString);
  define(
    String.prototype,
    'localeCompare',
    function (this: string, other: unknown, locales?: unknown, options?: object): number {
      return part('intl').comparator(locales, options)(this, other);
    },
  );
  define(String.prototype, 'toLocaleUpperCase', function (this: string, locales?: unknown): string {
    return part('intl').changeCase(String(this), part('intl').localeOf(locales), 'upper');
  });
  define(String.prototype, 'toLocaleLowerCase', function (this: string, locales?: unknown): string {
    return part('intl').changeCase(String(this), part('intl').localeOf(locales), 'lower');
  });
}

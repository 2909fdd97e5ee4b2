// Parses locale arguments, and rejects the locales and options that are not supported.

export const DEFAULT_LOCALE = 'en-US';

export interface Part {
  type: string;
  value: string;
}

/** What Intl.DateTimeFormat and Intl.NumberFormat have in common. */
export interface Formatter {
  format(value?: number): string;
  formatToParts(value?: number): Part[];
  resolvedOptions(): object;
}

/** The locale that a bare language tag stands for, among the supported ones. */
const USUAL_LOCALES = 'de-DE en-US es-ES fr-FR it-IT ja-JP ko-KR nl-NL pl-PL pt-BR ru-RU sv-SE zh-CN';

function tagsOf(locales: unknown): unknown[] {
  if (locales === null) throw new TypeError('a locale must be a string or a list of strings, not null');
  if (locales === undefined) return [];
  return typeof locales === 'string' ? [locales] : Array.from(locales as ArrayLike<unknown>);
}

function canonical(tag: unknown): string {
  if (typeof tag !== 'string' || !/^([a-z]{2,3}|[a-z]{5,8})(-[a-z\d]{1,8})*$/i.test(tag)) {
    throw new RangeError(`${JSON.stringify(tag)} is not a locale. Give a tag such as 'en-GB'`);
  }
  const [language = '', ...rest] = tag.toLowerCase().split('-');
  // 'default' is a common way to skip the argument. It names no language, so browsers use their
  // default.
  if (language === 'default' || (language === 'und' && rest.length === 0)) return DEFAULT_LOCALE;
  if (rest.length === 0)
    return USUAL_LOCALES.split(' ').find((locale) => locale.startsWith(`${language}-`)) ?? language;
  return [language, ...rest.map((subtag, i) => (i === 0 && subtag.length === 2 ? subtag.toUpperCase() : subtag))].join(
    '-',
  );
}

/**
 * Returns the locale that an argument asks for, such as 'de-DE' for 'de'. For a list it returns the
 * first entry: a browser would use that one, so falling back to another would give a different
 * result.
 */
export function localeOf(locales: unknown): string {
  const [first] = tagsOf(locales);
  return first === undefined ? DEFAULT_LOCALE : canonical(first);
}

export function supportedLocales(locales: unknown, has: (locale: string) => boolean): unknown[] {
  return tagsOf(locales).filter((tag) => has(canonical(tag)));
}

export function optionsOf<T extends object>(options: T | undefined): Partial<T> {
  if (options === null) throw new TypeError('the options must be an object, not null');
  return options ?? {};
}

/** Returns the error for an unsupported locale or option. `what` completes "a cell cannot ...". */
export function refusal(what: string): RangeError {
  return new RangeError(
    `a cell cannot ${what}. A page can: make the same call inside page.evaluate(). Or put the text together yourself`,
  );
}

/** Throws if the option is set to a value that is not supported. */
export function requireOneOf(options: object, name: string, obeyed: unknown[]): void {
  const value = Reflect.get(options, name);
  if (value !== undefined && !obeyed.includes(value)) throw refusal(`obey { ${name}: ${JSON.stringify(value)} }`);
}

/** Overrides the methods of an en-US formatter so that it produces another locale's output. */
export function localize(formatter: Formatter, resolved: object, formatToParts: (value?: number) => Part[]): Formatter {
  const format = (value?: number): string =>
    formatToParts(value)
      .map((part) => part.value)
      .join('');
  for (const [name, value] of Object.entries({ format, formatToParts, resolvedOptions: () => ({ ...resolved }) })) {
    Object.defineProperty(formatter, name, { value, writable: true, configurable: true });
  }
  return formatter;
}

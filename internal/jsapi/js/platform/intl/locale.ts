// Reads the locale argument, and refuses what a cell cannot obey.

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

/** What a bare language stands for, among those that have formats. */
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
  // 'default' is a common way to skip the argument. No language has that name, so browsers use their own.
  if (language === 'default' || (language === 'und' && rest.length === 0)) return DEFAULT_LOCALE;
  if (rest.length === 0)
    return USUAL_LOCALES.split(' ').find((locale) => locale.startsWith(`${language}-`)) ?? language;
  return [language, ...rest.map((subtag, i) => (i === 0 && subtag.length === 2 ? subtag.toUpperCase() : subtag))].join(
    '-',
  );
}

/**
 * Returns the locale that an argument asks for, such as 'de-DE' for 'de'. Of a list, that is the
 * first: a browser has data for it, so to fall back on the second would give another result.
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

/** `what` follows "a cell cannot". */
export function refusal(what: string): RangeError {
  return new RangeError(
    `a cell cannot ${what}. A page can: make the same call inside page.evaluate(). Or put the text together yourself`,
  );
}

/** Refuses an option that is given with any value but those that are obeyed. */
export function requireOneOf(options: object, name: string, obeyed: unknown[]): void {
  const value = Reflect.get(options, name);
  if (value !== undefined && !obeyed.includes(value)) throw refusal(`obey { ${name}: ${JSON.stringify(value)} }`);
}

/** Makes one of the engine's formatters give another locale's parts. */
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

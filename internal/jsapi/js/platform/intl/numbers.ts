// Formats numbers, percentages and currencies for other locales, by rearranging the parts that the
// en-US formatter produces.
import { DEFAULT_LOCALE, type Formatter, localize, optionsOf, type Part, refusal, requireOneOf } from './locale.ts';

const NO_BREAK = '\u00a0';
const NARROW = '\u202f';

/** How a locale differs from en-US. */
interface Conventions {
  decimal?: string;
  group?: string;
  minus?: string;
  /** 'min2' leaves four-digit numbers ungrouped. 'indian' groups by two above the thousands. */
  grouping?: 'min2' | 'indian';
  beforePercent?: string;
  /** The position of the currency symbol. By default it comes directly before the amount. */
  currency?: 'after' | 'spacedBefore';
  /** The symbols of the currencies that can be formatted. */
  symbols?: Record<string, string>;
}

/** Builds the table on each call, so that a cell which formats nothing does not pay for it. */
function conventionsOf(locale: string): Conventions | undefined {
  const commaAndDot = { decimal: ',', group: '.' };
  const commaAndSpace = { decimal: ',', group: NO_BREAK };
  const table: Record<string, Conventions> = {
    'en-GB': { symbols: { GBP: '£', EUR: '€', USD: 'US$' } },
    'en-IE': { symbols: { GBP: '£', EUR: '€', USD: 'US$' } },
    'en-CA': { symbols: { CAD: '$', GBP: '£', EUR: '€', USD: 'US$' } },
    'en-AU': { symbols: { AUD: '$' } },
    'en-NZ': { symbols: { NZD: '$' } },
    'en-SG': { symbols: { SGD: '$' } },
    'en-IN': { grouping: 'indian', symbols: { INR: '₹', USD: '$' } },
    'ja-JP': { symbols: { JPY: '￥', EUR: '€', USD: '$' } },
    'ko-KR': { symbols: { KRW: '₩', EUR: '€', USD: 'US$' } },
    'zh-CN': { symbols: { CNY: '¥', EUR: '€', USD: 'US$' } },
    'zh-TW': { symbols: { TWD: '$', EUR: '€', USD: 'US$' } },
    'es-MX': { symbols: { MXN: '$' } },
    'de-DE': { ...commaAndDot, beforePercent: NO_BREAK, currency: 'after', symbols: { EUR: '€', GBP: '£', USD: '$' } },
    'es-ES': {
      ...commaAndDot,
      grouping: 'min2',
      beforePercent: NO_BREAK,
      currency: 'after',
      symbols: { EUR: '€', USD: 'US$' },
    },
    'it-IT': { ...commaAndDot, grouping: 'min2', currency: 'after', symbols: { EUR: '€' } },
    'nl-NL': commaAndDot,
    'pt-BR': { ...commaAndDot, currency: 'spacedBefore', symbols: { BRL: 'R$', EUR: '€', USD: 'US$' } },
    'fr-FR': {
      decimal: ',',
      group: NARROW,
      beforePercent: NO_BREAK,
      currency: 'after',
      symbols: { EUR: '€', USD: '$US' },
    },
    'pl-PL': { ...commaAndSpace, grouping: 'min2', currency: 'after', symbols: { PLN: 'zł', EUR: '€' } },
    'ru-RU': {
      ...commaAndSpace,
      beforePercent: NO_BREAK,
      currency: 'after',
      symbols: { RUB: '₽', EUR: '€', USD: '$' },
    },
    'sv-SE': {
      ...commaAndSpace,
      minus: '\u2212',
      beforePercent: NO_BREAK,
      currency: 'after',
      symbols: { SEK: 'kr', EUR: '€' },
    },
  };
  return table[locale];
}

export const hasNumberFormats = (locale: string): boolean =>
  locale === DEFAULT_LOCALE || conventionsOf(locale) !== undefined;

function groupDigits(digits: string, conventions: Conventions, useGrouping: unknown): Part[] {
  const isMin2 = useGrouping === 'min2' || (useGrouping === 'auto' && conventions.grouping === 'min2');
  if (useGrouping === false || digits.length < (isMin2 ? 5 : 4)) return [{ type: 'integer', value: digits }];
  const groups = digits.split(conventions.grouping === 'indian' ? /(?=(?:\d\d)*\d{3}$)/ : /(?=(?:\d{3})+$)/);
  const separator = { type: 'group', value: conventions.group ?? ',' };
  return groups.flatMap((value) => [separator, { type: 'integer', value }]).slice(1);
}

function localParts(parts: Part[], conventions: Conventions, useGrouping: unknown, symbol?: string): Part[] {
  const ofType = (...types: string[]): Part[] => parts.filter((part) => types.includes(part.type));
  const literal = (value?: string): Part[] => (value ? [{ type: 'literal', value }] : []);
  if (ofType('nan').length > 0 && conventions.group) throw refusal('write NaN in another language');

  const digits = ofType('integer').reduce((all, part) => all + part.value, '');
  const sign = [
    ...ofType('plusSign'),
    ...ofType('minusSign').map(({ type }) => ({ type, value: conventions.minus ?? '-' })),
  ];
  const amount = [
    ...(digits ? groupDigits(digits, conventions, useGrouping) : ofType('nan', 'infinity')),
    ...ofType('decimal').map(({ type }) => ({ type, value: conventions.decimal ?? '.' })),
    ...ofType('fraction'),
    ...ofType('percentSign').flatMap((part) => [...literal(conventions.beforePercent), part]),
  ];
  if (symbol === undefined) return [...sign, ...amount];
  const currency = { type: 'currency', value: symbol };
  if (conventions.currency === 'after') return [...sign, ...amount, ...literal(NO_BREAK), currency];
  return [...sign, currency, ...literal(conventions.currency && NO_BREAK), ...amount];
}

export function numberFormatter(
  EnUS: typeof Intl.NumberFormat,
  locale: string,
  given?: Intl.NumberFormatOptions,
): Formatter {
  const options = optionsOf(given);
  const formatter = new EnUS(DEFAULT_LOCALE, options);
  // QuickJS accepts these options but ignores them.
  requireOneOf(options, 'numberingSystem', ['latn']);
  requireOneOf(options, 'roundingIncrement', [1]);
  requireOneOf(options, 'roundingPriority', ['auto']);
  if (options.style === 'currency') requireOneOf(options, 'currencyDisplay', ['symbol', 'narrowSymbol', 'code']);
  if (locale === DEFAULT_LOCALE) return formatter;

  const conventions = conventionsOf(locale);
  if (!conventions) throw refusal(`format numbers for the locale ${locale}`);
  const resolved = formatter.resolvedOptions();
  const symbol = conventions.symbols?.[resolved.currency ?? ''];
  const isPlainMoney =
    symbol !== undefined && resolved.currencyDisplay === 'symbol' && resolved.currencySign === 'standard';
  if (
    resolved.notation !== 'standard' ||
    resolved.style === 'unit' ||
    (resolved.style === 'currency' && !isPlainMoney)
  ) {
    throw refusal(`format numbers for ${locale} with ${JSON.stringify(options)}`);
  }
  const englishParts = formatter.formatToParts.bind(formatter);
  return localize(formatter, { ...resolved, locale }, (value) =>
    localParts(englishParts(value), conventions, resolved.useGrouping, symbol),
  );
}

// Formats dates and times for other locales, using the fields that the en-US formatter produces.
//
// Each locale maps CLDR skeletons to patterns. A skeleton, such as "yMd", says which fields the
// options ask for; a pattern, such as "dd/MM/y", lays them out. Month and day names are English
// only.
import { DEFAULT_LOCALE, type Formatter, localize, optionsOf, type Part, refusal, requireOneOf } from './locale.ts';

type Options = Intl.DateTimeFormatOptions;
type EnUS = typeof Intl.DateTimeFormat;

/** The calling method, which decides the default fields. */
export type DateMethod = 'format' | 'toLocaleString' | 'toLocaleDateString' | 'toLocaleTimeString';

interface Formats {
  /** Date patterns, keyed by skeleton or by dateStyle. */
  dates: Record<string, string>;
  /** The pattern for a numeric hour. A locale without it cannot format times. */
  hour?: 'H' | 'HH';
  /**
   * Set if the locale defaults to a 12-hour clock. Times are then supported only in 24-hour form.
   */
  has12Hours?: boolean;
  /** The separator between a numeric date and a time. */
  joiner?: string;
}

/** Derives a locale's numeric date patterns from its yMd pattern. */
function inDigits(pattern: string): Record<string, string> {
  const padded = pattern.replace(/d+/, 'dd').replace(/M+/, 'MM');
  return { yMd: pattern, yMMdd: padded, yyMMdd: padded.replace('y', 'yy') };
}

/** Builds the table on each call, so that a cell which formats nothing does not pay for it. */
function formatsOf(locale: string): Formats | undefined {
  const english = { y: 'y', MMMM: 'MMMM', EEEE: 'EEEE', EEE: 'EEE', yMMMM: 'MMMM y' };
  const dayFirst = { ...english, yMMMMd: 'd MMMM y', yMMMMdd: 'dd MMMM y', MMMMd: 'd MMMM', long: 'd MMMM y' };
  const shortMonths = {
    yMMMd: 'd MMM y',
    yMMMdd: 'dd MMM y',
    MMMd: 'd MMM',
    MMMdd: 'dd MMM',
    yMMM: 'MMM y',
    MMM: 'MMM',
    medium: 'd MMM y',
  };
  const monthFirst = { ...english, yMMMMd: 'MMMM d, y', MMMMd: 'MMMM d', long: 'MMMM d, y' };
  const table: Record<string, Formats> = {
    'en-GB': {
      dates: { ...dayFirst, ...shortMonths, ...inDigits('dd/MM/y'), short: 'dd/MM/y', MMdd: 'dd/MM' },
      hour: 'HH',
      joiner: ', ',
    },
    'en-IE': { dates: { ...dayFirst, ...inDigits('d/M/y') }, hour: 'HH', joiner: ', ' },
    'en-AU': { dates: { ...dayFirst, ...inDigits('dd/MM/y') }, hour: 'HH', has12Hours: true, joiner: ', ' },
    'en-NZ': { dates: { ...dayFirst, ...inDigits('d/MM/y') }, hour: 'HH', has12Hours: true, joiner: ', ' },
    'en-IN': { dates: { ...dayFirst, ...inDigits('d/M/y') }, hour: 'HH', has12Hours: true, joiner: ', ' },
    'en-CA': { dates: { ...monthFirst, ...inDigits('y-MM-dd') }, hour: 'HH', has12Hours: true, joiner: ', ' },
    'de-DE': { dates: inDigits('d.M.y'), hour: 'HH', joiner: ', ' },
    'es-ES': { dates: inDigits('d/M/y'), hour: 'H', joiner: ', ' },
    'fr-FR': { dates: inDigits('dd/MM/y'), hour: 'HH', joiner: ' ' },
    'it-IT': { dates: inDigits('dd/MM/y'), hour: 'HH', joiner: ', ' },
    'nl-NL': { dates: inDigits('d-M-y'), hour: 'HH', joiner: ', ' },
    'pl-PL': { dates: inDigits('d.MM.y'), hour: 'HH', joiner: ', ' },
    'pt-BR': { dates: inDigits('dd/MM/y'), hour: 'HH', joiner: ', ' },
    'ru-RU': { dates: inDigits('dd.MM.y'), hour: 'HH', joiner: ', ' },
    'sv-SE': { dates: inDigits('y-MM-dd'), hour: 'HH', joiner: ' ' },
    'ja-JP': { dates: inDigits('y/M/d'), hour: 'H', joiner: ' ' },
    'zh-CN': { dates: inDigits('y/M/d'), hour: 'HH', joiner: ' ' },
    'ko-KR': { dates: inDigits('y. M. d.') },
  };
  return table[locale];
}

export const hasDateFormats = (locale: string): boolean => locale === DEFAULT_LOCALE || formatsOf(locale) !== undefined;

/** Adds the method's default fields if the options name none. */
function withDefaults(options: Options, method: DateMethod): Options {
  const hasAny = (...names: Array<keyof Options>): boolean => names.some((name) => options[name] !== undefined);
  if (method === 'toLocaleDateString' && hasAny('timeStyle'))
    throw new TypeError('toLocaleDateString takes no timeStyle');
  if (method === 'toLocaleTimeString' && hasAny('dateStyle'))
    throw new TypeError('toLocaleTimeString takes no dateStyle');
  const hasDate = method !== 'toLocaleTimeString' && hasAny('weekday', 'year', 'month', 'day', 'dateStyle');
  const hasTime =
    method !== 'toLocaleDateString' &&
    hasAny('dayPeriod', 'hour', 'minute', 'second', 'fractionalSecondDigits', 'timeStyle');
  if (hasDate || hasTime) return options;
  const date: Options = { year: 'numeric', month: 'numeric', day: 'numeric' };
  const time: Options = { hour: 'numeric', minute: 'numeric', second: 'numeric' };
  if (method === 'toLocaleString') return { ...options, ...date, ...time };
  return { ...options, ...(method === 'toLocaleTimeString' ? time : date) };
}

function dateSkeleton({ year, month, weekday, day, dateStyle }: Options): string {
  const lengths = { numeric: 1, '2-digit': 2, short: 3, long: 4, narrow: 5 };
  const field = (letter: string, width?: keyof typeof lengths): string => letter.repeat(width ? lengths[width] : 0);
  return dateStyle ?? field('y', year) + field('M', month) + field('E', weekday) + field('d', day);
}

/**
 * Returns '' if the options ask for no time, and undefined if the locale has no matching pattern.
 */
function timePattern(formats: Formats, options: Options): string | undefined {
  const { hour, minute, second, timeStyle, hour12, hourCycle } = options;
  if (!hour && !minute && !second && !timeStyle) return '';
  const is24Hours = hour12 === undefined ? (hourCycle ?? (formats.has12Hours ? 'h12' : 'h23')) === 'h23' : !hour12;
  if (!formats.hour || !is24Hours) return undefined;
  if (timeStyle === 'short') return `${formats.hour}:mm`;
  if (timeStyle === 'medium') return `${formats.hour}:mm:ss`;
  if (hour && !minute && !second && formats.dates.EEEE) return 'HH'; // other languages add a word to an hour
  if (!hour || !minute) return undefined;
  // With a numeric hour and two-digit minutes, browsers pad the hour in some locales and not in others.
  if (hour === 'numeric' && (minute !== 'numeric' || second === '2-digit')) return undefined;
  return `${hour === '2-digit' ? 'HH' : formats.hour}:mm${second ? ':ss' : ''}`;
}

function patternOf(formats: Formats, options: Options): string | undefined {
  if (options.era || options.dayPeriod || options.timeZoneName || options.fractionalSecondDigits) return undefined;
  const skeleton = dateSkeleton(options);
  const date = skeleton && formats.dates[skeleton];
  const time = timePattern(formats, options);
  if (date === undefined || time === undefined) return undefined;
  if (!date || !time) return date || time;
  return /^(y+M{1,2}d+|short|medium)$/.test(skeleton) ? `${date}${formats.joiner}${time}` : undefined;
}

/** Returns a function that formats a timestamp with the pattern. */
function patternFiller(EnUS: EnUS, pattern: string, timeZone: string): (time?: number) => Part[] {
  const clock: Options = { hour: 'numeric', minute: 'numeric', second: 'numeric', hourCycle: 'h23' };
  const digits = new EnUS(DEFAULT_LOCALE, { timeZone, year: 'numeric', month: 'numeric', day: 'numeric', ...clock });
  const names = /MMM|E/.test(pattern)
    ? new EnUS(DEFAULT_LOCALE, { timeZone, month: 'long', weekday: 'long' })
    : undefined;
  const types: Record<string, string> = {
    y: 'year',
    M: 'month',
    d: 'day',
    E: 'weekday',
    H: 'hour',
    m: 'minute',
    s: 'second',
  };
  const tokens = pattern.match(/([a-z])\1*|[^a-z]+/gi) ?? [];

  return (time = Date.now()) => {
    const numbers = digits.formatToParts(time);
    const words = names?.formatToParts(time) ?? [];
    return tokens.map((token): Part => {
      const type = types[token.charAt(0)];
      if (!type) return { type: 'literal', value: token };
      const field = (token.length > 2 ? words : numbers).find((part) => part.type === type)?.value ?? '';
      if (token.length === 1) return { type, value: String(Number(field)) };
      if (token.length === 2) return { type, value: field.padStart(2, '0').slice(-2) };
      if (token.length === 3) return { type, value: field === 'September' ? 'Sept' : field.slice(0, 3) };
      return { type, value: field };
    });
  };
}

export function dateFormatter(EnUS: EnUS, locale: string, given: Options | undefined, method: DateMethod): Formatter {
  const options = withDefaults(optionsOf(given), method);
  const formatter = new EnUS(DEFAULT_LOCALE, options);
  const resolved = formatter.resolvedOptions();
  // QuickJS accepts these options but ignores them. It also has no time zone names, and would print
  // an offset instead.
  requireOneOf(options, 'calendar', ['gregory']);
  requireOneOf(options, 'numberingSystem', ['latn']);
  const isUTC = resolved.timeZone === 'UTC';
  requireOneOf(options, 'timeZoneName', ['short', 'shortOffset', 'longOffset', isUTC ? 'long' : 'short']);
  requireOneOf(options, 'timeStyle', ['short', 'medium', 'long', isUTC ? 'full' : 'long']);
  if (locale === DEFAULT_LOCALE) return formatter;

  const formats = formatsOf(locale);
  if (!formats) throw refusal(`format dates for the locale ${locale}`);
  const pattern = patternOf(formats, options);
  if (!pattern) throw refusal(`format dates for ${locale} with ${JSON.stringify(options)}`);
  const clock = pattern.includes('H') ? { hourCycle: 'h23', hour12: false } : {};
  return localize(formatter, { ...resolved, ...clock, locale }, patternFiller(EnUS, pattern, resolved.timeZone));
}

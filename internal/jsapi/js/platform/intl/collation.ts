// Locale-aware sorting and case conversion. Go does the comparison: see collator in natives.go.
import { native } from '../../core.ts';
import { localeOf, optionsOf, refusal, requireOneOf, supportedLocales } from './locale.ts';

/** The languages that use Unicode's default order, and those for which Go has a specific order. */
const ROOT_ORDER = /^(en|de|fr|it|nl|pt|id|ms|ga)$/;
const OWN_ORDER = /^(es|sv|fi|da|pl|cs|sk|hu|ro|tr|vi|ru|uk|el|ja|ko|zh)$/;

/** Matches the letters that a language sorts before Latin ones. Go's tables sort them after. */
function lettersSortedFirst(language: string): RegExp | undefined {
  if (language === 'ru' || language === 'uk') return /\p{Script=Cyrillic}/u;
  if (language === 'el') return /\p{Script=Greek}/u;
  if (language === 'ko') return /[\p{Script=Hangul}\p{Script=Han}]/u;
  return language === 'zh' ? /\p{Script=Han}/u : undefined;
}

/** Returns the language whose sort order a locale uses, or undefined if it is not supported. */
function sortingLanguage(locale: string): string | undefined {
  const [, language = ''] = /^(\w+)(-hans)?(-\w{2,3})?$/.exec(locale) ?? [];
  const differs = /^(fr-CA|zh-(TW|HK|MO))$/.test(locale);
  return !differs && (ROOT_ORDER.test(language) || OWN_ORDER.test(language)) ? language : undefined;
}

type Compare = (a: unknown, b: unknown) => number;

function swapCase(text: string): string {
  return text.replace(/\p{L}/gu, (letter) => {
    const swapped = letter === letter.toLowerCase() ? letter.toUpperCase() : letter.toLowerCase();
    const isPair = swapped.toLowerCase() === letter || swapped.toUpperCase() === letter; // false for ß and ı
    return isPair ? swapped : letter;
  });
}

/**
 * Compares two strings whose first difference is a `sortedFirst` letter against a Latin letter. For
 * any other strings it returns 0.
 */
function compareScripts(a: string, b: string, sortedFirst: RegExp): number {
  const [first, second] = [[...a.toLowerCase()], [...b.toLowerCase()]];
  const at = first.findIndex((letter, i) => letter !== second[i]);
  const [x = '', y = ''] = [first[at], second[at]];
  const latin = /\p{Script=Latin}/u;
  if (sortedFirst.test(x) && latin.test(y)) return -1;
  return latin.test(x) && sortedFirst.test(y) ? 1 : 0;
}

const compareByDefault: Compare = (a, b) => Number(native('collate', String(a), String(b), '', '', ''));

export function comparator(locales: unknown, given?: Intl.CollatorOptions): Compare {
  if (locales === undefined && given === undefined) return compareByDefault;
  const locale = localeOf(locales);
  const language = sortingLanguage(locale);
  if (!language) throw refusal(`sort for the locale ${locale}`);
  const options = optionsOf(given);
  requireOneOf(options, 'usage', language === 'en' ? ['sort', 'search'] : ['sort']);
  requireOneOf(options, 'collation', language === 'zh' ? ['default', 'pinyin'] : ['default']);
  requireOneOf(options, 'sensitivity', ['base', 'accent', 'case', 'variant']);
  requireOneOf(options, 'caseFirst', ['upper', 'lower', 'false']);

  const tag = ROOT_ORDER.test(language) ? '' : language;
  const sortedFirst = lettersSortedFirst(language);
  const isUpperFirst = (options.caseFirst ?? (language === 'da' ? 'upper' : 'lower')) === 'upper';
  const prepare = (value: unknown): string => {
    const text = options.ignorePunctuation ? String(value).replace(/[\p{P}\s]/gu, '') : String(value);
    return isUpperFirst ? swapCase(text) : text;
  };
  return (a, b) => {
    const [first, second] = [prepare(a), prepare(b)];
    if (language === 'ja' && /\p{Script=Han}/u.test(first + second)) throw refusal('sort kanji in Japanese order');
    const byScript = sortedFirst ? compareScripts(first, second, sortedFirst) : 0;
    return (
      byScript ||
      Number(native('collate', first, second, tag, options.numeric ? 'numeric' : '', options.sensitivity ?? ''))
    );
  };
}

export function Collator(locales?: unknown, options?: Intl.CollatorOptions): object {
  const compare = comparator(locales, options);
  const {
    usage = 'sort',
    sensitivity = 'variant',
    ignorePunctuation,
    collation = 'default',
    numeric,
    caseFirst = 'false',
  } = options ?? {};
  const resolved = {
    usage,
    sensitivity,
    ignorePunctuation: Boolean(ignorePunctuation),
    collation,
    numeric: Boolean(numeric),
    caseFirst,
  };
  return Object.assign(Object.create(Collator.prototype), {
    compare,
    resolvedOptions: () => ({ locale: localeOf(locales), ...resolved }),
  });
}
Collator.supportedLocalesOf = (locales: unknown): unknown[] =>
  supportedLocales(locales, (locale) => sortingLanguage(locale) !== undefined);

export function changeCase(text: string, locale: string, to: 'upper' | 'lower'): string {
  const [language] = locale.split('-');
  if (language === 'tr' || language === 'az') {
    if (to === 'upper') return text.replaceAll('i', 'İ').toUpperCase();
    return text
      .replace(/İ|I\u0307/g, 'i')
      .replaceAll('I', 'ı')
      .toLowerCase();
  }
  // Unsupported rules: Lithuanian keeps the dot of an accented i, Greek capitals drop their
  // accents, and Armenian has a ligature.
  const hasOwnRule =
    (language === 'lt' && /[ÌÍĨ\p{M}]/u.test(text)) ||
    (language === 'el' && to === 'upper' && /\p{Script=Greek}\p{M}/u.test(text.normalize('NFD'))) ||
    (language === 'hy' && to === 'upper' && text.includes('և'));
  if (hasOwnRule) throw refusal(`change the case of that text for the locale ${locale}`);
  return to === 'upper' ? text.toUpperCase() : text.toLowerCase();
}

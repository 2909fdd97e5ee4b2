// The code behind Intl, localeCompare and the toLocale* methods, which check their options here for en-US too.
export { Collator, changeCase, comparator } from '../platform/intl/collation.ts';
export { dateFormatter, hasDateFormats } from '../platform/intl/dates.ts';
export { localeOf, supportedLocales } from '../platform/intl/locale.ts';
export { hasNumberFormats, numberFormatter } from '../platform/intl/numbers.ts';

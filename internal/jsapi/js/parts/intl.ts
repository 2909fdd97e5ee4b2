// What Intl and the toLocale* methods need for other locales than en-US.
export { Collator, changeCase, comparator } from '../platform/intl/collation.ts';
export { dateFormatter, hasDateFormats } from '../platform/intl/dates.ts';
export { localeOf, supportedLocales } from '../platform/intl/locale.ts';
export { hasNumberFormats, numberFormatter } from '../platform/intl/numbers.ts';

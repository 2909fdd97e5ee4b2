// The matchers for plain values, and the asymmetric ones. None of them waits.
import {
  type AsymmetricMatcher,
  equals,
  firstDifference,
  isAsymmetric,
  isObject,
  type Mode,
  print,
} from './equality.ts';

/** What a matcher gets as `this`. */
export interface MatcherState {
  isNot: boolean;
  promise: '' | 'resolves' | 'rejects';
  timeout: number;
}

/** What a built-in matcher returns. `lines` follow the heading of a failure. */
export interface Verdict {
  pass: boolean;
  lines(): string[];
  expected?: unknown;
  actual?: unknown;
  /** The timeout of a matcher that waits, for the error's matcherResult. */
  timeout?: number;
}

// biome-ignore lint/suspicious/noExplicitAny: each matcher checks its own arguments
export type Matcher = (this: MatcherState, actual: any, ...args: any[]) => Verdict | Promise<Verdict>;

function verdict(
  state: MatcherState,
  pass: boolean,
  actual: unknown,
  expected: unknown,
  relation: string = '',
  ...more: string[]
): Verdict {
  const wanted = (): string => `Expected: ${state.isNot ? 'not ' : ''}${relation}${print(expected)}`;
  return { pass, actual, expected, lines: () => [wanted(), `Received: ${print(actual)}`, ...more] };
}

function requireThat(isValid: boolean, what: string, value: unknown): void {
  if (!isValid) throw new TypeError(`Matcher error: ${what}, not ${print(value)}`);
}

const isNumeric = (value: unknown): boolean => typeof value === 'number' || typeof value === 'bigint';

function is(test: (actual: unknown) => boolean): Matcher {
  return (actual) => ({ pass: test(actual), actual, lines: () => [`Received: ${print(actual)}`] });
}

function comparing(relation: string, test: (actual: number, expected: number) => boolean): Matcher {
  return function (actual, expected) {
    requireThat(isNumeric(actual), 'received value must be a number or bigint', actual);
    requireThat(isNumeric(expected), 'expected value must be a number or bigint', expected);
    return verdict(this, test(actual, expected), actual, expected, `${relation} `);
  };
}

function deeply(mode: Mode): Matcher {
  return function (actual, expected) {
    if (mode === 'subset') requireThat(isObject(actual) && isObject(expected), 'both values must be objects', actual);
    const place = firstDifference(actual, expected, mode);
    return verdict(
      this,
      place === undefined,
      actual,
      expected,
      '',
      ...(place ? [`They first differ at ${place}`] : []),
    );
  };
}

const isClose = (actual: number, expected: number, digits: number): boolean =>
  actual === expected || Math.abs(expected - actual) < 10 ** -digits / 2;

function fitsError(thrown: unknown, expected: unknown): boolean {
  const message = String(isObject(thrown) ? thrown.message : thrown);
  if (typeof expected === 'string') return message.includes(expected);
  if (typeof expected === 'function') return thrown instanceof expected;
  if (expected instanceof RegExp) return message.search(expected) >= 0;
  if (isAsymmetric(expected)) return expected.asymmetricMatch(thrown);
  return !isObject(expected) || expected.message === message;
}

function toThrow(this: MatcherState, actual: unknown, expected?: unknown): Verdict {
  let thrown = actual;
  if (this.promise !== 'rejects') {
    requireThat(
      typeof actual === 'function',
      'received value must be a function. For a promise, use .rejects.toThrow()',
      actual,
    );
    try {
      (actual as () => unknown)();
      return { pass: false, lines: () => ['Received function did not throw'] };
    } catch (error) {
      thrown = error;
    }
  }
  return verdict(this, fitsError(thrown, expected), thrown, expected ?? Error, 'to throw ');
}

function itemsOf(actual: unknown): unknown[] {
  requireThat(Symbol.iterator in Object(actual), 'received value must be a string, an array or a set', actual);
  return [...(actual as Iterable<unknown>)];
}

export const VALUE_MATCHERS: Record<string, Matcher> = {
  toBe(actual, expected) {
    const hint =
      isObject(actual) && actual !== expected && equals(actual, expected)
        ? ['They are equal, but not the same object. Use toEqual()']
        : [];
    return verdict(this, Object.is(actual, expected), actual, expected, '', ...hint);
  },
  toEqual: deeply('equal'),
  toStrictEqual: deeply('strict'),
  toMatchObject: deeply('subset'),
  toBeDefined: is((actual) => actual !== undefined),
  toBeUndefined: is((actual) => actual === undefined),
  toBeNull: is((actual) => actual === null),
  toBeNaN: is(Number.isNaN),
  toBeTruthy: is(Boolean),
  toBeFalsy: is((actual) => !actual),
  toBeGreaterThan: comparing('>', (a, b) => a > b),
  toBeGreaterThanOrEqual: comparing('>=', (a, b) => a >= b),
  toBeLessThan: comparing('<', (a, b) => a < b),
  toBeLessThanOrEqual: comparing('<=', (a, b) => a <= b),
  toBeCloseTo(actual, expected, digits = 2) {
    requireThat(typeof actual === 'number' && typeof expected === 'number', 'both values must be numbers', actual);
    return verdict(this, isClose(actual, expected, digits), actual, expected, `within ${10 ** -digits / 2} of `);
  },
  toBeInstanceOf(actual, expected) {
    requireThat(typeof expected === 'function', 'expected value must be a class', expected);
    return verdict(this, actual instanceof expected, actual, expected, 'an instance of ');
  },
  toContain(actual, expected) {
    if (typeof actual === 'string')
      requireThat(typeof expected === 'string', 'expected value must be a string', expected);
    const pass = typeof actual === 'string' ? actual.includes(expected) : itemsOf(actual).includes(expected);
    return verdict(this, pass, actual, expected, 'to contain ');
  },
  toContainEqual(actual, expected) {
    return verdict(
      this,
      itemsOf(actual).some((item) => equals(item, expected)),
      actual,
      expected,
      'to contain ',
    );
  },
  toHaveLength(actual, expected) {
    requireThat(
      typeof actual?.length === 'number',
      'received value must have a length. For a locator, use toHaveCount()',
      actual,
    );
    return verdict(
      this,
      actual.length === expected,
      actual,
      expected,
      'a length of ',
      `Received length: ${actual.length}`,
    );
  },
  toHaveProperty(actual, path, ...value) {
    requireThat(actual !== null && actual !== undefined, 'received value must be an object', actual);
    const keys: string[] = Array.isArray(path)
      ? path
      : String(path)
          .replace(/\[([^\]]*)\]/g, '.$1')
          .replace(/^\./, '')
          .split('.');
    const owner = keys.slice(0, -1).reduce((object, key) => object?.[key], actual);
    const key = keys.at(-1) as string;
    const hasIt = owner !== null && owner !== undefined && key in Object(owner);
    if (value.length === 0 || !hasIt) return verdict(this, hasIt, actual, path, 'the property ');
    return verdict(this, equals(owner[key], value[0]), owner[key], value[0], `at ${print(path)} `);
  },
  toMatch(actual, expected) {
    requireThat(typeof actual === 'string', 'received value must be a string', actual);
    const pass = expected instanceof RegExp ? actual.search(expected) >= 0 : actual.includes(expected);
    return verdict(this, pass, actual, expected, 'to match ');
  },
  toThrow,
  toThrowError: toThrow,
};

// biome-ignore lint/suspicious/noExplicitAny: a sample can be anything
type AsymmetricTest = (actual: any, ...samples: any[]) => boolean;

const PRIMITIVE_CLASSES: unknown[] = [String, Number, Boolean, BigInt, Symbol, Function];

export const ASYMMETRIC_TESTS: Record<string, AsymmetricTest> = {
  any(actual, type) {
    if (type === Object) return typeof actual === 'object';
    return actual instanceof type || (PRIMITIVE_CLASSES.includes(type) && typeof actual === type.name.toLowerCase());
  },
  anything: (actual) => actual !== null && actual !== undefined,
  arrayContaining: (actual, sample: unknown[]) =>
    sample.every((item) => Array.isArray(actual) && actual.some((other) => equals(other, item))),
  arrayOf: (actual, sample) => Array.isArray(actual) && actual.every((item) => equals(item, sample)),
  closeTo: (actual, sample, digits = 2) => typeof actual === 'number' && isClose(actual, sample, digits),
  objectContaining: (actual, sample) =>
    isObject(actual) && Reflect.ownKeys(sample).every((key) => key in actual && equals(actual[key], sample[key])),
  stringContaining: (actual, sample) => typeof actual === 'string' && actual.includes(sample),
  stringMatching: (actual, sample) => typeof actual === 'string' && actual.search(new RegExp(sample)) >= 0,
};

/** Returns the function that makes an asymmetric matcher, such as expect.stringContaining. */
export function asymmetric(
  name: string,
  test: AsymmetricTest,
  isNot: boolean,
): (...samples: unknown[]) => AsymmetricMatcher {
  return (...samples) => ({
    asymmetricMatch: (actual: unknown): boolean => test(actual, ...samples) !== isNot,
    toString: (): string => `${isNot ? 'not.' : ''}${name}(${samples.map(print).join(', ')})`,
  });
}

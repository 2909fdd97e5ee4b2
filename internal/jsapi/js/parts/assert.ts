// node:assert and node:assert/strict.
import { equals, firstDifference, isObject, type Mode, print } from '../expect/equality.ts';

type Message = string | Error | undefined;

class AssertionError extends Error {
  override name = 'AssertionError';
  readonly code = 'ERR_ASSERTION';

  constructor({ message, ...details }: { message?: string; actual?: unknown; expected?: unknown; operator?: string }) {
    super(message);
    Object.assign(this, details);
  }
}

function failWith(message: Message, generated: string, operator: string, actual?: unknown, expected?: unknown): never {
  throw message instanceof Error
    ? message
    : new AssertionError({ message: message ?? generated, actual, expected, operator });
}

/** Returns an assertion about two values. `wanted` completes "Expected values to be". */
function comparison(operator: string, wanted: string, test: (actual: never, expected: never) => boolean, mode?: Mode) {
  return (actual: unknown, expected: unknown, message?: Message): void => {
    if (test(actual as never, expected as never)) return;
    const place = mode && firstDifference(actual, expected, mode);
    const generated = `Expected values to be ${wanted}:\nactual:   ${print(actual)}\nexpected: ${print(expected)}`;
    failWith(message, place ? `${generated}\nThey first differ at ${place}` : generated, operator, actual, expected);
  };
}

// biome-ignore lint/suspicious/noDoubleEquals: that is what assert.equal does
const isLooselyEqual = (a: unknown, b: unknown): boolean => a == b || Object.is(a, b);

function fitsError(thrown: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return expected.test(String(thrown));
  if (typeof expected === 'function') {
    const isClass = expected === Error || expected.prototype instanceof Error;
    return isClass ? thrown instanceof expected : expected(thrown) === true;
  }
  if (!isObject(expected)) return true;
  const keys = [...Object.keys(expected), ...(expected instanceof Error ? ['name', 'message'] : [])];
  return keys.every((key) => {
    const [actual, wanted] = [Object(thrown)[key], expected[key]];
    return wanted instanceof RegExp && typeof actual === 'string'
      ? wanted.test(actual)
      : equals(actual, wanted, 'strict');
  });
}

/** An empty list means that nothing was thrown. */
type Outcome = [thrown?: unknown];

function outcomeOf(block: () => unknown): Outcome {
  if (typeof block !== 'function') throw new TypeError('The "fn" argument must be of type function');
  try {
    block();
    return [];
  } catch (thrown) {
    return [thrown];
  }
}

function asyncOutcomeOf(block: unknown): Promise<Outcome> {
  return Promise.resolve(typeof block === 'function' ? block() : block).then(
    (): Outcome => [],
    (thrown): Outcome => [thrown],
  );
}

function requireFailure(outcome: Outcome, what: string, expected?: unknown, message?: Message): void {
  const given = typeof expected === 'string' ? expected : message;
  if (outcome.length === 0) failWith(given, `Missing expected ${what}.`, 'throws', undefined, expected);
  const [thrown] = outcome;
  if (!fitsError(thrown, expected))
    failWith(
      given,
      `The ${what} is not as expected:\nactual:   ${print(thrown)}\nexpected: ${print(expected)}`,
      'throws',
      thrown,
      expected,
    );
}

function requireNoFailure(outcome: Outcome, what: string, message?: unknown): void {
  if (outcome.length > 0)
    failWith(
      typeof message === 'string' ? message : undefined,
      `Got unwanted ${what}: ${print(outcome[0])}`,
      'doesNotThrow',
      outcome[0],
    );
}

function ok(value: unknown, message?: Message): void {
  if (!value) failWith(message, `The expression evaluated to a falsy value: ${print(value)}`, '==', value, true);
}

const common = {
  AssertionError,
  ok,
  strictEqual: comparison('strictEqual', 'strictly equal', Object.is),
  notStrictEqual: comparison('notStrictEqual', 'strictly unequal', (a, b) => !Object.is(a, b)),
  deepStrictEqual: comparison('deepStrictEqual', 'strictly deep-equal', (a, b) => equals(a, b, 'strict'), 'strict'),
  notDeepStrictEqual: comparison('notDeepStrictEqual', 'not strictly deep-equal', (a, b) => !equals(a, b, 'strict')),
  match: comparison(
    'match',
    'a text and a pattern that it matches',
    (text: string, pattern: RegExp) => typeof text === 'string' && pattern.test(text),
  ),
  doesNotMatch: comparison(
    'doesNotMatch',
    'a text and a pattern that it does not match',
    (text: string, pattern: RegExp) => typeof text === 'string' && !pattern.test(text),
  ),
  fail: (message?: Message): never => failWith(message, 'Failed', 'fail'),
  ifError(value: unknown): void {
    if (value !== null && value !== undefined)
      failWith(undefined, `ifError got unwanted exception: ${print(value)}`, 'ifError', value);
  },
  throws: (block: () => unknown, expected?: unknown, message?: Message): void =>
    requireFailure(outcomeOf(block), 'exception', expected, message),
  doesNotThrow: (block: () => unknown, ...rest: unknown[]): void =>
    requireNoFailure(outcomeOf(block), 'exception', rest.at(-1)),
  rejects: async (block: unknown, expected?: unknown, message?: Message): Promise<void> =>
    requireFailure(await asyncOutcomeOf(block), 'rejection', expected, message),
  doesNotReject: async (block: unknown, ...rest: unknown[]): Promise<void> =>
    requireNoFailure(await asyncOutcomeOf(block), 'rejection', rest.at(-1)),
};

export const strict = Object.assign((value: unknown, message?: Message): void => ok(value, message), common, {
  equal: common.strictEqual,
  notEqual: common.notStrictEqual,
  deepEqual: common.deepStrictEqual,
  notDeepEqual: common.notDeepStrictEqual,
});
Object.assign(strict, { strict });

export const assert = Object.assign((value: unknown, message?: Message): void => ok(value, message), common, {
  strict,
  equal: comparison('==', 'loosely equal', isLooselyEqual),
  notEqual: comparison('!=', 'loosely unequal', (a, b) => !isLooselyEqual(a, b)),
  deepEqual: comparison('deepEqual', 'loosely deep-equal', (a, b) => equals(a, b, 'loose'), 'loose'),
  notDeepEqual: comparison('notDeepEqual', 'not loosely deep-equal', (a, b) => !equals(a, b, 'loose')),
});

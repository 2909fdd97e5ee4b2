// The expect() of Playwright Test.
import { chainOf, failLater, Locator, now, Page, parse, queryOf, sleep, stringify, timers, track } from '../core.ts';
import { equals, print } from '../expect/equality.ts';
import {
  ASYMMETRIC_TESTS,
  asymmetric,
  type Matcher,
  type MatcherState,
  VALUE_MATCHERS,
  type Verdict,
} from '../expect/value-matchers.ts';
import { WEB_MATCHERS } from '../expect/web-matchers.ts';

const DEFAULT_TIMEOUT_MS = 5000;
/** toPass has no limit in Playwright. Here it must time out before its cell does, to report its last error. */
const TO_PASS_TIMEOUT_MS = 20_000;
const DEFAULT_INTERVALS_MS = [100, 250, 500, 1000];

interface Settings {
  message?: string;
  timeout?: number;
  soft?: boolean;
}

interface Polling extends Settings {
  intervals?: number[];
}

/** What a matcher from expect.extend() returns. */
interface CustomVerdict extends Omit<Verdict, 'lines'> {
  message?: string | (() => string);
}

interface Assertion extends Settings, Omit<MatcherState, 'timeout'> {
  actual: unknown;
  polling?: Polling;
}

/** Calls `attempt` until it stops throwing. On a timeout, throws the last error's message and a line saying so. */
async function untilPassing(
  attempt: () => unknown,
  timeout: number,
  intervals: number[] = DEFAULT_INTERVALS_MS,
): Promise<void> {
  const began = now();
  const tooLate = `Timeout ${timeout}ms exceeded while waiting on the predicate`;
  let last: unknown = new Error('the function did not return');
  let timer = 0;
  const expired = new Promise<false>((resolve) => {
    if (timeout > 0) timer = timers.setTimeout(() => resolve(false), timeout);
  });
  const passes = async (): Promise<boolean> => {
    try {
      await attempt();
      return true;
    } catch (error) {
      last = error;
      return false;
    }
  };
  try {
    for (let i = 0; !(await Promise.race([passes(), expired])); i++) {
      const delay = intervals[Math.min(i, intervals.length - 1)] ?? 0;
      if (timeout > 0 && now() - began + delay >= timeout)
        throw new Error(`${(last as Error)?.message ?? last}\n\n${tooLate}`);
      await sleep(delay);
    }
  } finally {
    timers.clearTimeout(timer);
  }
}

async function toPass(this: MatcherState, callback: () => unknown, options: Polling = {}): Promise<Verdict> {
  if (typeof callback !== 'function')
    throw new TypeError('toPass takes a function, as in expect(async () => { ... }).toPass()');
  const mustFail = async (): Promise<void> => {
    const hasFailed = await new Promise((resolve) => resolve(callback())).then(
      () => false,
      () => true,
    );
    if (!hasFailed) throw new Error('the function kept passing');
  };
  try {
    await untilPassing(this.isNot ? mustFail : callback, options.timeout ?? TO_PASS_TIMEOUT_MS, options.intervals);
    return { pass: !this.isNot, lines: () => [] };
  } catch (error) {
    return { pass: this.isNot, lines: () => [(error as Error).message] };
  }
}

const matchers: Record<string, Matcher> = { ...VALUE_MATCHERS, ...WEB_MATCHERS, toPass };

const hint = (
  name: string,
  received: string = 'received',
  expected: string = 'expected',
  options?: { isNot?: boolean },
): string => `expect(${received})${options?.isNot ? '.not' : ''}.${name}(${expected})`;
const utils = { matcherHint: hint, printExpected: print, printReceived: print, stringify: print };

function failureOf(assertion: Assertion, name: string, argumentCount: number, verdict: Verdict | CustomVerdict): Error {
  const { actual, promise, message } = assertion;
  const subject = actual instanceof Locator ? 'locator' : actual instanceof Page ? 'page' : 'received';
  const hasExpected = name in VALUE_MATCHERS ? argumentCount > 0 : /^to(Have|Contain|Match)/.test(name);
  const heading = `expect(${subject})${promise && `.${promise}`}${assertion.isNot ? '.not' : ''}.${name}(${hasExpected ? 'expected' : ''}) failed`;
  const own = 'lines' in verdict ? undefined : verdict.message;
  const body =
    'lines' in verdict
      ? [heading, '', ...verdict.lines()].join('\n')
      : ((typeof own === 'function' ? own() : own) ?? heading);
  const text = message ? `${message}\n\n${body}` : body;
  const { pass, expected, timeout } = verdict;
  return Object.assign(new Error(text), {
    matcherResult: { name, pass, expected, actual: verdict.actual, timeout, message: text },
  });
}

/** Runs a matcher once. It returns a promise only if the matcher does. */
function check(assertion: Assertion, name: string, args: unknown[]): unknown {
  const { actual, isNot, promise, timeout = DEFAULT_TIMEOUT_MS } = assertion;
  const judge = (verdict: Verdict): void => {
    if (verdict.pass === isNot) throw failureOf(assertion, name, args.length, verdict);
  };
  const verdict = (matchers[name] as Matcher).call(
    { isNot, promise, timeout, equals, utils } as MatcherState,
    actual,
    ...args,
  );
  return verdict instanceof Promise ? verdict.then(judge) : judge(verdict);
}

async function checkSettled(assertion: Assertion, name: string, args: unknown[]): Promise<unknown> {
  const { actual, promise } = assertion;
  const [outcome] = await Promise.allSettled([typeof actual === 'function' ? actual() : actual]);
  const value = outcome.status === 'fulfilled' ? outcome.value : outcome.reason;
  if ((outcome.status === 'fulfilled') === (promise === 'resolves'))
    return check({ ...assertion, actual: value }, name, args);
  const how = promise === 'resolves' ? 'rejected instead of resolved' : 'resolved instead of rejected';
  throw failureOf(assertion, name, args.length, {
    pass: assertion.isNot,
    lines: () => [`Received promise ${how}: ${print(value)}`],
  });
}

function checkPolled(assertion: Assertion, polling: Polling, name: string, args: unknown[]): Promise<void> {
  if (name in WEB_MATCHERS) throw new TypeError(`expect.poll() does not support ${name}, which tries again by itself`);
  const attempt = async (): Promise<unknown> =>
    check({ ...assertion, actual: await (assertion.actual as () => unknown)() }, name, args);
  return untilPassing(attempt, polling.timeout ?? assertion.timeout ?? DEFAULT_TIMEOUT_MS, polling.intervals);
}

/** Puts an assertion on a page or a locator in the session's record, from which a test can be exported. */
async function recordPass({ actual, isNot }: Assertion, matcher: string, given: unknown[]): Promise<void> {
  if (!(actual instanceof Locator || actual instanceof Page)) return;
  const asData = (_: string, value: unknown): unknown => {
    if (value instanceof RegExp) return { $regExp: [value.source, value.flags] };
    return typeof value === 'function' || value instanceof Locator ? { $function: true } : value;
  };
  const query = actual instanceof Locator ? queryOf(actual) : undefined;
  try {
    await chainOf(actual).link.call('expect.passed', { query, matcher, isNot, args: parse(stringify(given, asData)) });
  } catch {
    // The assertion has passed, even if its page has closed since.
  }
}

function run(assertion: Assertion, name: string, args: unknown[]): unknown {
  const { polling, promise, soft } = assertion;
  const fail = (error: unknown): void => {
    if (!soft) throw error;
    failLater(error);
  };
  if (polling) return track(`expect.poll().${name}`, () => checkPolled(assertion, polling, name, args).catch(fail));
  if (promise) return track(`expect().${name}`, () => checkSettled(assertion, name, args).catch(fail));
  if (name in WEB_MATCHERS || name === 'toPass') {
    const passed = (): Promise<void> => recordPass(assertion, name, args);
    return track(`expect().${name}`, () => (check(assertion, name, args) as Promise<void>).then(passed, fail));
  }
  try {
    const result = check(assertion, name, args);
    return result instanceof Promise ? result.catch(fail) : result;
  } catch (error) {
    return fail(error);
  }
}

function matchersFor(assertion: Assertion): object {
  return new Proxy(
    {},
    {
      get(_, name: string | symbol): unknown {
        if (typeof name === 'symbol' || name === 'then') return undefined;
        if (name === 'toJSON') return (): string => 'Nothing was checked: call a matcher, as in expect(value).toBe(1)';
        if (name === 'not') return matchersFor({ ...assertion, isNot: !assertion.isNot });
        if (name === 'resolves' || name === 'rejects') return matchersFor({ ...assertion, promise: name });
        if (Object.hasOwn(matchers, name)) return (...args: unknown[]): unknown => run(assertion, name, args);
        throw new TypeError(`expect has no matcher ${name}. It has ${Object.keys(matchers).join(', ')}`);
      },
    },
  );
}

const settingsOf = (given: string | Polling | undefined): Polling =>
  typeof given === 'string' ? { message: given } : (given ?? {});

type Expect = ((actual: unknown, message?: string | Settings) => object) & Record<string, unknown>;

function makeExpect(settings: Settings): Expect {
  const begin = (actual: unknown, more: Partial<Assertion>): object =>
    matchersFor({ ...settings, ...more, actual, isNot: false, promise: '' });
  const made = ((actual, message) => begin(actual, settingsOf(message))) as Expect;
  const not: Record<string, unknown> = {};
  for (const [name, test] of Object.entries(ASYMMETRIC_TESTS)) {
    made[name] = asymmetric(name, test, false);
    not[name] = asymmetric(name, test, true);
  }
  Object.defineProperty(made, 'soft', { get: () => makeExpect({ ...settings, soft: true }) });
  return Object.assign(made, {
    not,
    configure: (more: Settings): Expect => makeExpect({ ...settings, ...more }),
    poll(read: unknown, options?: string | Polling): object {
      if (typeof read !== 'function')
        throw new TypeError('expect.poll() accepts only a function, as in expect.poll(() => locator.count())');
      const polling = settingsOf(options);
      return begin(read, { message: polling.message ?? settings.message, polling });
    },
    extend(custom: Record<string, Matcher>): Expect {
      Object.assign(matchers, custom);
      return made;
    },
  });
}

export const expect = makeExpect({});

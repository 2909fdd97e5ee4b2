// The matchers for locators, pages and responses. All but toBeOK retry until they pass or time out.
import type * as API from '../../manifest/api.d.ts';
import {
  chainOf,
  evaluate,
  Locator,
  now,
  Page,
  part,
  queryOf,
  setup,
  shotOf,
  sleep,
  stringify,
  URL,
  urlTest,
} from '../core.ts';
import { equals, isObject, print } from './equality.ts';
import type { Matcher, MatcherState, Verdict } from './value-matchers.ts';

interface Options extends API.Wait {
  signal?: { aborted: boolean };
  ignoreCase?: boolean;
  useInnerText?: boolean;
}

/** The result of reading the page once. `shown` replaces the printed value in a failure. */
interface Reading {
  matches: boolean;
  actual?: unknown;
  shown?: string;
  /** Set if there is no element, which fails the assertion with or without .not. */
  isMissing?: boolean;
}

const RETRY_DELAYS_MS = [20, 50, 100, 100, 250];

function requireOptions(options: object | undefined, ...known: string[]): void {
  if (options !== undefined && !isObject(options))
    throw new TypeError(`the options must be an object, not ${print(options)}`);
  const unknown = Object.keys(options ?? {}).find((key) => !['timeout', 'signal', ...known].includes(key));
  if (unknown)
    throw new TypeError(`this matcher has no option "${unknown}". It takes { ${['timeout', ...known].join(', ')} }`);
}

const NOT_FOUND = 'element(s) not found';
/** The prefix of an expected value that is a substring, by which describeFailure recognizes one. */
const TO_CONTAIN = 'to contain ';

/** Returns the lines of a failure, laid out as in Playwright. `seen` is undefined if there was no element. */
function describeFailure(
  subject: object,
  expected: unknown,
  wanted: string,
  seen: string | undefined,
  timeout: number,
): string[] {
  const isSubstring = typeof expected === 'string' && wanted.replace(/^not /, '').startsWith(TO_CONTAIN);
  const kind = expected instanceof RegExp ? ' pattern' : isSubstring ? ' substring' : '';
  const expectedLabel = `Expected${kind}: `;
  const gap = kind || seen === undefined ? ' ' : '  ';
  return [
    ...(subject instanceof Locator ? [`Locator:${gap}${chainOf(subject).label}`] : []),
    expectedLabel + (kind ? wanted.replace(TO_CONTAIN, '') : wanted),
    ...(seen === undefined ? [] : [`Received${kind && ' string'}:`.padEnd(expectedLabel.length) + seen]),
    `Timeout:${gap}${timeout}ms`,
    ...(seen === undefined ? [`Error: ${NOT_FOUND}`] : []),
  ];
}

async function retry(
  state: MatcherState,
  subject: object,
  options: Options | undefined,
  expected: unknown,
  wanted: string,
  read: () => Promise<Reading>,
): Promise<Verdict> {
  const timeout = options?.timeout ?? state.timeout;
  const began = now();
  for (let attempt = 0; ; attempt++) {
    const { matches, actual, shown, isMissing } = await read();
    const pass = isMissing ? state.isNot : matches;
    const remaining = timeout > 0 ? timeout - (now() - began) : Number.POSITIVE_INFINITY;
    if (pass === state.isNot && remaining > 0 && !options?.signal?.aborted) {
      await sleep(Math.min(remaining, RETRY_DELAYS_MS[attempt] ?? 250));
      continue;
    }
    const lines = (): string[] => {
      const seen = isMissing || shown === NOT_FOUND ? undefined : (shown ?? print(actual));
      return [
        ...describeFailure(subject, expected, (state.isNot ? 'not ' : '') + wanted, seen, timeout),
        ...(options?.signal?.aborted ? ['Error: The assertion was aborted'] : []),
      ];
    };
    return { pass, expected, actual, lines, timeout };
  }
}

function inspect<T>(locator: unknown, property: string, params: object = {}): Promise<T[]> {
  if (!(locator instanceof Locator))
    throw new TypeError(
      `this matcher can be only used with Locator object, not ${print(locator)}. Give expect() one, such as page.locator('h1')`,
    );
  return chainOf(locator).link.call('inspect', {
    query: queryOf(locator, undefined, 'wait'),
    property,
    isStrict: true,
    ...params,
  });
}

async function readOne<T>(values: Promise<T[]>, test: (value: T) => boolean): Promise<Reading> {
  const found = await values;
  return found.length === 0 ? { matches: false, isMissing: true } : { matches: test(found[0] as T), actual: found[0] };
}

/**
 * Returns a matcher for a state that an element is in or not. `names` names the state and its opposite.
 * The option named `flag` can ask for the opposite. `missingIs`, if given, is the state of a missing element.
 */
function stateMatcher(
  property: string,
  names: [string, string],
  isWanted: boolean,
  flag?: string,
  missingIs?: boolean,
): Matcher {
  return function (locator, options?: Options & Record<string, unknown>) {
    requireOptions(options, ...(flag ? [flag] : []));
    const wanted = (flag ? options?.[flag] : undefined) === false ? !isWanted : isWanted;
    const nameOf = (value: boolean): string => names[value ? 0 : 1];
    return retry(this, locator, options, nameOf(wanted), nameOf(wanted), async () => {
      const [found] = await inspect<boolean>(locator, property);
      const value = found ?? missingIs;
      if (value === undefined) return { matches: false, isMissing: true };
      return {
        matches: value === wanted,
        actual: nameOf(value),
        shown: found === undefined ? NOT_FOUND : nameOf(value),
      };
    });
  };
}

const normalize = (text: string): string =>
  text
    .replace(/[\u200b\u00ad]/g, '')
    .replace(/\s+/g, ' ')
    .trim();

interface TextRule {
  isPart?: boolean;
  /** Set if white space matters. */
  isExact?: boolean;
}

function textTest(
  expected: unknown,
  { isPart, isExact }: TextRule,
  ignoreCase?: boolean,
): (text: string | null) => boolean {
  if (expected instanceof RegExp) {
    const flags = ignoreCase === undefined ? expected.flags : expected.flags.replace('i', '') + (ignoreCase ? 'i' : '');
    return (text) => text !== null && text.search(new RegExp(expected.source, flags)) >= 0;
  }
  if (typeof expected !== 'string')
    throw new TypeError(`expected value must be a string or regular expression, not ${print(expected)}`);
  const fold = (text: string): string => (ignoreCase ? text.toLowerCase() : text);
  const prepare = (text: string): string => fold(isExact ? text : normalize(text));
  return (text) =>
    text !== null && (isPart ? prepare(text).includes(prepare(expected)) : prepare(text) === prepare(expected));
}

/** Tests a list item by item. With `isPart`, the list may have other items between those that are wanted. */
function listTest(tests: Array<(text: string) => boolean>, isPart?: boolean): (texts: string[]) => boolean {
  return (texts) => {
    if (!isPart) return texts.length === tests.length && texts.every((text, i) => tests[i]?.(text));
    return texts.reduce((found, text) => found + Number(tests[found]?.(text) ?? false), 0) === tests.length;
  };
}

/** Returns a matcher for a text of one element. With `takesList`, an array tests all the matches. */
function textMatcher(property: string, rule: TextRule & { name?: string; takesList?: boolean } = {}): Matcher {
  return function (locator, expected, options?: Options) {
    requireOptions(options, 'ignoreCase', ...(property === 'text' ? ['useInnerText'] : []));
    const source = options?.useInnerText ? 'innerText' : property;
    const wanted = (rule.isPart ? TO_CONTAIN : '') + print(expected);
    if (rule.takesList && Array.isArray(expected)) {
      const test = listTest(
        expected.map((item) => textTest(item, rule, options?.ignoreCase)),
        rule.isPart,
      );
      return retry(this, locator, options, expected, wanted, async () => {
        const actual = await inspect<string>(locator, source, { name: rule.name, isStrict: false });
        return { matches: test(actual), actual };
      });
    }
    const test = textTest(expected, rule, options?.ignoreCase);
    return retry(this, locator, options, expected, wanted, () =>
      readOne(inspect<string>(locator, source, { name: rule.name }), (text) => test(text ?? '')),
    );
  };
}

function requirePage(page: unknown): API.Page {
  if (!(page instanceof Page))
    throw new TypeError(`this matcher can be only used with Page object, not ${print(page)}. Write expect(page)`);
  return page;
}

function unindent(text: string): string {
  const lines = text.split(/\r?\n/).filter((line) => line.trim());
  const indent = /^\s*/.exec(lines[0] ?? '')?.[0].length ?? 0;
  return lines.map((line) => line.slice(indent)).join('\n');
}

const SHOT_OPTIONS = [
  'animations',
  'caret',
  'clip',
  'fullPage',
  'mask',
  'maskColor',
  'omitBackground',
  'scale',
  'stylePath',
];
const MAX_SNAPSHOT_CHARS = 4000;
const MIN_SCREENSHOT_TIMEOUT_MS = 10_000;

export const WEB_MATCHERS: Record<string, Matcher> = {
  toBeAttached: stateMatcher('attached', ['attached', 'detached'], true, 'attached', false),
  toBeVisible: stateMatcher('visible', ['visible', 'hidden'], true, 'visible', false),
  toBeHidden: stateMatcher('visible', ['visible', 'hidden'], false, undefined, false),
  toBeEnabled: stateMatcher('enabled', ['enabled', 'disabled'], true, 'enabled'),
  toBeDisabled: stateMatcher('enabled', ['enabled', 'disabled'], false),
  toBeEditable: stateMatcher('editable', ['editable', 'readOnly'], true, 'editable'),
  toBeEmpty: stateMatcher('empty', ['empty', 'notEmpty'], true),
  toBeFocused: stateMatcher('hasFocus', ['focused', 'inactive'], true),
  toHaveText: textMatcher('text', { takesList: true }),
  toContainText: textMatcher('text', { takesList: true, isPart: true }),
  toHaveClass: textMatcher('attribute', { name: 'class', takesList: true, isExact: true }),
  toHaveId: textMatcher('attribute', { name: 'id', isExact: true }),
  toHaveValue: textMatcher('value', { isExact: true }),
  toHaveRole: textMatcher('role'),
  toHaveAccessibleName: textMatcher('name'),
  toHaveAccessibleDescription: textMatcher('description'),
  toHaveAccessibleErrorMessage: textMatcher('errorMessage'),

  toBeChecked(locator, options?: Options & { checked?: boolean; indeterminate?: boolean }) {
    requireOptions(options, 'checked', 'indeterminate');
    if (options?.indeterminate && options.checked !== undefined)
      throw new TypeError("Can't assert indeterminate and checked at the same time");
    const nameOf = (state: unknown): string =>
      ({ true: 'checked', false: 'unchecked' })[String(state)] ?? 'indeterminate';
    const wanted = nameOf(options?.indeterminate ? 'mixed' : (options?.checked ?? true));
    return retry(this, locator, options, wanted, wanted, async () => {
      const reading = await readOne(inspect(locator, 'checkedState'), (state) => nameOf(state) === wanted);
      return { ...reading, actual: nameOf(reading.actual), shown: nameOf(reading.actual) };
    });
  },

  toBeInViewport(locator, options?: Options & { ratio?: number }) {
    requireOptions(options, 'ratio');
    return retry(this, locator, options, 'in viewport', 'in viewport', async () => {
      const [ratio = 0] = await inspect<number>(locator, 'viewportRatio');
      return {
        matches: ratio > 0 && ratio > (options?.ratio ?? 0) - 1e-9,
        actual: ratio,
        shown: `viewport ratio ${ratio}`,
      };
    });
  },

  toContainClass(locator, expected: string | string[], options?: Options) {
    requireOptions(options);
    const classesIn = (text: string | null): string[] => text?.match(/\S+/g) ?? [];
    const tests = [expected].flat().map((wanted) => {
      if (typeof wanted !== 'string')
        throw new TypeError('toContainClass takes class names. For a RegExp, use toHaveClass()');
      return (text: string): boolean => classesIn(wanted).every((name) => classesIn(text).includes(name));
    });
    const isStrict = !Array.isArray(expected);
    return retry(this, locator, options, expected, `to contain ${print(expected)}`, async () => {
      const actual = await inspect<string>(locator, 'attribute', { name: 'class', isStrict });
      return {
        matches: listTest(tests)(actual),
        actual: isStrict ? actual[0] : actual,
        isMissing: isStrict && actual.length === 0,
      };
    });
  },

  toHaveAttribute(locator, name: string, ...rest: unknown[]) {
    const hasValue = typeof rest[0] === 'string' || rest[0] instanceof RegExp || rest.length > 1;
    const [expected, options] = (hasValue ? rest : [undefined, rest[0]]) as [unknown, Options | undefined];
    requireOptions(options, 'ignoreCase');
    const test = hasValue
      ? textTest(expected, { isExact: true }, options?.ignoreCase)
      : (text: string | null): boolean => text !== null;
    const wanted = hasValue ? print(expected) : `to have the attribute ${name}`;
    return retry(this, locator, options, expected, wanted, () =>
      readOne(inspect<string | null>(locator, 'attribute', { name }), test),
    );
  },

  toHaveCount(locator, expected: number, options?: Options) {
    requireOptions(options);
    if (typeof expected !== 'number') throw new TypeError(`toHaveCount takes a number, not ${print(expected)}`);
    return retry(this, locator, options, expected, print(expected), async () => {
      const { length } = await inspect(locator, 'attached', { isStrict: false });
      return { matches: length === expected, actual: length };
    });
  },

  toHaveCSS(locator, name: string, expected, options?: Options & { pseudo?: string }) {
    requireOptions(options, 'pseudo');
    const test = textTest(expected, { isExact: true });
    return retry(this, locator, options, expected, print(expected), () =>
      readOne(inspect<string>(locator, 'css', { name, pseudo: options?.pseudo }), test),
    );
  },

  toHaveJSProperty(locator, name: string, expected, options?: Options) {
    requireOptions(options);
    const read = async (): Promise<unknown[]> => {
      await inspect(locator, 'attached'); // throws if several elements match
      return evaluate(
        locator,
        'all',
        '(all, path) => all.map((element) => path.reduce((value, key) => value?.[key], element))',
        String(name).split('.'),
      );
    };
    return retry(this, locator, options, expected, print(expected), () =>
      readOne(read(), (value) => equals(value, expected)),
    );
  },

  toHaveValues(locator, expected: unknown[], options?: Options) {
    requireOptions(options);
    const test = listTest(expected.map((value) => textTest(value, { isExact: true })));
    return retry(this, locator, options, expected, print(expected), () =>
      readOne(inspect<string[]>(locator, 'values'), test),
    );
  },

  toHaveTitle(page, expected, options?: Options) {
    requireOptions(options, 'ignoreCase');
    const test = textTest(expected, {}, options?.ignoreCase);
    return retry(this, page, options, expected, print(expected), () =>
      readOne(Promise.all([requirePage(page).title()]), test),
    );
  },

  toHaveURL(page, expected, options?: Options) {
    requireOptions(options, 'ignoreCase');
    const { baseURL } = chainOf(requirePage(page)).link.info;
    // With no baseURL, a path is resolved against the page's current URL.
    const textTestAt = (url: string): boolean => {
      const whole =
        typeof expected === 'string'
          ? (URL.parse(expected, baseURL ?? (expected.startsWith('/') ? url : undefined))?.href ?? expected)
          : expected;
      return textTest(whole, { isExact: true }, options?.ignoreCase)(url);
    };
    const test =
      typeof expected === 'string' || expected instanceof RegExp
        ? textTestAt
        : (url: string): boolean => urlTest(expected)(options?.ignoreCase ? url.toLowerCase() : url);
    return retry(this, page, options, expected, print(expected), () => readOne(Promise.resolve([page.url()]), test));
  },

  async toBeOK(response) {
    if (typeof response?.ok !== 'function')
      throw new TypeError(`toBeOK can be only used with a response, not ${print(response)}`);
    const text: string = response.ok() === this.isNot ? await response.text().catch(() => '') : '';
    const lines = (): string[] => [
      `Expected: ${this.isNot ? 'not ' : ''}a status from 200 to 299`,
      `Received: ${response.toJSON()}`,
      `Response text: ${print(text)}`,
    ];
    return { pass: response.ok(), actual: response.status(), lines };
  },

  toMatchAriaSnapshot(subject, ...args: unknown[]) {
    const [given, options] = (typeof args[0] === 'string' ? args : [undefined, args[0]]) as [
      string | undefined,
      (Options & { name?: string }) | undefined,
    ];
    requireOptions(options, 'name');
    if (given === undefined && options?.name === undefined)
      throw new TypeError(
        "toMatchAriaSnapshot takes YAML as locator.ariaSnapshot() gives it, or { name: 'file.aria.yml' }",
      );
    const { ariaTree, matchesTemplate, parseTemplate, toYAML } = part('aria');
    const expected = unindent(given ?? part('workspace').readText(options?.name as string));
    const template = parseTemplate(expected);
    return retry(this, subject, options, expected, `\n${expected}`, async () => {
      if (!(subject instanceof Page) && (await inspect(subject, 'attached')).length === 0)
        return { matches: false, isMissing: true };
      const tree = await ariaTree(subject);
      const actual = toYAML(tree);
      return { matches: matchesTemplate(tree, template), actual, shown: `\n${actual.slice(0, MAX_SNAPSHOT_CHARS)}` };
    });
  },

  async toHaveScreenshot(subject, name: string | string[], options: API.Shot & Options & Record<string, unknown> = {}) {
    const path = [name].flat().join('/');
    if (!/\.png$/i.test(path) || !(typeof name === 'string' || Array.isArray(name)))
      throw new TypeError(
        `toHaveScreenshot takes the path of a PNG file in ${setup.cwd}, such as 'home.png', which it writes the first time`,
      );
    requireOptions(options, ...SHOT_OPTIONS, 'maxDiffPixels', 'maxDiffPixelRatio', 'threshold');
    const { maxDiffPixels, maxDiffPixelRatio, threshold, timeout = this.timeout } = options;
    const style = [(options.stylePath ?? []) as string[]].flat().map(part('workspace').readText).join('\n');
    const element = subject instanceof Locator ? subject : undefined;
    const { link } = chainOf(element ?? requirePage(subject));
    // `timeout` limits the retries. A single screenshot gets at least MIN_SCREENSHOT_TIMEOUT_MS.
    const shotTimeout = timeout === 0 ? 0 : Math.max(timeout, MIN_SCREENSHOT_TIMEOUT_MS);
    const shot = shotOf(
      link,
      { animations: 'disabled', caret: 'hide', scale: 'css', ...options, style, timeout: shotTimeout },
      element,
    );
    const params = { shot, path, maxDiffPixels, maxDiffPixelRatio, threshold, isNot: this.isNot, timeoutMs: timeout };
    const { matches, detail } = await link.call<{ matches: boolean; detail: string }>('expect.screenshot', params);
    return {
      pass: matches,
      expected: path,
      timeout,
      lines: () => [`Expected: ${this.isNot ? 'not ' : ''}${stringify(path)}`, detail],
    };
  },
};

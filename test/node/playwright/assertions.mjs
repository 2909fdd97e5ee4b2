// Scripts about expect. Each matcher runs plainly and with .not. Playwright has toMatchAriaSnapshot
// and toHaveScreenshot only inside its test runner, so those are in the golden cells.

export async function matchersOfPagesAndLocators({ page, site, expect, say }) {
  await page.goto(`${site}/form`);
  await page.fill('#name', 'Tern');
  await page.selectOption('#quay', ['n', 's']);
  await page.check('#box');
  await page.evaluate(() => {
    document.querySelector('#name').setAttribute('aria-invalid', 'true');
    document.querySelector('#name').setAttribute('aria-errormessage', 'far');
  });
  const cases = [
    ['#hidden', 'toBeAttached'],
    ['#box', 'toBeChecked'],
    ['#box', 'toBeChecked', { checked: false }],
    ['#off', 'toBeDisabled'],
    ['#name', 'toBeEditable'],
    ['#empty', 'toBeEmpty'],
    ['#off', 'toBeEnabled'],
    ['#box', 'toBeFocused'],
    ['#nothing', 'toBeHidden'],
    ['#far', 'toBeInViewport'],
    ['#hidden', 'toBeVisible'],
    ['h1', 'toContainClass', 'blue'],
    ['h1', 'toContainText', 'now'],
    ['li', 'toContainText', ['one', 'three']],
    ['#name', 'toHaveAccessibleDescription', 'Yours'],
    ['#name', 'toHaveAccessibleErrorMessage', 'Far'],
    ['#name', 'toHaveAccessibleName', 'Name'],
    ['h1', 'toHaveAttribute', 'title', /head/i],
    ['h1', 'toHaveClass', 'big'],
    ['li', 'toHaveCount', 3],
    ['h1', 'toHaveCSS', 'color', 'rgb(0, 0, 255)'],
    ['h1', 'toHaveId', 'title'],
    ['#box', 'toHaveJSProperty', 'checked', true],
    ['h1', 'toHaveRole', 'heading'],
    ['h1', 'toHaveText', ' Book  now'],
    ['li', 'toHaveText', ['one', /two/]],
    ['#name', 'toHaveValue', 'Tern'],
    ['#quay', 'toHaveValues', ['n', /s/]],
    ['#nothing', 'toHaveText', 'a'],
    ['li', 'toBeVisible'],
    [page, 'toHaveTitle', 'Form'],
    [page, 'toHaveURL', /form$/],
    [page, 'toHaveURL', (url) => url.port === ''],
    [await page.request.get(`${site}/missing`), 'toBeOK'],
  ];
  const quick = expect.configure({ timeout: 1000 });
  const passes = (promise) =>
    promise.then(
      () => true,
      () => false,
    );
  const verdicts = cases.map(([target, matcher, ...args]) => {
    const matchers = quick(typeof target === 'string' ? page.locator(target) : target);
    return Promise.all([matcher, passes(matchers[matcher](...args)), passes(matchers.not[matcher](...args))]);
  });
  for (const verdict of await Promise.all(verdicts)) say(verdict);
}

export async function matchersOfValues({ expect, say }) {
  const refuse = () => {
    throw new TypeError('no berth');
  };
  const cases = [
    [0, 'toBe', -0],
    [0.1 + 0.2, 'toBeCloseTo', 0.3],
    [null, 'toBeDefined'],
    ['', 'toBeFalsy'],
    [2, 'toBeGreaterThan', 2],
    [2, 'toBeGreaterThanOrEqual', 2],
    [[], 'toBeInstanceOf', Array],
    [1n, 'toBeLessThan', 2],
    [2, 'toBeLessThanOrEqual', 1],
    [Number.NaN, 'toBeNaN'],
    [undefined, 'toBeNull'],
    [{}, 'toBeTruthy'],
    [undefined, 'toBeUndefined'],
    [new Set([1]), 'toContain', 1],
    [[{ a: 1 }], 'toContain', { a: 1 }],
    [[{ a: 1 }], 'toContainEqual', { a: 1 }],
    [{ a: 1, b: undefined }, 'toEqual', { a: 1 }],
    [{ a: 1, b: undefined }, 'toStrictEqual', { a: 1 }],
    [new Map([[1, [2]]]), 'toEqual', new Map([[1, [3]]])],
    ['abc', 'toHaveLength', 3],
    [{ a: [{ b: 1 }] }, 'toHaveProperty', 'a[0].b', 1],
    ['tide', 'toMatch', /^t/],
    [1, 'toMatch', /1/],
    [{ a: { b: 1, c: 2 } }, 'toMatchObject', { a: { b: 1 } }],
    [refuse, 'toThrow', 'berth'],
    [refuse, 'toThrowError', RangeError],
    [1, 'toEqual', expect.any(Number)],
    [null, 'toEqual', expect.anything()],
    [[1, 2], 'toEqual', expect.arrayContaining([2])],
    [[1, 'a'], 'toEqual', expect.arrayOf(expect.any(Number))],
    [0.301, 'toEqual', expect.closeTo(0.3)],
    [{ a: 1, b: 2 }, 'toEqual', expect.objectContaining({ a: 1 })],
    ['tide', 'toEqual', expect.not.stringContaining('id')],
    ['tide', 'toEqual', expect.stringMatching('^t')],
  ];
  const passes = (check) => {
    try {
      check();
      return true;
    } catch {
      return false;
    }
  };
  for (const [value, matcher, ...args] of cases)
    say(
      matcher,
      passes(() => expect(value)[matcher](...args)),
      passes(() => expect(value).not[matcher](...args)),
    );
}

export async function retrying({ expect, say, failure }) {
  let tries = 0;
  await expect.poll(() => ++tries, { intervals: [1] }).toBe(3);
  await expect(() => expect(++tries).toBe(6)).toPass({ intervals: [1] });
  await expect(Promise.resolve(tries)).resolves.toBe(6);
  await expect(Promise.reject(new Error('no berth'))).rejects.toThrow('berth');
  say(tries, await failure(expect.poll(() => 1, { timeout: 50, message: 'my words' }).toBe(2), 'my words'));
}

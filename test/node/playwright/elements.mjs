// Scripts about finding elements, acting on them and reading them.

export async function actionsOnEveryKindOfTarget({ browser, site, say }) {
  const context = await browser.newContext({ hasTouch: true });
  const page = await context.newPage();
  const file = { name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('a') };
  const steps = [
    ['click', '#go'],
    ['dblclick', '#go'],
    ['hover', '#go'],
    ['tap', '#go'],
    ['focus', '#name'],
    ['fill', '#name', 'Te'],
    ['press', '#name', 'End'],
    ['type', '#name', 'rn'],
    ['inputValue', '#name'],
    ['check', '#box'],
    ['isChecked', '#box'],
    ['uncheck', '#box'],
    ['setChecked', '#box', true],
    ['selectOption', '#quay', [{ label: 'South' }, { index: 0 }]],
    ['setInputFiles', '#file', file],
    ['dispatchEvent', '#go', 'ping'],
    ['getAttribute', '#title', 'class'],
    ['innerHTML', '#title'],
    ['innerText', '#title'],
    ['textContent', '#hidden'],
    ['isDisabled', '#off'],
    ['isEnabled', '#off'],
    ['isEditable', '#name'],
    ['isHidden', '#hidden'],
    ['isVisible', '#hidden'],
  ];
  const kinds = {
    page: (method, selector, args) => page[method](selector, ...args),
    frame: (method, selector, args) => page.frame('inner')[method](selector, ...args),
    locator: (method, selector, args) => page.locator(selector)[method](...args),
    handle: async (method, selector, args) => (await page.$(selector))[method](...args),
  };
  for (const [kind, call] of Object.entries(kinds)) {
    await page.goto(site + (kind === 'frame' ? '/frames' : '/form'));
    for (const [method, selector, ...args] of steps) say(kind, method, await call(method, selector, args));
    say(await page.frames().at(-1).evaluate('seen'));
  }
  await page.touchscreen.tap(20, 30);
  say(await page.evaluate('seen.slice(-2)'));
  await context.close();
}

export async function findingFromEveryKindOfRoot({ page, site, say }) {
  const queries = [
    ['getByAltText', 'boat'],
    ['getByLabel', 'Name'],
    ['getByPlaceholder', 'Tern'],
    ['getByRole', 'listitem'],
    ['getByTestId', 'head'],
    ['getByText', 'two'],
    ['getByTitle', 'Heading'],
    ['locator', 'button'],
  ];
  const find = async (root) => {
    for (const [method, text] of queries) say(method, await root[method](text).count());
    say(await root.frameLocator('iframe').owner().count());
  };
  await page.goto(`${site}/form`);
  await find(page);
  await find(page.locator('body'));
  await page.goto(`${site}/frames`);
  await find(page.frames()[1]);
  const frames = page.locator('iframe').contentFrame();
  await find(frames);
  for (const one of [frames.first(), frames.last(), frames.nth(0)]) say(await one.locator('h1').innerText());
}

export async function combiningLocators({ page, site, say }) {
  await page.goto(`${site}/form`);
  const items = page.locator('li');
  say(await items.allInnerTexts(), await items.allTextContents(), (await items.all()).length);
  for (const one of [items.first(), items.last(), items.nth(1), items.filter({ has: page.locator('a') })])
    say(await one.innerText());
  say(await items.and(page.getByText('one')).count(), await items.or(page.locator('h1')).count());
  say(await page.locator('p').visible().count(), await page.locator('a').within(items).count());
  say(items.page() === page, items.description(), items.describe('rows').description());
  say(items.first().toString(), page.getByRole('button', { name: 'Go' }).toString());
  for (const layout of [
    'button:right-of(#name)',
    'li:below(h1)',
    'h1:above(li)',
    'input:left-of(#go)',
    'button:near(#off)',
  ])
    say(layout, await page.locator(layout).evaluateAll((all) => all.map((one) => one.id || one.textContent)));
}

export async function otherActions({ page, site, say }) {
  await page.goto(`${site}/form`);
  const name = page.locator('#name');
  await name.pressSequentially('Tern');
  await name.selectText();
  say(await name.evaluate((input) => input.selectionEnd - input.selectionStart));
  await name.clear();
  await name.blur();
  say(await name.inputValue(), await page.evaluate('document.activeElement.tagName'));
  await page.locator('#from').dragTo(page.locator('#to'));
  await page.dragAndDrop('#from', '#to');
  await page.mainFrame().dragAndDrop('#from', '#to');
  await page.hover('#from');
  await page.mouse.down();
  await page.hover('#to');
  await page.hover('#to');
  await page.mouse.up();
  await page.locator('#to').drop({ data: { 'text/plain': 'cargo' } });
  say(await page.evaluate('seen'), await name.boundingBox());
  await name.highlight();
  await name.hideHighlight();
  await page.hideHighlight();
  await page.locator('#far').scrollIntoViewIfNeeded();
  say(await page.evaluate('scrollY > 1000'));
  for (const target of [page, name, await name.elementHandle()]) {
    const picture = await target.screenshot();
    say(picture.readUInt32BE(16), picture.readUInt32BE(20));
  }
  say((await page.pdf()).subarray(0, 4).toString());
}

export async function keyboardAndMouse({ page, site, say }) {
  await page.goto(`${site}/form`);
  const { x, y } = await page.locator('#name').boundingBox();
  await page.mouse.click(x + 5, y + 5);
  await page.keyboard.type('ab');
  await page.keyboard.down('Shift');
  await page.keyboard.press('KeyC');
  await page.keyboard.up('Shift');
  await page.evaluate(() => addEventListener('keydown', (event) => event.repeat && window.seen.push('repeat')));
  await page.keyboard.down('d');
  await page.keyboard.down('d');
  await page.keyboard.up('d');
  await page.keyboard.insertText('港');
  await page.mouse.dblclick(x + 5, y + 5);
  await page.mouse.move(20, 30, { steps: 2 });
  await page.mouse.down();
  await page.mouse.up();
  await page.mouse.wheel(0, 100);
  await page.waitForFunction('scrollY === 100');
  say(await page.inputValue('#name'), await page.evaluate('seen'));
}

export async function handles({ page, site, say, failure }) {
  await page.goto(`${site}/form`);
  const body = await page.locator('body').elementHandle();
  for (const root of [page, page.mainFrame(), body]) {
    say(await root.$('nothing'), (await root.$$('li')).length, await (await root.waitForSelector('li')).innerText());
    say(await root.$eval('li', (li, end) => li.textContent + end, '!'), await root.$$eval('li', (all) => all.length));
  }
  const object = await page.evaluateHandle(() => ({ berth: 12, node: document.body }));
  say([...(await object.getProperties()).keys()], await (await object.getProperty('berth')).jsonValue());
  say(object.asElement(), await (await object.evaluateHandle((o) => o.node)).asElement().evaluate((e) => e.tagName));
  say(await page.evaluate(({ o }) => o.berth, { o: object }), await object.evaluate((o, n) => o.berth + n, 1));
  await object.dispose();
  say(await failure(object.evaluate((o) => o.berth)));
  say(await (await page.mainFrame().evaluateHandle('1 + 1')).jsonValue());
  say(await (await page.locator('h1').evaluateHandle((h) => h.id)).jsonValue());
  const [first] = await page.locator('li').elementHandles();
  await first.waitForElementState('stable');
  await first.scrollIntoViewIfNeeded();
  await (await first.evaluateHandle((li) => li.firstChild)).asElement().click();
  await first.selectText();
  say(await page.evaluate('String(getSelection())'), await first.boundingBox());
  say((await first.ownerFrame()) === page.mainFrame(), await first.contentFrame());
  await page.goto(`${site}/frames`);
  say(await failure(first.evaluate((li) => li.id)), (await (await page.$('iframe')).contentFrame()).name());
}

export async function valuesThroughEvaluate({ page, say, failure }) {
  const cycle = { list: [] };
  cycle.list.push(cycle);
  const echo = (value) => page.evaluate((same) => same, value);
  const back = await echo(cycle);
  say(back.list[0] === back, Object.is(await echo(-0), -0), String(await echo(12n)), String(await echo(Number.NaN)));
  for (const typed of [new Uint8Array([1]), new Float32Array([1.5]), new BigInt64Array([2n])]) {
    const value = await echo(typed);
    say(value.constructor.name, String(value));
  }
  say((await echo(new Date(5))).getTime(), String(await echo(/a/gi)), (await echo(new URL('http://a.test/b'))).href);
  say((await echo(new TypeError('no'))).message, await echo({ gone: undefined, kept: null }));
  say(
    await failure(
      page.evaluate(() => Promise.reject(new Error('refused'))),
      'refused',
    ),
  );
}

export async function waiting({ page, site, say, failure }) {
  await page.goto(`${site}/form`);
  for (const root of [page, page.mainFrame()]) {
    await root.waitForTimeout(1);
    say(await (await root.waitForFunction((n) => n + 1, 1, { polling: 10 })).jsonValue());
    say(await root.waitForSelector('#hidden', { state: 'hidden' }));
  }
  await page.locator('#hidden').waitFor({ state: 'attached' });
  await page.locator('h1').waitForFunction((heading) => heading.id === 'title');
  page.setDefaultTimeout(100);
  page.setDefaultNavigationTimeout(150);
  say(await failure(page.click('#nothing'), 'Timeout 100ms exceeded'));
  say(await failure(page.waitForEvent('popup'), 'Timeout 100ms exceeded'));
  say(await failure(page.locator('li').click({ timeout: 5000 }), 'strict mode violation'));
  say(await failure(page.goto(`${site}/hang`), 'Timeout 150ms exceeded'));
}

export async function ariaSnapshots({ page, site, say }) {
  await page.goto(`${site}/form`);
  await page.check('#box');
  await page.fill('#name', 'a: b');
  say(await page.ariaSnapshot(), await page.locator('ul').ariaSnapshot({ depth: 1 }));
  say(await page.ariaSnapshotJSON(), await page.locator('h1').ariaSnapshotJSON({ boxes: true }));
  const ref = /"Go".*\[ref=(\w+)\]/.exec(await page.ariaSnapshot({ mode: 'ai' }))[1];
  say(await page.getByRef(ref).innerText());
}

export async function locatorHandlers({ page, site, say, failure }) {
  await page.goto(`${site}/form`);
  const cover = () =>
    page.evaluate(() =>
      document.body.insertAdjacentHTML(
        'beforeend',
        '<div id=ad style="position:fixed;inset:0" onclick="this.remove()">Ad</div>',
      ),
    );
  const ad = page.locator('#ad');
  await page.addLocatorHandler(ad, (found) => found.click());
  await cover();
  await page.click('#go');
  await page.removeLocatorHandler(ad);
  await cover();
  say(await failure(page.click('#go', { timeout: 200 })), await page.evaluate('seen'));
}

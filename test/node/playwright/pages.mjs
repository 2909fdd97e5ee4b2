// Scripts about pages, frames, contexts and their events.

export async function navigation({ page, site, say }) {
  for (const root of [page, page.mainFrame()]) {
    say((await root.goto(`${site}/form`)).status(), await root.title(), root.url());
    const [response] = await Promise.all([root.waitForNavigation(), root.click('a')]);
    await root.waitForURL('**/empty');
    await root.waitForLoadState();
    say(response.url(), await root.content());
    await root.setContent(`<script src="${site}/script.js"></script>`);
    say(await root.evaluate('window.loaded'));
  }
  await page.goto(`${site}/form`);
  await page.goto(`${site}/missing`);
  say((await page.goBack()).status(), (await page.goForward()).status(), (await page.reload()).status());
  say(await page.goto('data:text/html,<title>Inline</title>'), await page.title());
  const stalled = page.goto(`${site}/hang`).catch(() => 'interrupted');
  await page.waitForRequest('**/hang');
  say((await page.goto(`${site}/empty`)).ok(), await stalled);
}

export async function frames({ page, site, say }) {
  const events = [];
  for (const name of ['frameattached', 'framenavigated', 'framedetached']) page.on(name, () => events.push(name));
  await page.goto(`${site}/frames`);
  const [inner] = page.mainFrame().childFrames();
  say(
    inner.name(),
    inner.parentFrame() === page.mainFrame(),
    inner.page() === page,
    page.frame({ url: /form/ }) === inner,
  );
  await (await inner.frameElement()).evaluate((element) => element.remove());
  say(inner.isDetached(), page.frames().length, events);
}

export async function listenersOfEveryEmitter({ browser, context, page, site, say }) {
  await page.goto(`${site}/empty`);
  const [socket, worker] = await Promise.all([
    page.waitForEvent('websocket'),
    page.waitForEvent('worker'),
    page.evaluate(async () => {
      window.worker = new Worker('/worker.js');
      window.socket = new WebSocket(location.origin.replace('http', 'ws'));
      await new Promise((resolve) => window.socket.addEventListener('open', resolve));
    }),
  ]);
  const emitters = [
    [page, 'console', () => page.evaluate('console.log(1)')],
    [context, 'console', () => page.evaluate('console.log(1)')],
    [worker, 'console', () => Promise.all([worker.waitForEvent('console'), worker.evaluate('console.log(1)')])],
    [
      socket,
      'framereceived',
      () => Promise.all([socket.waitForEvent('framereceived'), page.evaluate("socket.send('a')")]),
    ],
    [browser, 'context', async () => (await browser.newContext()).close()],
  ];
  for (const [emitter, event, cause] of emitters) {
    const heard = [];
    const [a, b, c, d] = [...'abcd'].map((name) => () => heard.push(name));
    emitter.on(event, a);
    emitter.addListener(event, b);
    emitter.once(event, c);
    emitter.prependListener(event, d);
    await cause();
    emitter.off(event, a);
    emitter.removeListener(event, b);
    await cause();
    emitter.off(event, d);
    say(event, heard);
  }
  for (const [emitter, event, cause] of emitters.filter(([one]) => one !== worker && one !== socket)) {
    emitter.on(event, () => say('heard')).removeAllListeners(event);
    await cause();
  }
}

export async function consoleAndErrors({ context, page, site, say }) {
  await page.goto(`${site}/empty`);
  const [message] = await Promise.all([
    page.waitForEvent('console'),
    page.evaluate("console.warn('tide', 4, { a: 1 })"),
  ]);
  say(message.type(), message.text(), message.page() === page, message.worker(), typeof message.timestamp());
  say(await Promise.all(message.args().map((handle) => handle.jsonValue())), message.location().lineNumber);
  const [thrown] = await Promise.all([
    context.waitForEvent('weberror'),
    page.addScriptTag({ content: "throw new RangeError('deep')" }),
  ]);
  say(thrown.error().name, thrown.error().message, thrown.page() === page, thrown.location().line);
  const counts = async () => [
    (await page.consoleMessages()).filter((m) => m.type() === 'warning').length,
    (await page.pageErrors()).length,
  ];
  say(await counts());
  await page.clearConsoleMessages();
  await page.clearPageErrors();
  say(await counts());
}

export async function dialogsDownloadsAndChoosers({ page, site, say, folder, fs }) {
  await page.goto(`${site}/form`);
  page.once('dialog', (dialog) => {
    say(dialog.type(), dialog.message(), dialog.defaultValue(), dialog.page() === page);
    return dialog.accept('B2');
  });
  say(await page.evaluate("prompt('Berth?', 'A1')"));
  page.once('dialog', (dialog) => dialog.dismiss());
  say(await page.evaluate("confirm('Sure?')"));

  const [chooser] = await Promise.all([page.waitForEvent('filechooser'), page.click('#file')]);
  await chooser.setFiles({ name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('a') });
  say(chooser.isMultiple(), chooser.page() === page, await chooser.element().inputValue());

  const [download] = await Promise.all([page.waitForEvent('download'), page.evaluate("location.href = '/download'")]);
  say(download.url(), download.suggestedFilename(), download.page() === page, await download.failure());
  await download.saveAs(`${folder}/saved.txt`);
  say(fs.readFileSync(`${folder}/saved.txt`, 'utf8'), fs.readFileSync(await download.path(), 'utf8'));
  for await (const chunk of await download.createReadStream()) say(chunk.toString());
  await download.cancel();
  const path = await download.path();
  await download.delete();
  say(fs.existsSync(path));
}

export async function popupsAndClosing({ browser, site, say }) {
  const context = await browser.newContext();
  const events = [];
  for (const name of ['page', 'close']) context.on(name, () => events.push(name));
  const page = await context.newPage();
  await page.goto(`${site}/empty`);
  const [popup] = await Promise.all([page.waitForEvent('popup'), page.evaluate("void open('/form')")]);
  await page.bringToFront();
  await page.requestGC();
  say((await popup.opener()) === page, await page.opener(), popup.context() === context, context.pages().length);
  await popup.close();
  say(popup.isClosed(), context.browser() === browser, browser.contexts().includes(context), context.backgroundPages());
  await context.close();
  say(page.isClosed(), context.isClosed(), browser.contexts().includes(context), events);
  const single = await browser.newPage();
  await single.evaluate('location.reload()');
  await single.close();
  say(browser.isConnected(), browser.browserType().name(), /\d+\.\d+/.test(await browser.version()));
}

export async function scriptsAndBindings({ context, page, site, say }) {
  for (const [name, owner] of Object.entries({ context, page })) {
    await owner.addInitScript((key) => {
      window[`${key}Early`] = document.readyState;
    }, name);
    await owner.exposeFunction(`${name}Add`, async (a, b) => a + b);
    await owner.exposeBinding(`${name}Where`, (source) => source.frame.name());
  }
  await page.exposeFunction('refuse', () => {
    throw new Error('refused');
  });
  await page.goto(`${site}/frames`);
  say(
    await page
      .frame('inner')
      .evaluate('Promise.all([contextEarly, pageEarly, contextAdd(1, 2), pageAdd(3, 4), contextWhere(), pageWhere()])'),
  );
  say(await page.evaluate('refuse().catch((error) => error.message)'));
  for (const root of [page, page.frame('inner')]) {
    const tags = [
      await root.addScriptTag({ url: '/script.js' }),
      await root.addStyleTag({ content: 'body { margin: 3px }' }),
    ];
    say(
      await root.evaluate(
        (all) => [window.loaded, getComputedStyle(document.body).margin, ...all.map((tag) => tag.tagName)],
        tags,
      ),
    );
  }
}

export async function clock({ context, page, site, say }) {
  await page.clock.install({ time: 0 });
  await page.goto(`${site}/empty`);
  await page.clock.pauseAt(100_000);
  await page.evaluate(() => {
    window.ticks = 0;
    setInterval(() => window.ticks++, 1000);
  });
  const read = () => page.evaluate('[Date.now(), window.ticks]');
  await page.clock.runFor(3500);
  say(await read());
  await page.clock.fastForward('01:00');
  say(await read());
  await context.clock.setSystemTime(new Date('2030-01-01T00:00:00Z'));
  say(await read());
  await page.reload();
  say(await read());
  await page.clock.resume();
  await page.clock.setFixedTime('2031-01-01T00:00:00Z');
  say(await page.evaluate(() => new Promise((resolve) => setTimeout(() => resolve(Date.now()), 5))));
}

export async function emulation({ browser, devices, site, say }) {
  const { defaultBrowserType: _, ...phone } = devices['Pixel 7'];
  const context = await browser.newContext({
    ...phone,
    baseURL: site,
    locale: 'de-DE',
    timezoneId: 'Asia/Tokyo',
    colorScheme: 'dark',
    geolocation: { latitude: 1, longitude: 2 },
  });
  const page = await context.newPage();
  await page.goto('/empty');
  say(
    await page.evaluate(
      '[navigator.userAgent, navigator.language, navigator.maxTouchPoints, devicePixelRatio, screen.width, innerWidth]',
    ),
  );
  say(await page.evaluate('[(1234.5).toLocaleString(), new Date(0).getHours()]'), page.viewportSize());
  const media =
    "['(prefers-color-scheme: dark)', 'print', '(prefers-reduced-motion)'].map((query) => matchMedia(query).matches)";
  say(await page.evaluate(media));
  await page.emulateMedia({ media: 'print', colorScheme: 'light', reducedMotion: 'reduce' });
  await page.setViewportSize({ width: 500, height: 400 });
  say(await page.evaluate(media), page.viewportSize());
  await context.grantPermissions(['geolocation']);
  await context.setGeolocation({ latitude: 50, longitude: -4 });
  say(
    await page.evaluate(
      'new Promise((resolve) => navigator.geolocation.getCurrentPosition((at) => resolve(at.coords.latitude)))',
    ),
  );
  await context.clearPermissions();
  say(
    await page.evaluate(
      "navigator.permissions.query({ name: 'geolocation' }).then(({ state }) => state === 'granted')",
    ),
  );
  await context.close();
}

export async function cookiesAndStorage({ browser, context, page, site, say, folder }) {
  await context.addCookies([
    { name: 'a', value: '1', url: site },
    { name: 'b', value: '2', url: site, httpOnly: true },
  ]);
  await context.clearCookies({ name: 'a' });
  await page.goto(`${site}/empty`);
  await page.localStorage.setItem('boat', 'Tern');
  await page.sessionStorage.setItem('tide', 'high');
  say(await context.cookies(), await page.localStorage.items(), await page.sessionStorage.getItem('tide'));
  say(await context.storageState({ path: `${folder}/state.json` }));
  const second = await browser.newContext({ storageState: `${folder}/state.json` });
  const other = await second.newPage();
  await other.goto(`${site}/echo`);
  say(await other.evaluate('[document.body.innerText, localStorage.boat]'));
  await second.setStorageState({ cookies: [], origins: [] });
  say(await second.storageState());
  await second.close();
}

export async function defaultTimeoutsOfAContext({ context, page, site, say, failure }) {
  context.setDefaultTimeout(100);
  context.setDefaultNavigationTimeout(150);
  say(await failure(page.click('#nothing'), 'Timeout 100ms exceeded'));
  say(await failure(page.goto(`${site}/hang`), 'Timeout 150ms exceeded'));
}

export async function coverage({ page, site, say }) {
  await page.coverage.startJSCoverage();
  await page.coverage.startCSSCoverage();
  await page.goto(`${site}/assets`);
  say((await page.coverage.stopJSCoverage()).map(({ url, source, functions }) => [url, source, functions]));
  say(await page.coverage.stopCSSCoverage());
}

export async function tracesAndLastingLocators({ page, context, folder, fs, say }) {
  await page.setContent('<label>Boat <input></label><button data-testid=save>Save</button>');
  await context.tracing.start();
  await context.tracing.startChunk();
  await context.tracing.group('Naming');
  const field = await page.locator('input').normalize();
  await field.fill('Tern');
  await context.tracing.groupEnd();
  await context.tracing.stopChunk({ path: `${folder}/chunk.zip` });
  await context.tracing.stop();
  say(String(field), String(await page.locator('button').normalize()));
  say(fs.readFileSync(`${folder}/chunk.zip`, 'latin1').slice(0, 2));
}

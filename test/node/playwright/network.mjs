// Scripts about requests, routes, WebSockets and workers.

export async function requestsAndResponses({ page, site, say }) {
  await page.goto(`${site}/empty`);
  const fetched = async (path, init) => {
    const target = path.replace(/.*to=/, '');
    const waiting = page.waitForResponse((response) => response.url().endsWith(target) && response.status() !== 302);
    await page.evaluate(
      ([url, options]) =>
        fetch(url, options)
          .then((reply) => reply.arrayBuffer())
          .then(() => {}),
      [path, init],
    );
    return waiting;
  };
  const headers = { 'x-boat': 'Tern', 'content-type': 'application/json' };
  const response = await fetched('/echo?cookie=a=1&cookie=b=2', { method: 'POST', headers, body: '{"a":1}' });
  const request = response.request();
  say(request.url(), request.method(), request.resourceType(), request.isNavigationRequest(), request.failure());
  say(request.postData(), request.postDataJSON(), request.postDataBuffer().length, request.serviceWorker());
  say(request.headers()['x-boat'], (await request.allHeaders())['x-boat'], await request.headerValue('X-Boat'));
  say(
    (await request.headersArray()).filter(({ name }) => name === 'x-boat'),
    request.frame() === page.mainFrame(),
  );
  say(await response.finished(), (await request.response()) === response, request.existingResponse() === response);
  say((await request.sizes()).requestBodySize, Object.keys(request.timing()).sort(), request.timing().responseEnd > 0);
  say(
    response.ok(),
    response.statusText(),
    await response.json(),
    response.fromServiceWorker(),
    await response.httpVersion(),
  );
  say(
    response.headers()['content-type'],
    (await response.allHeaders())['set-cookie'],
    await response.headerValues('set-cookie'),
  );
  say(await response.headerValue('cache-control'), (await response.headersArray()).map(({ name }) => name).sort());
  say(
    (await response.securityDetails())?.issuer,
    response.frame() === page.mainFrame(),
    typeof (await response.serverAddr()),
  );
  say(await (await fetched('/latin')).text());
  for (const path of ['/bytes', '/gzip', '/data']) say(path, [...(await (await fetched(path)).body())]);
  const redirected = (await fetched('/redirect?to=/data')).request();
  say(redirected.redirectedFrom().url(), redirected.redirectedFrom().redirectedTo() === redirected);
  const crossSite = await fetched(`${site.replace('127.0.0.1', 'localhost')}/echo`, { method: 'POST', headers });
  say(crossSite.request().method(), await crossSite.text());
  say((await page.requests()).some((one) => one.url().endsWith('/gzip')));
}

export async function routes({ context, page, site, say }) {
  await page.goto(`${site}/empty`);
  const get = (path) =>
    page.evaluate(
      (url) =>
        fetch(url).then(
          async (reply) => `${reply.status} ${await reply.text()}`,
          () => 'failed',
        ),
      path,
    );
  await context.route('**/echo*', (route) => route.continue({ method: 'POST', postData: 'cargo' }));
  const tag = (route) => route.fallback({ headers: { ...route.request().headers(), 'x-boat': 'Tern' } });
  await page.route(/echo/, tag);
  await page.route('**/mock', (route) => route.fulfill({ status: 201, json: { a: 1 } }), { times: 1 });
  await page.route(
    (url) => url.pathname === '/gone',
    (route) => route.abort('connectionrefused'),
  );
  await page.route('**/moved', (route) => route.continue({ url: `${site}/data` }));
  await page.route('**/patched', async (route) => {
    const response = await route.fetch({ url: `${site}/data` });
    await route.fulfill({ response, body: (await response.text()).toUpperCase() });
  });
  const failed = page.waitForEvent('requestfailed', (request) => request.url().endsWith('/gone'));
  for (const path of ['/echo', '/mock', '/mock', '/gone', '/moved', '/patched']) say(path, await get(path));
  say((await failed).failure());
  await page.unroute(/echo/, tag);
  say(await get('/echo'));
  await page.unrouteAll();
  await context.unroute('**/echo*');
  say(await get('/echo'), await get('/gone'));
  await context.route('**/form', (route) => route.fulfill({ contentType: 'text/html', body: '<title>Mock</title>' }));
  const [popup] = await Promise.all([page.waitForEvent('popup'), page.evaluate("void open('/form')")]);
  await popup.waitForLoadState();
  await page.goto(`${site}/frames`);
  say(await popup.title(), await page.frame('inner').title());
  await context.unrouteAll({ behavior: 'wait' });
}

export async function headersOfflineAndCredentials({ context, page, site, say, failure }) {
  await context.setExtraHTTPHeaders({ 'x-boat': 'Tern' });
  say(await (await page.goto(`${site}/echo`)).text());
  await page.setExtraHTTPHeaders({ 'X-Boat': 'Puffin' });
  say(await (await page.reload()).text());
  await context.setHTTPCredentials({ username: 'ada', password: 'pw' });
  say((await page.goto(`${site}/private`)).status());
  await context.setOffline(true);
  say(await page.evaluate('navigator.onLine'), await failure(page.goto(`${site}/empty`), 'ERR_INTERNET_DISCONNECTED'));
}

export async function apiRequests({ browser, site, say, failure }) {
  const context = await browser.newContext({ baseURL: site });
  const page = await context.newPage();
  const api = page.request;
  await api.addCookies([{ name: 'a', value: '1', url: site }]);
  await context.request.get('/redirect?to=/empty&cookie=b=2');
  for (const method of ['get', 'head', 'delete', 'patch', 'post', 'put'])
    say(await (await api[method]('/echo', { params: { q: 'a b' } })).text());
  const file = { name: 'a.txt', mimeType: 'text/plain', buffer: Buffer.from('a') };
  for (const body of [{ data: { a: 1 } }, { data: 'text' }, { form: { a: '港' } }, { multipart: { a: 'b', file } }])
    say(await (await api.fetch('/echo', { method: 'POST', ...body })).json());
  const response = await api.get('/redirect?to=/gzip');
  say(response.url(), response.ok(), response.status(), response.statusText(), (await response.body()).toString());
  say(
    response.headers()['cache-control'],
    response.headersArray().filter(({ name }) => /^cache-control$/i.test(name)).length,
  );
  say(await response.securityDetails(), typeof (await response.serverAddr()), Object.keys(response.timing()).sort());
  await response.dispose();
  say(
    await failure(response.body(), 'disposed'),
    await failure(api.get('/missing', { failOnStatusCode: true }), '404'),
  );
  say((await api.get('/redirect?to=/empty', { maxRedirects: 0 })).status());
  await api.clearCookies({ name: 'a' });
  say(await api.cookies(), await api.storageState());
  await api.dispose();
  say(await failure(api.get('/echo')));
  await context.close();
}

export async function recordingAndReplayingHars({ browser, site, say, folder, fs }) {
  const post = (page, body) =>
    page.evaluate(
      (text) =>
        fetch('/echo', { method: 'POST', body: text }).then(
          (reply) => reply.text(),
          () => 'failed',
        ),
      body,
    );
  const visit = async (context) => {
    const page = await context.newPage();
    await page.goto(`${site}/redirect?to=/assets`);
    say(page.url(), await page.evaluate('window.loaded'), await post(page, 'one'), await post(page, 'two'));
    return page;
  };
  const recording = await browser.newContext({
    recordHar: { path: `${folder}/whole.har`, urlFilter: /^(?!.*favicon)/ },
  });
  await recording.tracing.startHar(`${folder}/part.har`, { urlFilter: '**/echo' });
  await visit(recording);
  await recording.tracing.stopHar();
  await recording.close();
  for (const name of ['whole', 'part']) {
    const { entries } = JSON.parse(fs.readFileSync(`${folder}/${name}.har`, 'utf8')).log;
    say(
      entries
        .map(({ request, response }) => [request.url, request.postData?.text, response.status, response.content.text])
        .sort(),
    );
  }
  const replaying = await browser.newContext();
  await replaying.routeFromHAR(`${folder}/whole.har`);
  const page = await visit(replaying);
  say(await post(page, 'three'));
  await replaying.unrouteAll();
  await page.routeFromHAR(`${folder}/part.har`, { notFound: 'fallback' });
  say(await post(page, 'three'));
  await replaying.close();
}

export async function webSockets({ context, page, site, say }) {
  const exchange = (path, message) =>
    page.evaluate(
      ([url, text]) =>
        new Promise((resolve) => {
          const socket = new WebSocket(location.origin.replace('http', 'ws') + url, ['chat']);
          socket.onopen = () => socket.send(text);
          socket.onmessage = ({ data }) => {
            resolve(data);
            socket.close(3001, 'done');
          };
          socket.onclose = ({ code, reason }) => resolve([code, reason]);
        }),
      [path, message],
    );
  await page.goto(`${site}/empty`);
  const frames = [];
  const closed = Promise.withResolvers();
  page.once('websocket', (socket) => {
    for (const name of ['framesent', 'framereceived']) socket.on(name, ({ payload }) => frames.push(payload));
    socket.on('close', () => closed.resolve([socket.url(), socket.isClosed()]));
  });
  say(await exchange('/real', 'a'), await closed.promise, frames);

  const ended = Promise.withResolvers();
  await page.routeWebSocket('**/mock', (route) => {
    route.onMessage((message) => route.send(`${message} ${route.url()} ${route.protocols()}`));
    route.onClose((code, reason) => ended.resolve([code, reason]));
  });
  await page.routeWebSocket('**/refused', (route) =>
    route.onMessage(() => route.close({ code: 3002, reason: 'full' })),
  );
  await context.routeWebSocket('**/changed', (route) => {
    const server = route.connectToServer();
    route.onMessage((message) => server.send(`${message}!`));
  });
  await page.reload();
  say(await exchange('/mock', 'b'), await ended.promise);
  say(await exchange('/refused', 'c'), await exchange('/changed', 'd'), await exchange('/real', 'e'));
}

export async function workers({ context, page, site, say }) {
  await page.goto(`${site}/empty`);
  await context.route('**/data', (route) => route.fulfill({ body: 'mock' }));
  const [worker] = await Promise.all([
    page.waitForEvent('worker'),
    page.evaluate("void (window.worker = new Worker('/worker.js'))"),
  ]);
  say(worker.url(), page.workers().length, await worker.evaluate((n) => n + typeof importScripts, 1));
  say(await (await worker.evaluateHandle(() => ({ a: 1 }))).jsonValue());
  say(
    await page.evaluate(
      'new Promise((resolve) => { worker.onmessage = (e) => resolve(e.data); worker.postMessage(0) })',
    ),
  );
  await Promise.all([worker.waitForEvent('close'), page.evaluate('worker.terminate()')]);
  say(page.workers().length);

  const [service] = await Promise.all([
    context.waitForEvent('serviceworker'),
    page.evaluate("navigator.serviceWorker.register('/service.js').then(() => {})"),
  ]);
  await page.waitForFunction('navigator.serviceWorker.controller');
  const [response, text] = await Promise.all([
    page.waitForResponse('**/through'),
    page.evaluate("fetch('/through').then((reply) => reply.text())"),
  ]);
  say(service.url(), context.serviceWorkers().length, response.fromServiceWorker(), text);
}

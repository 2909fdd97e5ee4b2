// The members that playwright-core documents, and an object of each of their classes.
import { readFileSync } from 'node:fs';

const types = readFileSync(new URL('types/types.d.ts', import.meta.resolve('playwright-core/package.json')), 'utf8');

/** Lists the names of a class's own members. */
export function membersOf(className) {
  const [, body] = new RegExp(`^export interface ${className}\\b.*\\{\\n([^]*?)^\\}`, 'm').exec(types);
  return [...new Set([...body.matchAll(/^ {2}([\w$]+)[(<:]/gm)].map((match) => match[1]))];
}

/** Runs on both sides, and returns one object of each class, under the class's name. */
export async function collectSamples({ browser, context, page, site }) {
  const [route, socketRoute] = [Promise.withResolvers(), Promise.withResolvers()];
  await page.route('**/form', (given) => {
    route.resolve(given);
    return given.continue();
  });
  const response = await page.goto(`${site}/form`);
  const event = async (name, script, emitter = page) =>
    (await Promise.all([emitter.waitForEvent(name), page.evaluate(script)]))[0];
  const openSocket = "void new WebSocket(location.origin.replace('http', 'ws'))";
  page.on('dialog', (dialog) => dialog.dismiss());
  const samples = {
    Browser: browser,
    BrowserContext: context,
    Page: page,
    Frame: page.mainFrame(),
    Locator: page.locator('h1'),
    FrameLocator: page.frameLocator('iframe'),
    ElementHandle: await page.$('h1'),
    JSHandle: await page.evaluateHandle('({})'),
    Request: response.request(),
    Response: response,
    Route: await route.promise,
    Keyboard: page.keyboard,
    Mouse: page.mouse,
    Touchscreen: page.touchscreen,
    Clock: page.clock,
    Coverage: page.coverage,
    Tracing: context.tracing,
    APIRequestContext: page.request,
    APIResponse: await page.request.get(`${site}/data`),
    WebSocket: await event('websocket', openSocket),
    Worker: await event('worker', "void new Worker('/worker.js')"),
    ConsoleMessage: await event('console', 'console.log(1)'),
    Dialog: await event('dialog', 'alert(1)'),
    WebError: await event('weberror', 'reportError(new Error())', context),
    FileChooser: await event('filechooser', "document.querySelector('#file').click()"),
    Download: await event('download', "location.href = '/download'"),
  };
  await page.routeWebSocket(/./, socketRoute.resolve);
  await page.reload();
  await page.evaluate(openSocket);
  return { ...samples, WebSocketRoute: await socketRoute.promise };
}

// Members of Playwright and Puppeteer that wheelhouse lacks, each with advice on what to use
// instead. expose() skips any name that the class has, so implementing one needs no change here.
import { BrowserCommandError } from '../host.ts';

const NO_ROUTES = 'Requests cannot be changed. Watch them with page.waitForResponse() or page.requests()';
const BY_EVALUATE = 'Use page.evaluate(), which takes and gives plain values';
const BY_FETCH = 'Use page.evaluate(() => fetch(url).then((r) => r.text()))';
const ON_PAGE = 'That is a method of page (tab.playwright), not of tab';

export const UNSUPPORTED: Record<string, Array<[names: string, instead: string]>> = {
  Browser: [
    [
      'newContext',
      'A session has one context: use browser.newPage(), and page.context().clearCookies() to start afresh',
    ],
    ['close', 'The browser closes with the session. Close one tab with tab.close()'],
    ['pages', 'Use browser.tabs.list() or page.context().pages()'],
  ],
  Tab: [
    [
      'snapshot domSnapshot markdown locator ref click fill evaluate getByRole getByText getByLabel waitForTimeout waitForLoadState',
      ON_PAGE,
    ],
  ],
  Surface: [
    ['evaluateHandle addScriptTag addStyleTag', BY_EVALUATE],
    ['tap', 'Use click()'],
    ['$x', "Use page.locator('xpath=...')"],
    ['select', 'Use selectOption()'],
    ['waitFor', 'Use locator.waitFor() or page.waitForTimeout()'],
    ['waitForNetworkIdle', "Use page.waitForLoadState('networkidle')"],
    ['text', "Use page.markdown() or page.innerText('body')"],
  ],
  Page: [
    ['route unroute unrouteAll routeFromHAR routeWebSocket setExtraHTTPHeaders', NO_ROUTES],
    ['addInitScript exposeFunction exposeBinding', `${BY_EVALUATE}, after the page has loaded`],
    ['request', BY_FETCH],
    ['accessibility', 'Use page.snapshot()'],
    ['touchscreen', 'Use page.mouse'],
    ['addLocatorHandler removeLocatorHandler', 'Close what is in the way yourself: a failed action names it'],
    ['video screencast', 'Use tab.recording'],
    ['setViewport', 'Use page.setViewportSize()'],
    ['cookies', 'Use page.context().cookies()'],
    ['opener', 'Use browser.tabs.list()'],
    ['scroll', 'Use page.mouse.wheel(0, pixels) or locator.scrollIntoViewIfNeeded()'],
    ['getJsDialog', 'That is a method of tab, not of page'],
    [
      'pause clock coverage workers requestGC',
      'Nothing here does that. page.waitForTimeout() waits, and page.evaluate() runs code in the page',
    ],
  ],
  Locator: [
    ['evaluateHandle getProperty jsonValue', 'Use locator.evaluate((element) => ...), which gives plain values'],
    ['tap', 'Use click()'],
    ['highlight', 'Use locator.screenshot()'],
    ['waitForSelector waitForElementState', 'Use locator.locator(selector).waitFor({ state })'],
    ['text', 'Use innerText()'],
    ['select', 'Use selectOption()'],
    ['scrollIntoView', 'Use scrollIntoViewIfNeeded()'],
  ],
  BrowserContext: [
    ['route unroute setExtraHTTPHeaders setOffline', NO_ROUTES],
    ['storageState', 'Use context.cookies(), and page.evaluate() for localStorage'],
    ['setHTTPCredentials', "Put them in the address: page.goto('https://user:password@host/')"],
    ['request', BY_FETCH],
    ['addInitScript newCDPSession grantPermissions setGeolocation tracing', BY_EVALUATE],
    ['on once', "Use page.on('popup', ...)"],
    ['close', 'The context closes with the session. Close one tab with page.close()'],
  ],
  Recorder: [['stop', 'A recording ends after its last action. To record for a time, start it with a wait action']],
  Download: [['createReadStream delete', 'Use node:fs on await download.path()']],
  ConsoleMessage: [['args', 'Use text()']],
};

/** Returns a stub that throws the advice when it is called, or when any method of it is called. */
export function unsupportedStub(label: string, instead: string): unknown {
  const refuse = (): never => {
    throw new BrowserCommandError({ code: 'capability_unsupported', message: `${label} is not available. ${instead}` });
  };
  return new Proxy(refuse, {
    get: (target, key) =>
      typeof key === 'symbol' || key === 'then' || key in target ? Reflect.get(target, key) : refuse,
  });
}

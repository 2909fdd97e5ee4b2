// Members that a class lacks and a model may try, each with advice on what to use instead. Most are
// Playwright's or Puppeteer's. expose() skips any name that the class has, so implementing one needs
// no change here. docs/compatibility.md says why each of Playwright's is missing.
import { BrowserCommandError } from '../host.ts';

const ON_PAGE = 'That is a method of page (tab.playwright), not of tab';
const NO_CDP =
  "Use page.emulate({ cpuSlowdown, network }), page.profile() or page.coverage, for what Chrome's protocol is usually used for";
const BY_PERSON = 'To have a person look at the page, use agent.human.ask(reason). To find an element, use page.look()';
const BY_PROFILE = 'For a trace that Chrome opens, use page.profile(action, { path })';

export const UNSUPPORTED: Record<string, Array<[names: string, instead: string]>> = {
  Browser: [
    ['pages', 'Use browser.tabs.list() or page.context().pages()'],
    ['newBrowserCDPSession', NO_CDP],
    ['startTracing stopTracing', BY_PROFILE],
    ['bind unbind', 'Another client shares this browser by naming the same --session'],
  ],
  Tab: [
    [
      'snapshot domSnapshot markdown locator ref click fill evaluate getByRole getByText getByLabel waitForTimeout waitForLoadState',
      ON_PAGE,
    ],
  ],
  Surface: [
    ['$x', "Use page.locator('xpath=...')"],
    ['select', 'Use selectOption()'],
    ['waitFor', 'Use locator.waitFor() or page.waitForTimeout()'],
    ['waitForNetworkIdle', "Use page.waitForLoadState('networkidle')"],
    ['text', "Use page.markdown() or page.innerText('body')"],
  ],
  Page: [
    ['accessibility', 'Use page.snapshot()'],
    ['video screencast', 'Use tab.recording'],
    ['pause pickLocator cancelPickLocator', BY_PERSON],
    ['setViewport', 'Use page.setViewportSize()'],
    ['setUserAgent', 'Use page.emulate({ userAgent })'],
    ['setRequestInterception', 'Use page.route()'],
    ['evaluateOnNewDocument', 'Use page.addInitScript()'],
    ['cookies', 'Use page.context().cookies()'],
    ['scroll', 'Use page.mouse.wheel(0, pixels) or locator.scrollIntoViewIfNeeded()'],
    ['getJsDialog', 'That is a method of tab, not of page'],
  ],
  Locator: [
    ['getProperty jsonValue waitForElementState', 'Use getAttribute(), inputValue() or waitFor()'],
    ['waitForSelector', 'Use locator.locator(selector).waitFor({ state })'],
    ['text', 'Use innerText()'],
    ['select', 'Use selectOption()'],
    ['scrollIntoView', 'Use scrollIntoViewIfNeeded()'],
  ],
  BrowserContext: [
    ['newCDPSession', NO_CDP],
    ['debugger', BY_PERSON],
    [
      'credentials',
      'A profile keeps passkeys if the user starts wheelhouse with --passkeys. Or use agent.human.ask(reason)',
    ],
  ],
  APIRequestContext: [['tracing', "Its requests are not recorded. Print each response's status() and text()"]],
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

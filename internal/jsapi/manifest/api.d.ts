// The objects that a cell sees. Their option checks, the manual and docs/api.md are generated from
// this file, and TypeScript checks their code against it. Declare each type after those it uses.
//
// Tags follow the description in a doc comment. On an interface:
//   @at TEXT        says how a cell gets an instance
//   @page NAME      lists it on that page of the manual
// On a member, or on the first of its overloads:
//   @needs FEATURE  removes it from browsers that lack the feature
//   @hidden         keeps it out of the manual
//   @command NAME [key=value ...]
//                   generates the method, which sends the request NAME to the runner. The request
//                   holds the key=value pairs, each parameter under its name, and the options

export type Text = string | RegExp;
export type Secret = { readonly name: string };
export type Typed = string | Secret;
export type SecretInfo = { name: string; origins: string[]; apps?: string[]; totp?: boolean; anyField?: boolean };
export type Point = { x: number; y: number };
export type Size = { width: number; height: number };
export type Box = { x: number; y: number; width: number; height: number };
export type Modifier = 'Alt' | 'Control' | 'ControlOrMeta' | 'Meta' | 'Shift';
export type LoadState = 'load' | 'domcontentloaded' | 'networkidle' | 'commit';
export type Script = string | ((...args: any[]) => unknown);
export type UrlTest = Text | ((url: any) => boolean);
export type Upload = string | { name: string; mimeType?: string; buffer: Uint8Array };
export type Choice = string | { value?: string; label?: string; index?: number };
export type Wait = { timeout?: number; timeoutMs?: number };
export type Exact = { exact?: boolean };
export type Force = Wait & { force?: boolean };
export type Aim = Force & { position?: Point; modifiers?: Modifier[]; trial?: boolean; steps?: number; scroll?: 'auto' | 'none' };
export type Click = Aim & { button?: 'left' | 'right' | 'middle'; clickCount?: number; delay?: number };
export type Drag = Force & { sourcePosition?: Point; targetPosition?: Point; steps?: number; trial?: boolean; scroll?: 'auto' | 'none' };
export type Typing = Wait & { delay?: number };
export type Presence = Wait & { state?: 'attached' | 'detached' | 'visible' | 'hidden' };
export type Navigate = Wait & { waitUntil?: LoadState };
export type Goto = Navigate & { referer?: string };
export type NavigateTo = Navigate & { url?: UrlTest };
export type Filter = { has?: Locator; hasNot?: Locator; hasText?: Text; hasNotText?: Text; visible?: boolean };
export type ByRole = Exact & { name?: Text; description?: Text; checked?: boolean | 'mixed'; disabled?: boolean; expanded?: boolean; includeHidden?: boolean; level?: number; pressed?: boolean | 'mixed'; selected?: boolean };
export type View = Wait & { full?: boolean; diff?: boolean; find?: Text; maxChars?: number; urls?: boolean };
export type Look = View & { all?: boolean };
export type Prose = Wait & { maxChars?: number; urls?: boolean };
export type Rows = Wait & { maxRows?: number };
export type Shot = Wait & { fullPage?: boolean; clip?: Box; path?: string; type?: 'png' | 'jpeg'; quality?: number; omitBackground?: boolean; animations?: 'disabled' | 'allow'; caret?: 'hide' | 'initial'; mask?: Locator[]; maskColor?: string; scale?: 'css' | 'device'; style?: string };
export type Print = { path?: string; format?: string; width?: string | number; height?: string | number; landscape?: boolean; margin?: object; scale?: number; printBackground?: boolean; pageRanges?: string; displayHeaderFooter?: boolean; headerTemplate?: string; footerTemplate?: string; preferCSSPageSize?: boolean; tagged?: boolean; outline?: boolean };
export type PdfPassword = { password?: string };
export type PdfText = PdfPassword & { pages?: number | number[] | string };
export type Media = { media?: string | null; colorScheme?: string | null; reducedMotion?: string | null; forcedColors?: string | null; contrast?: string | null };
export type Press = { button?: 'left' | 'right' | 'middle'; clickCount?: number; delay?: number };
export type Poll = Wait & { polling?: number | 'raf' };
export type Probe = { x: number; y: number; includeNonInteractable?: boolean };
export type EventName = 'dialog' | 'popup' | 'download' | 'filechooser' | 'console' | 'pageerror' | 'request' | 'response' | 'requestfinished' | 'requestfailed' | 'framenavigated' | 'domcontentloaded' | 'load' | 'close' | 'crash' | 'dialogclosed' | 'frameattached' | 'framedetached' | 'websocket' | 'worker';
export type Listener = (event: any) => unknown;
export type Expect = Wait & { predicate?: Listener };
export type Cookie = { name: string; value: string; url?: string; domain?: string; path?: string; expires?: number; httpOnly?: boolean; secure?: boolean; sameSite?: 'Strict' | 'Lax' | 'None'; partitionKey?: string };
export type BrowserDescriptor = { id: string; type: string; name: string; capabilities: { browser: Capability[]; tab: Capability[] }; apiSupportOverrides: Record<string, boolean>; metadata: Record<string, string> };
export type Capability = { id: string; description: string };
export type TabInfo = { id: string; viewport: Size; active?: boolean; title?: string; url?: string; context?: string; baseURL?: string; strictSelectors?: boolean };
export type TraceOptions = { title?: string; name?: string; screenshots?: boolean; snapshots?: boolean; sources?: boolean };
export type Recording = { untilStopped?: boolean; viewport?: Size; fps?: number; jpegQuality?: number; maxDurationMs?: number; settleMs?: number; showCursor?: boolean; actions?: object[] };
export type RecordingJob = { id: string; status: 'running' | 'completed' | 'failed' | 'cancelled'; phase: string; progress: number; startedAt: number; updatedAt: number; endedEarly?: string; artifact?: { path: string; mimeType: string; width: number; height: number; fps: number; durationMs: number; frameCount: number }; error?: string };
export type Evaluate = Wait & { exposeFunctions?: boolean };
export type Callback = (...args: any[]) => unknown;
export type Disposable = { dispose(): Promise<void> };
export type Header = { name: string; value: string };
export type Time = number | string | Date;
export type Aria = Wait & { mode?: 'ai' | 'default'; depth?: number; boxes?: boolean };
export type Dropped = { files?: Upload | Upload[]; data?: Record<string, string> };
export type ScriptTag = { url?: string; path?: string; content?: string; type?: string };
export type InitScript = Script | { path?: string; content?: string };
export type HistoryFilter = { filter?: 'all' | 'since-navigation' };
export type LocatorHandling = { times?: number; noWaitAfter?: boolean };
export type Tool = { name: string; description: string; inputSchema?: object; annotations?: object };
export type Geolocation = { latitude: number; longitude: number; accuracy?: number };
export type Credentials = { username: string; password: Typed; origin?: string; send?: 'unauthorized' | 'always' };
export type CookieFilter = { name?: Text; domain?: Text; path?: Text };
export type StorageState = { cookies: Cookie[]; origins: Array<{ origin: string; localStorage: Header[]; indexedDB?: object[] }> };
export type StateOptions = { path?: string; indexedDB?: boolean };
export type HarOptions = { content?: 'omit' | 'embed' | 'attach'; mode?: 'full' | 'minimal'; urlFilter?: Text };
export type HarReplay = { url?: Text; notFound?: 'abort' | 'fallback'; update?: boolean; updateContent?: 'embed' | 'attach'; updateMode?: 'full' | 'minimal' };
export type Emulation = { viewport?: Size | null; screen?: Size; deviceScaleFactor?: number; isMobile?: boolean; hasTouch?: boolean; userAgent?: string; defaultBrowserType?: string; locale?: string; timezoneId?: string; geolocation?: Geolocation | null; permissions?: string[]; colorScheme?: string | null; reducedMotion?: string | null; forcedColors?: string | null; contrast?: string | null; extraHTTPHeaders?: Record<string, string>; httpCredentials?: Credentials | Credentials[] | null; offline?: boolean; javaScriptEnabled?: boolean; bypassCSP?: boolean; ignoreHTTPSErrors?: boolean; serviceWorkers?: 'allow' | 'block'; acceptDownloads?: boolean; baseURL?: string; strictSelectors?: boolean; cpuSlowdown?: number; network?: string | { latencyMs?: number; downloadKbps?: number; uploadKbps?: number } | null };
export type ContextOptions = Emulation & { storageState?: string | StorageState; recordHar?: HarOptions & { path: string; omitContent?: boolean }; proxy?: never; clientCertificates?: never; recordVideo?: never; logger?: never };
export type RouteHandler = (route: Route, request: Request) => unknown;
export type Overrides = { url?: string; method?: string; headers?: Record<string, string>; postData?: unknown };
export type RouteFetch = Wait & Overrides & { maxRedirects?: number; maxRetries?: number };
export type Fulfill = { status?: number; headers?: Record<string, string>; contentType?: string; body?: string | Uint8Array; json?: unknown; path?: string; response?: APIResponse };
export type Fetch = Wait & { method?: string; params?: string | object; headers?: Record<string, string>; data?: unknown; form?: object; multipart?: object; failOnStatusCode?: boolean; ignoreHTTPSErrors?: boolean; maxRedirects?: number; maxRetries?: number };

/** @at agent */
export interface Agent {
  readonly browsers: Browsers;
  readonly documentation: Documentation;
  readonly human: Human;
  readonly pdf: Pdf;
  readonly secrets: Secrets;
  /** These two are the desktop, if there is one: see the page computer-use. */
  readonly computer: Computer;
  readonly computerUse: ComputerUse;
}

/** @at agent.human */
export interface Human {
  /** Pauses the session until a person has taken over and handed back. Give the user the url. */
  ask(reason: string): Promise<{ url: string }>;
  /** Resolves at the handback, after which the cell may drive on, or when the approvals are answered. If pending, call it again in a new cell. @command human.wait */
  wait(): Promise<{ notes?: string; approved?: boolean; pending?: true }>;
  /** Withdraws a request that nobody has taken, and says whether there was one. @command human.cancel */
  cancel(): Promise<boolean>;
  /** Asks a person for a yes, with no takeover. It throws approval_pending if none has answered in time. */
  confirm(question: string): Promise<boolean>;
  /** Has a person type a password or a code for the page's origin, which you then use as a secret(). If pending, call it again. */
  askSecret(reason: string): Promise<Secret | { pending: true }>;
}

/** @at agent.secrets */
export interface Secrets {
  /** The secrets that secret(name) can stand for in this session. */
  list(): Promise<SecretInfo[]>;
}

/** @at agent.pdf */
export interface Pdf {
  /** A PDF file's text, page by page. Pages count from 1: [1, 3] or '1-3,7'. */
  text(path: string, options?: PdfText): Promise<string>;
  /** One page as a PNG, which is shown if the cell ends on it. */
  screenshot(path: string, pageNumber: number, options?: PdfPassword): Promise<Uint8Array>;
}

/** @at agent.documentation */
export interface Documentation {
  /** One page of the manual. */
  get(name: string): Promise<string>;
}

/** @at agent.browsers */
export interface Browsers {
  /** @command browsers.list */
  list(): Promise<BrowserDescriptor[]>;
  get(idOrType: string): Promise<Browser>;
  getDefault(): Promise<Browser>;
  getForUrl(url: string): Promise<Browser>;
  /** Opens the address in a tab that is already on its site, or in a new one. */
  open(url?: string, options?: { reuseTab?: boolean }): Promise<Tab>;
}

/** @at a browser, context, worker or WebSocket @page developer-api */
export interface Listenable {
  on(event: string, listener: Listener): this;
  once(event: string, listener: Listener): this;
  off(event: string, listener: Listener): this;
  addListener(event: string, listener: Listener): this;
  prependListener(event: string, listener: Listener): this;
  removeListener(event: string, listener: Listener): this;
  removeAllListeners(event?: string, options?: { behavior?: 'wait' | 'ignoreErrors' | 'default' }): this | Promise<void>;
  listenerCount(event: string): number;
}

/** @at browser */
export interface Browser extends Listenable {
  readonly browserId: string;
  readonly tabs: Tabs;
  readonly user: BrowserUser;
  readonly capabilities: Capabilities;
  nameSession(name: string): Promise<void>;
  /** @command manual.browser */
  documentation(): Promise<string>;
  /** Starts the browser if it is not running. @command browser.version */
  version(): Promise<string>;
  /** With no options, the same as (await tabs.new()).playwright. */
  newPage(contextOptions?: object): Promise<Page>;
  /** Tabs with their own cookies and Playwright's options. It lasts until it is closed. @hidden @needs cookies */
  newContext(options?: ContextOptions): Promise<BrowserContext>;
  /** @hidden */
  contexts(): BrowserContext[];
  /** @hidden */
  browserType(): object;
  /** @hidden */
  isConnected(): boolean;
  /** Closes every context. The next use opens a new tab. @hidden */
  close(options?: { reason?: string }): Promise<void>;
}

/** @at browser.capabilities, tab.capabilities */
export interface Capabilities {
  list(): Promise<Capability[]>;
  get(id: string): Promise<Visibility>;
}

/** @at await browser.capabilities.get('visibility') */
export interface Visibility {
  /** @hidden */
  readonly id: string;
  /** @hidden */
  readonly description: string;
  /** @hidden */
  documentation(): Promise<string>;
  /** Whether the window is open, and not minimised. @needs visibility @command visibility.get */
  get(): Promise<boolean>;
  /** Tabs work while it is hidden. Showing it may take the user's focus, so do that only when asked. @needs visibility */
  set(visible: boolean): Promise<void>;
}

/** @at browser.user */
export interface BrowserUser {
  /** The user's tabs that you can claim. */
  openTabs(): Promise<Array<{ id: string; title?: string; url?: string }>>;
  claimTab(tab: string | { id: string }): Promise<Tab>;
  /** Newest first, and only once the user has granted it. A page matches if it has any of the queries. @needs history */
  history(options?: { from?: string | Date; to?: string | Date; limit?: number; queries?: string[] }): Promise<Array<{ url: string; title?: string; dateVisited: string }>>;
}

/** @at browser.tabs */
export interface Tabs {
  /** @command tabs.list */
  list(): Promise<TabInfo[]>;
  selected(): Promise<Tab | undefined>;
  /** Selects it too, so that it is the tab and page of later cells. */
  get(id: string): Promise<Tab>;
  'new'(): Promise<Tab>;
  /** Marks tabs for the end of the turn. It closes none. */
  finalize(options?: { keep?: Array<{ tab: string | { id: string }; status: 'handoff' | 'deliverable' }> }): Promise<void>;
}

/** @at tab */
export interface Tab {
  readonly id: string;
  readonly playwright: Page;
  readonly cua: Cua;
  readonly dom_cua: DomCua;
  readonly recording: Recorder;
  readonly capabilities: Capabilities;
  goto(url: string, options?: Navigate): Promise<void>;
  back(): Promise<void>;
  forward(): Promise<void>;
  reload(): Promise<void>;
  close(): Promise<void>;
  url(): Promise<string | undefined>;
  title(): Promise<string | undefined>;
  screenshot(options?: Shot): Promise<Uint8Array>;
  getJsDialog(): Promise<JsDialog | undefined>;
  setViewportSize(size: Size): Promise<void>;
  viewportSize(): Size | null;
  /** The user gets the tab when the turn ends. @command tab.mark mark=deliverable */
  markDeliverable(): Promise<void>;
  /** The tab stays yours for the next turn. @command tab.mark mark=handoff */
  markHandoff(): Promise<void>;
  /** @hidden */
  finalize(options?: { deliverable?: boolean }): Promise<void>;
}

/** @at await tab.getJsDialog() */
export interface JsDialog {
  readonly type: 'alert' | 'confirm' | 'prompt' | 'beforeunload';
  readonly message: string;
  accept(text?: string): Promise<void>;
  dismiss(): Promise<void>;
}

/** @at page, any frame, locator or frameLocator */
export interface Builders {
  /** CSS (through shadow roots), text=, xpath=, role= and >> chains. */
  locator(selector: string | Locator, options?: Filter): Locator;
  getByRole(role: string, options?: ByRole): Locator;
  getByText(text: Text, options?: Exact): Locator;
  getByLabel(text: Text, options?: Exact): Locator;
  getByPlaceholder(text: Text, options?: Exact): Locator;
  getByAltText(text: Text, options?: Exact): Locator;
  getByTitle(text: Text, options?: Exact): Locator;
  getByTestId(id: Text): Locator;
  frameLocator(selector?: string): FrameLocator;
}

/** @at page.frameLocator(selector) */
export interface FrameLocator extends Builders {
  first(): FrameLocator;
  last(): FrameLocator;
  nth(index: number): FrameLocator;
  owner(): Locator;
}

/** @at page.locator(selector), page.ref(ref) */
export interface Locator extends Builders {
  first(): Locator;
  last(): Locator;
  nth(index: number): Locator;
  and(other: Locator): Locator;
  or(other: Locator): Locator;
  filter(options?: Filter): Locator;
  contentFrame(): FrameLocator;
  /** @hidden */
  page(): Page;
  /** @hidden */
  describe(description: string): Locator;
  /** @hidden */
  description(): string | null;
  /** @hidden */
  visible(): Locator;
  /** @hidden */
  within(parent: Locator): Locator;
  /** @hidden */
  tap(options?: Aim): Promise<void>;
  /** @hidden */
  drop(payload: Dropped, options?: Wait & { position?: Point }): Promise<void>;
  /** @hidden */
  /** A locator of the same element that has no ref, and so works in another session. */
  normalize(): Promise<Locator>;
  highlight(options?: { style?: string | object }): Promise<Disposable>;
  /** @hidden @command hideHighlight */
  hideHighlight(): Promise<void>;
  /** @hidden */
  ariaSnapshotJSON(options?: Aria): Promise<any>;
  /** @hidden @needs script */
  evaluateHandle(script: Script, arg?: unknown, options?: Evaluate): Promise<JSHandle>;
  /** @hidden @needs script */
  waitForFunction(script: Script, arg?: unknown, options?: Wait): Promise<void>;
  click(options?: Click): Promise<void>;
  dblclick(options?: Click): Promise<void>;
  hover(options?: Aim): Promise<void>;
  /** Replaces the text of a field, or all of an editor's. */
  fill(value: Typed, options?: Force): Promise<void>;
  clear(options?: Force): Promise<void>;
  /** Adds text key by key, following the focus. */
  pressSequentially(text: Typed, options?: Typing): Promise<void>;
  /** The same as pressSequentially. */
  type(text: Typed, options?: Typing): Promise<void>;
  press(key: string, options?: Typing): Promise<void>;
  check(options?: Aim): Promise<void>;
  uncheck(options?: Aim): Promise<void>;
  setChecked(checked: boolean, options?: Aim): Promise<void>;
  /** A string is a value or a label. */
  selectOption(values: Choice | Choice[] | null, options?: Force): Promise<string[]>;
  setInputFiles(files: Upload | Upload[], options?: Wait): Promise<void>;
  dragTo(target: Locator, options?: Drag): Promise<void>;
  /** @command focus */
  focus(options?: Wait): Promise<void>;
  /** @command blur */
  blur(options?: Wait): Promise<void>;
  selectText(options?: Force): Promise<void>;
  /** @command scrollIntoView */
  scrollIntoViewIfNeeded(options?: Wait): Promise<void>;
  /** Downloads its link, media or embedded file, and gives the file's path. @needs downloads @command downloadMedia */
  downloadMedia(options?: Wait): Promise<string>;
  waitFor(options?: Presence): Promise<void>;
  /** @command count */
  count(): Promise<number>;
  all(): Promise<Locator[]>;
  /** @command readAll property=textContent */
  allTextContents(options?: Wait): Promise<string[]>;
  /** @command readAll property=innerText */
  allInnerTexts(options?: Wait): Promise<string[]>;
  /** @command read property=innerText */
  innerText(options?: Wait): Promise<string>;
  /** @command read property=textContent */
  textContent(options?: Wait): Promise<string | null>;
  /** @command read property=innerHTML */
  innerHTML(options?: Wait): Promise<string>;
  /** Of a field, a select or an editor. @command inputValue */
  inputValue(options?: Wait): Promise<string>;
  getAttribute(name: string, options?: Wait): Promise<string | null>;
  /** @command isVisible */
  isVisible(options?: Wait): Promise<boolean>;
  isHidden(options?: Wait): Promise<boolean>;
  /** @command read property=enabled */
  isEnabled(options?: Wait): Promise<boolean>;
  isDisabled(options?: Wait): Promise<boolean>;
  /** @command read property=checked */
  isChecked(options?: Wait): Promise<boolean>;
  /** @command read property=editable */
  isEditable(options?: Wait): Promise<boolean>;
  /** @command box */
  boundingBox(options?: Wait): Promise<Box | null>;
  /** @command read property=aria */
  aria(options?: Wait): Promise<{ role: string; name: string }>;
  look(options?: Look): Promise<string>;
  snapshot(options?: View): Promise<string>;
  /** A table's or grid's first 1,000 rows, or maxRows, keyed by its headings. It scrolls a virtual grid. */
  table(options?: Rows): Promise<Array<Record<string, string>>>;
  /** @hidden */
  ariaSnapshot(options?: Aria): Promise<string>;
  markdown(options?: Prose): Promise<string>;
  screenshot(options?: Shot): Promise<Uint8Array>;
  /** The function gets the element, then arg. @needs script */
  evaluate(script: Script, arg?: unknown, options?: Evaluate): Promise<any>;
  /** @needs script */
  evaluateAll(script: Script, arg?: unknown): Promise<any>;
  /** Sends a made-up event, which pages can tell from a real one. @needs script */
  dispatchEvent(type: string, init?: object, options?: Wait): Promise<void>;
  /** @hidden */
  elementHandle(options?: Wait): Promise<ElementHandle>;
  /** @hidden */
  elementHandles(): Promise<ElementHandle[]>;
  /** @hidden */
  $(selector: string, options?: { strict?: boolean }): Promise<ElementHandle | null>;
  /** @hidden */
  $$(selector: string): Promise<ElementHandle[]>;
  /** @hidden @needs script */
  $eval(selector: string, script: Script, arg?: unknown): Promise<any>;
  /** @hidden @needs script */
  $$eval(selector: string, script: Script, arg?: unknown): Promise<any>;
  /** @hidden */
  dispose(): Promise<void>;
}

/** @at page, any frame */
export interface Surface extends Builders {
  /** The element of a snapshot's [ref=e12], in any frame. */
  ref(ref: string): Locator;
  /** Waits up to 3 s until the page has settled, and gives what is new since the last look, or with all the whole page. */
  look(options?: Look): Promise<string>;
  /** The page as it is now, in 12,000 characters unless full. */
  snapshot(options?: View): Promise<string>;
  /** The whole ARIA tree, with no refs. */
  domSnapshot(): Promise<string>;
  /** The readable text, with links and tables. */
  markdown(options?: Prose): Promise<string>;
  /** @hidden */
  ariaSnapshot(options?: Aria): Promise<string>;
  goto(url: string, options?: Goto): Promise<Response | null>;
  /** @hidden */
  readonly webmcp: WebMCP;
  /** @hidden */
  ariaSnapshotJSON(options?: Aria): Promise<any>;
  /** @hidden @needs script */
  evaluateHandle(script: Script, arg?: unknown, options?: Evaluate): Promise<JSHandle>;
  /** @hidden @needs script */
  addScriptTag(options: ScriptTag): Promise<ElementHandle>;
  /** @hidden @needs script */
  addStyleTag(options: ScriptTag): Promise<ElementHandle>;
  /** @hidden */
  tap(selector: string, options?: Aim): Promise<void>;
  url(): string;
  /** @command readPage property=title */
  title(): Promise<string>;
  content(options?: { includeShadow?: boolean }): Promise<string>;
  /** @needs script */
  setContent(html: string, options?: Navigate): Promise<void>;
  /** Runs in the page, so the function cannot see the cell's variables. @needs script */
  evaluate(script: Script, arg?: unknown, options?: Evaluate): Promise<any>;
  waitForLoadState(state?: LoadState | (Wait & { state?: LoadState }), options?: Wait): Promise<void>;
  /** A string is the whole address, or a glob. */
  waitForURL(url: UrlTest, options?: Navigate): Promise<void>;
  /** @needs script */
  waitForFunction(script: Script, arg?: unknown, options?: Poll): Promise<JSHandle>;
  waitForSelector(selector: string, options?: Presence): Promise<ElementHandle | null>;
  waitForTimeout(ms: number): Promise<void>;
  /** @hidden */
  waitForNavigation(options?: NavigateTo): Promise<Response | null>;
  expectNavigation<T>(action: () => T, options?: NavigateTo): Promise<Awaited<T>>;
  $(selector: string, options?: { strict?: boolean }): Promise<ElementHandle | null>;
  $$(selector: string): Promise<ElementHandle[]>;
  /** @needs script */
  $eval(selector: string, script: Script, arg?: unknown): Promise<any>;
  /** @needs script */
  $$eval(selector: string, script: Script, arg?: unknown): Promise<any>;
  /** Nearly every method of a locator has a shorthand like this one. */
  click(selector: string, options?: Click): Promise<void>;
  /** @hidden */
  dblclick(selector: string, options?: Click): Promise<void>;
  /** @hidden */
  hover(selector: string, options?: Aim): Promise<void>;
  /** @hidden */
  fill(selector: string, value: Typed, options?: Force): Promise<void>;
  /** @hidden */
  type(selector: string, text: Typed, options?: Typing): Promise<void>;
  /** @hidden */
  press(selector: string, key: string, options?: Typing): Promise<void>;
  /** @hidden */
  check(selector: string, options?: Aim): Promise<void>;
  /** @hidden */
  uncheck(selector: string, options?: Aim): Promise<void>;
  /** @hidden */
  setChecked(selector: string, checked: boolean, options?: Aim): Promise<void>;
  /** @hidden */
  selectOption(selector: string, values: Choice | Choice[] | null, options?: Force): Promise<string[]>;
  /** @hidden */
  setInputFiles(selector: string, files: Upload | Upload[], options?: Wait): Promise<void>;
  /** @hidden */
  focus(selector: string, options?: Wait): Promise<void>;
  /** @hidden */
  dragAndDrop(source: string, target: string, options?: Drag): Promise<void>;
  /** @hidden @needs script */
  dispatchEvent(selector: string, type: string, init?: object, options?: Wait): Promise<void>;
  /** @hidden */
  innerText(selector: string, options?: Wait): Promise<string>;
  /** @hidden */
  textContent(selector: string, options?: Wait): Promise<string | null>;
  /** @hidden */
  innerHTML(selector: string, options?: Wait): Promise<string>;
  /** @hidden */
  inputValue(selector: string, options?: Wait): Promise<string>;
  /** @hidden */
  getAttribute(selector: string, name: string, options?: Wait): Promise<string | null>;
  /** @hidden */
  isVisible(selector: string, options?: Wait): Promise<boolean>;
  /** @hidden */
  isHidden(selector: string, options?: Wait): Promise<boolean>;
  /** @hidden */
  isEnabled(selector: string, options?: Wait): Promise<boolean>;
  /** @hidden */
  isDisabled(selector: string, options?: Wait): Promise<boolean>;
  /** @hidden */
  isChecked(selector: string, options?: Wait): Promise<boolean>;
  /** @hidden */
  isEditable(selector: string, options?: Wait): Promise<boolean>;
}

/** @at page, any context @page developer-api */
export interface Routing {
  /** @needs script */
  route(url: UrlTest, handler: RouteHandler, options?: { times?: number }): Promise<Disposable>;
  /** @needs script */
  unroute(url: UrlTest, handler?: RouteHandler): Promise<void>;
  /** It removes WebSocket routes too. @needs script */
  unrouteAll(options?: { behavior?: 'wait' | 'ignoreErrors' | 'default' }): Promise<void>;
  /** @needs script */
  routeFromHAR(har: string, options?: HarReplay): Promise<void>;
  /** @needs script */
  routeWebSocket(url: UrlTest, handler: Listener): Promise<void>;
  /** @needs script */
  addInitScript(script: InitScript, arg?: unknown, options?: { exposeFunctions?: boolean }): Promise<Disposable>;
  /** @needs script */
  exposeFunction(name: string, callback: Callback): Promise<Disposable>;
  /** @needs script */
  exposeBinding(name: string, callback: Callback): Promise<Disposable>;
}

/** @at page, which is tab.playwright */
export interface Page extends Surface, Listenable, Routing {
  readonly keyboard: Keyboard;
  readonly mouse: Mouse;
  goBack(options?: Navigate): Promise<Response | null>;
  goForward(options?: Navigate): Promise<Response | null>;
  reload(options?: Navigate): Promise<Response | null>;
  close(options?: { runBeforeUnload?: boolean; reason?: string }): Promise<void>;
  isClosed(): boolean;
  /** Selects its tab. */
  bringToFront(): Promise<void>;
  screenshot(options?: Shot): Promise<Uint8Array>;
  pdf(options?: Print): Promise<Uint8Array>;
  setViewportSize(size: Size): Promise<void>;
  viewportSize(): Size | null;
  emulateMedia(options?: Media): Promise<void>;
  /** For the rest of this cell. */
  setDefaultTimeout(ms: number): void;
  /** @hidden */
  setDefaultNavigationTimeout(ms: number): void;
  frames(): Frame[];
  mainFrame(): Frame;
  frame(nameOrTest: string | { name?: string; url?: UrlTest }): Frame | null;
  context(): BrowserContext;
  /** Listeners last until the cell ends. */
  on(event: EventName, listener: Listener): this;
  once(event: EventName, listener: Listener): this;
  off(event: EventName, listener: Listener): this;
  /** Start it before the action, and await it after. */
  waitForEvent(event: EventName, options?: Expect | Listener): Promise<any>;
  waitForRequest(test: Text | Listener, options?: Wait): Promise<Request>;
  waitForResponse(test: Text | Listener, options?: Wait): Promise<Response>;
  /** The file picker that the page last asked for. */
  fileChooser(): Promise<FileChooser>;
  /** The tab's newest 1,000, from any cell. The next two are alike. */
  consoleMessages(options?: HistoryFilter): Promise<ConsoleMessage[]>;
  pageErrors(options?: HistoryFilter): Promise<Error[]>;
  requests(): Promise<Request[]>;
  /** Says why the action was slow. With path, it also saves a trace for Chrome's DevTools. */
  profile(action: () => unknown, options?: { path?: string }): Promise<string>;
  /** The page's own WebMCP tools. */
  tools(): Promise<Tool[]>;
  callTool(name: string, input?: unknown, options?: Wait): Promise<any>;
  /** Gives the page's context the options of browser.newContext. null undoes them. @hidden */
  emulate(options: Emulation | null): Promise<void>;
  /** @hidden */
  readonly touchscreen: Touchscreen;
  /** @hidden @needs script */
  readonly clock: Clock;
  /** @hidden @needs script */
  readonly coverage: Coverage;
  /** @hidden @needs script */
  readonly localStorage: WebStorage;
  /** @hidden @needs script */
  readonly sessionStorage: WebStorage;
  /** @hidden @needs secrets */
  readonly request: APIRequestContext;
  /** @hidden */
  getByRef(ref: string): Locator;
  /** @hidden */
  opener(): Promise<Page | null>;
  /** @hidden */
  workers(): Worker[];
  /** @hidden */
  addLocatorHandler(locator: Locator, handler: Listener, options?: LocatorHandling): Promise<void>;
  /** @hidden */
  removeLocatorHandler(locator: Locator): Promise<void>;
  /** @hidden @needs script @command extraHeaders */
  setExtraHTTPHeaders(headers: Record<string, string>): Promise<void>;
  /** @hidden @command history.clearConsole */
  clearConsoleMessages(): Promise<void>;
  /** @hidden @command history.clearErrors */
  clearPageErrors(): Promise<void>;
  /** @hidden @command hideHighlight */
  hideHighlight(): Promise<void>;
  /** @hidden @command collectGarbage */
  requestGC(): Promise<void>;
  /** @hidden */
  elementInfo(options: Probe): Promise<any[]>;
  /** @hidden */
  elementScreenshot(options: Probe): Promise<Uint8Array>;
}

/** @at page.frames()[i] */
export interface Frame extends Surface {
  name(): string;
  parentFrame(): Frame | null;
  childFrames(): Frame[];
  isDetached(): boolean;
  /** @hidden */
  frameElement(): Promise<ElementHandle>;
  page(): Page;
}

/** @at page.keyboard */
export interface Keyboard {
  /** A character, a key's name, or a chord such as 'Control+A'. */
  press(key: string, options?: { delay?: number }): Promise<void>;
  type(text: Typed, options?: { delay?: number }): Promise<void>;
  /** Enters text at once, with no key events. */
  insertText(text: Typed): Promise<void>;
  down(key: string): Promise<void>;
  up(key: string): Promise<void>;
}

/** @at page.mouse */
export interface Mouse {
  click(x: number, y: number, options?: Press): Promise<void>;
  dblclick(x: number, y: number, options?: Press): Promise<void>;
  move(x: number, y: number, options?: { steps?: number }): Promise<void>;
  down(options?: Press): Promise<void>;
  up(options?: Press): Promise<void>;
  /** Scrolls what is under the mouse. */
  wheel(deltaX: number, deltaY: number): Promise<void>;
}

/** @at page.context() */
export interface BrowserContext extends Listenable, Routing {
  /** @needs secrets */
  cookies(urls?: string | string[]): Promise<Cookie[]>;
  /** @needs cookies */
  addCookies(cookies: Cookie[]): Promise<void>;
  /** @needs cookies */
  clearCookies(options?: CookieFilter): Promise<void>;
  pages(): Page[];
  newPage(): Promise<Page>;
  waitForEvent(event: string, options?: Expect | Listener): Promise<any>;
  /** @hidden @needs script */
  readonly clock: Clock;
  /** @hidden @needs secrets */
  readonly request: APIRequestContext;
  /** @hidden @needs secrets */
  readonly tracing: Tracing;
  /** @hidden @needs secrets @command storage.get */
  storageState(options?: StateOptions): Promise<StorageState>;
  /** @hidden @needs secrets */
  setStorageState(state: string | StorageState): Promise<void>;
  /** @hidden @needs cookies @command permissions.grant */
  grantPermissions(permissions: string[], options?: { origin?: string }): Promise<void>;
  /** @hidden @needs cookies @command permissions.clear */
  clearPermissions(): Promise<void>;
  /** @hidden @needs script */
  setExtraHTTPHeaders(headers: Record<string, string>): Promise<void>;
  /** @hidden @needs script */
  setHTTPCredentials(httpCredentials: Credentials | Credentials[] | null): Promise<void>;
  /** @hidden */
  setGeolocation(geolocation: Geolocation | null): Promise<void>;
  /** @hidden */
  setOffline(offline: boolean): Promise<void>;
  /** @hidden */
  setDefaultTimeout(ms: number): void;
  /** @hidden */
  setDefaultNavigationTimeout(ms: number): void;
  /** @hidden */
  serviceWorkers(): Worker[];
  /** @hidden */
  backgroundPages(): Page[];
  /** @hidden */
  browser(): Browser;
  /** @hidden */
  isClosed(): boolean;
  /** @hidden */
  close(options?: { reason?: string }): Promise<void>;
}

/** @at a 'dialog' event */
export interface Dialog {
  type(): string;
  message(): string;
  defaultValue(): string;
  /** @hidden */
  page(): Page;
  accept(text?: string): Promise<void>;
  dismiss(): Promise<void>;
}

/** @at a 'download' event */
export interface Download {
  suggestedFilename(): string;
  url(): string;
  /** Waits for its end. The file is in the session's folder, where node:fs can read it. @needs downloads */
  path(options?: Wait): Promise<string>;
  /** @needs downloads */
  saveAs(path: string): Promise<void>;
  failure(): Promise<string | null>;
  /** @hidden */
  page(): Page;
  /** @hidden @needs downloads */
  createReadStream(): Promise<AsyncIterable<Uint8Array>>;
  /** @hidden @needs downloads */
  delete(): Promise<void>;
  /** @needs downloads */
  cancel(): Promise<void>;
}

/** @at a 'filechooser' event */
export interface FileChooser {
  isMultiple(): boolean;
  /** @hidden */
  element(): ElementHandle;
  /** @hidden */
  page(): Page;
  setFiles(files: Upload | Upload[], options?: Wait): Promise<void>;
}

/** @at a 'console' event */
export interface ConsoleMessage {
  type(): string;
  text(): string;
  location(): { url: string; line: number; column: number; lineNumber: number; columnNumber: number };
  /** @hidden @needs script */
  args(): JSHandle[];
  /** @hidden */
  page(): Page;
  /** @hidden */
  worker(): Worker | null;
  /** @hidden */
  timestamp(): number;
}

/** @at a 'request' event */
export interface Request {
  url(): string;
  method(): string;
  resourceType(): string;
  headers(): Record<string, string>;
  /** @hidden */
  allHeaders(): Promise<Record<string, string>>;
  postData(): string | null;
  postDataJSON(): any;
  isNavigationRequest(): boolean;
  /** @hidden */
  headersArray(): Promise<Header[]>;
  /** @hidden */
  headerValue(name: string): Promise<string | null>;
  /** @hidden */
  postDataBuffer(): Uint8Array | null;
  /** @hidden */
  frame(): Frame;
  /** @hidden */
  serviceWorker(): Worker | null;
  /** @hidden */
  redirectedFrom(): Request | null;
  /** @hidden */
  redirectedTo(): Request | null;
  /** @hidden */
  timing(): Record<string, number>;
  /** @hidden */
  sizes(): Promise<object>;
  /** @hidden */
  existingResponse(): Response | null;
  failure(): { errorText: string } | null;
  response(): Promise<Response | null>;
}

/** @at a 'response' event, await page.goto(url) */
export interface Response {
  url(): string;
  status(): number;
  statusText(): string;
  ok(): boolean;
  headers(): Record<string, string>;
  /** @hidden */
  allHeaders(): Promise<Record<string, string>>;
  /** @hidden */
  headerValue(name: string): Promise<string | null>;
  /** @hidden */
  headersArray(): Promise<Header[]>;
  /** @hidden */
  headerValues(name: string): Promise<string[]>;
  /** @hidden */
  httpVersion(): Promise<string>;
  /** @hidden */
  securityDetails(): Promise<object | null>;
  /** @hidden */
  serverAddr(): Promise<object | null>;
  /** @hidden */
  fromServiceWorker(): boolean;
  /** @hidden */
  frame(): Frame;
  request(): Request;
  finished(): Promise<Error | null>;
  body(): Promise<Uint8Array>;
  text(): Promise<string>;
  json(): Promise<any>;
}

/** @at await page.evaluateHandle(script) @page developer-api */
export interface JSHandle {
  /** @needs script */
  evaluate(script: Script, arg?: unknown, options?: Evaluate): Promise<any>;
  /** @needs script */
  evaluateHandle(script: Script, arg?: unknown, options?: Evaluate): Promise<JSHandle>;
  jsonValue(): Promise<any>;
  getProperty(name: string): Promise<JSHandle>;
  getProperties(): Promise<Map<string, JSHandle>>;
  asElement(): ElementHandle | null;
  dispose(): Promise<void>;
}

/** @at await page.$(selector) @page developer-api */
export interface ElementHandle extends Locator {
  /** @needs script */
  evaluate(script: Script, arg?: unknown, options?: Evaluate): Promise<any>;
  /** @needs script */
  evaluateHandle(script: Script, arg?: unknown, options?: Evaluate): Promise<JSHandle>;
  /** @needs script */
  jsonValue(): Promise<any>;
  /** @needs script */
  getProperty(name: string): Promise<JSHandle>;
  /** @needs script */
  getProperties(): Promise<Map<string, JSHandle>>;
  asElement(): ElementHandle;
  contentFrame(): FrameLocator & Promise<Frame | null>;
  ownerFrame(): Promise<Frame | null>;
  waitForSelector(selector: string, options?: Presence): Promise<ElementHandle | null>;
  waitForElementState(state: string, options?: Wait): Promise<void>;
}

/** @at a route's handler @page developer-api */
export interface Route {
  request(): Request;
  fulfill(options?: Fulfill): Promise<void>;
  continue(options?: Overrides): Promise<void>;
  fallback(options?: Overrides): Promise<void>;
  abort(errorCode?: string): Promise<void>;
  fetch(options?: RouteFetch): Promise<APIResponse>;
}

/** @at a WebSocket route's handler @page developer-api */
export interface WebSocketRoute {
  url(): string;
  protocols(): string[];
  onMessage(handler: Listener): void;
  onClose(handler: (code?: number, reason?: string) => unknown): void;
  send(message: string | Uint8Array): void;
  close(options?: { code?: number; reason?: string }): Promise<void>;
  connectToServer(): WebSocketRoute;
}

/** @at a 'websocket' event @page developer-api */
export interface WebSocket extends Listenable {
  url(): string;
  isClosed(): boolean;
  waitForEvent(event: string, options?: Expect | Listener): Promise<any>;
}

/** @at page.workers()[i] @page developer-api */
export interface Worker extends Listenable {
  url(): string;
  /** @needs script */
  evaluate(script: Script, arg?: unknown): Promise<any>;
  /** @needs script */
  evaluateHandle(script: Script, arg?: unknown): Promise<JSHandle>;
  waitForEvent(event: string, options?: Expect | Listener): Promise<any>;
}

/** @at a 'weberror' event @page developer-api */
export interface WebError {
  page(): Page;
  error(): Error;
  location(): { url: string; line: number; column: number };
}

/** @at await page.request.get(url) @page developer-api */
export interface APIResponse {
  url(): string;
  status(): number;
  statusText(): string;
  ok(): boolean;
  headers(): Record<string, string>;
  headersArray(): Header[];
  securityDetails(): Promise<object | null>;
  serverAddr(): Promise<object | null>;
  timing(): Record<string, number>;
  body(): Promise<Uint8Array>;
  text(): Promise<string>;
  json(): Promise<any>;
  dispose(): Promise<void>;
}

/** @at page.request @page developer-api */
export interface APIRequestContext {
  fetch(urlOrRequest: string | Request, options?: Fetch): Promise<APIResponse>;
  get(url: string, options?: Fetch): Promise<APIResponse>;
  head(url: string, options?: Fetch): Promise<APIResponse>;
  post(url: string, options?: Fetch): Promise<APIResponse>;
  put(url: string, options?: Fetch): Promise<APIResponse>;
  patch(url: string, options?: Fetch): Promise<APIResponse>;
  delete(url: string, options?: Fetch): Promise<APIResponse>;
  cookies(urls?: string | string[]): Promise<Cookie[]>;
  addCookies(cookies: Cookie[]): Promise<void>;
  clearCookies(options?: CookieFilter): Promise<void>;
  storageState(options?: StateOptions): Promise<StorageState>;
  dispose(options?: { reason?: string }): Promise<void>;
}

/** @at page.clock @page developer-api */
export interface Clock {
  install(options?: { time?: Time }): Promise<void>;
  setFixedTime(time: Time): Promise<void>;
  setSystemTime(time: Time): Promise<void>;
  pauseAt(time: Time): Promise<void>;
  resume(): Promise<void>;
  runFor(ticks: number | string): Promise<void>;
  fastForward(ticks: number | string): Promise<void>;
}

/** @at page.touchscreen @page developer-api */
export interface Touchscreen {
  tap(x: number, y: number): Promise<void>;
}

/** @at page.coverage @page developer-api */
export interface Coverage {
  /** @command coverage.start language=js */
  startJSCoverage(options?: { resetOnNavigation?: boolean; reportAnonymousScripts?: boolean }): Promise<void>;
  /** @command coverage.stop language=js */
  stopJSCoverage(): Promise<object[]>;
  /** @command coverage.start language=css */
  startCSSCoverage(options?: { resetOnNavigation?: boolean }): Promise<void>;
  /** @command coverage.stop language=css */
  stopCSSCoverage(): Promise<object[]>;
}

/** @at page.localStorage, page.sessionStorage @page developer-api */
export interface WebStorage {
  items(): Promise<Header[]>;
  getItem(name: string): Promise<string | null>;
  setItem(name: string, value: string): Promise<void>;
  removeItem(name: string): Promise<void>;
  clear(): Promise<void>;
}

/** @at page.webmcp @page developer-api */
export interface WebMCP {
  /** @command webmcp.tools */
  tools(options?: Wait): Promise<Tool[]>;
  /** @command webmcp.call */
  callTool(name: string, input?: unknown, options?: Wait): Promise<any>;
}

/** @at context.tracing @page developer-api */
export interface Tracing {
  /** The trace has the actions and, with screenshots or snapshots, a picture after each. */
  start(options?: TraceOptions): Promise<void>;
  /** Writes a zip file for Playwright's trace viewer. */
  stop(options?: { path?: string }): Promise<void>;
  startChunk(options?: { title?: string; name?: string }): Promise<void>;
  stopChunk(options?: { path?: string }): Promise<void>;
  group(name: string): Promise<Disposable>;
  groupEnd(): Promise<void>;
  startHar(path: string, options?: HarOptions): Promise<Disposable>;
  stopHar(): Promise<void>;
}

/** @at tab.cua */
export interface Cua {
  /** Points are pixels of a screenshot. Button is 1 (left), 2 (middle) or 3 (right). */
  click(options: { x: number; y: number; button?: 1 | 2 | 3; keypress?: string[] }): Promise<void>;
  double_click(options: { x: number; y: number; keypress?: string[] }): Promise<void>;
  move(options: { x: number; y: number; keys?: string[] }): Promise<void>;
  drag(options: { path: Point[]; keys?: string[] }): Promise<void>;
  scroll(options: { x: number; y: number; scrollX?: number; scrollY?: number; keypress?: string[] }): Promise<void>;
  keypress(options: { keys: string[] }): Promise<void>;
  type(options: { text: string }): Promise<void>;
  /** @hidden @needs downloads */
  downloadMedia(options: Wait & { x: number; y: number }): Promise<string>;
}

/** @at tab.dom_cua */
export interface DomCua {
  /** Up to 200 controls as data. A node_id is one's ref. */
  get_visible_dom(): Promise<any>;
  click(options: { node_id: string }): Promise<void>;
  double_click(options: { node_id: string }): Promise<void>;
  /** x and y are how far. */
  scroll(options: { node_id?: string; x?: number; y?: number }): Promise<void>;
  keypress(options: { keys: string[] }): Promise<void>;
  type(options: { text: string }): Promise<void>;
  /** @hidden @needs downloads */
  downloadMedia(options: Wait & { node_id: string }): Promise<string>;
}

/** @at tab.recording */
export interface Recorder {
  /** See the manual's page on recording. */
  start(options?: Recording): Promise<RecordingJob>;
  status(id: string, options?: { outputPath?: string }): Promise<RecordingJob>;
  /** Ends a recording that was started with untilStopped, and saves its video. */
  stop(id?: string, options?: { outputPath?: string }): Promise<RecordingJob>;
  cancel(id: string): Promise<RecordingJob>;
}

declare global {
  var agent: Agent;
  var browser: Browser;
  /** The selected tab, which is opened at its first use if there is none. */
  var tab: Tab;
  var page: Page;
  /** JSON and the source of functions, of up to 8 MiB. It lasts as long as the session. */
  var store: Record<string, any>;
  /** These two are Playwright's. */
  var expect: any;
  var devices: Record<string, Emulation>;
}

export type AppRef = { name?: string; bundle_id?: string; pid?: number; window_id?: number };
export type AppInfo = { pid: number; name: string | null; bundle_id: string | null; active: boolean };
export type AppElement = { index: number; kind: string; title: string | null; value: string | null; actions: string[]; flags: string[] };
export type AppAccess = { ready: boolean; accessibility: string; screenRecording: string; message?: string };
export type AppPlace = number | string | [number, number];
export type AppCell = string | number | null;
export type AppLook = { emit?: boolean; disableDiffing?: boolean; diff?: boolean };
export type AppWay = { strategy?: 'auto' | 'a11y' | 'event' };
export type AppClick = AppWay & { mouseButton?: 'left' | 'right' | 'middle' | 'l' | 'r' | 'm'; clickCount?: number; modifiers?: string };
export type AppSelect = { prefix?: string; suffix?: string; selectionType?: 'text' | 'cursor_before' | 'cursor_after' };
export type AppMatch = { title?: Text; kind?: Text; value?: Text; gone?: boolean; timeout?: number };
export type AppShell = Wait & { user?: 'cua' | 'root'; stdin?: string };
export type AppOutcome = { exitCode: number; stdout: string; stderr: string; truncated?: true };
export type AppFile = { path: string; size: number; sha256: string };

/** @at agent.computerUse @page computer-use */
export interface ComputerUse {
  /** Finds an application, or starts it. */
  getApp(target: string | AppRef): Promise<App>;
  /** As getApp, but stays on one window. */
  getWindow(target: string | AppRef, windowId: number): Promise<App>;
  listApps(options?: { emit?: boolean }): Promise<AppInfo[]>;
  getState(options?: { emit?: boolean }): Promise<{ apps: AppInfo[] }>;
  requestAccess(capabilities?: string[]): Promise<AppAccess>;
  /** Lets go of the mouse and keyboard, for the rest of the cell. */
  stop(reason?: string): Promise<void>;
  /** The raw tools, which return their failures: list_apps, list_windows({ app_ref }), get_app_state, left_click, left_click_drag, scroll, type, set_value, select_text, key, paste, perform_action, request_access, stop_computer_control. */
  readonly computer: { target: 'linux' } & Record<string, any>;
}

/** @at await agent.computerUse.getApp(name) @page computer-use */
export interface App {
  /** Prints the window's tree, or what changed since this cell last had it. With diff, since any cell did. */
  getAXState(options?: AppLook): Promise<string>;
  getScreenshot(options?: { emit?: boolean }): Promise<Uint8Array>;
  getAXStateAndScreenshot(options?: AppLook): Promise<{ state: string; screenshot?: Uint8Array }>;
  elements(): Promise<AppElement[]>;
  /** Waits 10 s for an element to be there, or with gone not to be. A string must match whole. */
  waitFor(options: AppMatch): Promise<AppElement | undefined>;
  click(at: AppPlace, options?: AppClick): Promise<void>;
  hover(at: AppPlace): Promise<void>;
  drag(from: AppPlace, to: AppPlace, options?: { modifiers?: string }): Promise<void>;
  scroll(at: AppPlace, direction: string, pages?: number, options?: AppWay): Promise<void>;
  /** Such as 'ctrl+s' or 'Return'. */
  pressKey(chord: string, options?: AppWay & { holdSeconds?: number }): Promise<void>;
  typeText(text: Typed): Promise<void>;
  paste(text: string, options?: { format?: 'text' | 'md' | 'html' }): Promise<void>;
  /** Reads the value back, and throws if it differs. A string is a cell's address. */
  setValue(index: number | string, value: Typed): Promise<void>;
  /** All the text of an element, such as a long document or a terminal. */
  readText(index: number): Promise<string>;
  /** The rows of a sheet's range, such as 'A1:C9', or of all that is in use. */
  readCells(range?: string, options?: { formulas?: boolean }): Promise<string[][]>;
  /** Enters rows of values and formulas, from that cell on, and reads each back. null empties a cell. */
  setCells(address: string, rows: AppCell[][]): Promise<void>;
  selectText(index: number, text: string | { start: number; length: number }, options?: AppSelect): Promise<void>;
  performSecondaryAction(index: number, action: string): Promise<void>;
  /** Brings the window to the front. */
  activate(): Promise<void>;
}

/** @at agent.computer @page computer-use */
export interface Computer {
  /** Runs bash in the desktop's workspace, for 30 s unless told otherwise. End a command with & to leave it running. */
  shell(command: string, options?: AppShell): Promise<AppOutcome>;
  readFile(path: string): Promise<string>;
  readBytes(path: string): Promise<Uint8Array>;
  writeFile(path: string, content: string | Uint8Array, options?: { overwrite?: boolean }): Promise<AppFile>;
  /** Copies a file that node:fs can read, such as a download, to the desktop. */
  copyIn(path: string, desktopPath: string, options?: { overwrite?: boolean }): Promise<AppFile>;
  copyOut(desktopPath: string, path: string, options?: { overwrite?: boolean }): Promise<AppFile>;
  /** The whole screen. The points below are its pixels. */
  screenshot(options?: { emit?: boolean }): Promise<Uint8Array>;
  click(at: [number, number], options?: AppClick): Promise<void>;
  hover(at: [number, number]): Promise<void>;
  drag(from: [number, number], to: [number, number]): Promise<void>;
  scroll(at: [number, number], direction: string, pages?: number): Promise<void>;
  pressKey(chord: string): Promise<void>;
  typeText(text: string): Promise<void>;
  readClipboard(): Promise<string>;
}

// Playwright's JSHandle and ElementHandle, and the methods that return one.
import type * as API from '../../manifest/api.d.ts';
import type { Chain } from '../browser/builders.ts';
import type { Link } from '../browser/link.ts';
import * as generated from '../browser/members.gen.ts';
import {
  type BrowserCommandError,
  chainOf,
  decode,
  evaluate,
  expose,
  frameOf,
  handleEncoders,
  Locator,
  now,
  part,
  queryOf,
  runScript,
  setBrowserOf,
  sleep,
  stringify,
  TimeoutError,
} from '../core.ts';
import { type FrameData, type HandleData, WAIT_TIMEOUT_MS } from '../types.gen.ts';

const DISPOSED = 'JSHandle is disposed!';

/** The function behind getProperties(). It lists the names of an object's own enumerable properties. */
const OWN_KEYS = `(object) => typeof object === 'object' && object !== null || typeof object === 'function' ? Object.keys(object) : []`;

/** What both kinds of handle have in common: a value in one frame or worker. */
class Remote {
  isDisposed = false;
  /** The copy of the value that waitForFunction takes, so that a cell can print the handle. */
  copy?: unknown;

  constructor(
    readonly link: Link,
    readonly data: HandleData,
  ) {}

  primitive(): unknown {
    return decode(structuredCopy(this.data.value));
  }

  /** Runs a function that gets `self` and then `arg`. */
  run(
    self: object,
    script: API.Script,
    arg: unknown,
    keepsResult: boolean,
    options?: API.Evaluate,
  ): Promise<HandleData> {
    const { frame = '', worker } = this.data;
    const where = { link: this.link, query: { frame, steps: [], timeout: this.link.timeout(options) }, worker };
    return runScript(where, 'pair', script, [self, arg], { ...options, keepsResult });
  }

  async dispose(): Promise<void> {
    if (this.isDisposed) return;
    this.isDisposed = true;
    if (this.data.id) await this.link.call('handle.dispose', { id: this.data.id });
  }
}

function structuredCopy(encoded: unknown): unknown {
  return encoded === undefined ? undefined : JSON.parse(stringify(encoded));
}

const remotes = new WeakMap<object, Remote>();

async function propertiesOf(handle: API.JSHandle): Promise<Map<string, API.JSHandle>> {
  const names: string[] = await handle.evaluate(OWN_KEYS);
  return new Map(await Promise.all(names.map(async (name) => [name, await handle.getProperty(name)] as const)));
}

class JSHandle implements API.JSHandle {
  readonly #remote: Remote;

  constructor(link: Link, data: HandleData) {
    const remote = new Remote(link, data);
    this.#remote = remote;
    remotes.set(this, remote);
    setBrowserOf(this, link.browser);
    handleEncoders.set(this, () => {
      if (remote.isDisposed) throw new Error(DISPOSED);
      return data.id
        ? { handle: { id: data.id } }
        : { encoded: data.value === undefined ? { $wh: 'undefined' } : data.value };
    });
  }

  async evaluate<T>(script: API.Script, arg?: unknown, options?: API.Evaluate): Promise<T> {
    return decode((await this.#remote.run(this, script, arg, false, options)).value) as T;
  }

  async evaluateHandle(script: API.Script, arg?: unknown, options?: API.Evaluate): Promise<API.JSHandle> {
    return handleOf(this.#remote.link, await this.#remote.run(this, script, arg, true, options));
  }

  async jsonValue(): Promise<unknown> {
    const remote = this.#remote;
    return remote.data.id ? this.evaluate('(value) => value') : remote.primitive();
  }

  getProperty(name: string): Promise<API.JSHandle> {
    return this.evaluateHandle('(object, name) => object?.[name]', String(name));
  }

  getProperties(): Promise<Map<string, API.JSHandle>> {
    return propertiesOf(this);
  }

  asElement(): API.ElementHandle | null {
    return null;
  }

  dispose(): Promise<void> {
    return this.#remote.dispose();
  }

  toString(): string {
    return this.#remote.data.id ? (this.#remote.data.preview ?? 'JSHandle') : String(this.#remote.primitive());
  }

  toJSON(): unknown {
    const remote = this.#remote;
    return remote.data.id ? (remote.copy ?? `[JSHandle ${this}: read it with jsonValue()]`) : remote.primitive();
  }
}
expose(JSHandle, generated.JSHandle, 'handle');

const STATE_TESTS: Record<string, (element: ElementHandle) => Promise<boolean>> = {
  visible: (element) => element.isVisible(),
  hidden: (element) => element.isHidden(),
  enabled: (element) => element.isEnabled(),
  disabled: (element) => element.isDisabled(),
  editable: (element) => element.isEditable(),
  async stable(element) {
    const before = stringify(await element.boundingBox());
    await sleep(50);
    return before === stringify(await element.boundingBox());
  },
};

/** A locator that stays on one element, with the methods of a JSHandle too. */
class ElementHandle extends Locator implements API.ElementHandle {
  readonly #remote: Remote;

  constructor(chain: Chain, data: HandleData) {
    super({ ...chain, steps: [{ kind: 'ref', value: data.ref }], label: `ref('${data.ref}')`, isHandle: true });
    const remote = new Remote(chain.link, data);
    this.#remote = remote;
    handleEncoders.set(this, () => {
      if (remote.isDisposed) throw new Error(DISPOSED);
      return { handle: { id: data.id, query: queryOf(this) } };
    });
  }

  /** Runs a script on the element. A node that a script returned is passed by id: it may be a document or text node. */
  #run(script: API.Script, arg: unknown, keepsResult: boolean, options?: API.Evaluate): Promise<HandleData> {
    const { link, data, isDisposed } = this.#remote;
    if (isDisposed) throw new Error(DISPOSED);
    if (data.id && data.frame === data.refFrame) return this.#remote.run(this, script, arg, keepsResult, options);
    return runScript({ link, query: queryOf(this, options) }, 'one', script, arg, { ...options, keepsResult });
  }

  override async evaluate<T>(script: API.Script, arg?: unknown, options?: API.Evaluate): Promise<T> {
    return decode((await this.#run(script, arg, false, options)).value) as T;
  }

  override async evaluateHandle(script: API.Script, arg?: unknown, options?: API.Evaluate): Promise<API.JSHandle> {
    return handleOf(this.#remote.link, await this.#run(script, arg, true, options));
  }

  jsonValue(): Promise<unknown> {
    return this.evaluate('(value) => value');
  }

  getProperty(name: string): Promise<API.JSHandle> {
    return this.evaluateHandle('(object, name) => object[name]', String(name));
  }

  getProperties(): Promise<Map<string, API.JSHandle>> {
    return propertiesOf(this);
  }

  asElement(): API.ElementHandle {
    return this;
  }

  override dispose(): Promise<void> {
    return this.#remote.dispose();
  }

  async #frame(isContent: boolean): Promise<API.Frame | null> {
    const { link } = this.#remote;
    const data = await link.call<FrameData | null>('frameOf', { query: queryOf(this), isContent });
    return data ? frameOf(link, data) : null;
  }

  ownerFrame(): Promise<API.Frame | null> {
    return this.#frame(false);
  }

  /** Returns a FrameLocator that is also a promise of the Frame, so it works with or without await. */
  override contentFrame(): API.FrameLocator & Promise<API.Frame | null> {
    const frameLocator = super.contentFrame();
    for (const method of ['then', 'catch', 'finally'] as const)
      Reflect.set(frameLocator, method, (...args: unknown[]) =>
        Reflect.apply(Promise.prototype[method], this.#frame(true), args),
      );
    return frameLocator as API.FrameLocator & Promise<API.Frame | null>;
  }

  waitForSelector(selector: string, options?: API.Presence): Promise<API.ElementHandle | null> {
    return waitForElement(this, selector, options);
  }

  async waitForElementState(state: string, options?: API.Wait): Promise<void> {
    const test = Object.hasOwn(STATE_TESTS, state) ? STATE_TESTS[state] : undefined;
    if (!test) throw new TypeError(`state: expected one of (${Object.keys(STATE_TESTS).join('|')})`);
    await poll(this.#remote.link.timeout(options), options, `the element was not ${state}`, async () => {
      if (state !== 'hidden' && (await this.#remote.link.call<unknown[]>('inspect', attachedQuery(this))).length === 0)
        throw new Error('Element is not attached to the DOM');
      return (await test(this)) || undefined;
    });
  }

  override toString(): string {
    return `JSHandle@${this.#remote.data.preview ?? 'node'}`;
  }
}
expose(ElementHandle, generated.ElementHandle, 'elementHandle');

function attachedQuery(element: object): object {
  return { query: queryOf(element, undefined, 'wait'), property: 'attached' };
}

export function handleOf(link: Link, data: HandleData): API.JSHandle {
  return data.ref ? new ElementHandle({ link, frame: '', steps: [], label: '' }, data) : new JSHandle(link, data);
}

/** Returns the handle of the element with a ref, in the tab of a page, frame or locator. */
export function elementOf(from: object, ref: string): API.ElementHandle {
  return new ElementHandle(chainOf(from), { ref });
}

export async function waitForElement(
  from: API.Builders,
  selector: string,
  options?: API.Presence,
): Promise<API.ElementHandle | null> {
  const { state = 'visible' } = options ?? {};
  const { link } = chainOf(from);
  // Unless the call is strict, "attached" and "visible" need any one match to be so. "detached" and "hidden" need all.
  const visible = state === 'visible' || state === 'hidden' ? true : undefined;
  const matches = link.isStrict(options) ? from.locator(selector) : from.locator(selector, { visible }).first();
  const query = { ...queryOf(matches, options, 'wait'), label: `locator('${selector}')` };
  const ref = await link.call<string>('waitFor', { query, state });
  return ref ? elementOf(from, ref) : null;
}

/** Calls `attempt` until its result is not undefined. `missed` is the start of the timeout error's message. */
async function poll<T>(
  given: number | undefined,
  options: API.Poll | undefined,
  missed: string | (() => string),
  attempt: () => Promise<T | undefined>,
): Promise<T> {
  const { polling = 'raf', signal } = (options ?? {}) as API.Poll & { signal?: { aborted: boolean } };
  if (polling !== 'raf' && !(typeof polling === 'number' && polling > 0))
    throw new TypeError(`polling must be 'raf' or a number of milliseconds above 0, not ${stringify(polling)}`);
  const timeout = given ?? WAIT_TIMEOUT_MS;
  for (const began = now(); !signal?.aborted; await sleep(polling === 'raf' ? 16 : polling)) {
    const result = await attempt();
    if (result !== undefined) return result;
    if (timeout > 0 && now() - began >= timeout)
      throw new TimeoutError(`${typeof missed === 'string' ? missed : missed()} after ${timeout} ms`, timeout);
  }
  throw new Error('the wait was aborted');
}

function ignoreNavigation(error: BrowserCommandError): undefined {
  if (!error.message.startsWith('the page navigated')) throw error;
  return undefined;
}

export async function waitForFunction(
  from: object,
  script: API.Script,
  arg: unknown,
  options: API.Poll,
): Promise<API.JSHandle> {
  const { link } = chainOf(from);
  const timeout = link.timeout(options);
  let last: unknown;
  const handle = await poll(
    timeout,
    options,
    () => `the function still gave ${stringify(last)}`,
    async () => {
      const where = { link, query: queryOf(from, { timeout }) };
      const data = await runScript(where, '', script, arg, { keepsResult: true, isPoll: true }).catch(ignoreNavigation);
      last = data && decode(structuredCopy(data.value));
      return data && (data.id || last) ? handleOf(link, data) : undefined;
    },
  );
  // Copy the value now, so that it can be printed if the handle is the cell's result.
  const remote = remotes.get(handle);
  if (remote) remote.copy = await handle.jsonValue().catch(() => undefined);
  return handle;
}

export async function waitForElementFunction(
  locator: object,
  script: API.Script,
  arg: unknown,
  options?: API.Wait,
): Promise<void> {
  const timeout = chainOf(locator).link.timeout(options) ?? WAIT_TIMEOUT_MS;
  let last: unknown;
  await poll(
    timeout,
    options,
    () => `the function still gave ${stringify(last)}`,
    async () => {
      last = await evaluate(locator, 'one', script, arg, { timeout }).catch(ignoreNavigation);
      return last ? true : undefined;
    },
  );
}

/** The function behind addScriptTag and addStyleTag. */
const ADD_TAG = `async ({ isScript, url, content, type }) => {
  const element = document.createElement(isScript ? 'script' : url ? 'link' : 'style');
  if (type) element.type = type;
  if (!url) element.textContent = content;
  else Object.assign(element, isScript ? { src: url } : { rel: 'stylesheet', href: url });
  let refuse;
  const added = new Promise((resolve, reject) => {
    refuse = (event) => event.target === element && reject(new Error("the page's Content Security Policy refused the tag"));
    element.onload = resolve;
    element.onerror = () => reject(new Error('Failed to load ' + (url ?? 'the tag')));
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = resolve;
    (document.head ?? document.documentElement).append(element);
    if (isScript && !url) port2.postMessage(null);
  });
  addEventListener('securitypolicyviolation', refuse, true);
  await added.finally(() => removeEventListener('securitypolicyviolation', refuse, true));
  return element;
}`;

export async function addTag(
  to: API.Surface,
  isScript: boolean,
  { url, path, content, type }: API.ScriptTag = {},
): Promise<API.ElementHandle> {
  if ((url ?? path ?? content) === undefined)
    throw new TypeError('Provide an object with a `url`, `path` or `content` property');
  const named = (text: string, file: string): string =>
    isScript ? `${text}\n//# sourceURL=${file}` : `${text}\n/*# sourceURL=${file}*/`;
  const text = path === undefined ? content : named(part('workspace').readText(path), path.replace(/[\r\n*]/g, ''));
  return (await to.evaluateHandle(ADD_TAG, { isScript, url, content: text, type })) as API.ElementHandle;
}

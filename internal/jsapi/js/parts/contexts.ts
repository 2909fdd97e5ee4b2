// browser.newContext(), page.emulate(), devices, tracing, and the exports of the playwright modules.
import type * as API from '../../manifest/api.d.ts';
import type { Scope } from '../browser/context.ts';
import * as generated from '../browser/members.gen.ts';
import {
  BrowserCommandError,
  call,
  callSync,
  contextOf,
  currentBrowser,
  disposable,
  expose,
  part,
  patternOf,
  post,
  requireString,
  Secret,
  scopeOf,
  TimeoutError,
  unsupportedStub,
} from '../core.ts';

const FROM_FLAGS = 'The user sets that when starting wheelhouse';
const UNSUPPORTED_OPTIONS: Record<string, string> = {
  proxy: `${FROM_FLAGS}, with --proxy`,
  clientCertificates: 'Use --browser-use extension, in a browser that has the certificate',
  recordVideo: 'Use tab.recording',
  logger: 'Use page.on() for the events that you want',
};

/** Returns options in the form that the runner takes. */
export function runnerOptions(given: API.Emulation): object {
  const { defaultBrowserType: _, httpCredentials, ...options } = given;
  for (const [name, value] of Object.entries(options)) {
    if (value !== undefined && Object.hasOwn(UNSUPPORTED_OPTIONS, name))
      throw new TypeError(`the option ${name} is not available. ${UNSUPPORTED_OPTIONS[name]}`);
  }
  const { geolocation, extraHTTPHeaders } = options;
  if (geolocation && !(Number.isFinite(geolocation.latitude) && Number.isFinite(geolocation.longitude)))
    throw new TypeError('geolocation takes { latitude, longitude }, both numbers');
  for (const [name, value] of Object.entries(extraHTTPHeaders ?? {}))
    requireString(value, `the value of header "${name}"`);
  return { ...options, httpCredentials: httpCredentials && [httpCredentials].flat().map(runnerLogin) };
}

function runnerLogin(login: API.Credentials): object {
  return login?.password instanceof Secret ? { ...login, password: '', secret: login.password.name } : login;
}

export function stateSource(state: string | object | undefined): { state?: object; statePath?: string } {
  return typeof state === 'string' ? { statePath: state } : { state };
}

export async function newContext(browser: string, given: API.ContextOptions = {}): Promise<API.BrowserContext> {
  const { storageState, recordHar, ...options } = given;
  const id = await call<string>('context.new', {
    browser,
    options: runnerOptions(options),
    ...stateSource(storageState),
  });
  const { context } = contextOf(browser, id);
  if (recordHar) {
    const { path, content = recordHar.omitContent ? 'omit' : undefined, urlFilter } = recordHar;
    await startHAR(scopeOf(context), path, { content, urlFilter }).catch(async (error) => {
      await context.close();
      throw error;
    });
  }
  return context;
}

export function startHAR(scope: Scope, path: string, { content, urlFilter }: API.HarOptions = {}): Promise<void> {
  const pattern = urlFilter === undefined ? undefined : patternOf(urlFilter);
  return call('har.start', { ...scope, path: requireString(path, "the HAR's path"), content, pattern });
}

export class Tracing implements API.Tracing {
  readonly #scope: Scope;

  constructor(scope: Scope) {
    this.#scope = scope;
  }

  start({ title, name, screenshots, snapshots, sources }: API.TraceOptions = {}): Promise<void> {
    if (snapshots || sources)
      post(
        'notice',
        'A trace has the actions and a picture after each. It has no DOM, no requests and no source files.',
      );
    return call('tracing.start', {
      ...this.#scope,
      title: title ?? name,
      withPictures: Boolean(screenshots || snapshots),
    });
  }

  startChunk({ title, name }: { title?: string; name?: string } = {}): Promise<void> {
    return call('tracing.start', { ...this.#scope, title: title ?? name, isChunk: true });
  }

  stop(options?: { path?: string }): Promise<void> {
    return call('tracing.stop', { ...this.#scope, path: options?.path });
  }

  stopChunk(options?: { path?: string }): Promise<void> {
    return call('tracing.stop', { ...this.#scope, path: options?.path, isChunk: true });
  }

  async group(name: string): Promise<API.Disposable> {
    await call('tracing.group', { ...this.#scope, name: requireString(name, "the group's name") });
    return disposable(() => this.groupEnd());
  }

  groupEnd(): Promise<void> {
    return call('tracing.group', this.#scope);
  }

  async startHar(path: string, options?: API.HarOptions): Promise<API.Disposable> {
    await startHAR(this.#scope, path, options);
    return disposable(() => this.stopHar());
  }

  stopHar(): Promise<void> {
    return call('har.stop', this.#scope);
  }
}
expose(Tracing, generated.Tracing, 'tracing');

let allDevices: Record<string, object> | undefined;

/** Playwright's devices. An unknown name throws, because spreading undefined would silently emulate no device. */
export const devices = new Proxy({} as Record<string, object>, {
  get(_, name: string | symbol): unknown {
    if (typeof name === 'symbol' || name === 'then' || name === 'toJSON' || name in {}) return Reflect.get({}, name);
    return callSync('device', { name });
  },
  has: (_, name): boolean => Object.hasOwn(listDevices(), name),
  ownKeys: (): string[] => Object.keys(listDevices()),
  getOwnPropertyDescriptor: (_, name): PropertyDescriptor | undefined =>
    Object.getOwnPropertyDescriptor(listDevices(), name),
});

function listDevices(): Record<string, object> {
  allDevices ??= callSync<Record<string, object>>('devices');
  return allDevices;
}

const IS_RUNNING = 'The browser is running already: use the globals browser and page';

export const chromium = {
  name: (): string => 'chromium',
  /** Gives the session's own browser, so that a script which launches one runs unchanged. */
  launch: async (): Promise<API.Browser> => currentBrowser(),
  ...Object.fromEntries(
    ['connect', 'connectOverCDP', 'launchPersistentContext', 'launchServer', 'executablePath'].map((name) => [
      name,
      unsupportedStub(`chromium.${name}`, IS_RUNNING),
    ]),
  ),
};

/** Returns the exports of playwright, playwright-core and @playwright/test. */
export function playwrightModule(): object {
  const newRequestContext = async (options?: API.ContextOptions): Promise<API.APIRequestContext> => {
    const context = await currentBrowser().newContext(options);
    if (!context.request) {
      await context.close();
      const message =
        'request.newContext is not available: the managed policy allows only the requests that pages make';
      throw new BrowserCommandError({ code: 'capability_unsupported', message });
    }
    return Object.assign(context.request, { dispose: () => context.close() });
  };
  return {
    chromium,
    devices,
    errors: { TimeoutError },
    expect: part('expect').expect,
    request: { newContext: newRequestContext },
    firefox: unsupportedStub('firefox', 'wheelhouse drives Chromium: use the global browser'),
    webkit: unsupportedStub('webkit', 'wheelhouse drives Chromium: use the global browser'),
    selectors: unsupportedStub('selectors', `Use getByRole() and CSS. ${FROM_FLAGS}, with --test-id-attribute`),
    test: unsupportedStub('test', "A cell is no test runner: send a test's body, in which page and expect are globals"),
  };
}

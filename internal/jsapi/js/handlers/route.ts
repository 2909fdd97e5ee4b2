// page.route() and Playwright's Route.
import type * as API from '../../manifest/api.d.ts';
import type { Scope } from '../browser/context.ts';
import * as generated from '../browser/members.gen.ts';
import { call, expose, part, patternOf, requestOf, requireString, requireType, stringify, urlTest } from '../core.ts';
import type { RequestData } from '../types.gen.ts';
import { addHandler, type Call, numbersOf, type Spec } from './registry.ts';

/** These describe a body as it was sent. The body of a mock is not compressed, and has a length of its own. */
const TRANSFER_HEADERS = ['content-encoding', 'content-length', 'transfer-encoding'];

function changesOf({ url, method, headers, postData }: API.Overrides = {}): object {
  const { lowerCased, encodeBody } = part('requests');
  return {
    url,
    method,
    headers: headers && lowerCased(headers),
    body: postData === undefined ? undefined : encodeBody(postData),
  };
}

class Route implements API.Route {
  readonly #call: Call;
  readonly #request: API.Request;

  constructor(call: Call) {
    this.#call = call;
    this.#request = requestOf(call.link, call.invocation.request as RequestData);
  }

  request(): API.Request {
    return this.#request;
  }

  #answer(action: string, details: object, body?: string): Promise<void> {
    if (this.#call.isAnswered) throw new Error('Route is already handled!');
    return this.#call.answer(action, details, body);
  }

  abort(errorCode: string = 'failed'): Promise<void> {
    return this.#answer('abort', { reason: requireString(errorCode, 'the error code') });
  }

  continue(options?: API.Overrides): Promise<void> {
    return this.#answer('continue', { changes: options && changesOf(options) });
  }

  fallback(options?: API.Overrides): Promise<void> {
    return this.#answer('fallback', { changes: options && changesOf(options) });
  }

  fetch({ url, postData, ...options }: API.RouteFetch = {}): Promise<API.APIResponse> {
    const request = this.#request;
    const { id, browser } = this.#call.invocation;
    const whole = {
      method: request.method(),
      headers: request.headers(),
      data: postData ?? request.postDataBuffer() ?? undefined,
    };
    const given = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined));
    return part('requests').send('route.fetch', { id, browser }, url ?? request.url(), { ...whole, ...given });
  }

  async fulfill({
    response,
    status = response?.status() ?? 200,
    json,
    body,
    path,
    ...options
  }: API.Fulfill = {}): Promise<void> {
    const { lowerCased, encodeBody, isBytes } = part('requests');
    if (json !== undefined && body !== undefined) throw new TypeError('Can specify either body or json parameters');
    if (body !== undefined && typeof body !== 'string' && !isBytes(body))
      throw new TypeError('body must be a string or a Buffer. For an object, use { json }');
    const headers = lowerCased(options.headers ?? response?.headers());
    for (const name of response ? TRANSFER_HEADERS : ['content-length']) delete headers[name];
    if (options.contentType !== undefined) headers['content-type'] = String(options.contentType);
    else if (json !== undefined && !lowerCased(options.headers)['content-type'])
      headers['content-type'] = 'application/json';

    const own = json === undefined ? body : stringify(json);
    const content = own ?? (response && path === undefined ? await response.body() : '');
    const lines = Object.entries(headers).flatMap(([name, values]) =>
      values.split('\n').map((value) => ({ name, value })),
    );
    await this.#answer('fulfill', { response: { status, headers: lines }, path }, encodeBody(content));
  }

  toJSON(): string {
    return `[route of ${this.#request.method()} ${this.#request.url().slice(0, 300)}]`;
  }
}
expose(Route, generated.Route, 'route');

/** Returns the text by which a later cell's unroute() knows a URL pattern. */
function keyOf(url: API.UrlTest): string {
  return typeof url === 'string' ? `'${url}'` : String(url);
}

/** Describes a handler for some URLs. The runner tests a string or a RegExp itself. */
export function urlSpec(
  kind: Spec['kind'],
  url: API.UrlTest,
  callback: unknown,
  baseURL?: string,
): Spec & Record<string, unknown> {
  const pattern = typeof url === 'string' || url instanceof RegExp ? patternOf(url, baseURL) : undefined;
  return { kind, key: keyOf(url), source: String(callback), pattern };
}

export function route(
  scope: Scope,
  baseURL: string | undefined,
  url: API.UrlTest,
  callback: API.RouteHandler,
  times?: number,
): Promise<API.Disposable> {
  const matches = urlTest(url, baseURL);
  requireType(callback, 'function', "a route's handler");
  return addHandler(urlSpec('route', url, callback, baseURL), {
    scope,
    callback,
    times,
    wants: ({ invocation }) => matches(invocation.request?.url ?? ''),
    run(call: Call): unknown {
      const handled = new Route(call);
      return callback(handled, handled.request());
    },
  });
}

export function unroute(scope: Scope, url: API.UrlTest, callback?: API.RouteHandler): Promise<void> {
  const which = callback && { numbers: numbersOf(callback), source: String(callback) };
  return call('handler.remove', {
    ...scope,
    kind: 'route',
    key: keyOf(url),
    urls: urlSpec('route', url, ''),
    ...which,
  });
}

export async function unrouteAll(scope: Scope, behavior?: string): Promise<void> {
  await Promise.all(['route', 'socket'].map((kind) => call('handler.remove', { ...scope, kind, behavior })));
}

export async function routeFromHAR(
  scope: Scope,
  baseURL: string | undefined,
  har: string,
  options: API.HarReplay = {},
): Promise<void> {
  const { url, update, updateContent, notFound = 'abort' } = options;
  if (update) return part('contexts').startHAR(scope, har, { content: updateContent, urlFilter: url });
  if (notFound !== 'abort' && notFound !== 'fallback') throw new TypeError("notFound must be 'abort' or 'fallback'");
  await addHandler(
    { ...urlSpec('route', url ?? '**', '', baseURL), har: requireString(har, "the HAR's path"), notFound },
    { scope },
  );
}

// Playwright's APIRequestContext and APIResponse. The runner makes each request, through the session's proxy.
import type * as API from '../../manifest/api.d.ts';
import * as generated from '../browser/members.gen.ts';
import {
  Buffer,
  bufferOf,
  bytesOf,
  exchange,
  expose,
  joinHeaders,
  parse,
  Request,
  requireString,
  scopeOf,
  stringify,
  TextDecoder,
  timeoutOf,
  toBase64,
  URLSearchParams,
} from '../core.ts';
import type { APIResponseData, Part } from '../types.gen.ts';

type Headers = Record<string, string>;

export class APIResponse implements API.APIResponse {
  readonly #data: APIResponseData;
  /** The body in base64, or undefined once the response has been disposed of. */
  #body?: string;

  constructor(data: APIResponseData, body: string) {
    this.#data = data;
    this.#body = body;
  }

  url(): string {
    return this.#data.url;
  }

  status(): number {
    return this.#data.status;
  }

  statusText(): string {
    return this.#data.statusText;
  }

  ok(): boolean {
    return this.status() >= 200 && this.status() < 300;
  }

  headers(): Headers {
    return joinHeaders(this.#data.headers);
  }

  headersArray(): API.Header[] {
    return this.#data.headers.map((header) => ({ ...header }));
  }

  async securityDetails(): Promise<object | null> {
    return this.#data.security;
  }

  async serverAddr(): Promise<object | null> {
    return this.#data.server;
  }

  timing(): Record<string, number> {
    const { startTime, responseStart, responseEnd } = this.#data;
    const unknown = {
      domainLookupStart: -1,
      domainLookupEnd: -1,
      connectStart: -1,
      secureConnectionStart: -1,
      connectEnd: -1,
    };
    return { startTime, ...unknown, requestStart: 0, responseStart, responseEnd };
  }

  async body(): Promise<Buffer> {
    if (this.#body === undefined) throw new Error('Response has been disposed');
    return bufferOf(this.#body);
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.body());
  }

  async json(): Promise<unknown> {
    return parse(await this.text());
  }

  async dispose(): Promise<void> {
    this.#body = undefined;
  }

  toJSON(): string {
    return `HTTP ${this.status()} ${this.url().slice(0, 300)}`;
  }
}
expose(APIResponse, generated.APIResponse, 'response');

/** Returns headers with names in lower case, and without those whose value is undefined. */
export function lowerCased(headers: object = {}): Headers {
  const given = Object.entries(headers).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([name, value]) => [name.toLowerCase(), String(value)]));
}

export const isBytes = (value: unknown): value is Uint8Array =>
  ArrayBuffer.isView(value) || value instanceof ArrayBuffer;

/** Returns a body in base64. A value that is neither text nor bytes is sent as JSON. */
export function encodeBody(body: unknown): string {
  return toBase64(isBytes(body) ? bytesOf(body) : Buffer.from(typeof body === 'string' ? body : stringify(body)));
}

function partsOf(form: Record<string, unknown>): Part[] {
  return Object.entries(form).map(([name, value]) => {
    if (typeof value !== 'object' || value === null) return { name, data: encodeBody(String(value)) };
    const file = value as { name?: string; mimeType?: string; buffer?: unknown };
    if (typeof file.name !== 'string' || !isBytes(file.buffer))
      throw new TypeError(`the multipart field ${name} must be a text, or a file as { name, mimeType, buffer }`);
    return { name, fileName: file.name, mimeType: file.mimeType, data: encodeBody(file.buffer) };
  });
}

function isJSON(text: string): boolean {
  try {
    parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Returns the body in base64, and sets the content-type in `headers` if it is missing. */
function bodyOf({ data, form, multipart }: API.Fetch, headers: Headers): string | undefined {
  if ([data, form, multipart].filter((body) => body !== undefined).length > 1)
    throw new TypeError("Only one of 'data', 'form' or 'multipart' can be specified");
  if (form !== undefined) {
    headers['content-type'] ??= 'application/x-www-form-urlencoded';
    return encodeBody(String(new URLSearchParams(form as Headers)));
  }
  if (data === undefined) return undefined;
  const isRaw = typeof data === 'string' || isBytes(data);
  headers['content-type'] ??= isRaw ? 'application/octet-stream' : 'application/json';
  const needsQuotes = typeof data === 'string' && headers['content-type'] === 'application/json' && !isJSON(data);
  return encodeBody(needsQuotes ? stringify(data) : data);
}

function withParams(url: string, params: API.Fetch['params']): string {
  const query = String(new URLSearchParams((params ?? '') as Headers));
  if (!query) return url;
  const [address = ''] = url.split('#');
  return `${address}${address.includes('?') ? '&' : '?'}${query}`;
}

/** Sends an HTTP request through the runner's `command`. `target` has that command's other parameters. */
export async function send(
  command: string,
  target: object,
  what: string | API.Request,
  options: API.Fetch = {},
): Promise<APIResponse> {
  const original = what instanceof Request ? what : undefined;
  const url =
    original?.url() ?? requireString(typeof what === 'object' && 'href' in what ? String(what) : what, 'the address');
  const { maxRedirects, maxRetries, ignoreHTTPSErrors, multipart } = options;
  if ((maxRedirects ?? 0) < 0 || (maxRetries ?? 0) < 0)
    throw new TypeError('maxRedirects and maxRetries must be 0 or more');
  const headers = lowerCased(options.headers ?? original?.headers());
  const request = {
    ...target,
    url: withParams(url, options.params),
    method: options.method ?? original?.method() ?? 'GET',
    headers,
    parts: multipart && partsOf(multipart as Record<string, unknown>),
    timeout: timeoutOf(options),
    maxRedirects,
    maxRetries,
    ignoreHTTPSErrors,
  };
  const body = bodyOf(options, headers) ?? encodeBody(original?.postDataBuffer() ?? '');
  const response = new APIResponse(...(await exchange<APIResponseData>(command, request, body)));
  if (options.failOnStatusCode && (response.status() < 200 || response.status() >= 400))
    throw new Error(
      `${response.status()} ${response.statusText()}\nResponse text:\n${(await response.text()).slice(0, 1000)}`,
    );
  return response;
}

export class APIRequestContext implements API.APIRequestContext {
  readonly #context: API.BrowserContext;
  #disposal?: string;

  constructor(context: API.BrowserContext) {
    this.#context = context;
  }

  fetch(what: string | API.Request, options?: API.Fetch): Promise<API.APIResponse> {
    if (this.#disposal) throw new Error(this.#disposal);
    return send('fetch', scopeOf(this.#context), what, options);
  }

  get(url: string, options?: API.Fetch): Promise<API.APIResponse> {
    return this.fetch(url, { ...options, method: 'GET' });
  }

  head(url: string, options?: API.Fetch): Promise<API.APIResponse> {
    return this.fetch(url, { ...options, method: 'HEAD' });
  }

  post(url: string, options?: API.Fetch): Promise<API.APIResponse> {
    return this.fetch(url, { ...options, method: 'POST' });
  }

  put(url: string, options?: API.Fetch): Promise<API.APIResponse> {
    return this.fetch(url, { ...options, method: 'PUT' });
  }

  patch(url: string, options?: API.Fetch): Promise<API.APIResponse> {
    return this.fetch(url, { ...options, method: 'PATCH' });
  }

  delete(url: string, options?: API.Fetch): Promise<API.APIResponse> {
    return this.fetch(url, { ...options, method: 'DELETE' });
  }

  cookies(urls?: string | string[]): Promise<API.Cookie[]> {
    return this.#context.cookies(urls);
  }

  addCookies(cookies: API.Cookie[]): Promise<void> {
    return this.#context.addCookies(cookies);
  }

  clearCookies(options?: API.CookieFilter): Promise<void> {
    return this.#context.clearCookies(options);
  }

  storageState(options?: API.StateOptions): Promise<API.StorageState> {
    return this.#context.storageState(options);
  }

  async dispose(options?: { reason?: string }): Promise<void> {
    this.#disposal = options?.reason ?? 'Request context has been disposed. The next cell has a new one';
  }
}
expose(APIRequestContext, generated.APIRequestContext, 'request');

// Playwright's Request and Response, backed by the runner's network history.
import type * as API from '../../manifest/api.d.ts';
import { BrowserCommandError, exchange, exchangeSync, parse, setup } from '../host.ts';
import { part } from '../parts.ts';
import { type Buffer, bufferOf } from '../platform/buffer.ts';
import { TextDecoder } from '../platform/bytes.ts';
import { URLSearchParams } from '../platform/url.ts';
import type { RequestData, RequestDetails, ResponseData } from '../types.gen.ts';
import { expose } from './expose.ts';
import { frameById } from './frame.ts';
import type { Link } from './link.ts';
import * as generated from './members.gen.ts';

type Headers = Record<string, string>;

/** How many requests are cached. A request that has been dropped gets a new Request object if it is seen again. */
const MAX_KNOWN = 2000;

/** Returns headers keyed by lower-case name. The values of a repeated header are joined, as in Playwright. */
export function joinHeaders(lines: API.Header[]): Headers {
  const joined = new Map<string, string>();
  for (const { name, value } of lines) {
    const key = name.toLowerCase();
    joined.set(key, joined.has(key) ? joined.get(key) + (key === 'set-cookie' ? '\n' : ', ') + value : value);
  }
  return Object.fromEntries(joined);
}

/** What is known of one request, which its Request and its Response share. */
class Exchange {
  readonly request: Request = new Request(this);
  response?: Response;
  next?: Exchange;

  constructor(
    readonly link: Link,
    public data: RequestData,
  ) {}

  /** Asks the runner for what has happened since the last event, unless the request has ended. */
  refresh(): RequestData {
    const isRedirect = Math.floor((this.data.response?.status ?? 0) / 100) === 3;
    const hasEnded = this.data.failure || (this.data.responseEnd >= 0 && (!isRedirect || this.next));
    if (hasEnded || this.link.closed) return this.data;
    try {
      for (const data of this.link.callSync<RequestData[]>('request.now', { id: this.data.id }))
        exchangeOf(this.link, data);
    } catch (error) {
      if ((error as BrowserCommandError).code !== 'backend_unavailable') throw error;
    }
    return this.data;
  }

  async wait(whole: boolean): Promise<RequestData> {
    return exchangeOf(this.link, await this.link.call('request.await', { id: this.data.id, whole })).data;
  }

  details(): Promise<RequestDetails> {
    return this.link.call('request.details', { id: this.data.id });
  }
}

const exchanges = new Map<string, Exchange>();

function exchangeOf(link: Link, data: RequestData): Exchange {
  const known = exchanges.get(data.id) ?? new Exchange(link, data);
  exchanges.set(data.id, known);
  if (exchanges.size > MAX_KNOWN) exchanges.delete(exchanges.keys().next().value as string);
  known.data = { ...data, postData: data.postData ?? known.data.postData };
  if (data.response) known.response ??= new Response(known, data.response);
  if (data.redirectedFrom) exchangeOf(link, data.redirectedFrom).next = known;
  return known;
}

export class Request implements API.Request {
  readonly #exchange: Exchange;

  constructor(of: Exchange) {
    this.#exchange = of;
  }

  get #data(): RequestData {
    return this.#exchange.data;
  }

  url(): string {
    return this.#data.url;
  }

  method(): string {
    return this.#data.method;
  }

  resourceType(): string {
    return this.#data.resourceType;
  }

  headers(): Headers {
    return { ...this.#data.headers };
  }

  async headersArray(): Promise<API.Header[]> {
    return (await this.#exchange.details()).requestHeaders;
  }

  async allHeaders(): Promise<Headers> {
    return joinHeaders(await this.headersArray());
  }

  async headerValue(name: string): Promise<string | null> {
    return (await this.allHeaders())[name.toLowerCase()] ?? null;
  }

  postDataBuffer(): Buffer | null {
    const data = this.#data;
    if (data.hasPostData)
      data.postData ??= exchangeSync('request.postData', { ...this.#exchange.link.scope, id: data.id })[1];
    return data.postData ? bufferOf(data.postData) : null;
  }

  postData(): string | null {
    return this.postDataBuffer()?.toString() ?? null;
  }

  postDataJSON(): unknown {
    const text = this.postData();
    if (text === null) return null;
    if (!setup.browsers[this.#exchange.link.browser]?.includes('script'))
      throw new BrowserCommandError({
        code: 'capability_unsupported',
        message: "the managed policy withholds a request's body",
      });
    if (this.#data.headers['content-type']?.includes('urlencoded'))
      return Object.fromEntries(new URLSearchParams(text));
    try {
      return parse(text);
    } catch {
      throw new SyntaxError(`POST data is not a valid JSON object: ${text.slice(0, 300)}`);
    }
  }

  isNavigationRequest(): boolean {
    return this.#data.isNavigation;
  }

  frame(): API.Frame {
    if (this.#data.worker)
      throw new Error('Service Worker requests do not have an associated frame. Use serviceWorker()');
    return frameById(this.#exchange.link, this.#data.frame);
  }

  serviceWorker(): API.Worker | null {
    const { worker } = this.#data;
    return worker ? part('workers').workerOf(this.#exchange.link, worker) : null;
  }

  redirectedFrom(): API.Request | null {
    const { redirectedFrom } = this.#data;
    return redirectedFrom ? requestOf(this.#exchange.link, redirectedFrom) : null;
  }

  redirectedTo(): API.Request | null {
    this.#exchange.refresh();
    return this.#exchange.next?.request ?? null;
  }

  failure(): { errorText: string } | null {
    const { failure } = this.#exchange.refresh();
    return failure ? { errorText: failure } : null;
  }

  timing(): Record<string, number> {
    const { startTime, response, responseEnd } = this.#exchange.refresh();
    const connection = {
      domainLookupStart: -1,
      domainLookupEnd: -1,
      connectStart: -1,
      secureConnectionStart: -1,
      connectEnd: -1,
    };
    return { startTime, ...connection, requestStart: -1, responseStart: -1, ...response?.timing, responseEnd };
  }

  async sizes(): Promise<RequestDetails['sizes']> {
    if (!(await this.#exchange.wait(true)).response) throw new Error('Unable to fetch sizes for failed request');
    return (await this.#exchange.details()).sizes;
  }

  existingResponse(): API.Response | null {
    return this.#exchange.response ?? null;
  }

  async response(): Promise<API.Response | null> {
    if (!this.#exchange.response && !this.#data.failure) await this.#exchange.wait(false);
    return this.existingResponse();
  }

  toJSON(): string {
    const { method, url, response, failure } = this.#data;
    return `${method} ${url.slice(0, 300)} -> ${response?.status ?? failure ?? 'pending'}`;
  }
}
expose(Request, generated.Request, 'request');

class Response implements API.Response {
  readonly #exchange: Exchange;
  readonly #answer: ResponseData;

  constructor(of: Exchange, answer: ResponseData) {
    this.#exchange = of;
    this.#answer = answer;
  }

  url(): string {
    return this.#exchange.data.url;
  }

  status(): number {
    return this.#answer.status;
  }

  statusText(): string {
    return this.#answer.statusText;
  }

  ok(): boolean {
    return this.status() >= 200 && this.status() < 300;
  }

  headers(): Headers {
    return { ...this.#answer.headers };
  }

  async headersArray(): Promise<API.Header[]> {
    return (await this.#exchange.details()).responseHeaders;
  }

  async allHeaders(): Promise<Headers> {
    return joinHeaders(await this.headersArray());
  }

  async headerValue(name: string): Promise<string | null> {
    return (await this.allHeaders())[name.toLowerCase()] ?? null;
  }

  async headerValues(name: string): Promise<string[]> {
    return (await this.headersArray())
      .filter((line) => line.name.toLowerCase() === name.toLowerCase())
      .map(({ value }) => value);
  }

  async httpVersion(): Promise<string> {
    return (await this.#exchange.details()).httpVersion;
  }

  async securityDetails(): Promise<object | null> {
    return (await this.#exchange.details()).security;
  }

  async serverAddr(): Promise<object | null> {
    return (await this.#exchange.details()).server;
  }

  fromServiceWorker(): boolean {
    return this.#answer.fromServiceWorker ?? false;
  }

  request(): API.Request {
    return this.#exchange.request;
  }

  frame(): API.Frame {
    return this.request().frame();
  }

  async finished(): Promise<Error | null> {
    const { failure } = await this.#exchange.wait(true);
    return failure ? new Error(failure) : null;
  }

  async body(): Promise<Buffer> {
    const { link, data } = this.#exchange;
    return bufferOf((await exchange('request.body', { ...link.scope, id: data.id }))[1]);
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.body());
  }

  async json(): Promise<unknown> {
    return parse(await this.text());
  }

  toJSON(): string {
    return `HTTP ${this.status()} ${this.url().slice(0, 300)}`;
  }
}
expose(Response, generated.Response, 'response');

/** Returns the single Request object for a request, and gives it the latest data. */
export function requestOf(link: Link, data: RequestData): Request {
  return exchangeOf(link, data).request;
}

export function responseOf(link: Link, data: RequestData | null | undefined): API.Response | null {
  return data ? (exchangeOf(link, data).response ?? null) : null;
}

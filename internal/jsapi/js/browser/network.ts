// Playwright's Request and Response, backed by the runner's network history.
import type * as API from '../../manifest/api.d.ts';
import { BrowserCommandError, exchange, parse, setup } from '../host.ts';
import { type Buffer, bufferOf } from '../platform/buffer.ts';
import { TextDecoder } from '../platform/bytes.ts';
import { URLSearchParams } from '../platform/url.ts';
import type { RequestData, ResponseData } from '../types.gen.ts';
import { expose } from './expose.ts';
import type { Link } from './link.ts';

type Headers = Record<string, string>;

export class Request implements API.Request {
  readonly #link: Link;
  readonly #data: RequestData;

  constructor(link: Link, data: RequestData) {
    this.#link = link;
    this.#data = data;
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
    return this.#data.headers;
  }

  async allHeaders(): Promise<Headers> {
    return this.#data.headers;
  }

  postData(): string | null {
    return this.#data.postData;
  }

  postDataJSON(): unknown {
    const { postData, headers } = this.#data;
    if (postData === null) return null;
    if (!setup.browsers[this.#link.browser]?.includes('script'))
      throw new BrowserCommandError({
        code: 'capability_unsupported',
        message: "the managed policy withholds a request's body",
      });
    return headers['content-type']?.includes('urlencoded')
      ? Object.fromEntries(new URLSearchParams(postData))
      : parse(postData);
  }

  isNavigationRequest(): boolean {
    return this.#data.isNavigation;
  }

  failure(): { errorText: string } | null {
    return this.#data.failure ? { errorText: this.#data.failure } : null;
  }

  async response(): Promise<API.Response | null> {
    return responseOf(
      this.#link,
      this.#data.response ? this.#data : await this.#link.call<RequestData>('request.await', { id: this.#data.id }),
    );
  }

  toJSON(): string {
    const { method, url, response, failure } = this.#data;
    return `${method} ${url.slice(0, 300)} -> ${response?.status ?? failure ?? 'pending'}`;
  }
}
expose(Request, 'Request', 'request');

class Response implements API.Response {
  readonly #link: Link;
  readonly #data: RequestData;
  readonly #answer: ResponseData;

  constructor(link: Link, data: RequestData, answer: ResponseData) {
    this.#link = link;
    this.#data = data;
    this.#answer = answer;
  }

  url(): string {
    return this.#data.url;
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
    return this.#answer.headers;
  }

  async allHeaders(): Promise<Headers> {
    return this.headers();
  }

  async headerValue(name: string): Promise<string | null> {
    return this.headers()[name.toLowerCase()] ?? null;
  }

  request(): API.Request {
    return new Request(this.#link, this.#data);
  }

  async finished(): Promise<Error | null> {
    const { failure } = await this.#link.call<RequestData>('request.await', { id: this.#data.id, whole: true });
    return failure ? new Error(failure) : null;
  }

  async body(): Promise<Buffer> {
    return bufferOf((await exchange('request.body', { tab: this.#link.info.id, id: this.#data.id }))[1]);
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
expose(Response, 'Response', 'response');

export function responseOf(link: Link, data: RequestData | null | undefined): API.Response | null {
  return data?.response ? new Response(link, data, data.response) : null;
}

// URL and URLSearchParams. Parsing is done in Go, by a WHATWG URL parser.
import { native, parse } from '../host.ts';
import { Buffer } from './buffer.ts';

const PARTS = ['protocol', 'username', 'password', 'host', 'hostname', 'port', 'pathname', 'search', 'hash'] as const;
type Parts = Record<(typeof PARTS)[number] | 'href', string>;
type Pair = [string, string];

function decodeForm(text: string): string {
  return text
    .replaceAll('+', ' ')
    .replace(/(?:%[0-9a-f]{2})+/gi, (run) => Buffer.from(run.replaceAll('%', ''), 'hex').toString());
}

function encodeForm(text: string): string {
  const escaped = (c: string): string => `%${c.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text.toWellFormed())
    .replace(/[!'()~]/g, escaped)
    .replaceAll('%20', '+');
}

function pairsOf(query: string): Pair[] {
  const fields = query.replace(/^\?/, '').split('&').filter(Boolean);
  return fields.map((field) => {
    const [name = '', ...value] = field.split('=');
    return [decodeForm(name), decodeForm(value.join('='))];
  });
}

/** Maps each url.searchParams to its URL, whose query it reads and writes. */
const owners = new WeakMap<URLSearchParams, URL>();

export class URLSearchParams {
  #own: Pair[];

  constructor(source: string | Iterable<Pair> | Record<string, unknown> = '') {
    if (typeof source !== 'object' || source === null) this.#own = pairsOf(String(source));
    else
      this.#own = [...(Symbol.iterator in source ? (source as Iterable<Pair>) : Object.entries(source))].map(
        ([name, value]) => [String(name), String(value)],
      );
  }

  get #pairs(): Pair[] {
    const owner = owners.get(this);
    return owner ? pairsOf(owner.search) : this.#own;
  }

  set #pairs(pairs: Pair[]) {
    this.#own = pairs;
    const owner = owners.get(this);
    if (owner) owner.search = new URLSearchParams(pairs).toString();
  }

  get size(): number {
    return this.#pairs.length;
  }

  get(name: string): string | null {
    return this.getAll(name)[0] ?? null;
  }

  getAll(name: string): string[] {
    return this.#pairs.filter(([key]) => key === String(name)).map(([, value]) => value);
  }

  has(name: string, value?: string): boolean {
    return this.getAll(name).some((found) => value === undefined || found === String(value));
  }

  append(name: string, value: unknown): void {
    this.#pairs = [...this.#pairs, [String(name), String(value)]];
  }

  set(name: string, value: unknown): void {
    const at = this.#pairs.findIndex(([key]) => key === String(name));
    const others = this.#pairs.filter(([key]) => key !== String(name));
    this.#pairs = others.toSpliced(at < 0 ? others.length : at, 0, [String(name), String(value)]);
  }

  delete(name: string, value?: string): void {
    this.#pairs = this.#pairs.filter(
      ([key, found]) => key !== String(name) || (value !== undefined && found !== String(value)),
    );
  }

  sort(): void {
    this.#pairs = this.#pairs.toSorted(([a], [b]) => Number(a > b) - Number(a < b));
  }

  forEach(visit: (value: string, name: string, all: URLSearchParams) => void): void {
    for (const [name, value] of this.#pairs) visit(value, name, this);
  }

  keys(): Iterable<string> {
    return this.#pairs.map(([name]) => name).values();
  }

  values(): Iterable<string> {
    return this.#pairs.map(([, value]) => value).values();
  }

  entries(): IterableIterator<Pair> {
    return this.#pairs.map((pair): Pair => [...pair]).values();
  }

  [Symbol.iterator](): IterableIterator<Pair> {
    return this.entries();
  }

  toString(): string {
    return this.#pairs.map((pair) => pair.map(encodeForm).join('=')).join('&');
  }

  toJSON(): string {
    return this.toString();
  }
}

function parsed(address: unknown, base: unknown = '', part: string = '', value: string = ''): Parts {
  const json = native('url', String(address), String(base), part, value);
  if (!json)
    throw Object.assign(new TypeError(`Invalid URL: ${String(address).slice(0, 200)}`), { code: 'ERR_INVALID_URL' });
  return parse(json);
}

export class URL {
  declare protocol: string;
  declare host: string;
  declare hostname: string;
  declare pathname: string;
  declare search: string;
  declare hash: string;
  #parts: Parts;
  readonly #query = new URLSearchParams();

  constructor(address: unknown, base?: unknown) {
    this.#parts = parsed(address, base);
    owners.set(this.#query, this);
  }

  static {
    for (const part of PARTS) {
      Object.defineProperty(URL.prototype, part, {
        get(this: URL): string {
          return this.#parts[part];
        },
        set(this: URL, value: unknown): void {
          this.#parts = parsed(this.href, '', part, String(value));
        },
      });
    }
  }

  static parse(address: unknown, base?: unknown): URL | null {
    try {
      return new URL(address, base);
    } catch {
      return null;
    }
  }

  static canParse(address: unknown, base?: unknown): boolean {
    return URL.parse(address, base) !== null;
  }

  get href(): string {
    return this.#parts.href;
  }

  set href(address: string) {
    this.#parts = parsed(address);
  }

  get origin(): string {
    if (this.protocol === 'blob:') return URL.parse(this.pathname)?.origin ?? 'null';
    return /^(https?|wss?|ftp):$/.test(this.protocol) ? `${this.protocol}//${this.host}` : 'null';
  }

  get searchParams(): URLSearchParams {
    return this.#query;
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }
}

// The commonly used parts of Node's Buffer.
import { bytesOf, decodeUTF8, decodeUTF16, encodeUTF8, fromBase64, fromUnits, toBase64, toUnits } from './bytes.ts';

interface Encoding {
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
}

/**
 * Decodes base64 as Node does: it skips invalid characters, and also accepts the URL-safe alphabet.
 */
function lenientBase64(text: string): Uint8Array {
  const digits = (text.split('=')[0] ?? '')
    .replaceAll('-', '+')
    .replaceAll('_', '/')
    .replace(/[^A-Za-z0-9+/]/g, '');
  return fromBase64(digits.length % 4 === 1 ? digits.slice(0, -1) : digits);
}

const latin1: Encoding = { encode: (text) => toUnits(text, new Uint8Array(text.length)), decode: fromUnits };
const utf16le: Encoding = {
  encode: (text) => bytesOf(toUnits(text, new Uint16Array(text.length))),
  decode: decodeUTF16,
};

const ENCODINGS: Record<string, Encoding> = {
  utf8: { encode: encodeUTF8, decode: (bytes) => decodeUTF8(toBase64(bytes)) },
  base64: { encode: lenientBase64, decode: toBase64 },
  base64url: {
    encode: lenientBase64,
    decode: (bytes) => toBase64(bytes).replaceAll('+', '-').replaceAll('/', '_').replaceAll('=', ''),
  },
  hex: {
    encode: (text) =>
      Uint8Array.from(/^(?:[0-9a-f]{2})*/i.exec(text)?.[0].match(/../g) ?? [], (pair) => Number.parseInt(pair, 16)),
    decode: (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join(''),
  },
  ascii: { ...latin1, decode: (bytes) => fromUnits(bytesOf(bytes).map((byte) => byte & 127)) },
  latin1,
  binary: latin1,
  utf16le,
  ucs2: utf16le,
};

function encodingNamed(name: string | null | undefined): Encoding {
  const encoding = ENCODINGS[(name || 'utf8').toLowerCase().replace('-', '')];
  if (!encoding)
    throw new TypeError(
      `Unknown encoding: ${name}. There are ${Object.keys(ENCODINGS).join(', ')}; TextDecoder has more`,
    );
  return encoding;
}

// Uint8Array without its static types, because Buffer.from is incompatible with Uint8Array.from.
const Bytes: new (
  source: number | ArrayBufferLike | ArrayLike<number>,
  offset?: number,
  length?: number,
) => Uint8Array = Uint8Array as never;

export class Buffer extends Bytes {
  static from(source: unknown, encodingOrOffset?: string | number, length?: number): Buffer {
    if (typeof source === 'string') return new Buffer(encodingNamed(encodingOrOffset as string).encode(source).buffer);
    if (source instanceof ArrayBuffer) return new Buffer(source, encodingOrOffset as number, length);
    if (typeof source !== 'object' || source === null)
      throw new TypeError('Buffer.from takes a string, an array, a typed array or an ArrayBuffer');
    const { type, data } = source as { type?: string; data?: number[] };
    return new Buffer(type === 'Buffer' && data ? data : (source as number[]));
  }

  static alloc(size: number, fill: number | string = 0, encoding?: string): Buffer {
    const pattern = typeof fill === 'string' ? Buffer.from(fill, encoding) : [fill];
    const buffer = new Buffer(size);
    if (fill) for (let i = 0; i < size; i++) buffer[i] = pattern[i % pattern.length] ?? 0;
    return buffer;
  }

  static allocUnsafe(size: number): Buffer {
    return new Buffer(size);
  }

  static isBuffer(value: unknown): value is Buffer {
    return value instanceof Buffer;
  }

  static byteLength(source: string | ArrayBufferView | ArrayBuffer, encoding?: string): number {
    return (typeof source === 'string' ? Buffer.from(source, encoding) : source).byteLength;
  }

  static concat(parts: Uint8Array[], length: number = parts.reduce((sum, part) => sum + part.length, 0)): Buffer {
    const whole = new Buffer(length);
    let offset = 0;
    for (const part of parts) {
      whole.set(part.subarray(0, length - offset), offset);
      offset = Math.min(offset + part.length, length);
    }
    return whole;
  }

  static compare(a: Uint8Array, b: Uint8Array): number {
    const at = a.findIndex((byte, i) => byte !== b[i]);
    return Math.sign(at < 0 ? a.length - b.length : (a[at] as number) - (b[at] ?? -1));
  }

  override toString(encoding?: string | null, start?: number, end?: number): string {
    return encodingNamed(encoding).decode(bytesOf(this).subarray(start, end));
  }

  toJSON(): object {
    return { type: 'Buffer', data: [...this] };
  }

  /** Returns a view, not a copy, as in Node. */
  override slice(start?: number, end?: number): Uint8Array<ArrayBuffer> {
    return this.subarray(start, end) as Uint8Array<ArrayBuffer>;
  }

  override indexOf(wanted: number | string | Uint8Array, from: number = 0): number {
    if (typeof wanted === 'number') return super.indexOf(wanted, from);
    return fromUnits(this).indexOf(fromUnits(Buffer.from(wanted)), from < 0 ? this.length + from : from);
  }

  override includes(wanted: number | string | Uint8Array, from?: number): boolean {
    return this.indexOf(wanted, from) >= 0;
  }

  equals(other: Uint8Array): boolean {
    return Buffer.compare(this, other) === 0;
  }

  compare(other: Uint8Array): number {
    return Buffer.compare(this, other);
  }

  copy(target: Uint8Array, at: number = 0, start?: number, end?: number): number {
    const part = this.subarray(start, end).subarray(0, target.length - at);
    target.set(part, at);
    return part.length;
  }

  /** Takes an offset, a length and an encoding, in that order. Each may be left out. */
  write(text: string, ...rest: Array<number | string | undefined>): number {
    const [offset = 0, length] = rest.filter((given) => typeof given === 'number');
    const encoding = rest.find((given) => typeof given === 'string');
    return Buffer.from(text, encoding).copy(this, offset, 0, length);
  }
}

// The types for methods such as readUInt32BE, mapped to the names that DataView uses.
const NUMBERS = {
  UInt8: 'Uint8',
  Int8: 'Int8',
  UInt16: 'Uint16',
  Int16: 'Int16',
  UInt32: 'Uint32',
  Int32: 'Int32',
  Float: 'Float32',
  Double: 'Float64',
} as const;
const viewOf = (buffer: Buffer): DataView => new DataView(buffer.buffer, buffer.byteOffset, buffer.length);
for (const [name, kind] of Object.entries(NUMBERS)) {
  for (const order of name.endsWith('8') ? [''] : ['LE', 'BE']) {
    Object.defineProperties(Buffer.prototype, {
      [`read${name}${order}`]: {
        value(this: Buffer, offset: number = 0): number {
          return viewOf(this)[`get${kind}`](offset, order === 'LE');
        },
      },
      [`write${name}${order}`]: {
        value(this: Buffer, value: number, offset: number = 0): number {
          viewOf(this)[`set${kind}`](offset, value, order === 'LE');
          return offset + Number(/\d+/.exec(kind)?.[0]) / 8;
        },
      },
    });
  }
}

export function bufferOf(base64: string): Buffer {
  return new Buffer(fromBase64(base64).buffer);
}

// Conversions between bytes and text. Bytes are passed to and from Go as base64.
import { native } from '../host.ts';

// QuickJS has these methods, but TypeScript's library for our target does not declare them.
interface Codecs {
  fromBase64(text: string): Uint8Array<ArrayBuffer>;
  prototype: { toBase64(): string };
}
const codecs = Uint8Array as unknown as Codecs;

export const fromBase64 = (text: string): Uint8Array<ArrayBuffer> => codecs.fromBase64(text);
export const toBase64 = (bytes: Uint8Array): string => codecs.prototype.toBase64.call(bytes);
export const encodeUTF8 = (text: string): Uint8Array<ArrayBuffer> => fromBase64(native('encodeUTF8', text));
export const decodeUTF8 = (base64: string): string => native('decode', base64, 'utf-8');

export function bytesOf(source: ArrayBufferView | ArrayBufferLike): Uint8Array {
  return ArrayBuffer.isView(source)
    ? new Uint8Array(source.buffer, source.byteOffset, source.byteLength)
    : new Uint8Array(source);
}

/** Returns the string that has these UTF-16 code units. */
export function fromUnits(units: Uint8Array | Uint16Array): string {
  let text = '';
  for (let i = 0; i < units.length; i += 8192) text += String.fromCharCode(...units.subarray(i, i + 8192));
  return text;
}

export function toUnits<T extends Uint8Array | Uint16Array>(text: string, units: T): T {
  for (let i = 0; i < text.length; i++) units[i] = text.charCodeAt(i);
  return units;
}

export const decodeUTF16 = (bytes: Uint8Array): string =>
  fromUnits(new Uint16Array(Uint8Array.from(bytes).buffer, 0, bytes.length >> 1));

export function btoa(text: string): string {
  if (/[\u0100-\uffff]/.test(text))
    throw new TypeError("btoa takes only Latin-1 text. Use Buffer.from(text).toString('base64')");
  return toBase64(toUnits(String(text), new Uint8Array(String(text).length)));
}

export const atob = (text: string): string => fromUnits(fromBase64(String(text)));

export class TextEncoder {
  readonly encoding = 'utf-8';

  encode(text: string = ''): Uint8Array {
    return encodeUTF8(String(text));
  }
}

export class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;

  constructor(label: string = 'utf-8', options: { fatal?: boolean; ignoreBOM?: boolean } = {}) {
    this.encoding = native('encoding', String(label));
    if (!this.encoding) throw new RangeError(`there is no encoding ${JSON.stringify(label)}`);
    this.fatal = Boolean(options.fatal);
    this.ignoreBOM = Boolean(options.ignoreBOM);
  }

  decode(source: ArrayBufferView | ArrayBuffer = new Uint8Array(), options: { stream?: boolean } = {}): string {
    if (options.stream)
      throw new TypeError('decoding in pieces is not supported. Join the bytes with Buffer.concat() first');
    const base64 = toBase64(bytesOf(source));
    const text = native('decode', base64, this.encoding);
    const damaged = this.encoding === 'utf-8' ? native('encodeUTF8', text) !== base64 : text.includes('\ufffd');
    if (this.fatal && damaged) throw new TypeError(`the data is not valid ${this.encoding}`);
    return this.ignoreBOM ? text : text.replace(/^\ufeff/, '');
  }
}

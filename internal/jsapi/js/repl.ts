// A cell's output: console, nodeRepl, and the value of its last expression.
import { BrowserCommandError, callSync, post, setup } from './host.ts';
import { Buffer } from './platform/buffer.ts';
import { bytesOf, toBase64 } from './platform/bytes.ts';
import { show } from './show.ts';

function log(...values: unknown[]): void {
  post('log', values.map(show).join(' '));
}

export const console = { log, info: log, warn: log, error: log, debug: log, dir: log, table: log, trace: log };

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function binary(value: unknown): string | undefined {
  if (Array.isArray(value))
    return value.every((item) => typeof item === 'number') ? toBase64(Uint8Array.from(value)) : undefined;
  return ArrayBuffer.isView(value) || value instanceof ArrayBuffer ? toBase64(bytesOf(value)) : undefined;
}

function emitImage(image: unknown): void {
  let data = binary(image);
  let mimeType: unknown;
  if (data === undefined && isRecord(image)) {
    const url = typeof image.dataUrl === 'string' ? /^data:([^;,]*)[^,]*;base64,(.*)$/s.exec(image.dataUrl) : null;
    const encoded = typeof image.base64 === 'string' ? image.base64 : url?.[2];
    data = binary(image.bytes) ?? (encoded === undefined ? undefined : binary(Buffer.from(encoded, 'base64')));
    mimeType = image.mimeType ?? url?.[1];
  }
  if (data === undefined || (mimeType !== undefined && typeof mimeType !== 'string')) {
    const advice = image instanceof Promise ? ' It was given a promise: put await before the call' : '';
    throw new TypeError(
      `emitImage takes a typed array, an array of numbers, or { bytes | base64 | dataUrl, mimeType? }.${advice}`,
    );
  }
  try {
    callSync('image', { mimeType }, data);
  } catch (error) {
    throw error instanceof BrowserCommandError && error.code === 'invalid_argument'
      ? new TypeError(error.message)
      : error;
  }
}

function isResult(value: unknown): value is Record<string, unknown> & { content: unknown[] } {
  return (
    isRecord(value) &&
    Array.isArray(value.content) &&
    value.content.every((block) => isRecord(block) && typeof block.type === 'string')
  );
}

let structured = false;

function emitStructuredResult(result: unknown): void {
  if (!isResult(result))
    throw new TypeError('emitStructuredResult takes { content: [...] }, where each block has a string type');
  structured = true;
  const { content, isError, structuredContent, _meta } = result;
  post('structured', {
    content,
    isError: isError === true,
    structuredContent,
    _meta: isRecord(_meta) ? _meta : undefined,
  });
}

export function makeNodeRepl(): object {
  const { cwd, homeDir, tmpDir, requestMeta } = setup;
  return {
    cwd,
    homeDir,
    tmpDir,
    requestMeta,
    write: (value: unknown): void => log(value),
    emitImage,
    emitStructuredResult,
    setResponseMeta(meta: unknown): void {
      if (!isRecord(meta)) throw new TypeError('setResponseMeta takes an object');
      post('meta', meta);
    },
  };
}

/** The byte arrays that are screenshots. A cell that ends on one returns it as an image. */
export const screenshots = new WeakSet<object>();

/** The objects that say nothing when a cell ends on one. */
export const unprinted = new WeakSet<object>();

let printed: unknown;

/** Prints a value, and remembers it so that it is not printed again as the cell's result. */
export function printOnce(value: unknown, text: string = String(value)): void {
  printed = value;
  if (text) log(text);
}

export function emitValue(value: unknown): void {
  if (value === printed || unprinted.has(value as object)) return;
  if (typeof value === 'object' && value !== null && screenshots.has(value)) emitImage(value);
  else if (isResult(value) && value.content.length > 0) emitStructuredResult(value);
  else if (value !== undefined && !structured) post('value', show(value));
}

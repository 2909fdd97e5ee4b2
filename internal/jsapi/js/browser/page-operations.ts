// Operations that pages and locators share: evaluate, snapshots, screenshots and file uploads.
import { decode, encode } from '../../../browser/injected/codec.ts';
import type * as API from '../../manifest/api.d.ts';
import { exchange } from '../host.ts';
import { Buffer, bufferOf } from '../platform/buffer.ts';
import { bytesOf, toBase64 } from '../platform/bytes.ts';
import { screenshots } from '../repl.ts';
import type { FileData, SnapshotFormat, SnapshotOptions } from '../types.gen.ts';
import { chainOf, isBuilder, queryOf } from './builders.ts';
import type { Link } from './link.ts';
import { matchOf } from './matching.ts';

export async function evaluate<T>(
  on: object,
  subject: '' | 'one' | 'all',
  script: API.Script,
  arg?: unknown,
  options?: API.Wait,
): Promise<T> {
  if (typeof script !== 'function' && typeof script !== 'string')
    throw new TypeError('the script must be a function or a string');
  const handles: object[] = [];
  const handle = (value: object): unknown =>
    isBuilder(value) ? { $wh: 'handle', v: handles.push(queryOf(value)) - 1 } : undefined;
  const request = {
    source: String(script),
    isFunction: typeof script === 'function',
    subject,
    arg: encode(arg, handle),
    handles,
  };
  const [value] = await chainOf(on).link.call<unknown[]>('evaluate', { query: queryOf(on, options), script: request });
  return decode(value) as T;
}

function viewOf(format: SnapshotFormat, options?: API.Look): Partial<SnapshotOptions> {
  const { all, full, diff, find, maxChars, urls = format === 'markdown' } = options ?? {};
  const limit = maxChars === undefined ? undefined : Math.min(Math.floor(maxChars), 2 ** 30);
  return { format, all, full, diff, urls, maxChars: limit, find: find === undefined ? undefined : matchOf(find) };
}

export function snapshot(of: object, format: 'model' | 'aria' | 'markdown', options?: API.View): Promise<string> {
  return chainOf(of).link.call('snapshot', { query: queryOf(of, options), view: viewOf(format, options) });
}

export function look(of: object, options?: API.Look): Promise<string> {
  return chainOf(of).link.call('look', { query: queryOf(of, options), view: viewOf('model', options) });
}

export async function capture(link: Link, method: string, params: object): Promise<Buffer> {
  const image = bufferOf((await exchange(method, { ...params, browser: link.browser, tab: link.info.id }))[1]);
  screenshots.add(image);
  return image;
}

export function screenshot(link: Link, options?: API.Shot, element?: object): Promise<Buffer> {
  const { fullPage, clip, path, quality, omitBackground } = options ?? {};
  const type = options?.type ?? (/\.jpe?g$/i.test(path ?? '') || quality !== undefined ? 'jpeg' : 'png');
  const shot = {
    fullPage,
    clip,
    type,
    quality,
    omitBackground,
    timeout: link.timeout(options),
    element: element && queryOf(element, options),
  };
  return capture(link, 'screenshot', { shot, path });
}

/** Returns, for each file, either a path for the runner to read or the bytes themselves. */
export function uploadsOf(files: API.Upload | API.Upload[]): ({ path: string } | FileData)[] {
  return [files].flat().map((file) => {
    if (typeof file === 'string') return { path: file };
    const bytes = typeof file?.buffer === 'string' ? Buffer.from(file.buffer) : file?.buffer;
    if (typeof file?.name !== 'string' || !ArrayBuffer.isView(bytes))
      throw new TypeError('a file must be a path, or { name, mimeType, buffer }');
    return { name: file.name, mimeType: file.mimeType ?? '', data: toBase64(bytesOf(bytes)) };
  });
}

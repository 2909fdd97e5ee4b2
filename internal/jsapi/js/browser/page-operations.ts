// Operations that pages and locators share: evaluate, snapshots, screenshots and file uploads.
import { decode, encode } from '../../../browser/injected/codec.ts';
import type * as API from '../../manifest/api.d.ts';
import { asExpression } from '../function-source.ts';
import { exchange } from '../host.ts';
import { part } from '../parts.ts';
import { Buffer, bufferOf } from '../platform/buffer.ts';
import { bytesOf, toBase64 } from '../platform/bytes.ts';
import { URL } from '../platform/url.ts';
import { screenshots } from '../repl.ts';
import type { FileData, HandleData, SnapshotFormat, SnapshotOptions } from '../types.gen.ts';
import { type CellQuery, chainOf, isBuilder, queryOf } from './builders.ts';
import type { Link } from './link.ts';
import { matchOf } from './matching.ts';

/** For each handle, a function that encodes it for a script: as a reference to an object in the page, or as a value. */
export const handleEncoders = new WeakMap<object, () => { handle?: object; encoded?: unknown }>();

/** Where a script runs: in a worker, or else in the frame that a query leads to. */
interface Place {
  link: Link;
  query: CellQuery;
  worker?: string;
}

/** Says what a script gets as its first argument. See browser.Script.Subject in Go. */
type Subject = '' | 'one' | 'all' | 'pair';

export async function runScript(
  { link, query, worker }: Place,
  subject: Subject,
  script: API.Script,
  arg: unknown,
  { exposeFunctions, keepsResult, isPoll }: { exposeFunctions?: boolean; keepsResult?: boolean; isPoll?: boolean } = {},
): Promise<HandleData> {
  if (typeof script !== 'function' && typeof script !== 'string')
    throw new TypeError('the script must be a function or a string');
  const functions = exposeFunctions ? await part('handlers').exposeFunctionsIn(link.scope, arg, true) : undefined;
  const handles: object[] = [];
  const special = (value: object, kind: string): unknown => {
    if (kind === 'Function' && functions) return { $wh: 'function', v: functions.get(value) };
    if (kind === 'Function')
      throw new TypeError('a function cannot be passed to a page. Add the option { exposeFunctions: true }');
    if (value instanceof URL) return { $wh: 'URL', v: value.href };
    const passed =
      handleEncoders.get(value)?.() ?? (isBuilder(value) ? { handle: { query: queryOf(value) } } : undefined);
    if (passed?.handle) return { $wh: 'handle', v: handles.push(passed.handle) - 1 };
    return passed && (passed.encoded ?? { $wh: 'null' });
  };
  const isFunction = typeof script === 'function';
  const source = isFunction ? asExpression(String(script)) : script;
  const request = { source, isFunction, subject, arg: encode(arg, special), handles, worker, keepsResult, isPoll };
  return link.call('evaluate', { query, script: request });
}

const placeOf = (on: object, options?: API.Wait): Place => ({ link: chainOf(on).link, query: queryOf(on, options) });

export async function evaluate<T>(
  on: object,
  subject: Subject,
  script: API.Script,
  arg?: unknown,
  options?: API.Evaluate,
): Promise<T> {
  return decode((await runScript(placeOf(on, options), subject, script, arg, options ?? {})).value) as T;
}

export async function evaluateHandle(
  on: object,
  subject: Subject,
  script: API.Script,
  arg?: unknown,
  options?: API.Evaluate,
): Promise<API.JSHandle> {
  const data = await runScript(placeOf(on, options), subject, script, arg, { ...options, keepsResult: true });
  return part('handles').handleOf(chainOf(on).link, data);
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

/** Returns a screenshot's options in the form that the runner takes. */
export function shotOf(link: Link, options?: API.Shot, element?: object): object {
  const { path, mask, scale = 'device', ...rest } = options ?? {};
  const type = rest.type ?? (/\.jpe?g$/i.test(path ?? '') || rest.quality !== undefined ? 'jpeg' : 'png');
  const masks = mask?.map((locator) => queryOf(locator));
  return {
    ...rest,
    type,
    scale,
    mask: masks,
    timeout: link.timeout(options),
    element: element && queryOf(element, options, 'wait'),
  };
}

export function screenshot(link: Link, options?: API.Shot, element?: object): Promise<Buffer> {
  return capture(link, 'screenshot', { shot: shotOf(link, options, element), path: options?.path });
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

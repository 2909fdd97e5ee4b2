// Exposed functions, init scripts and locator handlers.
import type * as API from '../../manifest/api.d.ts';
import type { Scope } from '../browser/context.ts';
import {
  call,
  chainOf,
  decode,
  encode,
  frameOf,
  part,
  queryOf,
  requireString,
  requireType,
  stringify,
  URL,
} from '../core.ts';
import type { FrameData } from '../types.gen.ts';
import { addHandler, type Call, messageOf } from './registry.ts';

const encodeURL = (value: object): unknown => (value instanceof URL ? { $wh: 'URL', v: value.href } : undefined);

export function exposeBinding(
  scope: Scope,
  name: string,
  callback: API.Callback,
  isTemporary: boolean = false,
): Promise<API.Disposable> {
  requireType(callback, 'function', 'what to expose');
  const spec = { kind: 'binding' as const, key: requireString(name, "the function's name"), source: '', isTemporary };
  return addHandler(spec, {
    scope,
    async run(call: Call): Promise<void> {
      const { link, invocation } = call;
      const source = {
        context: link.page.context(),
        page: link.page,
        frame: frameOf(link, invocation.frame as FrameData),
      };
      let value: unknown;
      try {
        value = await callback(source, ...(decode(invocation.data) as unknown[]));
      } catch (thrown) {
        return call.answer('failed', {
          reason: messageOf(thrown),
          value: encode(thrown, encodeURL) ?? { $wh: 'undefined' },
        });
      }
      return call.answer('done', { value: encode(value, encodeURL) });
    },
  });
}

/** Exposes each function in a value under a name of its own, and returns those names. */
export async function exposeFunctionsIn(
  scope: Scope,
  value: unknown,
  isTemporary: boolean,
): Promise<Map<object, string>> {
  const names = new Map<object, string>();
  encode(value, (inner, kind) => {
    if (kind === 'Function' && !names.has(inner))
      names.set(inner, `__wheelhouse_${Math.random().toString(36).slice(2)}`);
    return undefined;
  });
  for (const [callback, name] of names)
    await exposeBinding(scope, name, (_, ...args) => (callback as API.Callback)(...args), isTemporary);
  return names;
}

/** Returns the source of a value. Each function in it is replaced by the global with its name. */
function literalOf(value: unknown, functions: Map<object, string>): string {
  const replacer = (_: string, inner: unknown): unknown => {
    if (typeof inner !== 'function') return inner;
    if (!functions.has(inner))
      throw new TypeError('a function cannot be passed to a page. Add { exposeFunctions: true }');
    return functions.get(inner);
  };
  const json = stringify(value, replacer);
  const names = stringify([...functions.values()]);
  if (json === undefined) return 'undefined';
  return functions.size === 0
    ? json
    : `JSON.parse(${stringify(json)}, (_, v) => ${names}.includes(v) ? globalThis[v] : v)`;
}

export async function addInitScript(
  scope: Scope,
  script: API.InitScript,
  arg: unknown,
  exposesFunctions?: boolean,
): Promise<API.Disposable> {
  let source: string;
  if (typeof script === 'function') {
    const functions = exposesFunctions ? await exposeFunctionsIn(scope, arg, false) : new Map();
    source = `(${script})(${literalOf(arg, functions)})`;
  } else if (arg !== undefined) {
    throw new TypeError('Cannot evaluate a string with arguments. Pass a function');
  } else if (typeof script === 'string' || script?.content !== undefined) {
    source = typeof script === 'string' ? script : String(script.content);
  } else if (typeof script?.path === 'string') {
    source = `${part('workspace').readText(script.path)}\n//# sourceURL=${script.path.replace(/[\r\n]/g, '')}`;
  } else {
    throw new TypeError('Either path or content property must be present, unless the script is a function or a string');
  }
  return addHandler({ kind: 'script', key: '', source }, { scope });
}

export async function addLocatorHandler(
  scope: Scope,
  locator: API.Locator,
  callback: API.Listener,
  options: API.LocatorHandling = {},
): Promise<void> {
  requireType(callback, 'function', "a locator's handler");
  const { link, label } = chainOf(locator);
  if (link.info.id !== scope.tab) throw new TypeError('the locator must belong to this page');
  const spec = {
    kind: 'locator' as const,
    key: label,
    source: '',
    query: queryOf(locator) as never,
    noWaitAfter: options.noWaitAfter,
  };
  await addHandler(spec, {
    scope,
    times: options.times,
    async run(call: Call): Promise<void> {
      await callback(locator);
      await call.answer('done');
    },
  });
}

export function removeLocatorHandler(scope: Scope, locator: API.Locator): Promise<void> {
  return call('handler.remove', { ...scope, kind: 'locator', key: chainOf(locator).label });
}

// Applies api.d.ts to a class. It adds the @command methods and the stubs for unsupported members,
// checks options, tracks async calls, and removes members that need a missing feature.
import { requireType } from '../arguments.ts';
import { abortable, type Signal, setup } from '../host.ts';
import { track } from '../tracking.ts';
import { UNSUPPORTED, unsupportedStub } from './unsupported.ts';

type Method = (this: unknown, ...args: unknown[]) => unknown;

/** An entry in members.gen.ts, which memberEntry in internal/generate writes. */
interface Member {
  async?: boolean;
  needs?: string;
  optionsAt?: number;
  /** The accepted option keys, separated by spaces. */
  options?: string;
  /** The request that a @command method sends, and the key=value pairs of its tag. */
  command?: string;
  fixed?: Record<string, string>;
  /** A @command method's parameters other than options, separated by spaces, as in "name:string at?". */
  params?: string;
}

/**
 * The key of the method through which a class sends its @command requests:
 *
 *     [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown>
 *
 * That method adds the target, such as the tab, and the timeout. `wait` is the caller's options if
 * the @command method has a timeout option, and undefined otherwise.
 */
export const sendCommand = Symbol('sendCommand');

/** Playwright's options that every method with options accepts. A method ignores those that do not apply to it. */
const COMMON_OPTIONS = new Set(['noWaitAfter', 'strict', 'signal']);

function checkOptions(label: string, options: unknown, accepted: string): void {
  if (options === undefined || options === null || (typeof options === 'function' && accepted.includes('predicate')))
    return;
  const keys = accepted.split(' ');
  const takes = `It takes { ${keys.filter((key) => key !== 'timeoutMs').join(', ')} }`;
  if (typeof options !== 'object' || Array.isArray(options))
    throw new TypeError(`${label}: the options must be an object. ${takes}`);
  for (const [key, value] of Object.entries(options)) {
    if (!keys.includes(key) && !COMMON_OPTIONS.has(key) && value !== undefined)
      throw new TypeError(`${label} has no option "${key}". ${takes}`);
    if (/^timeout/.test(key) && value !== undefined && !(typeof value === 'number' && value >= 0))
      throw new TypeError(`${label}: ${key} must be a number of milliseconds`);
  }
}

/** Returns the implementation of a @command method, which turns its arguments into a request. */
function commandMethod(label: string, send: Method, member: Member): Method {
  return function (...args) {
    const request: Record<string, unknown> = { ...member.fixed };
    for (const [index, param] of (member.params?.split(' ') ?? []).entries()) {
      const [, name = '', optional, type] = /^([^?:]+)(\?)?:?(.*)$/.exec(param) ?? [];
      const value = args[index];
      if (type && !(optional && value === undefined)) requireType(value, type, `${label}: ${name}`);
      request[name] = value;
    }
    const options = (member.optionsAt === undefined ? {} : (args[member.optionsAt] ?? {})) as Record<string, unknown>;
    let wait: object | undefined;
    for (const key of member.options?.split(' ') ?? []) {
      if (key === 'timeout' || key === 'timeoutMs') wait = options;
      else if (options[key] !== undefined) request[key] = options[key];
    }
    return send.call(this, member.command, request, wait);
  };
}

/** Adds the option check and, for an async method, call tracking and support for the `signal` option. */
function wrap(label: string, method: Method, { async, optionsAt, options }: Member): Method {
  const checked: Method =
    optionsAt === undefined
      ? method
      : function (...args) {
          checkOptions(label, args[optionsAt], options ?? '');
          return method.apply(this, args);
        };
  if (!async) return checked;
  return function (...args) {
    const start = (): Promise<unknown> => checked.apply(this, args) as Promise<unknown>;
    const signal = optionsAt === undefined ? undefined : (args[optionsAt] as { signal?: Signal } | undefined)?.signal;
    return track(label, signal ? () => abortable(label, signal, start) : start);
  };
}

const conditional: Array<[prototype: object, name: string, needs: string]> = [];

/**
 * Completes a class from its interface in api.d.ts. `instanceName` is what error messages call an
 * instance, such as "page".
 */
export function expose(
  { prototype }: { prototype: object },
  object: { name: string; members: Record<string, Member> },
  instanceName: string,
): void {
  const methods = prototype as Record<string | symbol, Method>;
  for (const [name, member] of Object.entries(object.members)) {
    const label = `${instanceName}.${name}`;
    if (member.command) {
      if (Object.hasOwn(prototype, name)) throw new Error(`${label} has both a @command tag and an implementation`);
      // Page and its base class send differently, so take this class's sender, not the instance's.
      const value = wrap(label, commandMethod(label, methods[sendCommand] as Method, member), member);
      Object.defineProperty(prototype, name, { value, writable: true, configurable: true });
    } else if (member.async || member.optionsAt !== undefined) {
      methods[name] = wrap(label, methods[name] as Method, member);
    }
    if (member.needs) conditional.push([prototype, name, member.needs]);
  }
  for (const [names, advice] of UNSUPPORTED[object.name] ?? []) {
    for (const name of names.split(' ')) {
      if (name in prototype) continue;
      Object.defineProperty(prototype, name, { get: () => unsupportedStub(`${instanceName}.${name}`, advice) });
    }
  }
  if (setup.browsers) removeUnavailableMembers(Object.values(setup.browsers)); // a part loads after the cell has begun
}

const owners = new WeakMap<object, string>();

/** Records which browser an object belongs to. Any object with a @needs member must call this. */
export function setBrowserOf(object: object, browser: string): void {
  owners.set(object, browser);
}

/**
 * Removes each member whose @needs feature its browser lacks. If only some of the session's
 * browsers have the feature, a getter decides for each object. The runner refuses such requests
 * too.
 */
export function removeUnavailableMembers(browsers: string[][]): void {
  for (const [prototype, name, needs] of conditional.splice(0)) {
    const having = browsers.filter((features) => features.includes(needs)).length;
    const { value, get } = Object.getOwnPropertyDescriptor(prototype, name) as PropertyDescriptor;
    if (having === 0) Reflect.deleteProperty(prototype, name);
    else if (having < browsers.length)
      Object.defineProperty(prototype, name, {
        get(this: object): unknown {
          return setup.browsers[owners.get(this) ?? '']?.includes(needs) ? (get?.call(this) ?? value) : undefined;
        },
      });
  }
}

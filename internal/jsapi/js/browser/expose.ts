// Makes a class what the manifest says it is: its members checked, tracked and trimmed.
import { setup } from '../host.ts';
import { track } from '../tracking.ts';
import { MEMBERS, type Member } from './members.gen.ts';
import { LACKING, lacking } from './unsupported.ts';

type Method = (this: unknown, ...args: unknown[]) => unknown;

/** Playwright's options that change nothing here. */
const HARMLESS = new Set(['noWaitAfter', 'strict', 'animations', 'caret', 'scale', 'runBeforeUnload']);

function checkOptions(label: string, options: unknown, accepted: string): void {
  if (options === undefined || options === null || (typeof options === 'function' && accepted.includes('predicate')))
    return;
  const keys = accepted.split(' ');
  const takes = `It takes { ${keys.filter((key) => key !== 'timeoutMs').join(', ')} }`;
  if (typeof options !== 'object' || Array.isArray(options))
    throw new TypeError(`${label}: the options must be an object. ${takes}`);
  for (const [key, value] of Object.entries(options)) {
    if (!keys.includes(key) && !HARMLESS.has(key) && value !== undefined)
      throw new TypeError(`${label} has no option "${key}". ${takes}`);
    if (/^timeout/.test(key) && value !== undefined && !(typeof value === 'number' && value >= 0))
      throw new TypeError(`${label}: ${key} must be a number of milliseconds`);
  }
}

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
    return track(label, () => checked.apply(this, args));
  };
}

const conditional: Array<[prototype: object, name: string, needs: string]> = [];

/** `called` is how errors name an instance, such as "page". */
export function expose({ prototype }: { prototype: object }, object: keyof typeof MEMBERS, called: string): void {
  const methods = prototype as Record<string, Method>;
  for (const [name, member] of Object.entries<Member>(MEMBERS[object])) {
    methods[name] = wrap(`${called}.${name}`, methods[name] as Method, member);
    if (member.needs) conditional.push([prototype, name, member.needs]);
  }
  for (const [names, instead] of LACKING[object] ?? []) {
    for (const name of names.split(' '))
      Object.defineProperty(prototype, name, { get: () => lacking(`${called}.${name}`, instead) });
  }
}

const owners = new WeakMap<object, string>();

/** Says which browser an object is in, for one that has members which only some browsers do. */
export function belongs(object: object, browser: string): void {
  owners.set(object, browser);
}

/** Removes the members that need a feature which their browser lacks. The runner refuses them too. */
export function trim(browsers: string[][]): void {
  for (const [prototype, name, needs] of conditional) {
    const having = browsers.filter((features) => features.includes(needs)).length;
    const method = Reflect.get(prototype, name);
    if (having === 0) Reflect.deleteProperty(prototype, name);
    else if (having < browsers.length)
      Object.defineProperty(prototype, name, {
        get(this: object): unknown {
          return setup.browsers[owners.get(this) ?? '']?.includes(needs) ? method : undefined;
        },
      });
  }
}

// Encodes the values that pass between a cell and a page. The encoding is JSON, with a tag for each
// type that JSON lacks. This file also runs in the page's main world, where any built-in may have
// been replaced, so it uses syntax instead of built-ins wherever it can.

interface Tagged {
  $wh: string;
  v?: unknown;
}

/**
 * Encodes an object or a function that only one side knows, such as a DOM node. It returns undefined
 * for any other.
 */
export type CustomEncoder = (value: object, kind: string) => unknown;

const MAX_DEPTH = 100;

// These are taken when the script starts, which is before the page's own scripts in most cases.
const { keys } = Object;
const globals = globalThis as unknown as Record<string, new (...args: unknown[]) => object>;

const isTypedArray = (kind: string): boolean => /^(Big)?(Int|Uint|Float)\d+(Clamped)?Array$/.test(kind);

/** `ancestors` are the objects that contain the value. A cycle is encoded as an index into them. */
export function encode(value: unknown, special: CustomEncoder, ancestors: object[] = []): unknown {
  switch (typeof value) {
    case 'function':
      return special(value, 'Function') ?? { $wh: 'undefined' };
    case 'undefined':
    case 'symbol':
      return { $wh: 'undefined' };
    case 'bigint':
      return { $wh: 'bigint', v: `${value}` };
    case 'number':
      if (value === 0 && 1 / value < 0) return { $wh: 'number', v: '-0' };
      return value - value === 0 ? value : { $wh: 'number', v: `${value}` };
  }
  if (typeof value !== 'object' || value === null) return value;
  for (let i = 0; i < ancestors.length; i++) if (ancestors[i] === value) return { $wh: 'cycle', v: i };
  if (ancestors.length >= MAX_DEPTH) return '[Too deep]';

  const kind = {}.toString.call(value).slice(8, -1);
  const inner = (other: unknown): unknown => encode(other, special, ancestors);
  const whole = special(value, kind) ?? encodeWhole(value, kind, inner);
  if (whole !== undefined) return whole;
  ancestors[ancestors.length] = value;
  const encoded = encodeContainer(value, kind, inner);
  ancestors.length--;
  return encoded;
}

function listOf(items: ArrayLike<unknown>, inner: (value: unknown) => unknown): unknown[] {
  const list: unknown[] = [];
  for (let i = 0; i < items.length; i++) list[i] = inner(items[i]);
  return list;
}

/** Encodes an object that cannot be a part of a cycle. It returns undefined for a container. */
function encodeWhole(value: object, kind: string, inner: (value: unknown) => unknown): unknown {
  if (kind === 'Object' || kind === 'Array') return undefined;
  if (kind === 'Date') return { $wh: kind, v: inner(+value) };
  if (kind === 'URL') return { $wh: kind, v: `${value}` };
  if (kind === 'RegExp') return { $wh: kind, v: [(value as RegExp).source, (value as RegExp).flags] };
  if (kind === 'Error' || kind === 'DOMException') {
    const { name, message, stack } = value as Error;
    return { $wh: 'Error', v: [`${name}`, `${message}`, `${stack ?? ''}`] };
  }
  if (kind === 'ArrayBuffer') return inner(new Uint8Array(value as ArrayBuffer));
  if (isTypedArray(kind)) return { $wh: kind, v: listOf(value as unknown[], inner) };
  // DOMRect and similar classes keep their fields on the prototype, so only toJSON lists them.
  const { toJSON } = value as { toJSON?: unknown };
  return typeof toJSON === 'function' ? inner(toJSON.call(value)) : undefined;
}

function encodeContainer(value: object, kind: string, inner: (value: unknown) => unknown): unknown {
  if (kind === 'Array' || kind === 'NodeList' || kind === 'HTMLCollection' || kind === 'DOMTokenList')
    return listOf(value as unknown[], inner);
  if (kind === 'Map' || kind === 'Set') return { $wh: kind, v: listOf([...(value as Iterable<unknown>)], inner) };
  const fields: Record<string, unknown> = {};
  const names = keys(value);
  for (let i = 0; i < names.length; i++) {
    const name = names[i] as string;
    let field: unknown;
    try {
      field = (value as Record<string, unknown>)[name];
    } catch {
      continue; // as in Playwright, a getter that throws is left out
    }
    if (name !== '__proto__') fields[name] = inner(field);
  }
  return '$wh' in fields ? { $wh: 'Object', v: fields } : fields;
}

/** Decodes in place. `handles` has the objects that 'handle' tags stand for. */
export function decode(value: unknown, handles: ArrayLike<unknown> = [], ancestors: object[] = []): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const { $wh: tag, v } = value as Tagged;
  const decodeFields = <T extends object>(fields: T, container: object = fields): T => {
    ancestors[ancestors.length] = container;
    const names = keys(fields) as Array<keyof T>;
    for (let i = 0; i < names.length; i++) {
      const name = names[i] as keyof T;
      fields[name] = decode(fields[name], handles, ancestors) as T[keyof T];
    }
    ancestors.length--;
    return fields;
  };
  const inner = v as never;
  switch (tag) {
    case undefined:
      return decodeFields(value);
    case 'Object':
      return decodeFields(inner);
    case 'Map': {
      const map = new Map();
      for (const entry of decodeFields(inner as unknown[][], map)) map.set(entry[0], entry[1]);
      return map;
    }
    case 'Set': {
      const set = new Set();
      for (const item of decodeFields(inner as unknown[], set)) set.add(item);
      return set;
    }
    case 'null':
      return null;
    case 'cycle':
      return ancestors[inner];
    case 'handle':
      return handles[inner];
    case 'function':
      return globals[inner];
    case 'number':
      return +inner;
    case 'bigint':
      return BigInt(inner);
    case 'Date':
      return new Date(decode(inner) as number);
    case 'RegExp':
      return new RegExp(inner[0], inner[1]);
    case 'Error':
      return Object.assign(new Error(inner[1]), { name: inner[0] }, inner[2] ? { stack: inner[2] } : {});
  }
  const Class = tag === 'URL' || isTypedArray(tag) ? globals[tag] : undefined;
  return Class && new Class(decode(inner));
}

/** A CustomEncoder for a page. It describes a node or a window, because neither can leave the page. */
export function describeNode(value: object, kind: string): string | undefined {
  if (kind === 'Window') return '[Window]';
  if (kind === 'Object' || kind === 'Function') return undefined;
  const { nodeType, nodeName } = value as { nodeType?: unknown; nodeName?: string };
  return typeof nodeType === 'number' ? `[${nodeName} node: return its properties, or use a locator]` : undefined;
}

// Encodes the values that pass between a cell and a page. The encoding is JSON, with a tag for each
// type that JSON lacks. This file also runs in the page's main world, where any built-in may have
// been replaced, so it uses syntax instead of built-ins wherever it can.

interface Tagged {
  $wh: string;
  v?: unknown;
}

/**
 * Encodes an object that only one side knows, such as a DOM node. It returns undefined for any
 * other.
 */
export type CustomEncoder = (value: object, kind: string) => unknown;

const MAX_DEPTH = 100;

export function encode(value: unknown, special: CustomEncoder, ancestors: object[] = []): unknown {
  switch (typeof value) {
    case 'undefined':
    case 'function':
    case 'symbol':
      return { $wh: 'undefined' };
    case 'bigint':
      return { $wh: 'bigint', v: `${value}` };
    case 'number':
      return value - value === 0 ? value : { $wh: 'number', v: `${value}` };
  }
  if (typeof value !== 'object' || value === null) return value;
  for (let i = 0; i < ancestors.length; i++) if (ancestors[i] === value) return '[Circular]';
  if (ancestors.length >= MAX_DEPTH) return '[Too deep]';
  ancestors[ancestors.length] = value;
  const encoded = encodeObject(value, special, (inner) => encode(inner, special, ancestors));
  ancestors.length--;
  return encoded;
}

function encodeObject(value: object, special: CustomEncoder, inner: (value: unknown) => unknown): unknown {
  const kind = {}.toString.call(value).slice(8, -1);
  const own = special(value, kind);
  if (own !== undefined) return own;
  const listOf = (items: ArrayLike<unknown>): unknown[] => {
    const list: unknown[] = [];
    for (let i = 0; i < items.length; i++) list[i] = inner(items[i]);
    return list;
  };
  if (kind === 'Array' || kind === 'NodeList' || kind === 'HTMLCollection' || kind === 'DOMTokenList')
    return listOf(value as unknown[]);
  if (kind === 'Date') return { $wh: kind, v: inner(+value) };
  if (kind === 'RegExp') return { $wh: kind, v: [(value as RegExp).source, (value as RegExp).flags] };
  if (kind === 'Error' || kind === 'DOMException')
    return { $wh: 'Error', v: [`${(value as Error).name}`, `${(value as Error).message}`] };
  if (kind === 'Map' || kind === 'Set' || kind === 'Uint8Array')
    return { $wh: kind, v: listOf([...(value as Iterable<unknown>)]) };
  if (kind === 'ArrayBuffer') return inner(new Uint8Array(value as ArrayBuffer));
  // DOMRect and similar classes keep their fields on the prototype, so only toJSON lists them.
  const { toJSON } = value as { toJSON?: unknown };
  if (kind !== 'Object' && typeof toJSON === 'function') return inner(toJSON.call(value));
  const fields: Record<string, unknown> = {};
  for (const key in value)
    if (Object.hasOwn(value, key) && key !== '__proto__') fields[key] = inner((value as Record<string, unknown>)[key]);
  return '$wh' in fields ? { $wh: 'Object', v: fields } : fields;
}

export function decode(value: unknown, handles: ArrayLike<unknown> = []): unknown {
  if (typeof value !== 'object' || value === null) return value;
  const { $wh: tag, v } = value as Tagged;
  if (tag === undefined || tag === 'Object') {
    const fields = (tag ? v : value) as Record<string, unknown>;
    for (const key in fields) if (Object.hasOwn(fields, key)) fields[key] = decode(fields[key], handles);
    return fields;
  }
  const inner = decode(v, handles) as never;
  switch (tag) {
    case 'handle':
      return handles[inner];
    case 'number':
      return +inner;
    case 'bigint':
      return BigInt(inner);
    case 'Date':
      return new Date(inner);
    case 'RegExp':
      return new RegExp(inner[0], inner[1]);
    case 'Error':
      return Object.assign(new Error(inner[1]), { name: inner[0] });
    case 'Map':
      return new Map(inner);
    case 'Set':
      return new Set(inner);
    case 'Uint8Array':
      return new Uint8Array(inner);
  }
  return undefined;
}

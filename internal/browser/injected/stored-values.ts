// The encoding in which Playwright's storageState holds an IndexedDB value that JSON cannot.

interface Encoded {
  /** A value with no JSON form, by name. */
  v?: string;
  d?: string;
  bi?: string;
  r?: { p: string; f: string };
  ta?: { b: string; k: string };
  ab?: { b: string };
  a?: unknown[];
  o?: Array<{ k: string; v: unknown }>;
  /** An array or an object has an id, by which `ref` names it again. */
  id?: number;
  ref?: number;
}

const NAMED: Record<string, unknown> = {
  undefined: undefined,
  null: null,
  NaN: Number.NaN,
  Infinity: Number.POSITIVE_INFINITY,
  '-Infinity': Number.NEGATIVE_INFINITY,
  '-0': -0,
};

const TYPED_ARRAYS: Record<string, new (buffer: ArrayBuffer) => ArrayBufferView> = {
  i8: Int8Array,
  ui8: Uint8Array,
  ui8c: Uint8ClampedArray,
  i16: Int16Array,
  ui16: Uint16Array,
  i32: Int32Array,
  ui32: Uint32Array,
  f32: Float32Array,
  f64: Float64Array,
  bi64: BigInt64Array,
  bui64: BigUint64Array,
};

const isContainer = (value: unknown): value is object =>
  Array.isArray(value) ||
  (typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype);

const nameOf = (value: unknown): string | undefined => Object.keys(NAMED).find((name) => Object.is(NAMED[name], value));

export function isPlainJSON(value: unknown, seen: Set<object> = new Set()): boolean {
  if (!isContainer(value)) return value === null || (/^(string|number|boolean)$/.test(typeof value) && !nameOf(value));
  if (seen.has(value)) return false;
  seen.add(value);
  return Object.values(value).every((inner) => isPlainJSON(inner, seen));
}

const toBase64 = (bytes: Uint8Array): string => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
const fromBase64 = (text: string): ArrayBuffer => Uint8Array.from(atob(text), (char) => char.charCodeAt(0)).buffer;

/** Throws for a value that the format has no place for, so that no login is saved in part. */
export function encodeStored(value: unknown, ids: Map<object, number> = new Map()): unknown {
  const name = nameOf(value);
  if (name) return { v: name };
  if (typeof value === 'bigint') return { bi: `${value}` };
  if (typeof value !== 'object' || value === null) return value;
  if (value instanceof Date) return { d: value.toJSON() };
  if (value instanceof RegExp) return { r: { p: value.source, f: value.flags } };
  if (value instanceof ArrayBuffer) return { ab: { b: toBase64(new Uint8Array(value)) } };
  const kind = Object.keys(TYPED_ARRAYS).find((key) => value.constructor === TYPED_ARRAYS[key]);
  if (kind && ArrayBuffer.isView(value))
    return { ta: { b: toBase64(new Uint8Array(value.buffer, value.byteOffset, value.byteLength)), k: kind } };
  if (!isContainer(value))
    throw new Error(
      `IndexedDB holds a ${(value as object).constructor.name}, which a storage state cannot. Leave out indexedDB`,
    );

  if (ids.has(value)) return { ref: ids.get(value) };
  const id = ids.size + 1;
  ids.set(value, id);
  if (Array.isArray(value)) return { a: Array.from(value, (item) => encodeStored(item, ids)), id };
  return { o: Object.entries(value).map(([k, inner]) => ({ k, v: encodeStored(inner, ids) })), id };
}

export function decodeStored(encoded: unknown, byId: Map<unknown, object> = new Map()): unknown {
  if (typeof encoded !== 'object' || encoded === null) return encoded;
  const { v, d, bi, r, ta, ab, a, o, id, ref } = encoded as Encoded;
  if (v !== undefined) return NAMED[v];
  if (d !== undefined) return new Date(d);
  if (bi !== undefined) return BigInt(bi);
  if (r) return new RegExp(r.p, r.f);
  if (ab) return fromBase64(ab.b);
  if (ta) return new (TYPED_ARRAYS[ta.k] ?? Uint8Array)(fromBase64(ta.b));
  if (ref !== undefined) return byId.get(ref);
  const container = a ? [] : {};
  byId.set(id, container);
  for (const [key, inner] of a?.entries() ?? o?.map(({ k, v }) => [k, v] as const) ?? [])
    if (key !== '__proto__') Reflect.set(container, key, decodeStored(inner, byId));
  return container;
}

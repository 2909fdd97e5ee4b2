// Reads and writes an origin's localStorage and IndexedDB, in the format of Playwright's storageState.
// It runs in an empty document of that origin.
import { provide } from './page-global.ts';
import { decodeStored, encodeStored, isPlainJSON } from './stored-values.ts';

interface KeyPath {
  keyPath?: string;
  keyPathArray?: string[];
}

interface StoredRecord {
  key?: unknown;
  keyEncoded?: unknown;
  value?: unknown;
  valueEncoded?: unknown;
}

interface Store extends KeyPath {
  name: string;
  autoIncrement: boolean;
  records: StoredRecord[];
  indexes: Array<KeyPath & { name: string; multiEntry: boolean; unique: boolean }>;
}

interface Database {
  name: string;
  version: number;
  stores: Store[];
}

interface SiteStorage {
  localStorage: Array<{ name: string; value: string }> | null;
  indexedDB?: Database[];
}

function resultOf<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = (): void => resolve(request.result);
    request.onerror = (): void => reject(request.error);
  });
}

function keyPathOf({ keyPath }: IDBObjectStore | IDBIndex): KeyPath {
  return Array.isArray(keyPath) ? { keyPathArray: keyPath } : { keyPath: keyPath ?? undefined };
}

function field(name: 'key' | 'value', content: unknown): StoredRecord {
  return isPlainJSON(content) ? { [name]: content } : { [`${name}Encoded`]: encodeStored(content) };
}

async function readStore(store: IDBObjectStore): Promise<Store> {
  const indexes = Array.from(store.indexNames, (name) => {
    const index = store.index(name);
    return { name, ...keyPathOf(index), multiEntry: index.multiEntry, unique: index.unique };
  });
  const [keys, values] = await Promise.all([resultOf(store.getAllKeys()), resultOf(store.getAll())]);
  const records = values.map((value, i) => ({
    ...(store.keyPath === null ? field('key', keys[i]) : {}),
    ...field('value', value),
  }));
  return { name: store.name, autoIncrement: store.autoIncrement, ...keyPathOf(store), records, indexes };
}

async function readDatabase({ name = '' }: IDBDatabaseInfo): Promise<Database> {
  const database = await resultOf(indexedDB.open(name));
  const stores = Array.from(database.objectStoreNames, (store) =>
    readStore(database.transaction(store).objectStore(store)),
  );
  return { name, version: database.version, stores: await Promise.all(stores).finally(() => database.close()) };
}

async function readStorage(origin: string, withIndexedDB: boolean): Promise<SiteStorage> {
  // Chromium turns http into https for a site that has asked for that.
  if (location.protocol !== new URL(origin).protocol) return { localStorage: [] };
  const names = Array.from({ length: localStorage.length }, (_, i) => localStorage.key(i) as string);
  return {
    localStorage: names.map((name) => ({ name, value: localStorage.getItem(name) as string })),
    indexedDB: withIndexedDB ? await Promise.all((await indexedDB.databases()).map(readDatabase)) : undefined,
  };
}

function writeStore(database: IDBDatabase, { name, autoIncrement, records, indexes, ...path }: Store): void {
  const store = database.createObjectStore(name, { autoIncrement, keyPath: path.keyPathArray ?? path.keyPath });
  for (const index of indexes) store.createIndex(index.name, index.keyPathArray ?? index.keyPath ?? '', index);
  for (const record of records) {
    const value = 'valueEncoded' in record ? decodeStored(record.valueEncoded) : record.value;
    const key = 'keyEncoded' in record ? decodeStored(record.keyEncoded) : record.key;
    store.add(value, key as IDBValidKey | undefined);
  }
}

/** How long a page gets to close a database when it is asked to. */
const CLOSE_DATABASE_MS = 2000;

/**
 * Reports whether a page keeps a database open. A deletion would then wait, and happen later with nothing to
 * replace the data. So this asks for an upgrade in its place, and aborts that.
 */
function isKeptOpen({ name = '', version = 0 }: IDBDatabaseInfo): Promise<boolean> {
  return new Promise((resolve) => {
    const upgrade = indexedDB.open(name, version + 1);
    upgrade.onupgradeneeded = (): void => upgrade.transaction?.abort();
    upgrade.onerror = (): void => resolve(false);
    setTimeout(() => resolve(true), CLOSE_DATABASE_MS);
  });
}

/** With `keepsOthers`, it replaces only the items and the databases that `site` has. */
async function writeStorage(site: SiteStorage, keepsOthers: boolean = false): Promise<void> {
  const isReplaced = ({ name }: IDBDatabaseInfo): boolean =>
    !keepsOthers || (site.indexedDB ?? []).some((database) => database.name === name);
  const replaced = (await indexedDB.databases()).filter(isReplaced);
  for (const database of replaced)
    if (await isKeptOpen(database))
      throw new Error(
        `a page keeps the database ${JSON.stringify(database.name)} open, so the storage of ${location.origin} ` +
          'was left as it is. Close the tabs of that site',
      );
  for (const { name = '' } of replaced) await resultOf(indexedDB.deleteDatabase(name));
  if (!keepsOthers) localStorage.clear();
  for (const { name, value } of site.localStorage ?? []) localStorage.setItem(name, value);
  for (const { name, version, stores } of site.indexedDB ?? []) {
    const opening = indexedDB.open(name, version);
    opening.onupgradeneeded = (): void => {
      for (const store of stores) writeStore(opening.result, store);
    };
    (await resultOf(opening)).close();
  }
}

provide({ readStorage, writeStorage });

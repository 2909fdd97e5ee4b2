// A cache of what a locator matches. locator.all() gives nth(0), nth(1) and so on, and each use of one
// resolves it again. With no cache, a loop over them would search the whole page once for every row.
//
// A cached list is dropped when a new search could find something else:
// - A MutationObserver on the document and its shadow roots empties the cache at any change of the DOM.
// - What can change with no mutation, such as visibility or :checked, is recorded during the search as
//   dependencies (see match-dependencies.ts). Checking those for every row would be slow, so it is
//   done at the first use after any action or script of the cell's, and otherwise about every
//   MIN_CHECK_INTERVAL_MS.
//
// Two changes can be seen by neither means: a shadow root attached to a built-in element that is already in
// the page, and CSS content that a name gains from a style rule alone. The cache's short life bounds those.

import { assumeRoots, rootlessCustomElements, rootsUnder, type Scope, shadowOf } from './dom.ts';
import { scriptsEnabled } from './input-guard.ts';
import { Dependencies } from './match-dependencies.ts';

/** A loop over fewer elements than this gains nothing from the cache. */
const MIN_MATCHES = 16;
const MAX_ENTRIES = 32;
const MIN_LIFE_MS = 1000;
const MIN_CHECK_INTERVAL_MS = 50;
/**
 * On a large page, both intervals grow to this multiple of the time that the work takes. That keeps
 * the work's share of a loop constant.
 */
const INTERVAL_PER_COST = 10;

interface Entry {
  scope: Scope;
  key: string;
  elements: Element[];
  dependencies: Dependencies;
  /**
   * The tab's revision when the dependencies were last checked. checkAt is when the next check is
   * due.
   */
  revision: string;
  checkAt: number;
}

interface Cache {
  entries: Entry[];
  observer: MutationObserver;
  expires: number;
  timer: number;
  roots: ShadowRoot[];
  /** The custom elements with no shadow root. They may get one when their class is defined. */
  rootless: Element[];
  /** Set once Go has searched for closed shadow roots during this cache's life. */
  scanned: boolean;
}

let cache: Cache | undefined;
let revision = '';

/** Stores the revision that Go sends with a locator. It changes after each action in the tab. */
export function setRevision(latest: string | undefined): void {
  revision = latest ?? revision;
}

function dependenciesUnchanged(entry: Entry): boolean {
  const began = performance.now();
  if (entry.revision === revision && began < entry.checkAt) return true;
  const unchanged = entry.dependencies.areUnchanged();
  const now = performance.now();
  entry.revision = revision;
  entry.checkAt = now + Math.max(MIN_CHECK_INTERVAL_MS, INTERVAL_PER_COST * (now - began));
  return unchanged;
}

export function clearMatchCache(): void {
  cache?.observer.disconnect();
  clearTimeout(cache?.timer);
  cache = undefined;
}

/** Returns the cache, or undefined if it has expired or the DOM has changed. */
function currentCache(): Cache | undefined {
  if (
    cache &&
    (cache.observer.takeRecords().length > 0 || performance.now() > cache.expires || cache.rootless.some(shadowOf))
  ) {
    clearMatchCache();
  }
  return cache;
}

function newCache(life: number): Cache {
  const roots = rootsUnder(document);
  const observer = new MutationObserver(clearMatchCache);
  for (const root of [document, ...roots]) {
    observer.observe(root, { subtree: true, childList: true, attributes: true, characterData: true });
  }
  const timer = setTimeout(clearMatchCache, life);
  return {
    entries: [],
    observer,
    expires: performance.now() + life,
    timer,
    roots,
    rootless: [...rootlessCustomElements()],
    scanned: false,
  };
}

/**
 * Returns what `search` finds from a scope, where `key` names the search. A cached list with no element
 * at `index` is never used, so that an element is reported as missing only after a new search.
 */
export function cachedMatches(scope: Scope, key: string, index: number, search: () => Element[]): Element[] {
  const current = currentCache();
  const entry = current?.entries.find((other) => other.scope === scope && other.key === key);
  if (current && entry) {
    if (index < entry.elements.length) {
      assumeRoots(current.roots, current.rootless);
      if (dependenciesUnchanged(entry)) return entry.elements;
    }
    current.entries.splice(current.entries.indexOf(entry), 1);
  }

  const began = performance.now();
  const dependencies = new Dependencies();
  const elements = dependencies.record(search);
  // Where scripts are turned off, the observer's callback never runs and its records are lost.
  if (elements.length >= MIN_MATCHES && scriptsEnabled()) {
    cache ??= newCache(Math.max(MIN_LIFE_MS, INTERVAL_PER_COST * (performance.now() - began)));
    cache.entries.push({
      scope,
      key,
      elements,
      dependencies,
      revision,
      checkAt: performance.now() + MIN_CHECK_INTERVAL_MS,
    });
    cache.entries.splice(0, cache.entries.length - MAX_ENTRIES);
  }
  return elements;
}

export function noteRootScan(): void {
  const current = currentCache();
  if (current) current.scanned = true;
}

/** Reports whether the DOM is unchanged since Go last searched for closed shadow roots. */
export function rootScanIsCurrent(): boolean {
  return currentCache()?.scanned ?? false;
}

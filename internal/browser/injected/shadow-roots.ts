// The page script's part of the search for closed shadow roots. It counts the roots that it knows
// and lists possible hosts. Go finds closed roots through CDP, and registers them here.
import { matchesCSS, registerRoot, rootlessCustomElements, rootsUnder, shadowOf, tagOf } from './dom.ts';
import { clearMatchCache, noteRootScan } from './match-cache.ts';
import type { RootCounts } from './operations.gen.ts';

const MAX_POSSIBLE_HOSTS = 200;
const examined = new WeakSet<Element>();

/**
 * Returns the custom elements that have no children or known root, and that Go has not examined
 * yet.
 */
function unexamined(rootless: Element[] = rootlessCustomElements()): Element[] {
  return rootless
    .filter((element) => !element.firstElementChild && !examined.has(element) && matchesCSS(element, ':defined'))
    .slice(0, MAX_POSSIBLE_HOSTS);
}

const COMMON =
  'a, b, br, button, dd, div, dt, em, h2, h3, i, img, input, label, li, option, p, path, span, strong, svg, td, th, tr, ul';

/** Returns the counts quickly, assuming that no shadow root in the document contains an element. */
export function countSuspects(): RootCounts {
  noteRootScan();
  const rootless = [...document.querySelectorAll(`:not(${COMMON})`)].filter(
    (element) => tagOf(element).includes('-') && !shadowOf(element),
  );
  return { roots: 0, closed: 0, suspects: unexamined(rootless).length };
}

export function countRoots(): RootCounts {
  noteRootScan();
  const roots = rootsUnder(document);
  return {
    roots: roots.filter((root) => root.firstElementChild).length,
    closed: roots.filter((root) => root.mode === 'closed').length,
    suspects: unexamined().length,
  };
}

export function findSuspects(): Element[] {
  const elements = unexamined();
  for (const element of elements) examined.add(element);
  return elements;
}

/** Registers the closed roots that contain the given nodes, or that are among them. */
export function learnRoots(_: object, ...nodes: Node[]): RootCounts {
  clearMatchCache();
  for (const node of nodes) {
    for (let root = node.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) registerRoot(root);
  }
  return countRoots();
}

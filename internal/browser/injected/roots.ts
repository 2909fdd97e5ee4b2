// The page script's part of the search for closed shadow roots. It counts the roots that it knows
// and lists possible hosts. Go finds closed roots through CDP, and registers them here.
import { bareCustomElements, fits, learnRoot, rootsUnder, shadowOf, tagOf } from './dom.ts';
import { forgetMatches, noteRootScan } from './matches.ts';

interface Census {
  roots: number;
  closed: number;
  suspects: number;
}

const MAX_SUSPECTS = 200;
const examined = new WeakSet<Element>();

/**
 * Returns the custom elements that have no children or known root, and that Go has not examined
 * yet.
 */
function unexamined(bare: Element[] = bareCustomElements()): Element[] {
  return bare
    .filter((element) => !element.firstElementChild && !examined.has(element) && fits(element, ':defined'))
    .slice(0, MAX_SUSPECTS);
}

const COMMON =
  'a, b, br, button, dd, div, dt, em, h2, h3, i, img, input, label, li, option, p, path, span, strong, svg, td, th, tr, ul';

/** Returns the counts quickly, assuming that no shadow root in the document contains an element. */
export function glance(): Census {
  noteRootScan();
  const bare = [...document.querySelectorAll(`:not(${COMMON})`)].filter(
    (element) => tagOf(element).includes('-') && !shadowOf(element),
  );
  return { roots: 0, closed: 0, suspects: unexamined(bare).length };
}

export function census(): Census {
  noteRootScan();
  const roots = rootsUnder(document);
  return {
    roots: roots.filter((root) => root.firstElementChild).length,
    closed: roots.filter((root) => root.mode === 'closed').length,
    suspects: unexamined().length,
  };
}

export function suspects(): Element[] {
  const elements = unexamined();
  for (const element of elements) examined.add(element);
  return elements;
}

/** Registers the closed roots that contain the given nodes, or that are among them. */
export function learnRoots(_: unknown, ...nodes: Node[]): Census {
  forgetMatches();
  for (const node of nodes) {
    for (let root = node.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) learnRoot(root);
  }
  return census();
}

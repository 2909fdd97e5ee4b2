// This side of the search for closed shadow roots. shadow.go is the other.
import { bareCustomElements, fits, learnRoot, rootsUnder, shadowOf, tagOf } from './dom.ts';
import { forgetMatches, noteRootScan } from './matches.ts';

interface Census {
  roots: number;
  closed: number;
  suspects: number;
}

const MAX_SUSPECTS = 200;
const examined = new WeakSet<Element>();

/** Custom elements that show nothing that we know of, and have not been asked about. */
function unexamined(bare: Element[] = bareCustomElements()): Element[] {
  return bare
    .filter((element) => !element.firstElementChild && !examined.has(element) && fits(element, ':defined'))
    .slice(0, MAX_SUSPECTS);
}

const COMMON =
  'a, b, br, button, dd, div, dt, em, h2, h3, i, img, input, label, li, option, p, path, span, strong, svg, td, th, tr, ul';

/** The census of a document that is taken to have no root with an element in it. */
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

/** Takes nodes that may be inside closed roots, or be such roots. */
export function learnRoots(_: unknown, ...nodes: Node[]): Census {
  forgetMatches();
  for (const node of nodes) {
    for (let root = node.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) learnRoot(root);
  }
  return census();
}

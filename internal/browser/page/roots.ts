// This side of the search for closed shadow roots. shadow.go is the other.
import { learnRoot, rootsUnder, selectAll, shadowOf, tagOf } from './dom.ts';

interface Census {
  roots: number;
  closed: number;
  suspects: number;
}

const MAX_SUSPECTS = 200;
const examined = new WeakSet<Element>();

/** Custom elements that have no root that we know of, and have not been asked about. */
function unexamined(): Element[] {
  const custom = (element: Element): boolean => tagOf(element).includes('-') && element.matches(':defined');
  // Without an element inside it, only a root could give it anything to show.
  return selectAll(document, ':not(div, span, a, td, tr, li, p, :has(> *))')
    .filter((element) => custom(element) && !shadowOf(element) && !examined.has(element))
    .slice(0, MAX_SUSPECTS);
}

export function census(): Census {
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
  for (const node of nodes) {
    for (let root = node.getRootNode(); root instanceof ShadowRoot; root = root.host.getRootNode()) learnRoot(root);
  }
  return census();
}

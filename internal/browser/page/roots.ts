// This side of the search for closed shadow roots. shadow.go is the other.
import { bareCustomElements, fits, learnRoot, rootsUnder } from './dom.ts';

interface Census {
  roots: number;
  closed: number;
  suspects: number;
}

const MAX_SUSPECTS = 200;
const examined = new WeakSet<Element>();

/** Custom elements that show nothing that we know of, and have not been asked about. */
function unexamined(): Element[] {
  return bareCustomElements()
    .filter((element) => !element.firstElementChild && !examined.has(element) && fits(element, ':defined'))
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

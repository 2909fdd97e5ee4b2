// The intermediate form of a snapshot: a tree of lines, which model-snapshot.ts simplifies and
// writes.

/** An Item is a line and the lines nested under it. A line of plain text has an empty head. */
export interface Item {
  head: string;
  name: string;
  /** The text after the colon. */
  tail: string;
  /** The number of refs in the line. */
  refs: number;
  children: Item[];
  anchor: Node;
  flags: number;
}

export const isText = (item: Item): boolean => item.head === '';
export const isLeaf = (item: Item): boolean => item.children.length === 0 && !item.head.startsWith('iframe');
export const inline = (item: Item): string =>
  item.head && item.tail ? `${item.head}: ${item.tail}` : item.head || item.tail;

export function textItem(tail: string, anchor: Node, flags: number): Item {
  return { head: '', name: '', tail, refs: 0, children: [], anchor, flags };
}

// The lines of a snapshot while they are still a tree.

/** A line, and the lines beneath it. A text has no head. */
export interface Item {
  head: string;
  name: string;
  /** What follows the colon. */
  tail: string;
  /** How many refs the line has. */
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

// The lines of a table's rows in a snapshot or a look.
import { fits } from './dom.ts';
import { statesOf } from './facts.ts';
import { type Item, inline, isLeaf, isText, textItem } from './items.ts';
import { CELLS, isBanner, isNode, type Slot } from './tables.ts';
import { clean } from './text.ts';
import type { Run, TreeNode } from './tree.ts';

/** What a row needs of the folding of the rest of the page. */
export interface CellFolder {
  /** The items of a node's children. */
  children(node: TreeNode): Item[];
  /** The items of the node itself. */
  itemsOf(node: TreeNode | Run): Item[];
}

/** A spanned cell's text is repeated in each place that it covers, if it is at most this long. */
const MAX_REPEATED = 40;

const plainText = (node: TreeNode | Run): string => (isNode(node) ? node.children.map(plainText).join(' ') : node.text);

function continuation({ cell, continues }: Slot, flags: number): Item[] {
  const text = clean(plainText(cell));
  const fallback = continues === 'above' ? '(as above)' : '(as left)';
  return text ? [textItem(text.length <= MAX_REPEATED ? text : fallback, cell.element, flags)] : [];
}

/** Whether a cell says nothing that its content does not. In a look, its row's ref is enough to reach it. */
function isBare(cell: TreeNode, row: TreeNode, compact: boolean): boolean {
  if (!CELLS.has(cell.role) || fits(cell.element, '[aria-label], [aria-selected=true]')) return false;
  if (!cell.actionable) return true;
  return compact && row.actionable && cell.role !== 'columnheader' && !statesOf(cell.element, cell.role);
}

/** The items of each of a row's places. Slots are given for a table that has spans. */
function placesOf(
  folder: CellFolder,
  row: TreeNode,
  slots: Array<Slot | undefined> | undefined,
  compact: boolean,
): Item[][] {
  const contentOf = (cell: TreeNode | Run): Item[] =>
    isNode(cell) && isBare(cell, row, compact) ? folder.children(cell) : folder.itemsOf(cell);
  const hasOnlyCells = row.children.every((child) => (isNode(child) ? CELLS.has(child.role) : !child.text.trim()));
  if (slots && hasOnlyCells && !isBanner(slots)) {
    return slots.map((slot) => (!slot ? [] : slot.continues ? continuation(slot, 0) : contentOf(slot.cell)));
  }
  const places: Item[][] = [];
  for (const cell of row.children) {
    const items = contentOf(cell);
    if (items.length > 0 || isNode(cell)) places.push(items);
  }
  return places;
}

const MAX_LINE = 1000;
const MAX_INLINE_DEPTH = 2;

/** An item with all that is beneath it on one line, or undefined if it needs lines of its own. */
function flattened(item: Item, depth: number): string | undefined {
  if (isLeaf(item)) return inline(item);
  if (depth === MAX_INLINE_DEPTH || /^(iframe|table|grid|treegrid|row|heading|dialog)\b/.test(item.head))
    return undefined;
  const inner = item.children.map((child) => flattened(child, depth + 1));
  return inner.includes(undefined) ? undefined : `${inline(item)} (${inner.join(' ')})`;
}

function oneLine(places: Item[][]): string | undefined {
  // A bar between two links would pass for the edge of a cell.
  const cells = places.map((items) =>
    items.filter((item) => !(isText(item) && item.tail === '|' && items.length > 1)).map((item) => flattened(item, 0)),
  );
  if (cells.some((texts) => texts.includes(undefined))) return undefined;
  const line = cells.map((texts) => texts.join(' ')).join(' | ');
  return cells.some((texts) => texts.length > 0) ? line.trim() : '';
}

const countRefs = (items: Item[]): number => items.reduce((sum, item) => sum + item.refs + countRefs(item.children), 0);

/**
 * Fills in the item of a row. In a look it is one line unless it lays out a page. In a snapshot no line
 * has two refs, so a row with more has several lines, though neighbouring cells of text still share one.
 */
export function foldRow(
  folder: CellFolder,
  row: TreeNode,
  item: Item,
  slots: Array<Slot | undefined> | undefined,
  compact: boolean,
): void {
  const places = placesOf(folder, row, slots, compact);
  const all = places.flat();
  const refs = item.refs + countRefs(all);
  const isSimple = refs <= 1 && all.every(isLeaf);
  const line = isSimple || compact ? oneLine(places) : undefined;
  if (line !== undefined && (isSimple || line.length <= MAX_LINE)) {
    item.tail = line;
    item.refs = refs;
    return;
  }
  let texts: Item | undefined;
  for (const items of places) {
    if (!items.every(isText)) {
      texts = undefined;
      for (const inner of items) item.children.push(inner);
    } else if (texts) {
      texts.tail += ` | ${items.map(inline).join(' ')}`;
    } else if (items[0]) {
      texts = textItem(items.map(inline).join(' '), items[0].anchor, item.flags);
      item.children.push(texts);
    }
  }
}

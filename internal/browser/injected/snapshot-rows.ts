// Renders a table's rows for snapshot() and look().
import { matchesCSS } from './dom.ts';
import { statesOf } from './snapshot-attributes.ts';
import { type Item, inline, isLeaf, isText, textItem } from './snapshot-items.ts';
import { CELLS, isFullWidthRow, isNode, type Slot } from './tables.ts';
import { clean } from './text.ts';
import type { TextRun, TreeNode } from './tree.ts';

/** A CellFolder turns a cell's content into items. SnapshotFolder implements it. */
export interface CellFolder {
  /** Returns the items of a node's children. */
  children(node: TreeNode): Item[];
  /** Returns the items of the node itself. */
  itemsOf(node: TreeNode | TextRun): Item[];
}

/** A spanning cell's text is repeated in each slot that it covers, if it is at most this long. */
const MAX_REPEATED = 40;

const plainText = (node: TreeNode | TextRun): string =>
  isNode(node) ? node.children.map(plainText).join(' ') : node.text;

function continuation({ cell, continues }: Slot, flags: number): Item[] {
  const text = clean(plainText(cell));
  const fallback = continues === 'above' ? '(as above)' : '(as left)';
  return text ? [textItem(text.length <= MAX_REPEATED ? text : fallback, cell.element, flags)] : [];
}

/**
 * Reports whether a cell adds nothing to its content. In a look, the row's ref is enough to reach a
 * clickable cell.
 */
function isPlainCell(cell: TreeNode, row: TreeNode, compact: boolean): boolean {
  if (!CELLS.has(cell.role) || matchesCSS(cell.element, '[aria-label], [aria-selected=true]')) return false;
  if (!cell.actionable) return true;
  return compact && row.actionable && cell.role !== 'columnheader' && !statesOf(cell.element, cell.role);
}

/** Returns the items for each column of a row. `slots` is given only for a table that has spans. */
function columnItems(
  folder: CellFolder,
  row: TreeNode,
  slots: Array<Slot | undefined> | undefined,
  compact: boolean,
): Item[][] {
  const contentOf = (cell: TreeNode | TextRun): Item[] =>
    isNode(cell) && isPlainCell(cell, row, compact) ? folder.children(cell) : folder.itemsOf(cell);
  const hasOnlyCells = row.children.every((child) => (isNode(child) ? CELLS.has(child.role) : !child.text.trim()));
  if (slots && hasOnlyCells && !isFullWidthRow(slots)) {
    return slots.map((slot) => (!slot ? [] : slot.continues ? continuation(slot, 0) : contentOf(slot.cell)));
  }
  const columns: Item[][] = [];
  for (const cell of row.children) {
    const items = contentOf(cell);
    if (items.length > 0 || isNode(cell)) columns.push(items);
  }
  return columns;
}

const MAX_LINE = 1000;
const MAX_INLINE_DEPTH = 2;

/** Returns an item and its descendants as one line, or undefined if it needs several lines. */
function flattened(item: Item, depth: number): string | undefined {
  if (isLeaf(item)) return inline(item);
  if (depth === MAX_INLINE_DEPTH || /^(iframe|table|grid|treegrid|row|heading|dialog)\b/.test(item.head))
    return undefined;
  const inner = item.children.map((child) => flattened(child, depth + 1));
  return inner.includes(undefined) ? undefined : `${inline(item)} (${inner.join(' ')})`;
}

function oneLine(columns: Item[][]): string | undefined {
  // A "|" between two links is dropped, because it would look like a cell boundary.
  const cells = columns.map((items) =>
    items.filter((item) => !(isText(item) && item.tail === '|' && items.length > 1)).map((item) => flattened(item, 0)),
  );
  if (cells.some((texts) => texts.includes(undefined))) return undefined;
  const line = cells.map((texts) => texts.join(' ')).join(' | ');
  return cells.some((texts) => texts.length > 0) ? line.trim() : '';
}

const countRefs = (items: Item[]): number => items.reduce((sum, item) => sum + item.refs + countRefs(item.children), 0);

/**
 * Fills in a row's item. In a look, a row is one line unless it is used for page layout. In a
 * snapshot no line has two refs, so such a row takes several lines, though adjacent text cells
 * still share one.
 */
export function foldRow(
  folder: CellFolder,
  row: TreeNode,
  item: Item,
  slots: Array<Slot | undefined> | undefined,
  compact: boolean,
): void {
  const columns = columnItems(folder, row, slots, compact);
  const all = columns.flat();
  const refs = item.refs + countRefs(all);
  const isSimple = refs <= 1 && all.every(isLeaf);
  const line = isSimple || compact ? oneLine(columns) : undefined;
  if (line !== undefined && (isSimple || line.length <= MAX_LINE)) {
    item.tail = line;
    item.refs = refs;
    return;
  }
  let texts: Item | undefined;
  for (const items of columns) {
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

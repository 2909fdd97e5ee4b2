// Lays out a table or grid as a person sees it: rows in screen order, and each cell under its
// heading.
import { closest, flatParent, matchesCSS, styleOf, tagOf } from './dom.ts';
import { wordSet } from './roles.ts';
import type { TextRun, TreeNode } from './tree.ts';

export const TABLES = wordSet('grid table treegrid');
export const CELLS = wordSet('cell columnheader gridcell rowheader');
const MAX_COLUMNS = 1000;
/** Spans fill at most this many slots in one table. */
const MAX_FILLED = 200_000;

export const isNode = (child: TreeNode | TextRun): child is TreeNode => 'role' in child;
const isRow = (child: TreeNode | TextRun): child is TreeNode => isNode(child) && child.role === 'row';
export const cellsOf = (row: TreeNode): TreeNode[] =>
  row.children.filter(isNode).filter((cell) => CELLS.has(cell.role));

export function numberIn(element: Element, attribute: string): number {
  return Number(element.getAttribute(attribute)) || 0;
}

/** Returns a row's aria-rowindex, which counts from 1, or zero if it has none. */
export function rowIndexOf(row: TreeNode): number {
  const [cell] = row.children;
  return numberIn(row.element, 'aria-rowindex') || (cell && isNode(cell) ? numberIn(cell.element, 'aria-rowindex') : 0);
}

export function isHeaderRow(row: TreeNode): boolean {
  const cells = cellsOf(row);
  const isHeading = (cell: TreeNode): boolean =>
    cell.role === 'columnheader' || (cell.role === 'rowheader' && tagOf(cell.element) === 'th');
  const isEmpty = (cell: TreeNode): boolean => !cell.element.textContent?.trim();
  const inHead = row.element.parentElement?.localName === 'thead';
  return (
    cells.length > 0 &&
    (inHead ||
      (cells.some(({ role }) => role === 'columnheader') && cells.every((cell) => isHeading(cell) || isEmpty(cell))))
  );
}

/** Returns every row under a node, except those of nested tables. */
export function rowsOf(node: TreeNode): TreeNode[] {
  return node.children
    .filter(isNode)
    .flatMap((child) => (child.role === 'row' ? [child] : TABLES.has(child.role) ? [] : rowsOf(child)));
}

const columnOf = (cell: TreeNode | TextRun): number => (isNode(cell) ? numberIn(cell.element, 'aria-colindex') : 0);

/** Merges the parts of each row. A grid with pinned columns has a separate element for each part. */
function joinParts(rows: TreeNode[]): TreeNode[] {
  const joined: TreeNode[] = [];
  for (const row of rows) {
    const last = joined.at(-1);
    const taken = last && rowIndexOf(last) === rowIndexOf(row) ? new Set(last.children.map(columnOf)) : undefined;
    if (last && taken && cellsOf(row).every((cell) => columnOf(cell) > 0 && !taken.has(columnOf(cell))))
      last.children.push(...row.children);
    else joined.push(row);
  }
  return joined;
}

function inScreenOrder(rows: TreeNode[]): TreeNode[] {
  if (rows.every((row) => rowIndexOf(row) > 0))
    return joinParts(rows.toSorted((a, b) => rowIndexOf(a) - rowIndexOf(b)));
  // A header may stay in place while the rows scroll above it.
  const tops = new Map(rows.map((row) => [row, Math.round(boxOfRow(row).top)]));
  const firstData = rows.findIndex((row) => !isHeaderRow(row));
  if (firstData < 0) return rows;
  return [
    ...rows.slice(0, firstData),
    ...rows.slice(firstData).sort((a, b) => (tops.get(a) ?? 0) - (tops.get(b) ?? 0)),
  ];
}

export function boxOfRow(row: TreeNode): DOMRect {
  const boxed = styleOf(row.element).display === 'contents' ? cellsOf(row)[0] : row;
  return (boxed ?? row).element.getBoundingClientRect();
}

/** Reports whether the rows belong to an HTML table that lays them out in DOM order. */
function areInDOMOrder(table: Element, rows: TreeNode[]): boolean {
  if (table.querySelector(':scope > tfoot ~ :is(tbody, thead), :scope > tbody ~ thead')) return false;
  const ends = [rows[0], rows[rows.length >> 1], rows.at(-1)];
  const isPlainRow = (row: TreeNode | undefined): boolean =>
    row === undefined || (styleOf(row.element).display === 'table-row' && styleOf(row.element).transform === 'none');
  return ends.every(isPlainRow);
}

/** Moves a table's rows out of their wrappers, and sorts the rows and cells into screen order. */
export function arrangeTable(table: TreeNode): void {
  const rows = rowsOf(table);
  if (rows.length === 0 || areInDOMOrder(table.element, rows)) return;
  const ordered = inScreenOrder(rows);
  for (const row of ordered) {
    const cells = row.children.filter((child) => isNode(child) || child.text.trim() !== '');
    if (cells.every((cell) => columnOf(cell) > 0)) row.children = cells.sort((a, b) => columnOf(a) - columnOf(b));
  }
  const others = (node: TreeNode): Array<TreeNode | TextRun> =>
    node.children.flatMap((child) => {
      if (isRow(child)) return [];
      if (!isNode(child) || rowsOf(child).length === 0 || TABLES.has(child.role)) return [child];
      table.scrolls ||= child.scrolls;
      return others(child);
    });
  const rest = others(table);
  const isCaption = (child: TreeNode | TextRun): boolean => isNode(child) && child.role === 'caption';
  table.children = [...rest.filter(isCaption), ...ordered, ...rest.filter((child) => !isCaption(child))];
  table.actionable ||= table.scrolls;
}

/** A Slot is one row and column position in a table. A spanning cell is in several slots. */
export interface Slot {
  cell: TreeNode;
  /** Set if the cell starts in another slot, to the direction of that slot. */
  continues?: 'above' | 'left';
}

function spanOf({ element }: TreeNode, axis: 'row' | 'col'): number {
  if (!element.hasAttributes()) return 1;
  if (!(element instanceof HTMLTableCellElement)) return Math.max(1, numberIn(element, `aria-${axis}span`));
  if (axis === 'col') return element.colSpan;
  return element.rowSpan === 0 ? Number.POSITIVE_INFINITY : element.rowSpan;
}

export function hasSpans(table: TreeNode): boolean {
  return table.element.querySelector('[rowspan], [colspan], [aria-rowspan], [aria-colspan]') !== null;
}

/** Returns the slots of each row, from the left. A slot that no cell covers is undefined. */
export function slotsOf(rows: TreeNode[]): Array<Array<Slot | undefined>> {
  const grid = rows.map((): Array<Slot | undefined> => []);
  let filled = 0;
  for (const [y, row] of rows.entries()) {
    const line = grid[y] as Array<Slot | undefined>;
    const group = flatParent(row.element);
    let x = 0;
    for (const cell of cellsOf(row)) {
      while (line[x]) x++;
      const width = filled < MAX_FILLED ? Math.max(1, Math.min(spanOf(cell, 'col'), MAX_COLUMNS - x)) : 1;
      const height = filled < MAX_FILLED ? spanOf(cell, 'row') : 1;
      for (let down = 0; down < height; down++) {
        const below = rows[y + down];
        // A span ends with its row group.
        if (!below || (down > 0 && flatParent(below.element) !== group)) break;
        for (let across = 0; across < width; across++) {
          const continues = across > 0 ? 'left' : down > 0 ? 'above' : undefined;
          (grid[y + down] as Array<Slot | undefined>)[x + across] = { cell, continues };
          filled += Number(continues !== undefined);
        }
      }
      x += width;
    }
  }
  // Authors write colspan=100 for "all columns". No cell begins in the columns that this adds.
  const width = grid.reduce(
    (most, line) => Math.max(most, line.findLastIndex((slot) => slot && slot.continues !== 'left') + 1),
    0,
  );
  return grid.map((line) => Array.from(line.slice(0, width)));
}

/** Reports whether a row is one cell across the whole table, such as a section title. */
export function isFullWidthRow(line: Array<Slot | undefined>): boolean {
  return line.length > 1 && line.every((slot) => slot?.cell === line[0]?.cell);
}

/** Returns the nearest ancestor that scrolls vertically. */
export function scrollerOf(row: Element): Element | null {
  const scrolls = (element: Element): boolean =>
    element.scrollHeight > element.clientHeight + 8 &&
    /auto|scroll/.test(styleOf(element).overflowY) &&
    !matchesCSS(element, 'html, body');
  return closest(flatParent(row), scrolls);
}

/** A RowCount says how many data rows a table has in the DOM, and in total. */
export interface RowCount {
  present: number;
  /** Undefined if the table says that it has more, but not how many. */
  total: number | undefined;
  isEstimate: boolean;
}

/** Estimates a virtual table's row count from the height that it reserves for its rows. */
function estimateRows(table: Element, rows: TreeNode[]): number {
  const [first, last] = [rows[0], rows.at(-1)];
  if (!first || !last || rows.length < 3) return rows.length;
  const height = boxOfRow(last).bottom - boxOfRow(first).top;
  const scroller = scrollerOf(first.element);
  // The scroller's height counts only if the scroller contains no other text.
  const holdsOnlyTable =
    scroller && (table.contains(scroller) || scroller.textContent?.length === table.textContent?.length);
  const room = holdsOnlyTable ? scroller.scrollHeight : table.getBoundingClientRect().height;
  const isVirtual = height >= (scroller?.clientHeight ?? innerHeight) / 2 && room > 1.5 * height + 200;
  return isVirtual ? Math.round((room * rows.length) / height) : rows.length;
}

/** Reports whether a row is empty, and so only reserves space for rows that are not in the DOM. */
export const isSpacer = (row: TreeNode): boolean =>
  row.children.every((cell) => (isNode(cell) ? cell.children.length === 0 : !cell.text.trim()));

export function countRows(table: TreeNode, rows: TreeNode[]): RowCount {
  const firstData = rows.findIndex((row) => !isHeaderRow(row));
  const headers = firstData < 0 ? rows.length : firstData;
  const data = rows.slice(headers).filter((row) => rowIndexOf(row) > 0 || !isSpacer(row));
  const stated = numberIn(table.element, 'aria-rowcount');
  if (stated < 0) return { present: data.length, total: undefined, isEstimate: false };
  if (stated === 0) return { present: data.length, total: estimateRows(table.element, data), isEstimate: true };
  // aria-rowcount should include header rows, but a grid whose data starts at row 1 has left them
  // out.
  const countsHeaders =
    rows.slice(0, headers).every((row) => rowIndexOf(row) > 0) || (data[0] !== undefined && rowIndexOf(data[0]) !== 1);
  return {
    present: data.length,
    total: Math.max(data.length, stated - (countsHeaders ? headers : 0)),
    isEstimate: false,
  };
}

const thousands = (count: number): string => count.toLocaleString('en-US');

/**
 * Describes how much of a table is in the DOM, as in "23 of 10,000 rows", or returns "" if all of
 * it is.
 */
export function describeExtent(table: TreeNode, rows: TreeNode[]): string {
  const { present, total, isEstimate } = countRows(table, rows);
  const parts: string[] = [];
  if (total === undefined) parts.push(`${thousands(present)} rows of an unknown number`);
  else if (total > present)
    parts.push(`${thousands(present)} of ${isEstimate ? 'about ' : ''}${thousands(total)} rows`);
  const columns = numberIn(table.element, 'aria-colcount');
  const shown = columns > 0 ? slotsOf(rows).reduce((most, line) => Math.max(most, line.length), 0) : 0;
  if (shown > 0 && columns > shown) parts.push(`${shown} of ${thousands(columns)} columns`);
  return parts.join(', ');
}

// The operations behind locator.table(). They collect a table's rows, scrolling a virtual table
// step by step.

import { nameOf } from './accessible-name.ts';
import { closest, endPass, flatParent, isInside, selectAll, styleOf } from './dom.ts';
import { NotActionableError, OperationError } from './errors.ts';
import type { BeginTableParams, Located, Table, TableParams, TableProgress } from './operations.gen.ts';
import { formatElementList, resolveOne } from './query.ts';
import { describe } from './refs.ts';
import { roleOf } from './roles.ts';
import { displayValue } from './snapshot-attributes.ts';
import { nextFrame } from './stability.ts';
import { checkedOf, isVisible } from './states.ts';
import {
  boxOfRow,
  countRows,
  isFullWidthRow,
  isHeaderRow,
  isNode,
  isSpacer,
  numberIn,
  rowIndexOf,
  rowsOf,
  type Slot,
  scrollerOf,
  slotsOf,
  TABLES,
} from './tables.ts';
import { normalize } from './text.ts';
import { buildTree, type TextRun, type TreeNode } from './tree.ts';

type Cells = Map<number, string>;

const MAX_CHARACTERS = 16_000_000;
/** A grid gets this many animation frames to render the rows at a new scroll position. */
const MAX_FRAMES = 20;

function textOf(child: TreeNode | TextRun): string {
  if (!isNode(child)) return (child.startsBlock ? ' ' : '') + child.text;
  const { element, role, isBlock } = child;
  const checked = /^(checkbox|radio|switch)$/.test(role) ? checkedOf(element) : undefined;
  if (checked !== undefined) return ` ${checked} `;
  if (element instanceof HTMLSelectElement)
    return ` ${[...element.selectedOptions].map(({ label }) => label).join(', ')} `;
  const text = displayValue(element) || child.children.map(textOf).join('');
  return isBlock || role === 'button' ? ` ${text} ` : text;
}

const partsOf = (node: TreeNode): Array<TreeNode | TextRun> =>
  node.children.flatMap((child) => (isNode(child) ? [child, ...partsOf(child)] : child));

/**
 * Returns a cell's text, keeping the indent of a line of code. A cell with no text gives its
 * images' names.
 */
function cellText(cell: TreeNode): string {
  const text = normalize(
    cell.children
      .map(textOf)
      .join('')
      .replace(/[\ue000-\uf8ff]/g, ''),
  );
  const parts = partsOf(cell);
  const images = parts.filter(isNode).filter(({ role }) => role === 'img');
  if (text === '') return normalize(images.map(({ element }) => nameOf(element)).join(' '));
  const first = parts.find((part): part is TextRun => !isNode(part) && part.text.trim() !== '');
  return (first?.preformatted ? (/^[ \t]*/.exec(first.text)?.[0] ?? '') : '') + text;
}

function tableOf(element: Element): Element {
  const isTable = (node: Element): boolean => TABLES.has(roleOf(node));
  if (isTable(element)) return element;
  const inside = selectAll(element, 'table, [role]').filter((node) => isTable(node) && isVisible(node));
  const outermost = inside.filter((node) => !inside.some((other) => other !== node && isInside(node, other)));
  if (outermost.length > 1)
    throw new OperationError(
      `${describe(element)} holds ${outermost.length} tables. Use one of these:${formatElementList(outermost)}`,
    );
  const table = outermost[0] ?? closest(element, isTable);
  if (!table) throw new NotActionableError(`${describe(element)} is not a table or a grid, and holds none`);
  return table;
}

function nodeOf(table: Element): TreeNode {
  const { root, isTruncated } = buildTree(table, {
    transparent: new Set(['rowgroup']),
    findActionable: false,
    measure: false,
    preferVisual: true,
  });
  const node = root.children.find(isNode);
  if (!node) throw new NotActionableError(`${describe(table)} is not visible`);
  if (isTruncated) throw new OperationError(`${describe(table)} is too large to read at once`, 'output_limit');
  return node;
}

const isBlank = (cells: Cells): boolean => [...cells.values()].every((text) => /^(|false|loading\W*)$/i.test(text));

class RowCollector {
  /** The parts of each column's heading, by header row. */
  private readonly headings = new Map<number, Cells>();
  /** The rows, keyed by aria-rowindex or else by distance from the top. */
  private readonly rows = new Map<number, Cells>();
  /** The rows that are blank, as rows are until they have loaded. */
  private readonly blankRows = new Set<number>();
  private characters = 0;
  private vertical: Element | null = null;
  private horizontal: Element | null = null;
  private readonly origin: { top: number; left: number };
  readonly progress: TableProgress = { count: 0, total: -1, isEstimate: false, done: false, waits: false };

  constructor(
    private readonly table: Element,
    private readonly maxRows: number,
  ) {
    const node = nodeOf(table);
    const rows = rowsOf(node);
    const { present, total, isEstimate } = countRows(node, rows);
    this.progress.total = total ?? -1;
    this.progress.isEstimate = isEstimate && total !== present;
    const last = rows.at(-1)?.element;
    if (last && total !== present) this.vertical = scrollerOf(last) ?? document.scrollingElement;
    const shownColumns = slotsOf(rows).reduce((most, line) => Math.max(most, line.length), 0);
    if (last && numberIn(table, 'aria-colcount') > shownColumns) {
      const scrollsAcross = (element: Element): boolean =>
        element.scrollWidth > element.clientWidth + 8 && /auto|scroll/.test(styleOf(element).overflowX);
      this.horizontal = closest(flatParent(last), scrollsAcross);
    }
    this.origin = { top: this.vertical?.scrollTop ?? 0, left: this.horizontal?.scrollLeft ?? 0 };
  }

  private positionOf(row: TreeNode, order: number): number {
    if (!this.vertical) return order;
    const top = this.vertical === document.scrollingElement ? 0 : this.vertical.getBoundingClientRect().top;
    const position = rowIndexOf(row) || Math.round(boxOfRow(row).top - top + this.vertical.scrollTop);
    // Rounding may differ by a pixel between two scroll positions.
    return rowIndexOf(row) ? position : ([position - 1, position + 1].find((near) => this.rows.has(near)) ?? position);
  }

  private addCells(into: Map<number, Cells>, position: number, line: Array<Slot | undefined>): Cells {
    const cells = into.get(position) ?? new Map<number, string>();
    into.set(position, cells);
    let offset = 0;
    for (const [x, slot] of line.entries()) {
      if (!slot) continue;
      const stated = this.horizontal && slot.continues !== 'left' ? numberIn(slot.cell.element, 'aria-colindex') : 0;
      if (stated > 0) offset = stated - 1 - x;
      const text = x > 0 && isFullWidthRow(line) ? '' : cellText(slot.cell);
      this.characters += text.length - (cells.get(x + offset)?.length ?? 0);
      cells.set(x + offset, text);
    }
    return cells;
  }

  /** Adds the rows that are in the DOM now. */
  collect(): void {
    const rows = rowsOf(nodeOf(this.table));
    let inHead = true;
    let hasBlanks = false;
    for (const [order, line] of slotsOf(rows).entries()) {
      const row = rows[order] as TreeNode;
      inHead &&= isHeaderRow(row);
      const repeatsHeader = row.element.parentElement?.localName === 'tfoot' && isHeaderRow(row);
      if (inHead) this.addCells(this.headings, order, line);
      if (inHead || repeatsHeader || (rowIndexOf(row) === 0 && isSpacer(row))) continue;
      const position = this.positionOf(row, order);
      const cells = this.addCells(this.rows, position, line);
      if (!this.vertical && [...cells.values()].every((text) => text === '')) this.rows.delete(position);
      if (this.vertical && isBlank(cells)) this.blankRows.add(position);
      else this.blankRows.delete(position);
      hasBlanks ||= this.blankRows.has(position);
    }
    this.progress.waits = hasBlanks && !this.progress.waits;
    if (this.characters > MAX_CHARACTERS)
      throw new OperationError('the table has over 16 million characters. Lower maxRows', 'output_limit');
    this.progress.count = this.rows.size;
    if (!this.vertical) this.progress.total = this.rows.size;
  }

  /** Scrolls, and waits until the table has changed and its rows fill the view. */
  private async scroll(scroller: Element, to: ScrollToOptions): Promise<boolean> {
    const before = [scroller.scrollTop, scroller.scrollLeft].join();
    let changed = false;
    const observer = new MutationObserver(() => {
      changed = true;
    });
    observer.observe(this.table, { subtree: true, childList: true, characterData: true });
    scroller.scrollTo({ ...to, behavior: 'instant' });
    const moved = before !== [scroller.scrollTop, scroller.scrollLeft].join();
    for (let frame = 0, hasChanged = false; moved && frame < MAX_FRAMES; frame++) {
      changed = false;
      await nextFrame();
      if (!changed && (hasChanged || frame >= 5)) break;
      hasChanged ||= changed;
    }
    observer.disconnect();
    endPass();
    return moved;
  }

  async rewind(): Promise<void> {
    if (this.vertical) await this.scroll(this.vertical, { top: 0 });
    if (this.horizontal) await this.scroll(this.horizontal, { left: 0 });
  }

  /** Returns how far to scroll so that the next rows enter the DOM and none is skipped. */
  private stride(scroller: Element): number {
    const boxes = rowsOf(nodeOf(this.table))
      .filter((row) => !isSpacer(row) && !isHeaderRow(row))
      .map(boxOfRow);
    // A grid keeps its focused row in the DOM however far away it is, so only adjacent rows are
    // measured.
    let [run, longestRun] = [0, 0];
    for (const [i, box] of boxes.entries()) {
      run = Math.abs(box.top - (boxes[i - 1]?.bottom ?? box.top)) < box.height / 2 ? run + box.height : box.height;
      longestRun = Math.max(longestRun, run);
    }
    return Math.max(scroller.clientHeight * 0.7, longestRun * 0.75);
  }

  async advance(): Promise<void> {
    const { horizontal, vertical, progress } = this;
    if (horizontal && (await this.scroll(horizontal, { left: horizontal.scrollLeft + horizontal.clientWidth * 0.6 })))
      return;
    const loaded = progress.count - this.blankRows.size;
    const hasAll = !progress.isEstimate && progress.total >= 0 && loaded >= progress.total;
    // One of the rows may be a focused one, which a grid keeps in the DOM however far away it is.
    if (!vertical || hasAll || loaded - 1 > this.maxRows) {
      progress.done = true;
      return;
    }
    if (horizontal) await this.scroll(horizontal, { left: 0 });
    progress.done = !(await this.scroll(vertical, { top: vertical.scrollTop + this.stride(vertical) }));
    if (progress.done && (progress.isEstimate || progress.total < 0)) {
      progress.total = progress.count;
      progress.isEstimate = false;
    }
  }

  restore(): void {
    this.vertical?.scrollTo({ top: this.origin.top, behavior: 'instant' });
    this.horizontal?.scrollTo({ left: this.origin.left, behavior: 'instant' });
  }

  result(): Table {
    const all = [...this.headings.values(), ...this.rows.values()];
    const usedColumns = all.flatMap((cells) => [...cells].filter(([, text]) => text !== '').map(([x]) => x));
    const columns = [...new Set(usedColumns)].sort((a, b) => a - b);
    const used = new Set<string>();
    const nameOfColumn = (x: number, i: number): string => {
      const parts = new Set(
        [...this.headings.values()]
          .map((cells) => cells.get(x))
          .filter((part) => part && !/^(true|false|mixed)$/.test(part)),
      );
      const wanted = [...parts].join(' ') || `column ${i + 1}`;
      let name = wanted;
      for (let n = 2; used.has(name); n++) name = `${wanted} ${n}`;
      used.add(name);
      return name;
    };
    const rows = [...this.rows].sort(([a], [b]) => a - b).slice(0, this.maxRows);
    const blank = rows.filter(([position]) => this.blankRows.has(position)).length;
    return {
      blank,
      columns: columns.map(nameOfColumn),
      rows: rows.map(([, cells]) => columns.map((x) => cells.get(x) ?? '')),
    };
  }
}

const collectors = new Map<string, RowCollector>();

function collectorOf(id: string): RowCollector {
  const collector = collectors.get(id);
  if (!collector) throw new OperationError('the table has gone');
  return collector;
}

export async function beginTable(args: Located & BeginTableParams): Promise<void> {
  const collector = new RowCollector(tableOf(resolveOne(args)), args.maxRows);
  collectors.set(args.id, collector);
  await collector.rewind();
}

/** Collects the rows that are in the DOM, and scrolls on to the next. */
export async function stepTable({ id }: TableParams): Promise<TableProgress> {
  const collector = collectorOf(id);
  collector.collect();
  if (!collector.progress.waits) await collector.advance();
  return collector.progress;
}

export function tableRows({ id }: TableParams): Table {
  return collectorOf(id).result();
}

export function endTable({ id }: TableParams): void {
  collectors.get(id)?.restore();
  collectors.delete(id);
}

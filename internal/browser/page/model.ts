// snapshot(): the tree with its noise folded away. No line has more than one ref.
import { fits, tagOf } from './dom.ts';
import { detailsOf, heldValue, statesOf } from './facts.ts';
import { mark } from './marks.ts';
import { givenName, NAMED_BY_CONTENT, nameOf } from './names.ts';
import { roleOf, words } from './roles.ts';
import { Flag, type Sheet } from './sheet.ts';
import { rangeOf } from './states.ts';
import { clean, defuse, exact, legible, type Match, matcher, quote } from './text.ts';
import { type Run, standsFor, type TreeNode } from './tree.ts';

/** Roles that say nothing that their text does not. */
export const TRANSPARENT = words(`caption code definition emphasis insertion mark paragraph rowgroup separator strong
  subscript superscript term time`);
const CELLS = words('cell columnheader gridcell rowheader');
/** Without a name, these earn a line only by holding several things together. */
const GROUPS = words('article cell columnheader figure generic gridcell group list listitem rowheader table');

export interface ModelOptions {
  measure: boolean;
  urls: boolean;
  find?: Match;
}

/** A line, and the lines beneath it. A text has no head. */
interface Item {
  head: string;
  name: string;
  /** What follows the colon. */
  tail: string;
  refs: number;
  children: Item[];
  anchor: Node;
  flags: number;
}

const isText = (item: Item): boolean => item.head === '';
const isLeaf = (item: Item): boolean => item.children.length === 0 && !item.head.startsWith('iframe');
const inline = (item: Item): string => (item.head && item.tail ? `${item.head}: ${item.tail}` : item.head || item.tail);
const isQuiet = (item: Item): boolean => item.refs === 0 && isLeaf(item);
const isNamed = (control: Item | undefined, name: string): boolean =>
  control !== undefined && control.refs > 0 && control.name === name && !control.head.startsWith('link');
const squeeze = (text: string): string => text.replaceAll(' ', '');

function textItem(tail: string, anchor: Node, flags: number): Item {
  return { head: '', name: '', tail, refs: 0, children: [], anchor, flags };
}

const SHORT_TEXT = 160;

/** The small print of a card, such as its price and its rating, shares a line as a row's cells do, and its linked title needs no level. */
function foldCard(items: Item[]): Item[] {
  const joined: Item[] = [];
  for (const item of items) {
    const last = joined.at(-1);
    if (last && isText(last) && isText(item) && last.tail.length + item.tail.length <= SHORT_TEXT) last.tail += ` | ${item.tail}`;
    else joined.push(item);
    if (item.refs > 0 && item.head.startsWith('heading')) item.head = item.head.replace(/^heading \[level=\d+\]$/, 'heading');
  }
  return joined;
}

class Folder {
  constructor(private readonly options: ModelOptions) {}

  children(node: TreeNode): Item[] {
    const items: Item[] = [];
    for (const child of node.children) this.add(child, items);
    if (items.length < 2) return items;
    // A label's text is already in the name of the control beside it.
    return items.filter((item, i) => !isText(item) || !(isNamed(items[i - 1], item.tail) || isNamed(items[i + 1], item.tail)));
  }

  private add(node: TreeNode | Run, items: Item[]): Item[] {
    if ('role' in node) {
      for (const item of this.fold(node)) items.push(item);
      return items;
    }
    const text = legible(node.text);
    if (!text) return items;
    const tail = node.preformatted
      ? defuse(node.text)
          .replace(/[\u2028\u2029]/g, ' ')
          .trimEnd()
      : text;
    items.push(textItem(tail, node.anchor, node.pinned ? Flag.pinned : 0));
    return items;
  }

  private fold(node: TreeNode): Item[] {
    const flags = node.pinned ? Flag.pinned : 0;
    const { element, role, actionable } = node;
    const subject = standsFor(element) ?? element;
    const given = role === 'generic' && roleOf(element) !== '' ? (element.getAttribute('aria-label') ?? '') : givenName(subject);
    const states = statesOf(subject, role);
    const item: Item = { head: role, name: clean(given), tail: '', refs: Number(actionable), children: [], anchor: element, flags };
    if (role === 'row') this.foldRow(node, item);
    else item.children = role === 'listitem' || role === 'article' ? foldCard(this.children(node)) : this.children(node);

    const first = item.children[0];
    const isWrapper = role === 'generic' && !node.scrolls && item.children.length === 1 && first?.refs;
    if (isWrapper && (!item.name || item.name === first.name)) return item.children; // it only makes its one control larger
    if (!item.name && !states) {
      if (role === 'img' && !actionable) return item.children;
      if (GROUPS.has(role) && !actionable && (item.children.length <= 1 || role === 'generic' || role === 'group')) return item.children;
      if (!actionable && !first && !item.tail && !heldValue(element)) return [];
    }
    this.foldName(node, item);
    this.foldValue(subject, item);

    item.head += item.name ? ` ${quote(item.name)}` : '';
    item.head += states + detailsOf(subject, item.name) + (node.scrolls ? ' [scrollable]' : '');
    if (this.options.urls && element instanceof HTMLAnchorElement && element.href) item.head += ` [url=${quote(element.href, 500)}]`;
    if (actionable) item.head += ` ${mark(element)}`;
    if (role.endsWith('dialog') || element.getAttribute('aria-modal') === 'true') item.flags |= Flag.inDialog;
    this.joinOnlyChild(item);
    return [item];
  }

  /** Puts what a control says in its name, and then leaves it out of the lines beneath. */
  private foldName(node: TreeNode, item: Item): void {
    const { element, role } = node;
    const spoken = (NAMED_BY_CONTENT.has(role) && role !== 'row' && !CELLS.has(role)) || (role === 'generic' && !node.scrolls);
    if (spoken && !item.name && item.children.every(isQuiet) && (role !== 'generic' || item.children.length === 1)) {
      const shown = item.children.map((child) => (isText(child) ? child.tail : child.name || child.tail)).join(' ');
      const isOwnText = node.isPlain && !element.hasAttribute('aria-owns');
      item.name = legible(isOwnText ? shown : nameOf(element)) || shown;
      if (item.name === shown || squeeze(item.name) === squeeze(shown)) item.children = [];
    }
    if (item.name && item.children.length > 0)
      item.children = item.children.filter(
        (child) => child.refs > 0 || !isLeaf(child) || child.head.startsWith('heading') || (child.name || child.tail) !== item.name,
      );
    // With nothing else to go by, an icon's markup may hint at what it does.
    if (node.actionable && !item.name && !node.scrolls && item.children.length === 0 && /^(button|link|generic)$/.test(role)) {
      const hint = ['data-testid', 'id', 'class', 'href'].map((name) => element.getAttribute(name)).find(Boolean);
      if (hint) item.head += ` [hint=${quote(hint, 40)}]`;
    }
  }

  private foldValue(element: Element, item: Item): void {
    if (tagOf(element) === 'select' && element instanceof HTMLSelectElement) {
      item.tail = [...element.selectedOptions].map((option) => clean(option.label)).join(', ');
      const labels = [...element.options]
        .filter((option) => !option.hidden)
        .map((option) => quote(option.label) + (option.disabled ? ' [disabled]' : ''));
      item.children = [{ ...textItem(labels.join(', '), element, item.flags), head: 'options' }];
      return;
    }
    const value = heldValue(element);
    if (value) item.tail = exact(value);
  }

  private joinOnlyChild(item: Item): void {
    const only = item.children[0];
    if (!only || item.children.length > 1 || item.tail) return;
    if (only.head === 'list' && only.children.length > 0) {
      item.children = only.children;
    } else if (isLeaf(only) && item.refs + only.refs <= 1) {
      item.tail = inline(only);
      item.refs += only.refs;
      item.children = [];
    }
  }

  /** A row is one line if it can be; if not, neighbouring cells of text still share one. */
  private foldRow(row: TreeNode, item: Item): void {
    const cells: Item[][] = [];
    let [count, refs, isFlat] = [0, item.refs, true];
    for (const cell of row.children) {
      const isCell = 'role' in cell && CELLS.has(cell.role) && !cell.actionable;
      const items = isCell && !fits(cell.element, '[aria-label], [aria-selected=true]') ? this.children(cell) : this.add(cell, []);
      if (items.length > 0 || 'role' in cell) cells.push(items);
      for (const inner of items) {
        count++;
        refs += inner.refs;
        isFlat &&= isLeaf(inner);
      }
    }
    if (refs <= 1 && isFlat) {
      item.tail =
        count > 0
          ? cells
              .map((items) => items.map(inline).join(' '))
              .join(' | ')
              .trim()
          : '';
      item.refs = refs;
      return;
    }
    let texts: Item | undefined;
    for (const items of cells) {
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
}

function isInViewport(anchor: Node): boolean {
  const boxed = anchor instanceof Element && getComputedStyle(anchor).display !== 'contents';
  const box = (boxed ? anchor : rangeOf(anchor)).getBoundingClientRect();
  return box.bottom > 0 && box.right > 0 && box.top < innerHeight && box.left < innerWidth;
}

export function writeModel(root: TreeNode, sheet: Sheet, options: ModelOptions): void {
  const matches = options.find && matcher(options.find);
  const write = (item: Item, depth: number, inherited: number): void => {
    const line = (isText(item) ? `text: ${item.tail}` : inline(item)) + (item.children.length > 0 && !item.tail ? ':' : '');
    let flags = item.flags | inherited;
    const passed = flags & Flag.inDialog;
    if (options.measure && isInViewport(item.anchor)) flags |= Flag.inViewport;
    if (matches && [item.name, item.tail, line].some((text) => text && matches(withoutMarks(text)))) flags |= Flag.matched;
    sheet.add(line, depth, flags);
    if (item.head.startsWith('iframe')) sheet.markFrame(item.anchor as Element);
    for (const child of item.children) write(child, depth + 1, passed);
  };
  for (const item of new Folder(options).children(root)) write(item, 0, 0);
}

function withoutMarks(text: string): string {
  return text.replace(/ ?\p{Cc}\d+\p{Cc}/gu, '');
}

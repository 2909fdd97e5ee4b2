// Renders the tree for snapshot() and look(). To fold a node is to turn it into lines, merging or
// dropping those that tell a model nothing. A look is the compact form that look() returns.

import { givenName, NAMED_BY_CONTENT, nameOf } from './accessible-name.ts';
import { embeddedFile, fileNameIn, hintFor, largeImageSize } from './appearance.ts';
import { closest, matchesCSS, tagOf } from './dom.ts';
import { editContextOf, isAnyEditor, preservesSpaces, proxyBox, shownText } from './editors.ts';
import { Flag, type SnapshotParams } from './operations.gen.ts';
import { refPlaceholder } from './refs.ts';
import { roleOf, wordSet } from './roles.ts';
import { detailsOf, displayValue, statesOf } from './snapshot-attributes.ts';
import { type Item, inline, isLeaf, isText, textItem } from './snapshot-items.ts';
import type { SnapshotLines } from './snapshot-lines.ts';
import { type CellFolder, foldRow } from './snapshot-rows.ts';
import { rangeOf } from './states.ts';
import {
  CELLS,
  describeExtent,
  hasSpans,
  isHeaderRow,
  isNode,
  rowsOf,
  type Slot,
  scrollerOf,
  slotsOf,
  TABLES,
} from './tables.ts';
import { clean, cleanWithoutIcons, exactText, matcher, quote, sanitize } from './text.ts';
import { hiddenControlOf, type TextRun, type TreeNode } from './tree.ts';

/** These roles add nothing to their text, so they get no line. */
export const TRANSPARENT_ROLES =
  wordSet(`caption code definition emphasis insertion mark paragraph rowgroup separator strong
  subscript superscript term time`);
/** An unnamed element with one of these roles gets a line only if it groups several children. */
const GROUPS = wordSet('article cell columnheader figure generic gridcell group list listitem rowheader table');
/** These roles mark the menus that tend to repeat on every page of a site. */
const MENUS = wordSet('banner complementary contentinfo menubar navigation');

type ModelOptions = Pick<SnapshotParams, 'measure' | 'urls' | 'find' | 'compact' | 'unabridged'>;

const SHORT_TEXT = 160;
const LONG_NAME = 30;
const MIN_MENU_LINES = 4;
/**
 * A look lists all of a select's options up to MAX_OPTIONS. Of a longer list it shows
 * FIRST_OPTIONS.
 */
const [MAX_OPTIONS, FIRST_OPTIONS] = [15, 5];

const isLeafWithoutRef = (item: Item): boolean => item.refs === 0 && isLeaf(item);
const withoutSpaces = (text: string): string => text.replaceAll(' ', '');
const countLines = (items: Item[]): number => items.reduce((sum, item) => sum + 1 + countLines(item.children), 0);
const isLinks = (item: Item): boolean =>
  item.head.startsWith('link') || (/^list(item)?$/.test(item.head) && !item.tail && item.children.every(isLinks));

/**
 * Joins a card's short texts, such as its price and rating, into one line as a row's cells are. It
 * also drops the heading level of a linked title.
 */
function foldCard(items: Item[]): Item[] {
  const joined: Item[] = [];
  for (const item of items) {
    const last = joined.at(-1);
    const isCode = /^\s/.test(item.tail);
    if (last && isText(last) && isText(item) && !isCode && last.tail.length + item.tail.length <= SHORT_TEXT)
      last.tail += ` | ${item.tail}`;
    else joined.push(item);
    if (item.refs > 0 && item.head.startsWith('heading'))
      item.head = item.head.replace(/^heading \[level=\d+\]$/, 'heading');
  }
  return joined;
}

/**
 * Replaces a fixed panel's off-screen items with a count. Such a panel may keep its closed parts
 * outside the viewport, where scrolling cannot reach them.
 */
function foldOffScreen(panel: Item): void {
  let omitted = 0;
  const isReachable = ({ anchor }: Item): boolean => {
    const scroller = scrollerOf(anchor instanceof Element ? anchor : (anchor.parentElement ?? document.body));
    return isInViewport(anchor) || (scroller !== null && isInViewport(scroller));
  };
  const prune = (items: Item[]): Item[] =>
    items.filter((item) => {
      if (item.children[0]?.head !== 'options') item.children = prune(item.children);
      const isKept = isReachable(item) || item.children.some((child) => child.head !== 'options');
      omitted += Number(!isKept);
      return isKept;
    });
  panel.children = prune(panel.children);
  if (omitted > 0)
    panel.children.push(textItem(`(${omitted} more off screen, in a part that is closed)`, panel.anchor, panel.flags));
}

/**
 * Turns a clickable label into plain text. It is for column headers, which take the click
 * themselves.
 */
function withoutGenericRef(item: Item): Item {
  return item.head.startsWith('generic') && isLeaf(item) && (item.name || item.tail)
    ? textItem(item.name || item.tail, item.anchor, 0)
    : item;
}

/**
 * Returns the author-given name that getByRole matches, if there is one. A title attribute names
 * only an element with no text.
 */
function authorsName({ element, role }: TreeNode, subject: Element): string {
  if (role === 'generic' && roleOf(element) !== '') return element.getAttribute('aria-label') ?? '';
  const given = givenName(subject);
  const mayBeOverridden =
    given !== '' && subject.hasAttribute('title') && (NAMED_BY_CONTENT.has(role) || tagOf(subject) === 'summary');
  return mayBeOverridden ? nameOf(subject) : given;
}

/** Formats an element's title attribute, if it adds to the element's name. */
function titleOf({ element }: TreeNode, name: string): string {
  const title = clean(element.getAttribute('title') ?? '');
  const adds =
    title &&
    name &&
    !title.toLowerCase().startsWith(name.toLowerCase()) &&
    !name.toLowerCase().includes(title.toLowerCase());
  return adds && matchesCSS(element, 'a, button, summary, [role=button], [role=link]')
    ? ` [title=${quote(title, 60)}]`
    : '';
}

class SnapshotFolder implements CellFolder {
  /** The slots of each row, for the tables that have spanning cells. */
  private readonly slots = new Map<TreeNode, Array<Slot | undefined>>();
  private readonly checkboxNames = new Set<string>();

  constructor(private readonly options: ModelOptions) {}

  children(node: TreeNode): Item[] {
    const items: Item[] = [];
    for (const child of node.children) this.add(child, items);
    if (items.length < 2) return items;
    return items.filter((item, i) => !isText(item) || !this.isRedundant(item.tail, items[i - 1], items[i + 1]));
  }

  /**
   * Reports whether a text only repeats the name of an adjacent control. In a look, a separator
   * between two controls is redundant too.
   */
  private isRedundant(text: string, before: Item | undefined, after: Item | undefined): boolean {
    const { compact } = this.options;
    const isNamed = (control: Item | undefined): boolean =>
      control !== undefined &&
      !control.head.startsWith('link') &&
      ((control.refs > 0 && control.name === text) ||
        (compact && control.name !== '' && withoutSpaces(control.name) === withoutSpaces(text)));
    return (
      isNamed(before) ||
      isNamed(after) ||
      (compact && /^[|·•.,]$/.test(text) && before !== undefined && before.refs > 0)
    );
  }

  itemsOf(node: TreeNode | TextRun): Item[] {
    return this.add(node, []);
  }

  private add(node: TreeNode | TextRun, items: Item[]): Item[] {
    if ('role' in node) {
      for (const item of this.fold(node)) items.push(item);
      return items;
    }
    const text = cleanWithoutIcons(node.text);
    if (!text) return items;
    const tail = node.preformatted
      ? sanitize(node.text)
          .replace(/[\u2028\u2029]/g, ' ')
          .trimEnd()
      : text;
    items.push(
      textItem(
        node.startsBlock || items.length === 0 ? tail : tail.trimStart(),
        node.anchor,
        node.pinned ? Flag.pinned : 0,
      ),
    );
    return items;
  }

  private fold(node: TreeNode): Item[] {
    const flags = node.pinned ? Flag.pinned : 0;
    const { element, role } = node;
    const subject = hiddenControlOf(element) ?? element;
    const item: Item = {
      head: role,
      name: cleanWithoutIcons(authorsName(node, subject)),
      tail: '',
      refs: Number(node.actionable),
      children: [],
      anchor: element,
      flags,
    };
    let attributes = statesOf(subject, role);
    if (TABLES.has(role)) attributes += this.prepareTable(node);
    if (role === 'row') foldRow(this, node, item, this.slots.get(node), this.options.compact);
    else
      item.children = role === 'listitem' || role === 'article' ? foldCard(this.children(node)) : this.children(node);
    if (role === 'img' && !item.name && item.children.length === 0) attributes += this.describePicture(element, item);

    if (node.isScreenReaderOnly && item.children.length > 0) attributes += ' [only for screen readers]';
    if (node.isPanel && !this.options.unabridged && !closest(element, (outer) => MENUS.has(roleOf(outer))))
      foldOffScreen(item);

    const first = item.children[0];
    const isWrapper = role === 'generic' && !node.scrolls && item.children.length === 1 && first?.refs;
    if (isWrapper && (!item.name || item.name === first.name)) return item.children; // it only makes its one control larger
    const isMenu = this.isMenu(node, item);
    if (!item.name && !attributes && !node.actionable && !isMenu) {
      if (role === 'img' || (GROUPS.has(role) && (item.children.length <= 1 || role === 'generic' || role === 'group')))
        return item.children;
      if (!first && !item.tail && !displayValue(element)) return [];
    }
    let hasRef = node.actionable || (role === 'img' && item.refs > 0);
    this.foldName(node, item);
    attributes += detailsOf(subject, item.name) + this.foldValue(node, subject, item) + this.extrasOf(node, item);
    if (isMenu) {
      item.flags |= Flag.menu;
      item.refs += Number(!hasRef);
      hasRef = true;
    }
    if (node.ariaHidden && (hasRef || item.name)) attributes += ' [aria-hidden]';

    item.head +=
      (item.name && !this.isBoilerplate(node, item.name) ? ` ${quote(item.name)}` : '') +
      attributes +
      (hasRef ? ` ${refPlaceholder(element)}` : '');
    if (role.endsWith('dialog') || element.getAttribute('aria-modal') === 'true') item.flags |= Flag.inDialog;
    this.joinOnlyChild(item);
    return [item];
  }

  /**
   * Reports whether a checkbox repeats a long name from an earlier row, such as "Press Space to
   * toggle".
   */
  private isBoilerplate({ element, role }: TreeNode, name: string): boolean {
    if (!this.options.compact || this.options.unabridged || role !== 'checkbox' || name.length < LONG_NAME)
      return false;
    const isRepeated = this.checkboxNames.has(name) && element.closest('tr, [role=row]') !== null;
    this.checkboxNames.add(name);
    return isRepeated;
  }

  /**
   * Computes the slots of a table with spans, and returns a note on how much of the table is in the
   * DOM.
   */
  private prepareTable(table: TreeNode): string {
    const rows = rowsOf(table);
    // A layout table has no headings for cells to line up with, so its spans are ignored.
    if (hasSpans(table) && (rows.slice(0, 3).some(isHeaderRow) || table.element.querySelector('[rowspan]'))) {
      for (const [y, line] of slotsOf(rows).entries()) this.slots.set(rows[y] as TreeNode, line);
    }
    const extent = describeExtent(table, rows);
    return extent ? ` [${extent}]` : '';
  }

  /**
   * Describes a large unnamed image, and gives it a ref so that a model can take a screenshot of
   * it.
   */
  private describePicture(image: Element, item: Item): string {
    const size = largeImageSize(image);
    if (!size) return '';
    if (!image.closest('a[href], button')) item.refs = 1;
    const file = image instanceof HTMLImageElement ? fileNameIn(image.currentSrc || image.src) : '';
    return ` [${size}]${file ? ` [file=${quote(file, 60)}]` : ''}`;
  }

  private isMenu({ element, role, isPanel }: TreeNode, item: Item): boolean {
    const mayBeOne = this.options.compact && (MENUS.has(role) || role === 'list' || isPanel);
    if (!mayBeOne || countLines(item.children) < MIN_MENU_LINES) return false;
    const isPlaced = (outer: Element): boolean => roleOf(outer) === 'main' || MENUS.has(roleOf(outer));
    return role !== 'list' || (item.children.every(isLinks) && !closest(element, isPlaced));
  }

  /** Moves a control's text into its name, and removes the child lines that repeat it. */
  private foldName(node: TreeNode, item: Item): void {
    const { element, role } = node;
    const { compact } = this.options;
    const isSortButton = compact && role === 'columnheader' && node.actionable;
    if (isSortButton) {
      item.children = item.children.map(withoutGenericRef);
      item.name ||= cleanWithoutIcons(nameOf(element));
    }
    const isNamedByText =
      (NAMED_BY_CONTENT.has(role) && role !== 'row' && (!CELLS.has(role) || isSortButton)) ||
      (role === 'generic' && !node.scrolls && !node.isScreenReaderOnly);
    if (isNamedByText && item.children.every(isLeafWithoutRef) && (role !== 'generic' || item.children.length === 1)) {
      const shown = clean(
        item.children.map((child) => (isText(child) ? child.tail : child.name || child.tail)).join(' '),
      );
      const isOwnText = node.isPlain && !element.hasAttribute('aria-owns');
      // Only a generic is found by its text. Any other role is found by its accessible name alone.
      item.name ||= isOwnText ? shown : cleanWithoutIcons(nameOf(element)) || (role === 'generic' ? shown : '');
      const repeatsName = compact && shown.length > 2 && item.name.toLowerCase().includes(shown.toLowerCase());
      if (repeatsName || withoutSpaces(item.name) === withoutSpaces(shown)) item.children = [];
    }
    if (item.name && item.children.length > 0)
      item.children = item.children.filter(
        (child) =>
          child.refs > 0 ||
          !isLeaf(child) ||
          child.head.startsWith('heading') ||
          (child.name || child.tail) !== item.name,
      );
  }

  /** Formats the extra attributes of an actionable element, such as [hint], [scrollable] and [url]. */
  private extrasOf(node: TreeNode, item: Item): string {
    const { element, role, actionable, scrolls } = node;
    if (!actionable) return '';
    let extras = '';
    const isUnexplained = !item.name && !item.tail && !scrolls && item.children.length === 0;
    const hint = isUnexplained && /^(button|link|generic|img|menuitem|tab)$/.test(role) ? hintFor(element) : '';
    if (hint) extras += ` [hint=${quote(hint, 40)}]`;
    if (item.name && element.hasAttribute('title')) extras += titleOf(node, item.name);
    const file = role === 'embed' || role === 'iframe' ? embeddedFile(element) : '';
    if (file) extras += ` [file=${quote(fileNameIn(file) || element.getAttribute('type') || 'unnamed', 60)}]`;
    if (scrolls) extras += ' [scrollable]';
    if (this.options.urls && element instanceof HTMLAnchorElement && element.href)
      extras += ` [url=${quote(element.href, 500)}]`;
    return extras;
  }

  /** Puts a control's value after its colon. It returns a note if that is only part of the value. */
  private foldValue(node: TreeNode, element: Element, item: Item): string {
    if (tagOf(element) === 'select' && element instanceof HTMLSelectElement) {
      this.foldOptions(element, item);
      return '';
    }
    if ((node.role === 'textbox' || tagOf(element) === 'textarea') && isAnyEditor(element))
      return this.foldEditor(node, item);
    const value = displayValue(element);
    if (value) item.tail = exactText(value);
    return '';
  }

  private foldOptions(select: HTMLSelectElement, item: Item): void {
    item.tail = [...select.selectedOptions].map((option) => clean(option.label)).join(', ');
    const options = [...select.options].filter((option) => !option.hidden);
    const isLong = this.options.compact && !this.options.unabridged && options.length > MAX_OPTIONS;
    const labels = (isLong ? options.slice(0, FIRST_OPTIONS) : options).map(
      (option) => quote(option.label) + (option.disabled ? ' [disabled]' : ''),
    );
    if (isLong) labels.push(`… and ${options.length - FIRST_OPTIONS} more`);
    item.children = [{ ...textItem(labels.join(', '), select, item.flags), head: 'options' }];
  }

  /**
   * Sets an editor's content. Links, lists and headings are rendered as anywhere else in the page,
   * and plain text is shown exactly.
   */
  private foldEditor({ element, children }: TreeNode, item: Item): string {
    const { text, partial } = shownText(element);
    const hasOwnModel = proxyBox(element) !== null || editContextOf(element) !== undefined;
    const isOnlyText = !children.some(isNode) && (preservesSpaces(element) || /^\s|\n\s/.test(text));
    if (hasOwnModel || isOnlyText || partial || (text.trim() === '' && item.children.every(isText))) {
      item.children = [];
      item.tail = text.trim() ? exactText(text) : '';
    }
    return partial ? ' [only the lines on screen; inputValue() gives all]' : '';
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
}

function isInViewport(anchor: Node): boolean {
  const boxed = anchor instanceof Element && getComputedStyle(anchor).display !== 'contents';
  const box = (boxed ? anchor : rangeOf(anchor)).getBoundingClientRect();
  return box.bottom > 0 && box.right > 0 && box.top < innerHeight && box.left < innerWidth;
}

export function writeModelSnapshot(root: TreeNode, lines: SnapshotLines, options: ModelOptions): void {
  const matches = options.find && matcher(options.find);
  const write = (item: Item, depth: number, inherited: number): void => {
    const line =
      (isText(item) ? `text: ${item.tail}` : inline(item)) + (item.children.length > 0 && !item.tail ? ':' : '');
    let flags = item.flags | inherited;
    const passed = flags & Flag.inDialog;
    if (options.measure && isInViewport(item.anchor)) flags |= Flag.inViewport;
    if (matches && [item.name, item.tail, line].some((text) => text && matches(withoutRefPlaceholders(text))))
      flags |= Flag.matched;
    lines.add(line, depth, flags);
    if (item.head.startsWith('iframe')) lines.markFrame(item.anchor as Element);
    for (const child of item.children) write(child, depth + 1, passed);
  };
  for (const item of new SnapshotFolder(options).children(root)) write(item, 0, 0);
}

/** Returns the name that a snapshot shows for a node, or "". */
export function shownName(node: TreeNode): string {
  const items = new SnapshotFolder({
    find: null,
    measure: false,
    urls: false,
    compact: false,
    unabridged: false,
  }).itemsOf(node);
  return items.find((item) => item.anchor === node.element && !isText(item))?.name ?? '';
}

function withoutRefPlaceholders(text: string): string {
  return text.replace(/ ?\p{Cc}\d+\p{Cc}/gu, '');
}

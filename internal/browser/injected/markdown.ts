// Renders the tree's readable text for markdown(). Each output line is one Markdown block.

import { nameOf } from './accessible-name.ts';
import { embeddedFile, fileNameIn, largeImageSize } from './appearance.ts';
import { isAnyEditor, isMonospace, preservesSpaces, proxyBox, shownText } from './editors.ts';
import { displayValue } from './snapshot-attributes.ts';
import type { SnapshotLines } from './snapshot-lines.ts';
import { checkedOf, isEditor, levelOf } from './states.ts';
import { describeExtent, isFullWidthRow, rowsOf, type Slot, slotsOf } from './tables.ts';
import { normalize, sanitize } from './text.ts';
import type { TextRun, TreeNode } from './tree.ts';

type Child = TreeNode | TextRun;
/** A Block is Markdown text, or an iframe whose text Go inserts at this position. */
type Block = string | Element;

const WRAPPERS: Record<string, string> = { strong: '**', emphasis: '*', code: '`', deletion: '~~' };

/** Whether the current rendering includes the URLs of links. */
let withURLs = true;

function inlineText(children: Child[]): string {
  return children
    .map((child) => (('text' in child ? child.startsBlock : child.isBlock) ? ' ' : '') + inlineMarkdown(child))
    .join('');
}

/** Wraps text in markers, leaving its leading and trailing spaces outside them as Markdown requires. */
function wrap(text: string, open: string, close: string): string {
  return text.trim()
    ? text.replace(/^(\s*)(.*?)(\s*)$/s, (_, before, inner, after) => before + open + inner + close + after)
    : text;
}

function inlineMarkdown(child: Child): string {
  if ('text' in child) return child.text.replace(/[\ue000-\uf8ff]/g, ''); // icon fonts draw these
  const { element, role } = child;
  const text = inlineText(child.children);
  if (role === 'link') {
    const href =
      withURLs && element instanceof HTMLAnchorElement && /^(https?|mailto|tel):/.test(element.href)
        ? element.href
        : '';
    const label = text.trim() ? text : nameOf(element);
    return href ? wrap(label, '[', `](${href.slice(0, 500).replaceAll(')', '%29')})`) : label;
  }
  if (role === 'img' && text.trim()) return text;
  if (role === 'img') {
    const size = largeImageSize(element);
    const name = element instanceof SVGElement && !size ? '' : nameOf(element);
    return wrap(name || (size && `image, ${size}`), ' ![', '] ');
  }
  const checked = /^(checkbox|radio|switch)$/.test(role) ? checkedOf(element) : undefined;
  if (checked !== undefined) return ` [${checked ? 'x' : ' '}] ${text}`;
  const value =
    element instanceof HTMLSelectElement
      ? [...element.selectedOptions].map((option) => option.label).join(', ')
      : displayValue(element);
  const mark = WRAPPERS[role];
  return mark
    ? wrap(text, mark, mark)
    : text || ` ${value || (element instanceof HTMLInputElement && role === 'button' ? nameOf(element) : '')} `;
}

function containsRole(node: TreeNode, role: RegExp): boolean {
  return node.children.some((child) => 'role' in child && (role.test(child.role) || containsRole(child, role)));
}

function cellText(cell: TreeNode): string {
  const text = inlineText(cell.children);
  const first = runsOf(cell).find((run) => run.text.trim());
  const indent = /^[ \t]{2,}/.exec(first?.preformatted ? first.text : '')?.[0] ?? '';
  // The indent of a line of code goes inside its backticks.
  const shown = indent ? normalize(text).replace(/^`?/, (tick) => tick + indent) : normalize(text);
  return shown.replaceAll('|', '\\|');
}

function table(node: TreeNode): Block[] {
  // A table that contains tables, headings or iframes is only for layout.
  if (containsRole(node, /^(table|heading|iframe)$/)) return blocks(node.children);
  const all = rowsOf(node);
  const grid = slotsOf(all);
  const width = grid.reduce((most, line) => Math.max(most, line.length), 0);
  // A spanning cell is repeated in each slot that it covers, so that it appears under each of its
  // headings.
  const textAt = (line: Array<Slot | undefined>, x: number): string => {
    const slot = line[x];
    return !slot || (x > 0 && isFullWidthRow(line)) ? '' : cellText(slot.cell);
  };
  const rows = grid
    .filter((line) => line.length > 0)
    .map((line) => Array.from({ length: width }, (_, x) => textAt(line, x)));
  if (rows.length > 0) rows.splice(1, 0, Array(width).fill('---'));
  const captions = node.children.filter((child) => 'role' in child && child.role === 'caption');
  const extent = describeExtent(node, all);
  const note = extent ? `(This is ${extent}. locator.table() collects them.)` : '';
  return [...blocks(captions), rows.map((row) => `| ${row.join(' | ')} |`).join('\n'), note];
}

function runsOf(child: Child): TextRun[] {
  return 'text' in child ? [child] : child.children.flatMap(runsOf);
}

function fenced(code: string): string {
  const fence = '`'.repeat(Math.max(2, ...(code.match(/`{3,}/g) ?? []).map((ticks) => ticks.length)) + 1);
  return code.trim() ? `${fence}\n${code.trimEnd()}\n${fence}` : '';
}

/** Returns a code editor's text as a fenced block, or undefined for any other node. */
function codeIn({ element, role }: TreeNode): string | undefined {
  if (role !== 'textbox' || !isAnyEditor(element)) return undefined;
  const { text, partial } = shownText(element);
  if (text.trim() === '' && !element.querySelector('img')) return ''; // a placeholder is not text
  if (!proxyBox(element) && !isMonospace(element) && !/^[ \t]/m.test(text)) return undefined;
  return fenced(text) + (partial ? '\n(These are only the lines on screen. inputValue() gives all.)' : '');
}

function list(node: TreeNode): Block[] {
  const frames: Element[] = [];
  let number = node.element instanceof HTMLOListElement ? node.element.start : undefined;
  const items = node.children.flatMap((child) => {
    const inner = blocks([child]);
    frames.push(...inner.filter((block) => block instanceof Element));
    const text = inner.filter((block) => typeof block === 'string').join('\n');
    if (!text) return [];
    const bullet = number === undefined ? '- ' : `${number++}. `;
    return bullet + text.replaceAll('\n', `\n${' '.repeat(bullet.length)}`);
  });
  return [items.join('\n'), ...frames];
}

function block(node: TreeNode): Block[] {
  switch (node.element instanceof HTMLTableElement ? 'table' : node.role) {
    case 'heading':
      return [wrap(normalize(inlineText(node.children)), `${'#'.repeat(Math.min(levelOf(node.element), 6))} `, '')];
    case 'pre':
      return [fenced((node.element as HTMLElement).innerText)];
    case 'blockquote':
      return blocks(node.children).map((inner) => (typeof inner === 'string' ? inner.replace(/^/gm, '> ') : inner));
    case 'separator':
      return ['---'];
    case 'iframe':
    case 'embed':
      return [
        embeddedFile(node.element)
          ? `(embedded file: ${fileNameIn(embeddedFile(node.element)) || 'unnamed'})`
          : node.element,
      ];
    case 'list':
      return list(node);
    case 'table':
    case 'grid':
    case 'treegrid':
      return table(node);
  }
  return blocks(node.children);
}

const INLINE =
  /^(link|img|button|strong|emphasis|code|deletion|insertion|mark|time|subscript|superscript|checkbox|radio|switch|textbox|searchbox|combobox|spinbutton|slider)$/;

function isInPreformatted({ anchor }: TextRun): boolean {
  const element = anchor instanceof Element ? anchor : anchor.parentElement;
  return element !== null && preservesSpaces(element);
}

function blocks(children: Child[]): Block[] {
  const found: Block[] = [];
  let line = '';
  // Consecutive preformatted lines stay together, and are fenced if any is indented.
  let preformattedLines: string[] = [];
  let isPreformatted = false;
  const endPreformatted = (): void => {
    found.push(
      preformattedLines.some((text) => /^[ \t]+\S/.test(text))
        ? fenced(preformattedLines.join('\n'))
        : preformattedLines.map(normalize).join('\n'),
    );
    preformattedLines = [];
  };
  const endLine = (): void => {
    if (isPreformatted) {
      preformattedLines.push(line);
    } else if (line.trim()) {
      endPreformatted();
      found.push(normalize(line));
    }
    line = '';
    isPreformatted = false;
  };
  for (const child of children) {
    const code = 'text' in child ? undefined : codeIn(child);
    const isCodeBlock =
      'role' in child &&
      child.role === 'code' &&
      runsOf(child).some((run, i) => i > 0 && run.preformatted && run.startsBlock);
    const isInline =
      'text' in child ||
      (INLINE.test(child.role) &&
        code === undefined &&
        !isCodeBlock &&
        !(child.role === 'textbox' && isEditor(child.element)) &&
        !containsRole(child, /^(table|list|pre)$/));
    if (!isInline || ('text' in child ? child.startsBlock : child.isBlock)) endLine();
    if (isInline) {
      if (line === '' && 'text' in child) isPreformatted = child.preformatted || isInPreformatted(child);
      line += inlineMarkdown(child);
    } else {
      endPreformatted();
      for (const inner of code === undefined ? block(child as TreeNode) : [code]) found.push(inner);
    }
  }
  endLine();
  endPreformatted();
  return found.filter((inner) => inner !== '');
}

export function writeMarkdown(root: TreeNode, lines: SnapshotLines, urls: boolean): void {
  withURLs = urls;
  for (const inner of blocks(root.children)) {
    lines.add(typeof inner === 'string' ? sanitize(inner) : '', 0);
    if (inner instanceof Element) lines.markFrame(inner);
  }
}

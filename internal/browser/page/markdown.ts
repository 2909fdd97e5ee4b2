// markdown(): the tree's readable text. Each line of the sheet is one block.
import { heldValue } from './facts.ts';
import { nameOf } from './names.ts';
import type { Sheet } from './sheet.ts';
import { checkedOf, levelOf } from './states.ts';
import { defuse, normalize } from './text.ts';
import type { Run, TreeNode } from './tree.ts';

type Child = TreeNode | Run;
/** Markdown text, or an iframe whose text goes here. */
type Block = string | Element;

const WRAPPERS: Record<string, string> = { strong: '**', emphasis: '*', code: '`', deletion: '~~' };

function flat(children: Child[]): string {
  return children.map((child) => (('text' in child ? child.startsBlock : child.isBlock) ? ' ' : '') + span(child)).join('');
}

/** Wraps the text between its outer spaces, where Markdown needs the marks. */
function wrap(text: string, open: string, close: string): string {
  return text.trim() ? text.replace(/^(\s*)(.*?)(\s*)$/s, (_, before, inner, after) => before + open + inner + close + after) : text;
}

function span(child: Child): string {
  if ('text' in child) return child.text;
  const { element, role } = child;
  const text = flat(child.children);
  if (role === 'link') {
    const href = element instanceof HTMLAnchorElement && /^(https?|mailto|tel):/.test(element.href) ? element.href : '';
    const label = text.trim() ? text : nameOf(element);
    return href ? wrap(label, '[', `](${href.slice(0, 500).replaceAll(')', '%29')})`) : label;
  }
  if (role === 'img') return element instanceof SVGElement ? text : wrap(nameOf(element), ' ![', '] ');
  const checked = /^(checkbox|radio|switch)$/.test(role) ? checkedOf(element) : undefined;
  if (checked !== undefined) return ` [${checked ? 'x' : ' '}] ${text}`;
  const value =
    element instanceof HTMLSelectElement ? [...element.selectedOptions].map((option) => option.label).join(', ') : heldValue(element);
  const mark = WRAPPERS[role];
  return mark
    ? wrap(text, mark, mark)
    : text || ` ${value || (element instanceof HTMLInputElement && role === 'button' ? nameOf(element) : '')} `;
}

function rowsOf(node: TreeNode): TreeNode[] {
  return node.children.flatMap((child) => ('text' in child ? [] : child.role === 'row' ? [child] : rowsOf(child)));
}

function holds(node: TreeNode, role: RegExp): boolean {
  return node.children.some((child) => 'role' in child && (role.test(child.role) || holds(child, role)));
}

function table(node: TreeNode): Block[] {
  // A table around tables or headings is only layout.
  if (holds(node, /^(table|heading|iframe)$/)) return blocks(node.children);
  const cell = (child: Child): string[] => ('text' in child ? [] : [normalize(flat(child.children)).replaceAll('|', '\\|')]);
  const rows = rowsOf(node).map((row) => row.children.flatMap(cell));
  const width = rows.reduce((most, row) => Math.max(most, row.length), 0);
  if (rows[0]) rows.splice(0, 1, [...rows[0], ...Array(width - rows[0].length).fill('')], Array(width).fill('---'));
  const captions = node.children.filter((child) => 'role' in child && child.role === 'caption');
  return [...blocks(captions), rows.map((row) => `| ${row.join(' | ')} |`).join('\n')];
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
      return [wrap(normalize(flat(node.children)), `${'#'.repeat(Math.min(levelOf(node.element), 6))} `, '')];
    case 'pre':
      return [wrap((node.element as HTMLElement).innerText.trimEnd(), '```\n', '\n```').trimStart()];
    case 'blockquote':
      return blocks(node.children).map((inner) => (typeof inner === 'string' ? inner.replace(/^/gm, '> ') : inner));
    case 'separator':
      return ['---'];
    case 'iframe':
      return [node.element];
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

function blocks(children: Child[]): Block[] {
  const found: Block[] = [];
  let line = '';
  const endLine = (): void => {
    found.push(normalize(line));
    line = '';
  };
  for (const child of children) {
    const isInline = 'text' in child || (INLINE.test(child.role) && !holds(child, /^(table|list|pre)$/));
    if (!isInline || ('text' in child ? child.startsBlock : child.isBlock)) endLine();
    if (isInline) line += span(child);
    else for (const inner of block(child as TreeNode)) found.push(inner);
  }
  endLine();
  return found.filter((inner) => inner !== '');
}

export function writeMarkdown(root: TreeNode, sheet: Sheet): void {
  for (const inner of blocks(root.children)) {
    sheet.add(typeof inner === 'string' ? defuse(inner) : '', 0);
    if (inner instanceof Element) sheet.markFrame(inner);
  }
}

// Renders the tree for domSnapshot(), in the format of Playwright's ARIA snapshots.
import { heldValue, statesOf } from './facts.ts';
import { nameOf } from './names.ts';
import type { Sheet } from './sheet.ts';
import { clean, quote } from './text.ts';
import type { TreeNode } from './tree.ts';

/** Quotes text that YAML would not parse as a plain string. */
function scalar(text: string): string {
  return /^[-?:,[\]{}#&*!|>'"%@`]|: |:$| #|^(?:[-+.\de]+|true|false|null|yes|no|~)$/i.test(text)
    ? JSON.stringify(text)
    : text;
}

/**
 * Returns a node's children, with adjacent texts joined and unnamed wrappers replaced by their
 * content.
 */
function contentsOf(node: TreeNode, contents: Array<TreeNode | string> = []): Array<TreeNode | string> {
  for (const child of node.children) {
    const previous = contents.at(-1);
    if ('text' in child) {
      if (typeof previous === 'string') contents[contents.length - 1] = `${previous} ${child.text}`;
      else if (child.text.trim()) contents.push(child.text);
    } else if (child.role === 'pre' || (/^(img|listitem|group)$/.test(child.role) && !nameOf(child.element))) {
      contentsOf(child, contents);
    } else {
      contents.push(child);
    }
  }
  return contents;
}

function write(child: TreeNode | string, sheet: Sheet, depth: number): void {
  if (typeof child === 'string') {
    sheet.add(`text: ${scalar(clean(child))}`, depth);
    return;
  }
  const { element, role } = child;
  const name = role === 'iframe' ? '' : clean(nameOf(element));
  const head = `${role}${name ? ` ${quote(name)}` : ''}${statesOf(element, role)}`;
  const value = heldValue(element);
  let contents = value ? [value] : contentsOf(child);
  if (element instanceof HTMLSelectElement)
    contents = [...element.options].map((option) => ({ ...child, element: option, role: 'option' }));
  const only = contents.length === 1 && typeof contents[0] === 'string' ? clean(contents[0]) : undefined;
  if (only === name) contents = [];

  const href = role === 'link' ? element.getAttribute('href') : null;
  if (only && only !== name && href === null) {
    sheet.add(`${head}: ${scalar(only)}`, depth);
    return;
  }
  sheet.add(contents.length > 0 || href !== null ? `${head}:` : head, depth);
  if (role === 'iframe') sheet.markFrame(element);
  if (href !== null) sheet.add(`/url: ${scalar(clean(href.slice(0, 2000)))}`, depth + 1);
  for (const inner of contents) write(inner, sheet, depth + 1);
}

export function writeAria(root: TreeNode, sheet: Sheet): void {
  for (const child of contentsOf(root)) write(child, sheet, 0);
}

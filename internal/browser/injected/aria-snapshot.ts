// Renders the tree for domSnapshot(), in the format of Playwright's ARIA snapshots.

import { nameOf } from './accessible-name.ts';
import { displayValue, statesOf } from './snapshot-attributes.ts';
import type { SnapshotLines } from './snapshot-lines.ts';
import { clean, quote } from './text.ts';
import type { TreeNode } from './tree.ts';

/** Quotes text that YAML would not parse as a plain string. */
function yamlScalar(text: string): string {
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

function write(child: TreeNode | string, lines: SnapshotLines, depth: number): void {
  if (typeof child === 'string') {
    lines.add(`text: ${yamlScalar(clean(child))}`, depth);
    return;
  }
  const { element, role } = child;
  const name = role === 'iframe' ? '' : clean(nameOf(element));
  const head = `${role}${name ? ` ${quote(name)}` : ''}${statesOf(element, role)}`;
  const value = displayValue(element);
  let contents = value ? [value] : contentsOf(child);
  if (element instanceof HTMLSelectElement)
    contents = [...element.options].map((option) => ({ ...child, element: option, role: 'option' }));
  const only = contents.length === 1 && typeof contents[0] === 'string' ? clean(contents[0]) : undefined;
  if (only === name) contents = [];

  const href = role === 'link' ? element.getAttribute('href') : null;
  if (only && only !== name && href === null) {
    lines.add(`${head}: ${yamlScalar(only)}`, depth);
    return;
  }
  lines.add(contents.length > 0 || href !== null ? `${head}:` : head, depth);
  if (role === 'iframe') lines.markFrame(element);
  if (href !== null) lines.add(`/url: ${yamlScalar(clean(href.slice(0, 2000)))}`, depth + 1);
  for (const inner of contents) write(inner, lines, depth + 1);
}

export function writeAria(root: TreeNode, lines: SnapshotLines): void {
  for (const child of contentsOf(root)) write(child, lines, 0);
}

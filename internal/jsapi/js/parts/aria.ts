// ARIA snapshots as YAML and as JSON, and the matching of a template against a page.
import type * as API from '../../manifest/api.d.ts';
import { chainOf, queryOf } from '../core.ts';
import type { AriaNode } from '../types.gen.ts';

export { matchesTemplate, parseTemplate } from '../expect/aria-template.ts';

/** Playwright leaves out a name that is longer than this. */
const MAX_NAME_CHARS = 900;
const STATE_ORDER = ['checked', 'disabled', 'expanded', 'active', 'invalid', 'level', 'pressed', 'selected'];

export async function ariaTree(of: object, options: API.Aria = {}): Promise<AriaNode[]> {
  const { mode = 'default', boxes, depth } = options;
  if (mode !== 'ai' && mode !== 'default') throw new TypeError('mode: expected one of (ai|default)');
  const nodes = await chainOf(of).link.call<AriaNode[]>('ariaTree', {
    query: queryOf(of, options),
    forAI: mode === 'ai',
    boxes,
  });
  return depth ? cutAt(nodes, depth) : nodes;
}

function cutAt(nodes: AriaNode[], depth: number): AriaNode[] {
  return nodes.map((node) => {
    const keepsChildren = depth > 0 || onlyText(node) !== undefined;
    return { ...node, children: keepsChildren && node.children ? cutAt(node.children, depth - 1) : undefined };
  });
}

function onlyText({ children }: AriaNode): string | undefined {
  return children?.length === 1 && children[0]?.role === 'text' ? children[0].name : undefined;
}

/** Matches text that needs quotes in YAML, whether it is a key or a value. */
const NEEDS_QUOTES = /^$|^\s|\s$|^[-&*\],?!>|@"'#%[]|[{}`\n\r]|:(\s|$)|\s#|\p{Cc}/u;

function yamlValue(text: string): string {
  const isOtherType = /^(y|n|yes|no|true|false|on|off|null)$/i.test(text) || !Number.isNaN(Number(text));
  return NEEDS_QUOTES.test(text) || isOtherType ? JSON.stringify(text) : text;
}

function keyOf({ role, name, states = {}, ref, box }: AriaNode): string {
  let key = name && name.length <= MAX_NAME_CHARS ? `${role} ${JSON.stringify(name)}` : role;
  for (const state of STATE_ORDER)
    if (states[state]) key += states[state] === true ? ` [${state}]` : ` [${state}=${states[state]}]`;
  if (ref) key += ` [ref=${ref}]`;
  if (states.cursor) key += ` [cursor=${states.cursor}]`;
  if (box) key += ` [box=${box.x},${box.y},${box.width},${box.height}]`;
  return NEEDS_QUOTES.test(key) ? `'${key.replaceAll("'", "''")}'` : key;
}

function linesOf(node: AriaNode, indent: string): string[] {
  if (node.role === 'text') return [`${indent}- text: ${yamlValue(node.name)}`];
  const head = `${indent}- ${keyOf(node)}`;
  const text = onlyText(node);
  if (text !== undefined && !node.properties) return [`${head}: ${yamlValue(text)}`];
  const inside = [
    ...Object.entries(node.properties ?? {}).map(([name, value]) => `${indent}  - /${name}: ${yamlValue(value)}`),
    ...(node.children ?? []).flatMap((child) => linesOf(child, `${indent}  `)),
  ];
  return inside.length > 0 ? [`${head}:`, ...inside] : [head];
}

export function toYAML(nodes: AriaNode[]): string {
  return nodes.flatMap((node) => linesOf(node, '')).join('\n');
}

export function toJSON(nodes: AriaNode[], isTop: boolean = true): unknown[] {
  return nodes.map((node) => {
    const { role, name, states, properties, ref, box, children } = node;
    if (role === 'text') return isTop ? { role, text: name } : name;
    const text = onlyText(node);
    const content = text === undefined ? { children: children && toJSON(children, false) } : { text };
    const fields = Object.entries({ role, name: name || undefined, ...states, ref, box, ...properties, ...content });
    return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
  });
}

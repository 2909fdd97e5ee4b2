// Reads the YAML that toMatchAriaSnapshot() takes, and tests a page's tree against it.
import { callSync } from '../core.ts';
import type { AriaNode } from '../types.gen.ts';

/** A YAML document, as the runner parses it. */
type YAML = string | YAML[] | { entries: Array<{ key: string; value: YAML }> };

type TextTest = (text: string) => boolean;

export interface Template {
  role: string;
  name?: TextTest;
  states: Record<string, unknown>;
  properties: Record<string, TextTest>;
  children: Template[];
  /** One of CHILD_MODES. Only 'contain' lets the page have more children than are listed. */
  childMode?: string;
}

const KEY =
  /^([a-zA-Z]+)\s*(?:("(?:[^"\\]|\\.)*")|(\/(?:[^/\\[]|\\.|\[(?:[^\]\\]|\\.)*\])+\/))?((?:\s*\[[^\]]*\])*)\s*$/;
const STATES = ['checked', 'disabled', 'expanded', 'active', 'invalid', 'level', 'pressed', 'selected'];
const CHILD_MODES = ['contain', 'equal', 'deep-equal'];

const normalize = (text: string): string =>
  text
    .replace(/[\u200b\u00ad]/g, '')
    .replace(/\s+/g, ' ')
    .trim();

function invalid(what: string): Error {
  return new SyntaxError(`the ARIA snapshot is not valid: ${what}. A line looks like: - heading "Title" [level=1]`);
}

/** Returns a test for a text. A text between slashes matches either literally or as a regular expression. */
function textTest(wanted: string): TextTest {
  let pattern: RegExp | undefined;
  try {
    pattern = /^\/.*\/$/s.test(wanted) ? new RegExp(wanted.slice(1, -1)) : undefined;
  } catch {
    // The text is not a valid regular expression, so it matches only literally.
  }
  return (text) => wanted === '' || text === normalize(wanted) || (pattern?.test(text) ?? false);
}

function parseStates(brackets: string): Record<string, unknown> {
  const states: Record<string, unknown> = {};
  for (const [, name = '', value = 'true'] of brackets.matchAll(/\[\s*([^\]=\s]*)\s*(?:=\s*([^\]\s]*)\s*)?\]/g)) {
    if (!STATES.includes(name)) throw invalid(`Unsupported attribute [${name}]. They are ${STATES.join(', ')}`);
    const isValid = name === 'level' ? /^\d+$/.test(value) : /^(true|false|mixed|grammar|spelling)$/.test(value);
    if (!isValid) throw invalid(`[${name}] cannot be ${value}`);
    states[name] = /^(true|false|\d+)$/.test(value) ? JSON.parse(value) : value;
  }
  return states;
}

function parseKey(key: string): Template {
  const [, role, quoted, pattern, brackets = ''] = KEY.exec(key.trim()) ?? [];
  if (!role) throw invalid(`it cannot be read at ${JSON.stringify(key.slice(0, 100))}`);
  const exactly = quoted && normalize(quoted.slice(1, -1).replace(/\\(.)/gs, '$1'));
  const expression = pattern ? new RegExp(pattern.slice(1, -1)) : undefined;
  const name = (text: string): boolean => expression?.test(text) ?? (!exactly || text === exactly);
  return { role, name, states: parseStates(brackets), properties: {}, children: [] };
}

const textTemplate = (text: string): Template => ({
  role: 'text',
  name: textTest(text),
  states: {},
  properties: {},
  children: [],
});

function addEntry(parent: Template, key: string, value: YAML): void {
  if ((key === 'text' || key.startsWith('/')) && typeof value !== 'string') throw invalid(`${key} must have a text`);
  if (key === 'text') parent.children.push(textTemplate(value as string));
  else if (key === '/children') {
    if (!CHILD_MODES.includes(value as string)) throw invalid(`/children must be one of ${CHILD_MODES.join(', ')}`);
    parent.childMode = value as string;
  } else if (key.startsWith('/')) parent.properties[key.slice(1)] = textTest(value as string);
  else {
    const child = parseKey(key);
    if (typeof value !== 'string') addItems(child, value);
    else if (value !== '') child.children.push(textTemplate(value));
    parent.children.push(child);
  }
}

function addItems(parent: Template, items: YAML): void {
  if (!Array.isArray(items)) throw invalid('it must be a list, in which each line starts with "- "');
  for (const item of items) {
    if (typeof item === 'string') parent.children.push(parseKey(item));
    else if (Array.isArray(item)) throw invalid('a list must belong to a role');
    else for (const { key, value } of item.entries) addEntry(parent, key, value);
  }
}

export function parseTemplate(text: string): Template {
  const root: Template = { role: '', states: {}, properties: {}, children: [] };
  addItems(root, callSync<YAML>('expect.parseYAML', { text }));
  return root;
}

function matchesNode(node: AriaNode, template: Template, isDeep: boolean): boolean {
  const { role, name, states, properties } = template;
  return (
    node.role === role &&
    (name?.(node.name) ?? true) &&
    Object.entries(states).every(([state, wanted]) => (node.states?.[state] ?? false) === wanted) &&
    Object.entries(properties).every(([property, test]) => test(node.properties?.[property] ?? '')) &&
    matchesChildren(node.children ?? [], template, isDeep)
  );
}

function matchesChildren(nodes: AriaNode[], { children, childMode }: Template, isParentDeep: boolean): boolean {
  const mode = childMode ?? (isParentDeep ? 'deep-equal' : 'contain');
  if (mode !== 'contain')
    return (
      nodes.length === children.length &&
      nodes.every((node, i) => matchesNode(node, children[i] as Template, mode === 'deep-equal'))
    );
  // The listed children must be there in order, with any others between them.
  let found = 0;
  for (const node of nodes)
    if (found < children.length && matchesNode(node, children[found] as Template, false)) found++;
  return found === children.length;
}

/** Reports whether the template fits the top of the tree, or the children of any node in it. */
export function matchesTemplate(nodes: AriaNode[], template: Template): boolean {
  return (
    matchesChildren(nodes, template, false) ||
    nodes.some(({ children }) => children && matchesTemplate(children, template))
  );
}

// The operation behind ariaSnapshot() and toMatchAriaSnapshot(). It builds the tree that Playwright
// does, so that a snapshot from either tool matches in the other.

import { exposedName, generatedText } from './accessible-name.ts';
import { flatChildren, focusedElement, referencedElements, styleOf, tagOf } from './dom.ts';
import type { AriaNode, AriaOptions, Located } from './operations.gen.ts';
import { resolveOne } from './query.ts';
import { numberOf } from './refs.ts';
import { roleOf, wordSet } from './roles.ts';
import { isSecret } from './secrets.ts';
import {
  checkedOf,
  DISABLEABLE,
  expandedOf,
  isDisabled,
  isField,
  isHidden,
  isInClosedDetails,
  isVisible,
  levelOf,
  NEVER_SHOWN,
  pressedOf,
  selectedOf,
} from './states.ts';
import { normalize } from './text.ts';

const CAN_BE_INVALID =
  wordSet(`application checkbox columnheader combobox gridcell listbox radiogroup rowheader searchbox
  slider spinbutton switch textbox tree`);

/** What an element holds, before its runs of text are joined. */
type Content = Array<AriaNode | string>;

/** Returns the value of aria-invalid that assistive technology is given, or false. */
export function invalidOf(element: Element): string | boolean {
  const value = element.getAttribute('aria-invalid')?.trim().toLowerCase() || 'false';
  return value === 'grammar' || value === 'spelling' ? value : value !== 'false';
}

function statesOf(element: Element, role: string, options: AriaOptions): Record<string, unknown> | undefined {
  const states = Object.entries({
    checked: checkedOf(element),
    disabled: DISABLEABLE.has(role) && isDisabled(element),
    expanded: role !== 'group' && expandedOf(element),
    active: options.forAI && element === focusedElement(),
    invalid: CAN_BE_INVALID.has(role) && invalidOf(element),
    level: levelOf(element),
    pressed: pressedOf(element),
    selected: selectedOf(element),
  }).filter(([, value]) => value);
  return states.length > 0 ? Object.fromEntries(states) : undefined;
}

function propertiesOf(element: Element, role: string, name: string): Record<string, string> | undefined {
  const [url, placeholder] = [element.getAttribute('href'), element.getAttribute('placeholder')];
  if (role === 'link' && url !== null) return { url };
  return role === 'textbox' && placeholder !== null && placeholder !== name ? { placeholder } : undefined;
}

function joinTexts(content: Content): AriaNode[] {
  const nodes: AriaNode[] = [];
  let run = '';
  for (const item of [...content, undefined]) {
    if (typeof item === 'string') {
      run += item;
      continue;
    }
    if (normalize(run)) nodes.push({ role: 'text', name: normalize(run) });
    run = '';
    if (item) nodes.push(item);
  }
  return nodes;
}

class TreeBuilder {
  readonly #visited = new Set<Node>();

  constructor(private readonly options: AriaOptions) {}

  /** Returns what an element adds to its parent: one node, or its own content if it has no role. */
  visit(element: Element, parentRole: string, isUnderPointer: boolean = false): Content {
    if (this.#visited.has(element) || NEVER_SHOWN.has(tagOf(element))) return [];
    this.#visited.add(element);
    const { forAI } = this.options;
    const isShown = !isHidden(element) || (forAI && isVisible(element));
    const { display, cursor } = styleOf(element);
    if (!isShown && (!forAI || display === 'none')) return [];

    const role = tagOf(element) === 'iframe' ? 'iframe' : roleOf(element) || (forAI ? 'generic' : '');
    const isInlineText = role === 'generic' && display === 'inline' && element.childElementCount === 0;
    const hasNode = isShown && role !== '' && role !== 'none' && (role !== 'generic' || forAI) && !isInlineText;
    const hasPointer = hasNode && forAI && cursor === 'pointer';
    const content = this.#contentOf(element, hasNode ? role : parentRole, isShown, isUnderPointer || hasPointer);
    if (!hasNode) {
      const gap = display !== 'inline' || tagOf(element) === 'br' ? ' ' : '';
      return [gap, ...content, gap];
    }

    const node = this.#nodeOf(element, role, joinTexts(content));
    if (hasPointer && !isUnderPointer && node.number) node.states = { ...node.states, cursor: 'pointer' };
    const children = node.children ?? [];
    const onlyWraps =
      role === 'generic' && !node.name && children.length <= 1 && children.every((child) => child.number);
    return onlyWraps && !node.states ? children : [node];
  }

  #contentOf(element: Element, role: string, isShown: boolean, isUnderPointer: boolean): Content {
    if (isField(element)) {
      const hasValue = !/^(checkbox|radio|file)$/.test(element.type) && !isSecret(element);
      return hasValue && isShown ? [element.value] : [];
    }
    const content: Content = isShown ? [generatedText(element, '::before')] : [];
    for (const child of [...flatChildren(element), ...referencedElements(element, 'aria-owns')]) {
      if (isInClosedDetails(child, element)) continue;
      if (child instanceof Element) for (const item of this.visit(child, role, isUnderPointer)) content.push(item);
      else if (child instanceof Text && isShown && role !== 'textbox') content.push(child.data);
    }
    if (isShown) content.push(generatedText(element, '::after'));
    return content;
  }

  #nodeOf(element: Element, role: string, children: AriaNode[]): AriaNode {
    const name = role === 'iframe' ? '' : normalize(exposedName(element));
    const repeatsName = children.length === 1 && children[0]?.role === 'text' && children[0].name === name;
    const node: AriaNode = {
      role,
      name,
      states: statesOf(element, role, this.options),
      properties: propertiesOf(element, role, name),
      children: repeatsName || children.length === 0 ? undefined : children,
    };
    if (this.options.forAI && isVisible(element) && styleOf(element).pointerEvents !== 'none')
      node.number = numberOf(element);
    if (this.options.boxes) {
      const { x, y, width, height } = element.getBoundingClientRect();
      node.box = { x: Math.round(x), y: Math.round(y), width: Math.round(width), height: Math.round(height) };
    }
    return node;
  }
}

export function ariaTree(request: Located & AriaOptions): AriaNode[] {
  const root = request.steps?.length ? resolveOne(request) : (document.body ?? document.documentElement);
  return root ? joinTexts(new TreeBuilder(request).visit(root, '')) : [];
}

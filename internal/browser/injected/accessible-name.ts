// Computes accessible names, following accname 1.2 and HTML-AAM.

import {
  childNodes,
  flatChildren,
  matchesCSS,
  memoizeForPass,
  referencedElements,
  rootsUnder,
  selectAll,
  shadowOf,
  styleOf,
  tagOf,
} from './dom.ts';
import { ariaAttribute, hasInternals, labelledBy } from './element-internals.ts';
import { dependOn } from './match-dependencies.ts';
import { roleOf, wordSet } from './roles.ts';
import { isSecret } from './secrets.ts';
import { hidesSubtree, isField, isHidden, isInClosedDetails, labelsOf, NEVER_SHOWN } from './states.ts';
import { normalize } from './text.ts';

export const NAMED_BY_CONTENT =
  wordSet(`button cell checkbox columnheader gridcell heading link menuitem menuitemcheckbox
  menuitemradio option radio row rowheader switch tab tooltip treeitem`);
/** ARIA prohibits a name for these, but browsers honour aria-label and aria-labelledby on them. */
const UNNAMEABLE = wordSet(`caption code definition deletion emphasis generic insertion mark paragraph strong subscript
  superscript term time`);
/** The content of these containers is not part of an ancestor's name. */
const EXCLUDED_FROM_NAME =
  wordSet(`alert alertdialog application article banner complementary dialog document feed figure form grid group
  img listbox log main marquee menu menubar navigation note radiogroup rowgroup search separator status tablist tabpanel
  timer toolbar tree treegrid`);
const RANGES = wordSet('meter progressbar scrollbar slider spinbutton');
const MAX_DEPTH = 200;

interface NameWalk {
  target: Element;
  visited: Set<Element>;
  depth: number;
  /** Set inside an element that was reached through aria-labelledby or a label. */
  referenced: boolean;
  inLabelledBy: boolean;
  includeHidden: boolean;
  skipContent: boolean;
}

function hasGeneratedRule(rules: CSSRuleList): boolean {
  for (const rule of rules) {
    if (rule instanceof CSSImportRule || (rule instanceof CSSStyleRule && /:(before|after)/.test(rule.selectorText)))
      return true;
    if ('cssRules' in rule && hasGeneratedRule(rule.cssRules as CSSRuleList)) return true;
  }
  return false;
}

/**
 * Reports whether any style sheet may use ::before or ::after. Reading those triples the cost of a
 * walk, so they are skipped otherwise.
 */
export const usesGeneratedContent = memoizeForPass((page: Document): boolean => {
  try {
    const sheets = [page, ...rootsUnder(page)].flatMap((root) => [...root.styleSheets, ...root.adoptedStyleSheets]);
    return sheets.some((sheet) => hasGeneratedRule(sheet.cssRules));
  } catch {
    return true; // a sheet from another origin cannot be read
  }
});

/** Returns the text that CSS generates before or after an element's content. */
export function generatedText(element: Element, pseudo: '::before' | '::after'): string {
  // A shadow root with no elements may not have been searched, but can still style its host.
  if (!usesGeneratedContent(document) && !shadowOf(element)) return '';
  const style = getComputedStyle(element, pseudo);
  const content = style.content;
  if (content.includes('"')) dependOn(() => style.content + style.display + style.visibility);
  if (!content.includes('"') || style.display === 'none' || style.visibility !== 'visible') return '';
  let text = '';
  for (const [token] of content.matchAll(/[\w-]+\((?:"(?:[^"\\]|\\.)*"|[^)"])*\)|"(?:[^"\\]|\\.)*"|\//gs)) {
    if (token === '/') text = ''; // what follows is the alternative text
    if (token.startsWith('"')) text += token.slice(1, -1).replace(/\\(?:([0-9a-f]{1,6}) ?|(.))/gis, unescaped);
  }
  return text && style.display !== 'inline' ? ` ${text} ` : text;
}

/** Returns the text of an element's ::before and ::after together. */
export function pseudoElementText(element: Element): string {
  return generatedText(element, '::before') + generatedText(element, '::after');
}

function unescaped(_: string, hex: string | undefined, character: string | undefined): string {
  return hex ? String.fromCodePoint(Number.parseInt(hex, 16)) : (character ?? '');
}

function textOfReferences(elements: Element[], walk: NameWalk, inLabelledBy: boolean): string {
  const from = (element: Element): string =>
    textAlternative(
      element,
      {
        ...walk,
        depth: walk.depth + 1,
        referenced: true,
        inLabelledBy,
        skipContent: false,
        includeHidden: walk.includeHidden || isHidden(element),
      },
      true,
    );
  // An element that is listed twice is read twice, though the walk visits it once.
  const texts = new Map([...new Set(elements)].map((element) => [element, from(element)]));
  return elements.map((element) => texts.get(element)).join(' ');
}

/** Returns the value of a control that is embedded in another element's label. */
function embeddedValue(element: Element, role: string, walk: NameWalk): string | undefined {
  if (isSecret(element)) return '';
  if (isField(element)) dependOn(() => element.value);
  if (element instanceof HTMLSelectElement)
    dependOn(() => [...element.selectedOptions].map(({ index }) => index).join());
  if (RANGES.has(role)) {
    const native = 'value' in element ? String(element.value) : '';
    return ariaAttribute(element, 'aria-valuetext') ?? ariaAttribute(element, 'aria-valuenow') ?? native;
  }
  if (role === 'textbox' || role === 'searchbox') return isField(element) ? element.value : (element.textContent ?? '');
  if (role !== 'combobox' && role !== 'listbox') return undefined;
  if (isField(element)) return element.value;
  if (element instanceof HTMLSelectElement) return [...element.selectedOptions].map((option) => option.label).join(' ');
  const chosen = selectAll(element, '[aria-selected=true]');
  return chosen.length > 0 || role === 'listbox'
    ? textOfReferences(chosen, walk, walk.inLabelledBy)
    : content(element, walk);
}

const DEFAULT_BUTTON_LABELS: Record<string, string> = {
  submit: 'Submit',
  reset: 'Reset',
  image: 'Submit',
  file: 'Choose File',
};
const CAPTIONS: Record<string, string> = { fieldset: 'legend', figure: 'figcaption', table: 'caption' };

function inputName(input: HTMLInputElement): string {
  const title = input.title.trim();
  if (input.type === 'image') return input.alt.trim() || input.getAttribute('value')?.trim() || title || 'Submit';
  if (/^(button|submit|reset)$/.test(input.type) && input.hasAttribute('value')) return input.value;
  return DEFAULT_BUTTON_LABELS[input.type] ?? '';
}

/** Returns the name that HTML or SVG markup gives an element, or "". */
function nativeName(element: Element, walk: NameWalk): string {
  const tag = tagOf(element);
  if (/^(input|button|select|textarea|output|meter|progress)$/.test(tag) || tag.includes('-')) {
    const labelled =
      walk.referenced && element !== walk.target ? '' : textOfReferences(labelsOf(element), walk, walk.inLabelledBy);
    if (labelled.trim()) return labelled;
  }
  if (element instanceof HTMLInputElement) return inputName(element);
  if (tag === 'img' || tag === 'area') return element.getAttribute('alt') ?? '';
  if (tag === 'optgroup' || tag === 'option') return element.getAttribute('label') ?? '';
  const caption = element instanceof SVGElement ? 'title' : CAPTIONS[tag];
  const child = caption && childNodes(element).find((node) => node instanceof Element && tagOf(node) === caption);
  if (!child && element instanceof SVGAElement) return element.getAttribute('xlink:title') ?? '';
  if (!child) return tag === 'table' ? (element.getAttribute('summary') ?? '') : '';
  return caption === 'title'
    ? (child.textContent ?? '')
    : textOfReferences([child as Element], walk, walk.inLabelledBy);
}

function content(element: Element, walk: NameWalk): string {
  if (walk.depth > MAX_DEPTH) return element.textContent ?? '';
  const style = styleOf(element);
  if (!walk.includeHidden && style.contentVisibility === 'hidden') return '';
  const showsText = walk.includeHidden || style.visibility === 'visible';
  const inner = { ...walk, depth: walk.depth + 1 };
  let text = generatedText(element, '::before');
  for (const child of [...flatChildren(element), ...referencedElements(element, 'aria-owns')]) {
    if (!walk.includeHidden && isInClosedDetails(child, element)) continue;
    if (child instanceof Text && showsText) text += child.data;
    if (!(child instanceof Element)) continue;
    const display = styleOf(child).display;
    const part = textAlternative(child, inner, false);
    const isInline =
      (display === 'inline' || display === 'contents' || display === 'none') &&
      !/^(br|img|svg|input)$/.test(tagOf(child));
    text += isInline ? part : ` ${part} `;
  }
  return text + generatedText(element, '::after');
}

function isExcludedFromName(element: Element, role: string): boolean {
  if (!EXCLUDED_FROM_NAME.has(role) || tagOf(element) === 'svg') return false;
  // A table with no header cell is there for layout, as inside the links of an email.
  const isLayout = tagOf(element) === 'tbody' && !element.parentElement?.querySelector('th');
  return !isLayout;
}

/**
 * Returns an element's text alternative. `direct` is set for the target and for a referenced
 * element, but not for their descendants.
 */
function textAlternative(element: Element, walk: NameWalk, direct: boolean): string {
  const isTarget = element === walk.target;
  if (!direct && (isTarget || NEVER_SHOWN.has(tagOf(element)))) return '';
  if (!direct && !walk.includeHidden && (hidesSubtree(element) || element.hasAttribute('inert'))) return '';
  if (!direct && !walk.includeHidden && styleOf(element).visibility !== 'visible') return content(element, walk);

  // aria-labelledby is followed before the check for visited elements, since an element may list
  // itself in it.
  const references = walk.inLabelledBy ? [] : labelledBy(element);
  if (references.length > 0) {
    const labelled = textOfReferences(references, walk, true);
    if (labelled.trim()) return isTarget ? labelled : ` ${labelled} `;
  }
  if (walk.visited.has(element)) return '';
  walk.visited.add(element);
  const role = roleOf(element);
  const value = isTarget ? undefined : embeddedValue(element, role, walk);
  if (value?.trim()) return ` ${value} `;

  const label = ariaAttribute(element, 'aria-label');
  if (label?.trim() && !(element instanceof HTMLSlotElement)) return isTarget ? label : ` ${label} `;
  if (walk.depth === 0 && UNNAMEABLE.has(role)) return '';
  const native = role === 'none' ? '' : nativeName(element, walk);
  if (native.trim()) return native;

  const fromContent =
    walk.depth === 0
      ? !walk.skipContent && takesNameFromContent(element)
      : walk.referenced || !isExcludedFromName(element, role);
  const text = fromContent && value === undefined && !isField(element) ? content(element, walk) : '';
  if (text.trim() || role === 'none') return text;
  const placeholder = element.getAttribute('placeholder') ?? ariaAttribute(element, 'aria-placeholder');
  return (
    element.getAttribute('title')?.trim() ||
    (/^(textbox|searchbox|combobox|spinbutton)$/.test(role) && placeholder) ||
    text
  );
}

function takesNameFromContent(element: Element): boolean {
  return NAMED_BY_CONTENT.has(roleOf(element)) || tagOf(element) === 'summary';
}

function computeName(element: Element, includeHidden: boolean, skipContent: boolean): string {
  if (roleOf(element) === 'none') return '';
  const walk = {
    target: element,
    visited: new Set<Element>(),
    depth: 0,
    referenced: false,
    inLabelledBy: false,
    includeHidden,
    skipContent,
  };
  return textAlternative(element, walk, true);
}

/** Returns the name that locators match and snapshots show, with white space collapsed. */
export function nameOf(element: Element, includeHidden: boolean = false): string {
  return normalize(computeName(element, includeHidden, false));
}

/**
 * Returns the name exactly as assistive technology gets it. No-break spaces are kept, and a hidden
 * element has no name.
 */
export function exposedName(element: Element): string {
  if (isHidden(element)) return '';
  return computeName(element, false, false)
    .replace(/[\u200b\u00ad]/g, '')
    .replace(/[ \t\n\f\r]+/g, ' ')
    .replace(/^ | $/g, '');
}

const NAMED_NATIVELY = wordSet(
  'area fieldset figure img input meter optgroup option output progress select table textarea',
);

/**
 * Returns the name that the author gave, or "" if the name would come only from the element's
 * content.
 */
export function givenName(element: Element): string {
  const tag = tagOf(element);
  const mayHaveOne =
    NAMED_NATIVELY.has(tag) ||
    hasInternals(element) ||
    (element.hasAttributes() &&
      matchesCSS(element, '[aria-label], [aria-labelledby], [title], [placeholder], [aria-placeholder]')) ||
    (tag === 'button' || tag.includes('-') ? labelsOf(element).length > 0 : element instanceof SVGElement);
  return mayHaveOne ? normalize(computeName(element, false, true)) : '';
}

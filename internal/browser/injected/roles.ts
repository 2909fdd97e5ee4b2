// Computes explicit and implicit ARIA roles, following WAI-ARIA 1.2 and HTML-AAM.
import { closest, inheritedState, matchesCSS, memoizeForPass, parentOf, tagOf } from './dom.ts';
import { internalAttribute, labelledBy, selectorsWithInternals } from './element-internals.ts';

export function wordSet(list: string): Set<string> {
  return new Set(list.trim().split(/\s+/));
}

export const ROLES = wordSet(`alert alertdialog application article banner blockquote button caption cell checkbox code
  columnheader combobox complementary contentinfo definition deletion dialog directory document emphasis feed figure form
  generic grid gridcell group heading img insertion link list listbox listitem log main mark marquee math meter menu menubar
  menuitem menuitemcheckbox menuitemradio navigation none note option paragraph presentation progressbar radio radiogroup
  region row rowgroup rowheader scrollbar search searchbox separator slider spinbutton status strong subscript superscript
  switch tab table tablist tabpanel term textbox time timer toolbar tooltip tree treegrid treeitem`);

const BY_TAG = new Map(
  Object.entries({
    article: 'article',
    blockquote: 'blockquote',
    button: 'button',
    caption: 'caption',
    code: 'code',
    definition: 'dd',
    deletion: 'del s',
    dialog: 'dialog',
    document: 'html',
    emphasis: 'em',
    figure: 'figure',
    group: 'address details fieldset hgroup optgroup',
    heading: 'h1 h2 h3 h4 h5 h6',
    img: 'svg',
    insertion: 'ins',
    list: 'menu ol ul',
    listitem: 'li',
    main: 'main',
    mark: 'mark',
    math: 'math',
    meter: 'meter',
    navigation: 'nav',
    option: 'option',
    paragraph: 'p',
    progressbar: 'progress',
    row: 'tr',
    rowgroup: 'tbody tfoot thead',
    search: 'search',
    separator: 'hr',
    status: 'output',
    strong: 'strong',
    subscript: 'sub',
    superscript: 'sup',
    table: 'table',
    term: 'dfn dt',
    textbox: 'textarea',
    time: 'time',
    complementary: 'aside',
    listbox: 'datalist',
  }).flatMap(([role, tags]) => [...wordSet(tags)].map((tag) => [tag, role] as const)),
);

/** The tags whose role depends on more than the tag, with the roles that implicitRole can give them. */
const VARYING_TAGS = new Map(
  Object.entries({
    'a, area': 'link',
    header: 'banner',
    footer: 'contentinfo',
    form: 'form',
    section: 'region',
    img: 'img',
    select: 'listbox combobox',
    th: 'rowheader columnheader',
    td: 'cell gridcell',
    input: 'button checkbox combobox radio searchbox slider spinbutton textbox',
  }).map(([tags, roles]) => [tags, wordSet(roles)]),
);

/**
 * Returns a CSS selector for every element that may have a role, so that a search need not test the
 * whole page.
 */
export function candidatesFor(role: string): string {
  if (role === 'none') return '*'; // it is inherited
  const fixed = [...BY_TAG].filter(([, other]) => other === role);
  const varying = [...VARYING_TAGS].filter(([, roles]) => roles.has(role));
  return ['[role]', ...[...fixed, ...varying].map(([tags]) => tags), ...selectorsWithInternals()].join(', ');
}

const BY_INPUT_TYPE: Record<string, string> = {
  button: 'button',
  checkbox: 'checkbox',
  file: 'button',
  hidden: '',
  image: 'button',
  number: 'spinbutton',
  radio: 'radio',
  range: 'slider',
  reset: 'button',
  search: 'searchbox',
  submit: 'button',
};

const SECTIONS = wordSet('article aside main nav section');
const SECTION_ROLES = wordSet('article complementary main navigation region');
const SUGGESTING_TYPES = wordSet('email search tel text url');

function isLabelled(element: Element): boolean {
  return Boolean(element.getAttribute('aria-label')?.trim()) || labelledBy(element).length > 0;
}

function isInSection(element: Element): boolean {
  const isSection = (outer: Element): boolean => {
    const role = explicitRole(outer);
    return role ? SECTION_ROLES.has(role) : SECTIONS.has(tagOf(outer));
  };
  return closest(parentOf(element), isSection) !== null;
}

const isInGrid = inheritedState((element) =>
  tagOf(element) === 'table' ? /grid$/.test(explicitRole(element)) : undefined,
);

function headerRole(cell: Element): string {
  const scope = cell.getAttribute('scope')?.toLowerCase();
  if (scope) return scope.startsWith('row') ? 'rowheader' : 'columnheader';
  // With no scope attribute, a header next to a data cell is a row header.
  const isData = (other: Element | null): boolean => other?.localName === 'td' && other.hasChildNodes();
  return isData(cell.previousElementSibling) || isData(cell.nextElementSibling) ? 'rowheader' : 'columnheader';
}

function implicitRole(element: Element): string {
  const tag = tagOf(element);
  switch (tag) {
    case 'div':
    case 'span':
      return '';
    case 'a':
    case 'area':
      return element.hasAttribute('href') || element.hasAttribute('xlink:href') ? 'link' : '';
    case 'header':
      return isInSection(element) ? '' : 'banner';
    case 'footer':
      return isInSection(element) ? '' : 'contentinfo';
    case 'form':
      return isLabelled(element) || element.hasAttribute('title') ? 'form' : '';
    case 'section':
      return isLabelled(element) || element.hasAttribute('title') ? 'region' : '';
    case 'img':
      return element.getAttribute('alt') === '' && !element.getAttribute('title') && !overridesPresentation(element)
        ? 'none'
        : 'img';
    case 'select':
      return element.hasAttribute('multiple') || (element as HTMLSelectElement).size > 1 ? 'listbox' : 'combobox';
    case 'th':
      return headerRole(element);
    case 'td':
      return isInGrid(parentOf(element) ?? element) ? 'gridcell' : 'cell';
    case 'input': {
      const { type, list } = element as HTMLInputElement;
      return list && SUGGESTING_TYPES.has(type) ? 'combobox' : (BY_INPUT_TYPE[type] ?? 'textbox');
    }
  }
  return BY_TAG.get(tag) ?? (tag.includes('-') ? firstKnownRole(internalAttribute(element, 'role')) : '');
}

export function explicitRole(element: Element): string {
  return firstKnownRole(element.getAttribute('role'));
}

function firstKnownRole(attribute: string | null): string {
  if (!attribute) return '';
  const tokens = attribute.toLowerCase().split(/\s+/);
  const role = tokens.map((token) => (token === 'image' ? 'img' : token)).find((token) => ROLES.has(token)) ?? '';
  return role === 'presentation' ? 'none' : role;
}

const GLOBAL_ATTRIBUTES =
  wordSet(`atomic busy controls current describedby description details dropeffect flowto grabbed
  keyshortcuts label labelledby live owns relevant roledescription`);

export function isFocusable(element: Element): boolean {
  const native = 'a[href], area[href], button, input:not([type=hidden]), select, textarea, summary, iframe';
  return (
    !matchesCSS(element, ':disabled') &&
    (matchesCSS(element, native) || /^\s*[+-]?\d/.test(element.getAttribute('tabindex') ?? ''))
  );
}

/**
 * Reports whether an element keeps its role despite role="none", as it does if it is focusable or
 * has global ARIA attributes.
 */
function overridesPresentation(element: Element): boolean {
  const isGlobal = (name: string): boolean => name.startsWith('aria-') && GLOBAL_ATTRIBUTES.has(name.slice(5));
  return isFocusable(element) || element.getAttributeNames().some(isGlobal);
}

const REQUIRED_PARENTS = new Map(
  Object.entries({
    li: 'ol ul menu',
    td: 'tr',
    th: 'tr',
    tr: 'table tbody tfoot thead',
    tbody: 'table',
    tfoot: 'table',
    thead: 'table',
  }).map(([tag, parents]) => [tag, wordSet(parents)]),
);

/** Returns the element's role, "none" if it is presentational, or "" if it has no role. */
export const roleOf: (element: Element) => string = memoizeForPass((element: Element): string => {
  const explicit = explicitRole(element);
  if (explicit && (explicit !== 'none' || !overridesPresentation(element))) return explicit;
  const required = explicit ? undefined : REQUIRED_PARENTS.get(tagOf(element));
  const parent = required && parentOf(element);
  // The parts of a presentational list or table are presentational too.
  if (parent && roleOf(parent) === 'none' && required.has(tagOf(parent))) {
    if (!isFocusable(element)) return 'none';
  }
  return implicitRole(element);
});

// Recognising text editors, and reading what they show. They are told apart by how they are built,
// and not by any library's class names:
//
// - An editable element holds its own text. Rich-text editors and CodeMirror 6 are of this kind.
// - A proxy is a tiny textarea, or an element with an EditContext, that only takes the keys. The
//   text is drawn beside it, in a box around both. Monaco, Ace and CodeMirror 5 are of this kind.
//
// Either kind may keep in the DOM only the lines that are on screen.
import { childNodes, closest, flatParent, matchesCSS, memoizeForPass, styleOf, tagOf } from './dom.ts';
import type { EditorState } from './operations.gen.ts';
import { explicitRole } from './roles.ts';
import { isSecret } from './secrets.ts';
import { isEditor, isVisible, rangeOf } from './states.ts';

type ShownText = Pick<EditorState, 'text' | 'partial'>;

const MAX_PROXY_WIDTH = 24;
const MIN_BOX_WIDTH = 60;
const MIN_BOX_HEIGHT = 10;
const MAX_BOX_DEPTH = 4;
/** An empty element of this height in an editor is a spacer for lines that are not in the DOM. */
const MIN_GAP_HEIGHT = 100;

export function editContextOf(element: Element): { text: string } | undefined {
  return (element as { editContext?: { text: string } | null }).editContext ?? undefined;
}

/** Returns the outermost editable ancestor of an editable element, or else the element itself. */
export function editingHost(element: Element): Element {
  return isEditor(element) ? (closest(element, (node) => !node.parentElement?.isContentEditable) ?? element) : element;
}

export function preservesSpaces(element: Element): boolean {
  return /^(preserve|break-spaces)$/.test(styleOf(element).getPropertyValue('white-space-collapse'));
}

export function isMonospace(element: Element): boolean {
  return /mono|courier|consol|menlo/i.test(styleOf(element).fontFamily);
}

/** Reports whether an element is too small, or too well hidden, for a person to read or click it. */
function isTinyOrHidden(element: Element): boolean {
  const isTiny = (node: Element): boolean => {
    const { width, height } = node.getBoundingClientRect();
    return width <= MAX_PROXY_WIDTH || height <= 2;
  };
  const parent = flatParent(element);
  const isClippedAway = parent !== null && styleOf(parent).overflow === 'hidden' && isTiny(parent);
  const { opacity, position, zIndex } = styleOf(element);
  const isUnseen = /^(absolute|fixed)$/.test(position) && (opacity === '0' || Number(zIndex) < 0);
  return isTiny(element) || isClippedAway || (isUnseen && element.getBoundingClientRect().height < 40);
}

const looksLikeCode = (element: Element): boolean => preservesSpaces(element) || isMonospace(element);

function isEditorBox(box: Element): boolean {
  // A textarea that is hidden behind an editable element only holds its form's value.
  if (box.querySelector('[contenteditable=true], [contenteditable=""], iframe')) return false;
  const inside = [...box.querySelectorAll('pre, div, span, code, p')].slice(0, 200);
  if (!inside.some((inner) => looksLikeCode(inner) || hasTextCursor(inner))) return false;
  if (styleOf(box).position !== 'static') return true;
  // A statically positioned element is an editor's box only if it contains nothing else.
  const isOtherText = (node: Node): boolean =>
    node instanceof Text && node.data.trim() !== '' && !looksLikeCode(node.parentElement ?? box);
  return (
    box.querySelectorAll('a, button, input, select, textarea').length <= 1 &&
    ![box, ...inside].flatMap(childNodes).some(isOtherText)
  );
}

/**
 * Returns the box in which a proxy's editor renders its text, or null if the element is not a
 * proxy.
 */
export const proxyBox: (element: Element) => Element | null = memoizeForPass((element: Element): Element | null => {
  if (tagOf(element) !== 'textarea' && !editContextOf(element)) return null;
  if (
    !element.checkVisibility({ visibilityProperty: true }) ||
    matchesCSS(element, '[aria-hidden=true], [tabindex="-1"][readonly]')
  )
    return null;
  if (isSecret(element) || !isTinyOrHidden(element)) return null;
  let box = flatParent(element);
  for (let depth = 0; box && box !== document.body && depth < MAX_BOX_DEPTH; depth++, box = flatParent(box)) {
    const { width, height } = box.getBoundingClientRect();
    if (width >= MIN_BOX_WIDTH && height >= MIN_BOX_HEIGHT) return isEditorBox(box) ? box : null;
  }
  return null;
});

function hasTextCursor(element: Element): boolean {
  return styleOf(element).cursor === 'text';
}

/**
 * Reports whether an element is a control that an editor shows over its text, such as a list of
 * suggestions.
 */
export function isEditorWidget(element: Element): boolean {
  return !/^(|none|code|textbox)$/.test(explicitRole(element));
}

/**
 * Reports whether an element is a placeholder, which is shown in place of the text but is not
 * editable.
 */
function isPlaceholder(element: Element): boolean {
  const { pointerEvents, position, userSelect } = styleOf(element);
  if (pointerEvents === 'none') return true;
  if (element.getAttribute('contenteditable') !== 'false') return false;
  const isNamedSo = element.getAttributeNames().some((name) => name.includes('placeholder'));
  return (
    isNamedSo || userSelect === 'none' || position === 'absolute' || element.getAttribute('aria-hidden') === 'true'
  );
}

const ZERO_WIDTH = /[\u200b\ufeff]/g;

const isInline = (element: Element): boolean => /^(inline|contents|ruby)/.test(styleOf(element).display);

/** Collects the lines of an editable element as they are laid out. */
class LineReader {
  readonly lines: string[] = [];
  partial = false;
  private line: string | undefined;
  /** Set while a collapsible space is waiting to be written before the next word. */
  private spaceDue = false;

  private endLine(): void {
    this.lines.push(this.line ?? '');
    this.line = undefined;
    this.spaceDue = false;
  }

  endBlock(): void {
    if (this.line !== undefined) this.endLine();
  }

  private append(text: string): void {
    this.line = (this.line ?? '') + (this.spaceDue ? ' ' : '') + text;
    this.spaceDue = false;
  }

  private addText(data: string, parent: Element): void {
    if (preservesSpaces(parent)) {
      for (const [i, part] of data.split('\n').entries()) {
        if (i > 0) this.endLine();
        if (part) this.append(part.replace(ZERO_WIDTH, ''));
      }
      return;
    }
    // Spaces between two words are kept, because the editor stores them even if it renders them as
    // one.
    for (const [i, word] of data.split(/^[ \t\r\n]+|[ \t\r\n]+$|[ \t]*[\r\n][ \t\r\n]*/).entries()) {
      if (i > 0 && this.line !== undefined) this.spaceDue = true;
      // Where spaces collapse, the browser types no-break spaces to keep them.
      if (word) this.append(word.replace(ZERO_WIDTH, '').replaceAll('\u00a0', ' '));
    }
  }

  read(element: Element, depth: number): void {
    for (const child of childNodes(element)) {
      if (child instanceof Text) this.addText(child.data, element);
      if (!(child instanceof Element) || styleOf(child).display === 'none' || isPlaceholder(child)) continue;
      if (tagOf(child) === 'br') {
        this.endLine();
        continue;
      }
      const isBlock = !isInline(child);
      if (isBlock) this.endBlock();
      if (tagOf(child) === 'div' && !child.hasChildNodes() && child.getBoundingClientRect().height > MIN_GAP_HEIGHT)
        this.partial = true;
      if (depth < 100) this.read(child, depth + 1);
      if (isBlock) this.endBlock();
    }
  }
}

function editableText(element: Element): ShownText {
  const reader = new LineReader();
  reader.read(element, 0);
  reader.endBlock();
  return { text: reader.lines.join('\n'), partial: reader.partial && isMonospace(element) };
}

interface RenderedText {
  node: Text;
  /** The block element that lays the text out as a line. */
  block: Element;
  rect: DOMRect;
}

/**
 * Returns the editor's own text nodes in a proxy's box, without line numbers, placeholders and
 * widgets.
 */
function renderedTexts(proxy: Element, box: Element): RenderedText[] {
  // If an editor gives its text the I-beam cursor, then everything else is the gutter.
  const marksText = [...box.querySelectorAll('div, pre')].some((inner) => inner !== proxy && hasTextCursor(inner));
  const found: RenderedText[] = [];
  const walker = document.createTreeWalker(box, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node instanceof Text; node = walker.nextNode()) {
    const parent = node.parentElement;
    if (!parent || proxy.contains(parent) || !(marksText ? hasTextCursor(parent) : looksLikeCode(parent))) continue;
    const block = closest(parent, (outer) => !isInline(outer)) ?? box;
    const isApart = closest(parent, (outer) => outer === box || isEditorWidget(outer)) !== box;
    const isFaint = Number(styleOf(block).opacity) < 1 || block.getBoundingClientRect().height === 0;
    if (!isApart && !isFaint && isVisible(parent))
      found.push({ node, block, rect: rangeOf(node).getBoundingClientRect() });
  }
  const isNumber = ({ node }: RenderedText): boolean => /^\s*\d+\s*$/.test(node.data);
  const words = found.filter((text) => !isNumber(text) && text.rect.width > 0);
  const textLeft = words.reduce((left, { rect }) => Math.min(left, rect.left), Number.POSITIVE_INFINITY);
  return Number.isFinite(textLeft) ? found.filter((text) => !isNumber(text) || text.rect.right > textLeft + 1) : found;
}

/** Reports whether the box has room for lines above or below those that are in the DOM. */
function hasMoreLines(box: Element, first: Element, top: number, bottom: number, lineHeight: number): boolean {
  const frame = box.getBoundingClientRect();
  const inner = [...box.querySelectorAll('div')].filter(
    (element) => element.contains(first) || !element.textContent?.trim(),
  );
  const wholeHeight = inner.reduce((most, element) => Math.max(most, element.scrollHeight), box.scrollHeight);
  if (wholeHeight < Math.max(frame.height, bottom - top) + 3 * lineHeight) return false;
  const isScrolled = (element: Element): boolean =>
    element.scrollTop > 0 || element.getBoundingClientRect().top < frame.top - lineHeight;
  return (
    bottom > frame.bottom - 2 * lineHeight ||
    inner.some((element) => element.scrollHeight > frame.height && isScrolled(element))
  );
}

function proxyText(proxy: Element, box: Element): ShownText {
  const blocks = [...Map.groupBy(renderedTexts(proxy, box), ({ block }) => block)]
    .map(([block, texts]) => ({
      block,
      text: texts.map(({ node }) => node.data).join(''),
      rect: block.getBoundingClientRect(),
    }))
    .filter(({ text }) => text.replace(ZERO_WIDTH, '').trim() !== '') // a drawn caret holds a space
    .sort((a, b) => a.rect.top - b.rect.top); // an editor reuses its lines' elements in any order
  const [first] = blocks;
  if (!first) return { text: '', partial: false };
  const lineHeight = blocks.reduce((least, { rect }) => Math.min(least, rect.height), first.rect.height);
  const lines: string[] = [];
  let bottom = first.rect.top;
  for (const { text, rect } of blocks) {
    const emptyLines = Math.min(Math.round((rect.top - bottom) / lineHeight), 100);
    for (let i = 0; i < emptyLines; i++) lines.push('');
    lines.push(text);
    bottom = rect.bottom;
  }
  const text = lines.join('\n').replace(ZERO_WIDTH, '').replaceAll('\u00a0', ' ');
  return { text, partial: hasMoreLines(box, first.block, first.rect.top, bottom, lineHeight) };
}

/**
 * Reports whether an element is an editor: contenteditable, a proxy, or the owner of an
 * EditContext.
 */
export function isAnyEditor(element: Element): element is HTMLElement {
  return isEditor(element) || editContextOf(element) !== undefined || proxyBox(element) !== null;
}

/** Returns the part of an editor's text that is in the DOM. */
export function shownText(editor: Element): ShownText {
  const box = proxyBox(editor);
  if (box) return proxyText(editor, box);
  const shown = editableText(editor);
  // An editor that draws on a canvas has its text only in its EditContext.
  return shown.text === '' ? { text: editContextOf(editor)?.text ?? '', partial: shown.partial } : shown;
}

// Builds a tree of the page's roles and text. Every kind of snapshot is a rendering of this tree.

import { generatedText, usesGeneratedContent } from './accessible-name.ts';
import { isOutOfSight, isWronglyHidden } from './appearance.ts';
import {
  closest,
  firstChild,
  firstElement,
  flatChildren,
  flatParent,
  matchesCSS,
  nextSibling,
  nodeTypeOf,
  selectAll,
  shadowOf,
  styleOf,
  tagOf,
  textContentOf,
} from './dom.ts';
import { editContextOf, isEditorWidget, isMonospace, preservesSpaces, proxyBox } from './editors.ts';
import { ariaAttribute } from './element-internals.ts';
import { roleOf, wordSet } from './roles.ts';
import { hidesSubtree, isEditor, isHidden, isInClosedDetails, isVisible, NEVER_SHOWN } from './states.ts';
import { arrangeTable, TABLES } from './tables.ts';

export const WIDGETS =
  wordSet(`button checkbox combobox link listbox menuitem menuitemcheckbox menuitemradio option radio
  searchbox slider spinbutton switch tab textbox treeitem`);

/**
 * A TextRun is continuous inline text. It ends at a block, and at any element that becomes a
 * TreeNode.
 */
export interface TextRun {
  text: string;
  /** The DOM node used to tell whether the text is in view. */
  anchor: Node;
  startsBlock: boolean;
  /** Set for one line of text whose spaces matter, as in a <pre>. */
  preformatted: boolean;
  pinned: boolean;
}

export interface TreeNode {
  element: Element;
  role: string;
  /** Set if the element can be acted on, and so gets a ref. */
  actionable: boolean;
  scrolls: boolean;
  isBlock: boolean;
  pinned: boolean;
  /** Set if the element contains only text. */
  isPlain: boolean;
  /** Set if a person can see the element, though the page hides it from assistive technology. */
  ariaHidden: boolean;
  /** Set for a fixed bar or side panel that has no role. */
  isPanel?: true;
  /** Set for a live region that only a screen reader presents. Its text is often out of date. */
  isScreenReaderOnly?: true;
  children: Array<TreeNode | TextRun>;
}

export interface TreeOptions {
  /** These roles get no node, and their content goes to their parent. */
  transparent: Set<string>;
  /** Set to detect clickable and scrollable elements that have no widget role. */
  findActionable: boolean;
  /** Set to detect elements with a fixed or sticky position. */
  measure: boolean;
  /** Set to follow what a person sees where that differs from the accessibility tree. */
  preferVisual: boolean;
  /**
   * Set to make nodes for fixed panels that have no role, and for live regions that are out of
   * sight.
   */
  panels?: boolean;
}

export interface Tree {
  root: TreeNode;
  /** Set if the page was too large to walk to its end. */
  isTruncated: boolean;
}

const { ELEMENT_NODE: ELEMENT, TEXT_NODE: TEXT, CDATA_SECTION_NODE: CDATA } = Node;
const MAX_ELEMENTS = 400_000;
const MAX_TEXT = 8_000_000;
const MAX_MILLISECONDS = 6000;
/** Below this depth only actionable elements get nodes. Other content goes to the nearest ancestor. */
const MAX_DEPTH = 40;
/** The walk does not enter the children of these elements. */
const LEAVES = wordSet('iframe frame select textarea input video audio object embed progress meter');
/** A snapshot gives embedded content these roles, which ARIA lacks. */
export const EMBEDS = wordSet('iframe video audio canvas embed');
const UNRENDERED_SVG = wordSet('title desc defs metadata symbol');
const POINTERS = wordSet('pointer grab move');
const SCROLLERS = wordSet('div main section article aside ul ol pre nav');

/** Matches text that reads differently if its white space is kept. */
const SIGNIFICANT_SPACE = /^[ \t]|\n|\t| {2}/;

const isAriaHidden = (element: Element): boolean => ariaAttribute(element, 'aria-hidden')?.toLowerCase() === 'true';

/** A Level is the walk's state for one open element. */
interface Level {
  element: Element;
  node: TreeNode;
  depth: number;
  /** The next child to visit. */
  next: Node | null | undefined;
  /** The children after `next`, in reverse order, if they are not simply its DOM siblings. */
  rest: Node[] | undefined;
  isBlock: boolean;
  showsText: boolean;
  /** Whether white space is preserved. It stays undefined until some text makes that matter. */
  keepsLines: boolean | undefined;
  ariaHidden: boolean;
  /** Set inside the box of an editor with a proxy, whose text is that proxy's value. */
  inEditorBox: boolean;
  pointer: boolean;
  pinned: boolean;
}

/**
 * Returns the role that a snapshot shows for an element. A label may take the role of its hidden
 * control.
 */
export function shownRole(element: Element, findActionable: boolean): string {
  const role = roleOf(element);
  if (role && role !== 'none') return role === 'document' || role === 'generic' ? '' : role;
  const tag = tagOf(element);
  if (tag === 'iframe' || tag === 'frame') return 'iframe';
  if (tag === 'pre' && !findActionable) return 'pre';
  if (!findActionable) return '';
  if (tag === 'summary') return 'button';
  if (tag === 'video' || tag === 'audio' || tag === 'canvas') return tag;
  if (tag === 'embed' || tag === 'object') return 'embed';
  const mayBeEditor = tag === 'body' || element.hasAttribute('contenteditable');
  if ((mayBeEditor && isEditor(element) && !element.parentElement?.isContentEditable) || editContextOf(element))
    return 'textbox';
  const control = hiddenControlOf(element);
  return control ? roleOf(control) : '';
}

/**
 * Returns the hidden checkbox, radio button or file input that can be reached only through this
 * label.
 */
export function hiddenControlOf(element: Element): HTMLInputElement | undefined {
  const control = tagOf(element) === 'label' ? (element as HTMLLabelElement).control : null;
  if (!control) return undefined;
  const isChoice = control instanceof HTMLInputElement && /^(checkbox|radio|file)$/.test(control.type);
  return isChoice && isHidden(control) ? control : undefined;
}

/** Reports whether an element with no widget role looks clickable or draggable to a person. */
function looksClickable(element: Element, startsPointer: boolean): boolean {
  const tag = tagOf(element);
  if (tag === 'body' || tag === 'html' || (element instanceof HTMLLabelElement && element.control)) return false;
  if (startsPointer) return true;
  const tabIndex = element.getAttribute('tabindex');
  const handled = matchesCSS(
    element,
    '[onclick], [onmousedown], [ondblclick], [draggable=true], [aria-sort], [role=gridcell][tabindex]',
  );
  return handled || (tabIndex !== null && Number.parseInt(tabIndex, 10) >= 0);
}

function scrollsItself(element: Element, style: CSSStyleDeclaration): boolean {
  if (!/auto|scroll/.test(style.overflowY)) return false;
  return element.scrollHeight > element.clientHeight + 8 && element.clientHeight > 0;
}

const LIVE_REGIONS = '[aria-live], [role=status], [role=alert], [role=log]';

const isControl = ({ role, actionable, scrolls }: TreeNode): boolean =>
  WIDGETS.has(role) || (role === 'generic' && actionable && !scrolls);

const hasCrosshair = (element: Element | null): boolean => element !== null && styleOf(element).cursor === 'crosshair';

function isSmallPanel(element: Element): boolean {
  const { width, height } = element.getBoundingClientRect();
  return element.childElementCount > 0 && width * height < 0.4 * innerWidth * innerHeight;
}

/** Returns the topmost modal dialog. While one is open, everything else is inert. */
function topModal(): Element | undefined {
  const modals = selectAll(document, 'dialog:modal');
  const centre = document.elementFromPoint(innerWidth / 2, innerHeight / 2);
  return modals.find((modal) => modals.length > 1 && modal.contains(centre)) ?? modals.at(-1);
}

class TreeBuilder {
  readonly root: TreeNode;
  private readonly stack: Level[] = [];
  private breaks = true;
  private characters = 0;
  private readonly hasGenerated = usesGeneratedContent(document);
  private readonly editorBoxes: Set<Element | null>;

  constructor(
    top: Element,
    private readonly options: TreeOptions,
  ) {
    const outer = flatParent(top);
    const ariaHidden = closest(outer, isAriaHidden) !== null;
    this.root = {
      element: top,
      role: '',
      actionable: false,
      scrolls: false,
      isBlock: true,
      pinned: false,
      isPlain: false,
      ariaHidden,
      children: [],
    };
    this.editorBoxes = new Set(options.preferVisual ? selectAll(top, 'textarea, [role=textbox]').map(proxyBox) : []);
    this.editorBoxes.delete(null);
    const pointer = outer !== null && styleOf(outer).cursor === 'pointer';
    const level = { element: top, node: this.root, depth: 0, next: top, rest: [] };
    this.stack.push({
      ...level,
      isBlock: true,
      showsText: true,
      keepsLines: false,
      pointer,
      pinned: false,
      ariaHidden,
      inEditorBox: false,
    });
  }

  /**
   * Walks the DOM, and reports whether it reached the end. It uses a stack, since a deep page would
   * overflow recursion.
   */
  walk(): boolean {
    const deadline = performance.now() + MAX_MILLISECONDS;
    for (let seen = 0, level = this.stack.at(-1); level; level = this.stack[this.stack.length - 1]) {
      const child = level.next;
      if (child) level.next = level.rest ? level.rest.pop() : nextSibling(child);
      const type = child && nodeTypeOf(child);
      if (!child) {
        this.leave(level);
      } else if (type === TEXT || type === CDATA) {
        if (level.showsText) this.addText(level, (child as Text).data, child);
      } else if (type === ELEMENT) {
        if (++seen % 1024 === 0 && (seen > MAX_ELEMENTS || performance.now() > deadline)) return false;
        this.enter(child as Element, level);
      }
      if (this.characters > MAX_TEXT) return false;
    }
    return true;
  }

  private addText(level: Level, text: string, anchor: Node): void {
    if (!text) return;
    const room = text.slice(0, MAX_TEXT + 1 - this.characters);
    this.characters += room.length;
    // A style is slow to read, so it is read only for text that would show the difference.
    if (level.keepsLines === undefined && SIGNIFICANT_SPACE.test(room))
      level.keepsLines = preservesSpaces(level.element);
    if (!level.keepsLines) {
      this.addLine(level, room, anchor);
      return;
    }
    for (const [i, line] of room.split('\n').entries()) {
      if (i > 0) this.breaks = true;
      this.addLine(level, line, anchor);
    }
  }

  private addLine(level: Level, text: string, anchor: Node): void {
    const siblings = level.node.children;
    const previous = this.breaks ? undefined : siblings.at(-1);
    // Some pages indent code with no-break spaces.
    const isIndented =
      this.breaks && this.options.preferVisual && text.startsWith('\u00a0\u00a0') && isMonospace(level.element);
    const line = isIndented ? text.replaceAll('\u00a0', ' ') : text;
    const preformatted = level.keepsLines === true || isIndented;
    if (previous && 'text' in previous) {
      if (preformatted && !previous.preformatted) previous.text = previous.text.replace(/\s+/g, ' ').trimStart();
      previous.text += previous.preformatted && !preformatted ? line.replace(/\s+/g, ' ') : line;
      previous.preformatted ||= preformatted;
    } else if (!this.breaks || line.trim() || (preformatted && line)) {
      siblings.push({ text: line, anchor, startsBlock: this.breaks, preformatted, pinned: level.pinned });
    } else {
      return;
    }
    this.breaks = false;
  }

  private addGenerated(level: Level, pseudo: '::before' | '::after'): void {
    const text = generatedText(level.element, pseudo);
    // Generated text in an editor is a placeholder, which must not be shown as typed text.
    if (text && !isEditor(level.element)) this.addText(level, text, level.element);
  }

  /**
   * Visits one element. This runs for every element of a page, and each computed style that it
   * reads costs as much as ten attributes.
   */
  private enter(element: Element, parent: Level): void {
    const tag = tagOf(element);
    const hasAttributes = element.hasAttributes();
    if (NEVER_SHOWN.has(tag) || (UNRENDERED_SVG.has(tag) && element instanceof SVGElement)) return;
    const { findActionable, measure, transparent, preferVisual, panels } = this.options;
    let { ariaHidden, inEditorBox } = parent;
    if (
      (hasAttributes && matchesCSS(element, '[inert], [aria-hidden=true i]')) ||
      (tag.includes('-') && isAriaHidden(element))
    ) {
      const mayBeIconButton = findActionable && !parent.pointer && !isControl(parent.node);
      if (!preferVisual || inEditorBox || element.hasAttribute('inert') || !isWronglyHidden(element, mayBeIconButton))
        return;
      ariaHidden = true;
    }
    if (inEditorBox && (isEditorWidget(element) || proxyBox(element))) inEditorBox = false;
    const style = getComputedStyle(element);
    const display = style.display;
    if (tag === 'area' ? hidesSubtree(element) : display === 'none') return;
    const isBlock =
      tag === 'br' || !(display.startsWith('inline') || display === 'contents' || display.startsWith('ruby'));
    const shown = style.visibility === 'visible' && !inEditorBox;
    const pinned = parent.pinned || (measure && /^(fixed|sticky)$/.test(style.position));
    if (isBlock) this.breaks = true;

    let { node, depth } = parent;
    const keepsColumn = preferVisual && tag === 'td' && style.visibility === 'hidden' && parent.showsText; // it is an empty cell to a person
    const role =
      shown || keepsColumn
        ? shownRole(
            element,
            findActionable ||
              (preferVisual && (tag === 'embed' || tag === 'object' || element.hasAttribute('contenteditable'))),
          )
        : '';
    const scrolls = findActionable && shown && SCROLLERS.has(tag) && scrollsItself(element, style);
    const isWidget = WIDGETS.has(role) || EMBEDS.has(role);
    const isRearranged = tag === 'slot' || tag === 'details' || shadowOf(element) !== null;
    const isPlain = !isRearranged && !firstElement(element);
    const cursor = findActionable && !(isWidget && isPlain) ? style.cursor : '';
    const pointer = POINTERS.has(cursor);
    // A diagram's ports and wires have a crosshair, even inside a node that can be moved.
    const startsPointer =
      (pointer && !parent.pointer) || (cursor === 'crosshair' && !hasCrosshair(flatParent(element)));
    const isClickable =
      findActionable &&
      shown &&
      !isWidget &&
      (startsPointer || hasAttributes) &&
      looksClickable(element, startsPointer);
    const actionable = isWidget || scrolls || (isClickable && isVisible(element));
    const isLabelled = findActionable && shown && !role && hasAttributes && element.hasAttribute('aria-label');
    const isScreenReaderOnly =
      panels === true && hasAttributes && matchesCSS(element, LIVE_REGIONS) && isOutOfSight(element);
    const isPanel =
      panels === true && pinned && !parent.pinned && shown && !role && !actionable && isSmallPanel(element);
    if (
      actionable ||
      (depth < MAX_DEPTH && (isLabelled || isPanel || isScreenReaderOnly || (role !== '' && !transparent.has(role))))
    ) {
      node = {
        element,
        role: role || 'generic',
        actionable,
        scrolls,
        isBlock: isBlock || this.breaks,
        pinned,
        isPlain,
        ariaHidden,
        children: [],
      };
      if (isScreenReaderOnly) node.isScreenReaderOnly = true;
      if (isPanel) node.isPanel = true;
      parent.node.children.push(node);
      this.breaks = false;
      if (++depth > 2 * MAX_DEPTH) node = parent.node;
    } else if (display !== 'inline' && !isBlock && display !== 'contents') {
      this.addText(parent, ' ', element); // inline blocks are words apart, whatever the markup
    }
    const isEmptyEmbed = (role === 'iframe' || role === 'embed') && !isVisible(element);
    if (isEmptyEmbed) parent.node.children.pop();
    if (isEmptyEmbed || LEAVES.has(tag)) return;

    inEditorBox ||= this.editorBoxes.has(element);
    const keepsLines = tag === 'pre' || (preferVisual ? undefined : parent.keepsLines === true);
    const showsText = shown && !inEditorBox;
    const level: Level = {
      element,
      node,
      depth,
      next: null,
      rest: undefined,
      isBlock,
      showsText,
      keepsLines,
      pointer,
      pinned,
      ariaHidden,
      inEditorBox,
    };
    this.stack.push(level);
    if (showsText && this.hasGenerated) this.addGenerated(level, '::before');
    if (style.contentVisibility === 'hidden') return;
    if (isRearranged) {
      level.rest = flatChildren(element)
        .filter((child) => !isInClosedDetails(child, element))
        .reverse();
      level.next = level.rest.pop();
    } else if (!isPlain || measure) {
      level.next = firstChild(element);
    } else if (showsText) {
      this.addText(level, textContentOf(element), element); // which spares making an object for each text node
    }
  }

  private leave(level: Level): void {
    if (this.hasGenerated && level.showsText && this.stack.length > 1) this.addGenerated(level, '::after');
    this.stack.pop();
    if (this.options.preferVisual && level.node.element === level.element && TABLES.has(level.node.role))
      arrangeTable(level.node);
    if (level.isBlock) this.breaks = true;
    else if (level.node.element === level.element) this.breaks = false;
  }
}

/** Builds the tree of an element, or of the whole document. */
export function buildTree(scope: Element | undefined, options: TreeOptions): Tree {
  const top = scope ?? topModal() ?? document.documentElement;
  const builder = new TreeBuilder(top, options);
  const hides = (element: Element): boolean =>
    hidesSubtree(element) && !(options.preferVisual && isAriaHidden(element) && isWronglyHidden(element));
  const isShown = !closest(flatParent(top), hides);
  return { root: builder.root, isTruncated: isShown && !builder.walk() };
}

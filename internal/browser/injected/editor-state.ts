// Finds the editor that an element stands for, and describes it to Go.
import { matchesCSS, selectAll } from './dom.ts';
import {
  editContextOf,
  editingHost,
  isAnyEditor,
  isMonospace,
  preservesSpaces,
  proxyBox,
  shownText,
} from './editors.ts';
import type { EditorState } from './operations.gen.ts';
import { numberOf } from './refs.ts';
import { controlOf, isField } from './states.ts';

/**
 * Returns the control that takes text for an element. For a wrapper of one editor, that is the
 * editor.
 */
export function textControlOf(element: Element): Element {
  const control = controlOf(element);
  if (isField(control) || isAnyEditor(control) || control instanceof HTMLSelectElement) return control;
  const proxies = selectAll(element, 'textarea, [role=textbox]').filter((inner) => proxyBox(inner));
  const [proxy] = proxies;
  const fillsIt = (box: Element): boolean =>
    box.getBoundingClientRect().height > element.getBoundingClientRect().height * 0.9;
  return proxy && proxies.length === 1 && fillsIt(proxyBox(proxy) as Element) ? proxy : control;
}

export function stateOf(editor: Element): EditorState {
  const shown = shownText(editor);
  const hasModel = proxyBox(editor) !== null || editContextOf(editor) !== undefined;
  const isOneBlock =
    !hasModel &&
    matchesCSS(editingHost(editor), 'p, h1, h2, h3, h4, h5, h6, span, a, code, figcaption, cite, li, td, th');
  const needsCopy =
    shown.partial || proxyBox(editor) !== null || (hasModel && editContextOf(editor)?.text !== shown.text);
  return {
    ...shown,
    collapsesSpaces: !hasModel && !preservesSpaces(editor),
    isOneBlock,
    needsCopy,
    number: numberOf(editor),
    usesKeys: hasModel || shown.partial,
    isCode: hasModel || isMonospace(editor),
  };
}

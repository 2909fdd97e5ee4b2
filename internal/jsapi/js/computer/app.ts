// The App object, which controls one desktop application.

import type * as API from '../../manifest/api.d.ts';
import * as generated from '../browser/members.gen.ts';
import { expose, now, printOnce, Secret, sleep } from '../core.ts';
import { ComputerUseError, type Reply, screenshot, targetOf, tool } from './tool-calls.ts';

const WAIT_MS = 10_000;

function fits(text: string | null, wanted: API.Text | undefined): boolean {
  return wanted === undefined || (wanted instanceof RegExp ? (text ?? '').search(wanted) >= 0 : text === wanted);
}

/** Returns a number as text. Anything else is left for the runner to check. */
function textOf(value: unknown): unknown {
  return typeof value === 'number' ? String(value) : value;
}

export class App implements API.App {
  readonly #ref: API.AppRef;

  constructor(ref: API.AppRef) {
    this.#ref = ref;
  }

  async #act(name: string, args: object): Promise<void> {
    await tool(name, { app_ref: this.#ref, ...args });
  }

  async #observe(options: API.AppLook | undefined, withScreenshot: boolean): Promise<Reply<string>> {
    const args = {
      disable_diffing: options?.disableDiffing,
      diff_across_cells: options?.diff,
      include_screenshot: withScreenshot,
    };
    const reply = await tool<string>('get_app_state', { app_ref: this.#ref, bound: true, ...args }, true);
    if (options?.emit !== false) printOnce(reply.value);
    return reply;
  }

  async getAXState(options?: API.AppLook): Promise<string> {
    return (await this.#observe(options, false)).value;
  }

  getScreenshot(options?: { emit?: boolean }): Promise<Uint8Array> {
    return screenshot('get_screenshot', { app_ref: this.#ref }, options);
  }

  async getAXStateAndScreenshot(options?: API.AppLook): Promise<{ state: string; screenshot?: Uint8Array }> {
    const { value, image } = await this.#observe(options, true);
    const both = { state: value, screenshot: image };
    if (options?.emit !== false) printOnce(both, '');
    return both;
  }

  async #state(): Promise<Reply<string>['state']> {
    return (await tool<string>('get_app_state', { app_ref: this.#ref, bound: true, tree_shown_to_model: false })).state;
  }

  async elements(): Promise<API.AppElement[]> {
    return (await this.#state())?.elements ?? [];
  }

  async waitFor(options: API.AppMatch): Promise<API.AppElement | undefined> {
    const { title, kind, value, gone = false, timeout = WAIT_MS } = options ?? {};
    if ((title ?? kind ?? value) === undefined)
      throw new ComputerUseError('INTERNAL', 'waitFor needs a title, a kind or a value');
    for (const end = now() + timeout; ; await sleep(100)) {
      const state = await this.#state().catch((error: ComputerUseError) => {
        if (gone && /^(APP_NOT_FOUND|STALE_STATE)$/.test(error.code)) return undefined;
        // An application does not answer while it loads a large file.
        if (error.code === 'TIMEOUT' && now() < end) return { elements: [], incomplete: true };
        throw error;
      });
      const found = state?.elements.find(
        (element) => fits(element.title, title) && fits(element.kind, kind) && fits(element.value, value),
      );
      if (gone ? !found && !state?.incomplete : found) return found;
      if (now() < end) continue;
      const unread = "the window's tree cannot be read whole, so that element may be there. getScreenshot()";
      const why = found
        ? 'that element is still there. getAXState()'
        : state?.incomplete
          ? unread
          : 'no element matches. getAXState()';
      throw new ComputerUseError('TIMEOUT', `after ${timeout} ms, ${why} shows what is`);
    }
  }

  click(at: API.AppPlace, options?: API.AppClick): Promise<void> {
    const { mouseButton, clickCount, modifiers, strategy } = options ?? {};
    return this.#act('left_click', {
      target: targetOf(at),
      mouse_button: mouseButton,
      click_count: clickCount,
      modifiers,
      strategy,
    });
  }

  hover(at: API.AppPlace): Promise<void> {
    return this.#act('hover', { target: targetOf(at) });
  }

  drag(from: API.AppPlace, to: API.AppPlace, options?: { modifiers?: string }): Promise<void> {
    return this.#act('left_click_drag', {
      from_target: targetOf(from),
      to: targetOf(to),
      modifiers: options?.modifiers,
    });
  }

  scroll(at: API.AppPlace, direction: string, pages: number = 1, options?: API.AppWay): Promise<void> {
    return this.#act('scroll', {
      target: targetOf(at),
      scroll_direction: direction,
      scroll_amount: pages,
      strategy: options?.strategy,
    });
  }

  pressKey(chord: string, options?: API.AppWay & { holdSeconds?: number }): Promise<void> {
    return this.#act('key', { text: chord, hold_seconds: options?.holdSeconds, strategy: options?.strategy });
  }

  typeText(text: API.Typed): Promise<void> {
    return this.#act('type', text instanceof Secret ? { text: '', secret: text.name } : { text });
  }

  paste(text: string, options?: { format?: 'text' | 'md' | 'html' }): Promise<void> {
    return this.#act('paste', { text, format: options?.format });
  }

  setValue(index: number | string, value: API.Typed): Promise<void> {
    const given = value instanceof Secret ? { value: '', secret: value.name } : { value: textOf(value) };
    return this.#act('set_value', { target: targetOf(index), ...given });
  }

  async readText(index: number): Promise<string> {
    return (await tool<string>('read_text', { app_ref: this.#ref, target: targetOf(index) })).value;
  }

  async readCells(range?: string, options?: { formulas?: boolean }): Promise<string[][]> {
    const args = { app_ref: this.#ref, cells: range, formulas: options?.formulas };
    return (await tool<string[][]>('read_cells', args)).value;
  }

  async setCells(address: string, rows: API.AppCell[][]): Promise<void> {
    if (!Array.isArray(rows) || !rows.every(Array.isArray))
      throw new ComputerUseError(
        'INTERNAL',
        "nothing was sent: setCells takes a list of rows, such as [['Rent', 1200]]",
      );
    await this.#act('set_cells', { cells: address, rows: rows.map((row) => row.map((cell) => textOf(cell ?? ''))) });
  }

  selectText(index: number, text: string | { start: number; length: number }, options?: API.AppSelect): Promise<void> {
    const { prefix, suffix, selectionType } = options ?? {};
    const part =
      typeof text === 'string' ? { match: { text, prefix, suffix } } : { text_range: [text.start, text.length] };
    return this.#act('select_text', { target: targetOf(index), ...part, selection_type: selectionType });
  }

  performSecondaryAction(index: number, action: string): Promise<void> {
    return this.#act('perform_action', { target: targetOf(index), action });
  }

  activate(): Promise<void> {
    return this.#act('activate', {});
  }

  toJSON(): object {
    return this.#ref;
  }
}
expose(App, generated.App, 'app');

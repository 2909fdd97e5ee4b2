// Locator and FrameLocator. Each request carries the whole chain of steps, from which the runner finds
// the element again.

import type * as API from '../../manifest/api.d.ts';
import { requireString } from '../arguments.ts';
import { part } from '../parts.ts';
import { typed } from '../secret.ts';
import { tableRows } from '../show.ts';
import { MAX_TABLE_ROWS } from '../types.gen.ts';
import { Builders, type Chain, chainOf, extend, filterSteps, innerSteps, make, queryOf } from './builders.ts';
import { disposable } from './disposable.ts';
import { expose, sendCommand } from './expose.ts';
import * as generated from './members.gen.ts';
import { evaluate, evaluateHandle, look, screenshot, snapshot, uploadsOf } from './page-operations.ts';

function nth(index: number): { kind: string; index: number } {
  if (!Number.isInteger(index)) throw new TypeError('nth() takes a whole number, from 0');
  return { kind: 'nth', index };
}

function pointerOf(options?: API.Click | null): object {
  const { button, clickCount, delay, modifiers, position, force, trial, steps, scroll } = options ?? {};
  return { button, clickCount, delay, modifiers, position, force, trial, steps, scroll };
}

function choiceOf(choice: API.Choice): object {
  if (typeof choice === 'string' || typeof choice === 'number') return { any: `${choice}` };
  const { value, label, index } = choice ?? {};
  if ((value ?? label ?? index) === undefined)
    throw new TypeError('an option must be a string, or { value }, { label } or { index }');
  return { value, label, index };
}

/** The source of the function that dispatchEvent runs in the page. */
const DISPATCH = `(element, [type, init]) => {
  const kind = Object.entries({ MouseEvent: /click|^mouse|contextmenu/, KeyboardEvent: /^key/, PointerEvent: /^pointer/, FocusEvent: /focus|blur/,
    DragEvent: /^dr[ao]/, WheelEvent: /wheel/, TouchEvent: /^touch/, DeviceOrientationEvent: /^deviceorientation/, DeviceMotionEvent: /^devicemotion/ }).find(([, types]) => types.test(type))?.[0] ?? (init?.detail === undefined ? 'Event' : 'CustomEvent');
  for (const list of kind === 'TouchEvent' ? ['touches', 'targetTouches', 'changedTouches'] : [])
    if (init?.[list]) init[list] = init[list].map((touch) => (touch instanceof Touch ? touch : new Touch({ target: element, ...touch })));
  element.dispatchEvent(new window[kind](type, { bubbles: true, cancelable: true, composed: true, ...init }));
}`;

/** The commands that act on an element, or wait for one. */
const WAITING = /^(click|tap|hover|fill|keys|check|selectOption|drag|selectText|scrollIntoView|waitFor)$/;

export interface Locator extends generated.LocatorCommands {}
export class Locator extends Builders implements API.Locator {
  #send<T = void>(method: string, options?: API.Wait | null, params?: object): Promise<T> {
    return chainOf(this).link.call<T>(method, {
      ...params,
      query: queryOf(this, options, WAITING.test(method) ? 'wait' : 'read'),
    });
  }

  first(): API.Locator {
    return new Locator(extend(this, [nth(0)], 'first'));
  }

  last(): API.Locator {
    return new Locator(extend(this, [nth(-1)], 'last'));
  }

  nth(index: number): API.Locator {
    return new Locator(extend(this, [nth(index)], 'nth', index));
  }

  and(other: API.Locator): API.Locator {
    return new Locator(extend(this, [{ kind: 'and', steps: innerSteps(this, other) }], 'and', other));
  }

  or(other: API.Locator): API.Locator {
    return new Locator(extend(this, [{ kind: 'or', steps: innerSteps(this, other) }], 'or', other));
  }

  filter(options?: API.Filter): API.Locator {
    return new Locator(extend(this, filterSteps(this, options), 'filter', options));
  }

  contentFrame(): API.FrameLocator {
    return new FrameLocator(extend(this, [{ kind: 'frame' }], 'contentFrame'));
  }

  page(): API.Page {
    return chainOf(this).link.page;
  }

  describe(description: string): API.Locator {
    return new Locator({ ...chainOf(this), label: String(description), description: String(description) });
  }

  description(): string | null {
    return chainOf(this).description ?? null;
  }

  visible(): API.Locator {
    return new Locator(extend(this, filterSteps(this, { visible: true }), 'visible'));
  }

  within(parent: API.Locator): API.Locator {
    return parent.locator(this);
  }

  async normalize(): Promise<API.Locator> {
    const { steps, label } = await this.#send<Pick<Chain, 'steps' | 'label'>>('normalize');
    return new Locator({ link: chainOf(this).link, frame: '', steps, label });
  }

  tap(options?: API.Aim): Promise<void> {
    return this.#send('tap', options, { pointer: pointerOf(options) });
  }

  drop({ files = [], data }: API.Dropped, options?: API.Wait & { position?: API.Point }): Promise<void> {
    const uploads = uploadsOf(files);
    if (uploads.length === 0 && Object.keys(data ?? {}).length === 0)
      throw new TypeError('At least one of "files" or "data" must be provided');
    return this.#send('upload', options, { files: uploads, drop: { data, position: options?.position } });
  }

  async highlight({ style = '' }: { style?: string | object } = {}): Promise<API.Disposable> {
    const declarations = Object.entries(style).map(([name, value]) => `${name.replace(/[A-Z]/g, '-$&')}: ${value}`);
    await this.#send('highlight', null, { style: typeof style === 'string' ? style : declarations.join('; ') });
    return disposable(() => this.hideHighlight());
  }

  click(options?: API.Click): Promise<void> {
    return this.#send('click', options, { pointer: pointerOf(options) });
  }

  dblclick(options?: API.Click): Promise<void> {
    return this.click({ ...options, clickCount: 2 });
  }

  hover(options?: API.Aim): Promise<void> {
    return this.#send('hover', options, { pointer: pointerOf(options) });
  }

  fill(value: API.Typed, options?: API.Force): Promise<void> {
    const { text, secret } = typed(typeof value === 'number' ? `${value}` : value, 'the value to fill');
    return this.#send('fill', options, { value: text, secret });
  }

  clear(options?: API.Force): Promise<void> {
    return this.fill('', options);
  }

  pressSequentially(text: API.Typed, options?: API.Typing): Promise<void> {
    return this.#send('keys', options, {
      action: { kind: 'type', ...typed(text, 'the text to type'), delay: options?.delay },
    });
  }

  type(text: API.Typed, options?: API.Typing): Promise<void> {
    return this.pressSequentially(text, options);
  }

  press(key: string, options?: API.Typing): Promise<void> {
    return this.#send('keys', options, {
      action: { kind: 'press', text: requireString(key, 'a key'), delay: options?.delay },
    });
  }

  check(options?: API.Aim): Promise<void> {
    return this.setChecked(true, options);
  }

  uncheck(options?: API.Aim): Promise<void> {
    return this.setChecked(false, options);
  }

  setChecked(checked: boolean, options?: API.Aim): Promise<void> {
    if (typeof checked !== 'boolean') throw new TypeError('setChecked takes true or false');
    return this.#send('check', options, { checked, pointer: pointerOf(options) });
  }

  async selectOption(values: API.Choice | API.Choice[] | null, options?: API.Force): Promise<string[]> {
    const given = values === null ? [] : [values].flat();
    // A handle or a locator of an <option> is replaced by the option's value, or by its text if it has none.
    const readValue = async (option: Locator): Promise<string> =>
      (await option.getAttribute('value')) ?? (await option.innerText());
    const hasHandles = given.some((choice) => choice instanceof Locator);
    const named = hasHandles
      ? await Promise.all(given.map((choice) => (choice instanceof Locator ? readValue(choice) : choice)))
      : given;
    const choices = named.map(choiceOf);
    return (await this.#send<string[] | null>('selectOption', options, { choices, force: options?.force })) ?? [];
  }

  setInputFiles(files: API.Upload | API.Upload[], options?: API.Wait): Promise<void> {
    return this.#send('upload', options, { files: uploadsOf(files) });
  }

  dragTo(target: API.Locator, options?: API.Drag): Promise<void> {
    if (chainOf(target).link !== chainOf(this).link) throw new TypeError('both locators must come from the same tab');
    const { force, trial, steps, scroll, sourcePosition, targetPosition } = options ?? {};
    const ends = {
      start: { force, trial, scroll, position: sourcePosition },
      end: { steps, scroll, position: targetPosition },
    };
    return this.#send('drag', options, { ...ends, to: queryOf(target, options, 'wait') });
  }

  selectText(options?: API.Force): Promise<void> {
    return this.#send('selectText', options);
  }

  async waitFor(options?: API.Presence): Promise<void> {
    await this.#send('waitFor', options, { state: options?.state ?? 'visible' });
  }

  async all(): Promise<API.Locator[]> {
    return Array.from({ length: await this.count() }, (_, i) => this.nth(i));
  }

  getAttribute(name: string, options?: API.Wait): Promise<string | null> {
    return this.#send('read', options, { property: 'attribute', name: requireString(name, "an attribute's name") });
  }

  async isHidden(options?: API.Wait): Promise<boolean> {
    return !(await this.isVisible(options));
  }

  async isDisabled(options?: API.Wait): Promise<boolean> {
    return !(await this.isEnabled(options));
  }

  look(options?: API.Look): Promise<string> {
    return look(this, options);
  }

  async table(options?: API.Rows): Promise<Array<Record<string, string>>> {
    const maxRows = options?.maxRows === Number.POSITIVE_INFINITY ? MAX_TABLE_ROWS : options?.maxRows;
    if (maxRows !== undefined && !(Number.isInteger(maxRows) && maxRows >= 1 && maxRows <= MAX_TABLE_ROWS))
      throw new TypeError(`maxRows must be a whole number from 1 to ${MAX_TABLE_ROWS}`);
    const { columns, rows } = await this.#send<{ columns: string[]; rows: string[][] }>('table', options, { maxRows });
    const objects = rows.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i] ?? ''])));
    for (const row of objects) tableRows.add(row);
    return objects;
  }

  snapshot(options?: API.View): Promise<string> {
    return snapshot(this, 'model', options);
  }

  async ariaSnapshot(options?: API.Aria): Promise<string> {
    return part('aria').toYAML(await part('aria').ariaTree(this, options));
  }

  async ariaSnapshotJSON(options?: API.Aria): Promise<unknown> {
    return part('aria').toJSON(await part('aria').ariaTree(this, options));
  }

  markdown(options?: API.Prose): Promise<string> {
    return snapshot(this, 'markdown', options);
  }

  screenshot(options?: API.Shot): Promise<Uint8Array> {
    return screenshot(chainOf(this).link, { ...options, fullPage: false }, this);
  }

  evaluate<T>(script: API.Script, arg?: unknown, options?: API.Evaluate): Promise<T> {
    return evaluate(this, 'one', script, arg, options);
  }

  evaluateHandle(script: API.Script, arg?: unknown, options?: API.Evaluate): Promise<API.JSHandle> {
    return evaluateHandle(this, 'one', script, arg, options);
  }

  waitForFunction(script: API.Script, arg?: unknown, options?: API.Wait): Promise<void> {
    return part('handles').waitForElementFunction(this, script, arg, options);
  }

  evaluateAll<T>(script: API.Script, arg?: unknown): Promise<T> {
    return evaluate(this, 'all', script, arg);
  }

  dispatchEvent(type: string, init?: object, options?: API.Wait): Promise<void> {
    return evaluate(this, 'one', DISPATCH, [requireString(type, "an event's type"), init], options);
  }

  async elementHandle(options?: API.Wait): Promise<API.ElementHandle> {
    return part('handles').elementOf(this, await this.#send('waitFor', options, { state: 'attached' }));
  }

  async elementHandles(): Promise<API.ElementHandle[]> {
    return (await this.#send<string[]>('refs')).map((ref) => part('handles').elementOf(this, ref));
  }

  async $(selector: string, options?: { strict?: boolean }): Promise<API.ElementHandle | null> {
    const matches = this.locator(selector);
    if (chainOf(this).link.isStrict(options)) await matches.isVisible(); // throws if several elements match
    return (await matches.first().elementHandles())[0] ?? null;
  }

  $$(selector: string): Promise<API.ElementHandle[]> {
    return this.locator(selector).elementHandles();
  }

  $eval<T>(selector: string, script: API.Script, arg?: unknown): Promise<T> {
    const matches = this.locator(selector);
    return evaluate(chainOf(this).link.isStrict(undefined) ? matches : matches.first(), 'one', script, arg);
  }

  $$eval<T>(selector: string, script: API.Script, arg?: unknown): Promise<T> {
    return evaluate(this.locator(selector), 'all', script, arg);
  }

  /** Does nothing, because a locator holds no resource in the page. */
  async dispose(): Promise<void> {}

  override toString(): string {
    return chainOf(this).label;
  }

  toJSON(): string {
    return `[locator ${chainOf(this).label}]`;
  }

  [sendCommand](name: string, params: object, wait?: API.Wait): Promise<unknown> {
    return this.#send(name, wait, params);
  }
}
expose(Locator, generated.Locator, 'locator');

class FrameLocator extends Builders implements API.FrameLocator {
  owner(): API.Locator {
    const chain = chainOf(this);
    if (chain.steps.at(-1)?.kind === 'anyFrame')
      throw new TypeError('frameLocator() with no selector has no one iframe');
    return new Locator({ ...chain, steps: chain.steps.slice(0, -1) });
  }

  first(): API.FrameLocator {
    return this.owner().first().contentFrame();
  }

  last(): API.FrameLocator {
    return this.owner().last().contentFrame();
  }

  nth(index: number): API.FrameLocator {
    return this.owner().nth(index).contentFrame();
  }

  toJSON(): string {
    return `[frame locator ${chainOf(this).label}]`;
  }
}
expose(FrameLocator, generated.FrameLocator, 'frameLocator');

make.locator = (chain: Chain) => new Locator(chain);
make.frameLocator = (chain: Chain) => new FrameLocator(chain);

/** Returns a locator for a whole page or frame. Surface uses it for ariaSnapshot, $, $eval and the like. */
export function rootLocator(of: object): API.Locator {
  return new Locator(chainOf(of));
}

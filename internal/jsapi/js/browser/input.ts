// Keyboard and mouse input: Playwright's page.keyboard and page.mouse, and ZCode's tab.cua (by
// coordinates) and tab.dom_cua (by element).

import type * as API from '../../manifest/api.d.ts';
import { requirePoint, requireString } from '../arguments.ts';
import { typed } from '../secret.ts';
import type { MouseAction } from '../types.gen.ts';
import { expose, setBrowserOf } from './expose.ts';
import type { Link } from './link.ts';
import * as generated from './members.gen.ts';

export class Keyboard implements API.Keyboard {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  #use(kind: string, key: string, delay?: number): Promise<void> {
    return this.#link.call('keyboard', { kind, text: requireString(key, 'a key or a text'), delay });
  }

  press(key: string, options?: { delay?: number }): Promise<void> {
    return this.#use('press', key, options?.delay);
  }

  type(text: API.Typed, options?: { delay?: number }): Promise<void> {
    return this.#link.call('keyboard', { kind: 'type', ...typed(text, 'a key or a text'), delay: options?.delay });
  }

  insertText(text: API.Typed): Promise<void> {
    return this.#link.call('keyboard', { kind: 'insert', ...typed(text, 'a key or a text') });
  }

  down(key: string): Promise<void> {
    return this.#use('down', key);
  }

  up(key: string): Promise<void> {
    return this.#use('up', key);
  }
}
expose(Keyboard, generated.Keyboard, 'keyboard');

type UseMouse = (kind: string, path: API.Point[], options?: Partial<MouseAction>) => Promise<void>;

function mouseOf(link: Link): UseMouse {
  return (kind, path, options) =>
    link.call('mouse', { ...options, kind, path: path.map((point) => requirePoint(point?.x, point?.y)) });
}

export class Mouse implements API.Mouse {
  readonly #use: UseMouse;

  constructor(link: Link) {
    this.#use = mouseOf(link);
  }

  click(x: number, y: number, options?: API.Press): Promise<void> {
    return this.#use('click', [{ x, y }], options);
  }

  dblclick(x: number, y: number, options?: API.Press): Promise<void> {
    return this.#use('click', [{ x, y }], { ...options, clickCount: 2 });
  }

  move(x: number, y: number, options?: { steps?: number }): Promise<void> {
    return this.#use('move', [{ x, y }], options);
  }

  down(options?: API.Press): Promise<void> {
    return this.#use('down', [], options);
  }

  up(options?: API.Press): Promise<void> {
    return this.#use('up', [], options);
  }

  wheel(deltaX: number, deltaY: number): Promise<void> {
    return this.#use('wheel', [], { delta: requirePoint(deltaX, deltaY) });
  }
}
expose(Mouse, generated.Mouse, 'mouse');

export class Touchscreen implements API.Touchscreen {
  readonly #link: Link;

  constructor(link: Link) {
    this.#link = link;
  }

  tap(x: number, y: number): Promise<void> {
    return this.#link.call('tapAt', requirePoint(x, y));
  }
}
expose(Touchscreen, generated.Touchscreen, 'touchscreen');

type Args<T extends (options: never) => unknown> = Parameters<T>[0];

/** The keyboard methods that tab.cua and tab.dom_cua share. */
class Typist {
  readonly #link: Link;

  constructor(link: Link) {
    setBrowserOf(this, link.browser);
    this.#link = link;
  }

  keypress({ keys }: { keys: string[] }): Promise<void> {
    if (!Array.isArray(keys) || keys.length === 0) throw new TypeError("keys must be a list, such as ['Control', 'a']");
    return this.#link.page.keyboard.press(keys.join('+'));
  }

  type({ text }: { text: string }): Promise<void> {
    return this.#link.page.keyboard.type(text);
  }
}

export class Cua extends Typist implements API.Cua {
  readonly #link: Link;
  readonly #use: UseMouse;

  constructor(link: Link) {
    super(link);
    this.#link = link;
    this.#use = mouseOf(link);
  }

  click({ x, y, button = 1, keypress }: Args<API.Cua['click']>): Promise<void> {
    const name = ['left', 'middle', 'right'][button - 1];
    if (!name) throw new TypeError('button must be 1 (left), 2 (middle) or 3 (right)');
    return this.#use('click', [{ x, y }], { button: name, modifiers: keypress });
  }

  double_click({ x, y, keypress }: Args<API.Cua['double_click']>): Promise<void> {
    return this.#use('click', [{ x, y }], { clickCount: 2, modifiers: keypress });
  }

  move({ x, y, keys }: Args<API.Cua['move']>): Promise<void> {
    return this.#use('move', [{ x, y }], { modifiers: keys });
  }

  drag({ path, keys }: Args<API.Cua['drag']>): Promise<void> {
    if (!Array.isArray(path) || path.length === 0) throw new TypeError('path must be a list of at least one { x, y }');
    return this.#use('drag', path, { modifiers: keys });
  }

  scroll({ x, y, scrollX = 0, scrollY = 0, keypress }: Args<API.Cua['scroll']>): Promise<void> {
    return this.#use('wheel', [{ x, y }], { delta: requirePoint(scrollX, scrollY), modifiers: keypress });
  }

  downloadMedia(options: Args<API.Cua['downloadMedia']>): Promise<string> {
    const query = { label: 'what is at that point', timeout: this.#link.timeout(options) };
    return this.#link.call('downloadMedia', { query, at: requirePoint(options.x, options.y) });
  }
}
expose(Cua, generated.Cua, 'cua');

export class DomCua extends Typist implements API.DomCua {
  readonly #link: Link;

  constructor(link: Link) {
    super(link);
    this.#link = link;
  }

  async get_visible_dom(): Promise<unknown> {
    return JSON.parse(await this.#link.call<string>('visibleDom'));
  }

  click({ node_id }: { node_id: string }): Promise<void> {
    return this.#link.page.ref(node_id).click();
  }

  double_click({ node_id }: { node_id: string }): Promise<void> {
    return this.#link.page.ref(node_id).dblclick();
  }

  async scroll({ node_id, x = 0, y = 0 }: Args<API.DomCua['scroll']>): Promise<void> {
    const { page } = this.#link;
    const { width, height } = this.#link.refresh().viewport;
    await (node_id === undefined ? page.mouse.move(width / 2, height / 2) : page.ref(node_id).hover({ force: true }));
    await page.mouse.wheel(x, y);
  }

  downloadMedia({ node_id, ...options }: Args<API.DomCua['downloadMedia']>): Promise<string> {
    return this.#link.page.ref(node_id).downloadMedia(options);
  }
}
expose(DomCua, generated.DomCua, 'dom_cua');

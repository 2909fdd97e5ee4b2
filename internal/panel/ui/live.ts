// The live view: a tab strip and a toolbar around the streamed image of the remote page.
import { toast } from './api.ts';
import { ClipboardBridge } from './clipboard.ts';
import { h, icon, iconButton, redraw, sleep } from './dom.ts';
import { downloadItem } from './files.ts';
import { keyboard } from './keyboard.ts';
import { type Act, chooserModal, dialogModal, loginModal, pickerModal } from './modals.ts';
import { Pointer } from './pointer.ts';
import { Remote, type Viewer } from './remote.ts';
import { loadFailure, t } from './text.ts';
import type { Action, Focus, Frame, Point, Scene } from './types.ts';

/** If the remote page would be drawn below this scale, its viewport is resized to fit the stage. */
const LEGIBLE_SCALE = 0.55;
const MIN_VIEWPORT = 320;
/** After a click, the page is asked again at these intervals whether it has opened a picker. */
const PICKER_CHECKS_MS = [300, 900];
const MAX_SHOWN_DOWNLOADS = 3;

export class LiveView implements Viewer {
  readonly remote: Remote;
  readonly element: HTMLElement;
  readonly #canvas = h('canvas', { role: 'img', 'aria-label': t('liveView') });
  readonly #cover = h('div', { class: 'cover' });
  readonly #warning = h('div', { class: 'banner', role: 'alert' });
  readonly #tabs = h('div', { class: 'tabs', role: 'group', 'aria-label': t('tabs') });
  readonly #address = h('input', {
    'aria-label': t('address'),
    inputmode: 'url',
    autocapitalize: 'none',
    autocomplete: 'off',
    spellcheck: 'false',
  });
  readonly #fitButton = iconButton('fit', t('fit'), () => this.#fit(!this.#fitted));
  readonly #reload = iconButton('reload', t('reload'), () => this.#act({ kind: 'go' }));
  readonly #stop = iconButton('cross', t('stop'), () => this.#act({ kind: 'stop' }));
  /** A narrow screen shows the whole host here, since the address field may cut it. */
  readonly #host = h('p', { class: 'host' });
  readonly #downloads = h('ul', { class: 'files strip', 'aria-label': t('downloads') });
  readonly #suggestions = h('div', { class: 'suggestions', role: 'group', 'aria-label': t('suggestions') });
  readonly #clipboard: ClipboardBridge;
  readonly #actOrFail: Act = (action) => this.remote.act(action);
  readonly #field: HTMLInputElement;
  readonly #stage: HTMLElement;
  readonly #pointer: Pointer;
  #size = { width: 1280, height: 720 };
  #wasDriving = false;
  #touched = false;
  /**
   * Set if the user has pressed the keyboard button since last touching the page. It keeps the
   * on-screen keyboard open.
   */
  #keyboardWanted = false;
  #chosen = false;
  /** The downloads from before the person took control. */
  #oldDownloads: string[] = [];
  #inputs = 0;
  /** The tab and address that are shown, to which any suggestions belong. */
  #place = '';
  /**
   * Whether the remote viewport follows the stage's size, and the tab and width that it was last
   * set for.
   */
  #fitted = false;
  #fittedTo = '';
  #question: { id: string; sheet: HTMLDialogElement } | undefined;
  #picker: HTMLDialogElement | undefined;

  constructor(
    id: string,
    signal: AbortSignal,
    readonly host: { changed(): void; leave(): void },
  ) {
    this.remote = new Remote(id, this, signal);
    this.#clipboard = new ClipboardBridge(this.remote, signal);
    const send = (action: Action): void => void this.#send(action);
    const pans = async (at: Point): Promise<boolean> =>
      !this.remote.onDesktop && Boolean((await this.remote.input({ kind: 'pans', ...at }))?.pans);
    this.#field = keyboard({ send, clipboard: this.#clipboard, escape: (event) => this.#escape(event) });
    this.#stage = h('div', { class: 'stage' }, this.#canvas, this.#field, this.#cover, this.#suggestions);
    this.#suggestions.addEventListener('pointerdown', (event) => event.stopPropagation());
    this.#pointer = new Pointer(
      { element: this.#stage, send, pans, at: (event) => this.#at(event), press: (event) => this.#press(event) },
      signal,
    );
    // Both events would take the focus from the typing field.
    for (const type of ['mousedown', 'contextmenu'])
      this.#stage.addEventListener(type, (event) => this.remote.driving && event.preventDefault());

    const submit = (event: Event): void => {
      event.preventDefault();
      if (this.#address.value.trim()) void this.#act({ kind: 'go', url: this.#address.value });
      this.#focusPage();
    };
    const travel = (name: 'back' | 'forward', delta: number): HTMLElement =>
      iconButton(name, t(name), () => this.#act({ kind: 'go', delta }));
    const showKeyboard = iconButton('keyboard', t('keyboard'), () => {
      this.#keyboardWanted = true;
      this.#field.focus();
    });
    const showClipboard = iconButton('clipboard', t('clipboard'), () => this.#clipboard.showSheet(this.element));
    for (const button of [showKeyboard, showClipboard]) button.classList.add('touch-only');
    const toolbar = h(
      'div',
      { class: 'toolbar' },
      travel('back', -1),
      travel('forward', 1),
      this.#reload,
      this.#stop,
      h('form', { submit }, this.#address),
      showKeyboard,
      showClipboard,
      this.#fitButton,
    );
    this.#address.addEventListener('focus', () => this.#address.select());
    this.#address.addEventListener('blur', () => this.changed());
    const chrome = h('div', { class: 'chrome' }, this.#tabs, toolbar);
    this.element = h(
      'div',
      { class: 'window' },
      chrome,
      this.#host,
      this.#warning,
      this.#clipboard.offer,
      this.#downloads,
      this.#stage,
    );

    const resizing = new ResizeObserver(() => this.#refit());
    resizing.observe(this.#stage);
    signal.addEventListener('abort', () => resizing.disconnect());
  }

  #act(action: Action): Promise<unknown> {
    return this.remote.act(action).catch((failure: Error) => toast(loadFailure(failure.message)));
  }

  /** Sends input, and then looks for what it may have done that the picture does not show. */
  async #send(action: Action): Promise<void> {
    const isClick = action.kind === 'press' || action.phase === 'end';
    const isKey = action.kind === 'key' || action.kind === 'text';
    if (!isClick && !isKey) return void this.remote.input(action);
    const number = ++this.#inputs;
    void this.#clipboard.checkDesktop(true);
    await this.remote.input(action);
    if (this.remote.onDesktop) {
      if (isClick || action.key === 'Enter' || (action.modifiers as string[] | undefined)?.length)
        await this.#clipboard.checkDesktop(false);
      return;
    }
    const hasSuggestions = this.#suggestions.dataset.ref !== undefined;
    for (const delay of isClick ? PICKER_CHECKS_MS : hasSuggestions ? [100] : []) {
      await sleep(delay);
      const isAsking = this.#picker?.open || this.remote.scene?.dialog;
      if (number === this.#inputs && !isAsking) await this.remote.input({ kind: 'focus' });
    }
  }

  #drawSuggestions(ref: string | undefined, suggestions: string[] = []): void {
    const choose = (text: string): Promise<unknown> => {
      this.#drawSuggestions(ref);
      return this.#act({ kind: 'choose', ref, text });
    };
    if (ref) this.#suggestions.dataset.ref = ref;
    else delete this.#suggestions.dataset.ref;
    redraw(this.#suggestions, [ref, suggestions], () =>
      suggestions.map((text) => h('button', { click: () => choose(text) }, text)),
    );
  }

  /**
   * Converts an event's position to remote page coordinates. The image is centred horizontally, and
   * aligned to the top of the stage.
   */
  #at(event: MouseEvent): Point & { inside: boolean; scale: number } {
    const [box, { width, height }] = [this.#canvas.getBoundingClientRect(), this.#size];
    const scale = Math.min(box.width / width, box.height / height);
    const [x, y] = [
      (event.clientX - box.left - (box.width - width * scale) / 2) / scale,
      (event.clientY - box.top) / scale,
    ];
    const within = (value: number, limit: number): number => Math.max(0, Math.min(Math.round(value), limit - 1));
    return { x: within(x, width), y: within(y, height), inside: x >= 0 && x < width && y >= 0 && y < height, scale };
  }

  #press(event: PointerEvent): boolean {
    if (!this.remote.driving) {
      const { mode, controlId } = this.remote.scene ?? {};
      if (event.pointerType !== 'touch' && mode !== 'off') toast(t(controlId ? 'browser_control_busy' : 'watching'));
      return false;
    }
    [this.#touched, this.#keyboardWanted] = [event.pointerType === 'touch', false];
    // Commit any unfinished IME text now, so that it goes to the remote field that is losing the
    // focus.
    if (this.#field.classList.contains('composing')) this.#field.blur();
    const box = this.#stage.getBoundingClientRect();
    this.#field.style.translate = `${Math.max(0, Math.min(event.clientX - box.left, box.width - 200))}px ${Math.min(event.clientY - box.top + 16, box.height - 36)}px`;
    this.#focusPage();
    return true;
  }

  /**
   * Focuses the typing field. On a touch screen that would raise the keyboard, so there it is left
   * to focused(), once the remote page has focused a text field.
   */
  #focusPage(): void {
    if (!this.#touched && !matchMedia('(pointer: coarse)').matches) this.#field.focus({ preventScroll: true });
    else this.#address.blur();
  }

  #escape(event: KeyboardEvent): boolean {
    const { dragging } = this.#pointer;
    this.#pointer.cancel();
    if (event.shiftKey) this.host.leave();
    return dragging || event.shiftKey;
  }

  #fit(on: boolean): void {
    const was = this.#fittedTo !== '';
    [this.#fitted, this.#fittedTo] = [on, ''];
    this.#fitButton.setAttribute('aria-pressed', String(on));
    if (on) this.#refit();
    else if (this.remote.driving && was) void this.#act({ kind: 'viewport' });
  }

  /**
   * Resizes the remote viewport to the stage. It ignores a change of height alone, which a phone's
   * keyboard causes.
   */
  #refit(): void {
    const { clientWidth: width, clientHeight: height } = this.#stage;
    const wanted = `${this.remote.scene?.tabs?.find(({ active }) => active)?.id} ${width}`;
    if (
      !this.#fitted ||
      !this.remote.driving ||
      this.remote.onDesktop ||
      this.remote.scene?.dialog ||
      wanted === this.#fittedTo ||
      !width ||
      !height
    )
      return;
    this.#fittedTo = wanted;
    const zoom = Math.max(1, MIN_VIEWPORT / Math.min(width, height));
    void this.#act({
      kind: 'viewport',
      width: Math.min(Math.ceil(width * zoom), 3840),
      height: Math.min(Math.ceil(height * zoom), 2160),
    });
  }

  picture(image: ImageBitmap, { width, height }: Frame): void {
    this.#size = { width, height };
    if (this.#canvas.width !== width || this.#canvas.height !== height) Object.assign(this.#canvas, this.#size);
    this.#stage.style.setProperty('--shape', `${width} / ${height}`);
    this.#canvas.getContext('2d')?.drawImage(image, 0, 0, width, height);
    image.close();
  }

  focused({ editable, secret, picker, inputMode, ref, suggestions }: Focus): void {
    this.#drawSuggestions(ref, suggestions);
    if (picker) {
      this.#picker?.remove();
      this.#picker = pickerModal(this.element, picker, this.#actOrFail);
    } else if (this.#touched) {
      this.#field.type = secret ? 'password' : 'text'; // so that the phone's keyboard does not learn it
      this.#field.inputMode = inputMode ?? '';
      if (editable) this.#field.focus({ preventScroll: true });
      else if (!this.#keyboardWanted) this.#field.blur();
    }
  }

  refused(): void {
    this.#pointer.forget();
  }

  changed(): void {
    const { scene, driving } = this.remote;
    if (!scene) return;
    // Until the user picks a view, show where the agent is.
    const isOnlyDesktop = scene.desktop === 'running' && !scene.tabs?.length;
    if (!this.#chosen && !driving)
      this.remote.showDesktop(isOnlyDesktop || Boolean(scene.desktop && scene.agentIsOnDesktop));
    const { onDesktop } = this.remote;
    this.element.classList.toggle('desktop', onDesktop);
    this.host.changed();
    const shown = scene.tabs?.find(({ active }) => active);
    const place = onDesktop ? 'desktop' : `${shown?.id} ${shown?.url}`;
    if (place !== this.#place) this.#drawSuggestions(undefined);
    this.#place = place;
    this.#drawTabs(scene, driving);
    this.#drawWarning(scene, driving && !onDesktop);
    if (document.activeElement !== this.#address)
      this.#address.value = shown?.url === 'about:blank' ? '' : (shown?.url ?? '');
    this.#address.readOnly = this.#field.disabled = !driving;
    for (const button of this.element.querySelectorAll<HTMLButtonElement>('.toolbar button'))
      button.disabled = !driving;
    this.element.classList.toggle('loading', Boolean(scene.loading));
    [this.#reload.hidden, this.#stop.hidden] = [Boolean(scene.loading), !scene.loading];
    const site = URL.canParse(shown?.url ?? '') ? new URL(shown?.url ?? '').host : '';
    this.#host.textContent = onDesktop ? '' : site;
    this.#clipboard.noteCopies(scene.copies);
    this.#stage.classList.toggle('driving', driving);

    const blank = onDesktop
      ? scene.desktop === 'running'
        ? undefined
        : t('desktopStopped')
      : shown
        ? scene.failure && loadFailure(scene.failure)
        : t('ready');
    const asked = !driving && !onDesktop && scene.dialog && `${t('pageSays')}: ${scene.dialog.message}`;
    const said = blank ?? asked;
    redraw(this.#cover, said, () => (said ? [icon(onDesktop ? 'screen' : 'globe'), h('p', {}, said)] : []));

    if (driving !== this.#wasDriving) {
      this.#wasDriving = driving;
      this.#pointer.forget();
      this.#picker?.remove();
      this.#clipboard.reset();
      this.#drawSuggestions(undefined);
      this.#oldDownloads = (scene.downloads ?? []).filter(({ awaitsHandback }) => !awaitsHandback).map(({ id }) => id);
      const { clientWidth, clientHeight } = this.#stage;
      this.#fit(driving && Math.min(clientWidth / 1280, clientHeight / 720) < LEGIBLE_SCALE);
      if (driving) this.#focusPage();
    }
    const downloads = (scene.downloads ?? []).filter(({ id }) => driving && !this.#oldDownloads.includes(id));
    redraw(this.#downloads, downloads, () =>
      downloads.slice(-MAX_SHOWN_DOWNLOADS).map((each) => downloadItem(this.remote.id, each)),
    );
    this.#refit();
    this.#ask(driving && !onDesktop ? scene : undefined, site);
  }

  /** Warns a person who has control of what the agent has left in the page, which a reload removes. */
  #drawWarning(scene: Scene, isShown: boolean): void {
    const reasons = [
      isShown && scene.isMocked && t('isMocked'),
      isShown && scene.hasAgentScript && t('hasAgentScript'),
    ];
    const text = reasons.filter(Boolean).join(' ');
    const reload = (): unknown => this.#act({ kind: 'go' });
    redraw(this.#warning, text, () =>
      text ? [icon('bell'), h('p', {}, text), h('button', { click: reload }, t('reloadClean'))] : [],
    );
  }

  #drawTabs({ tabs = [], desktop }: Scene, driving: boolean): void {
    const { onDesktop } = this.remote;
    const show = (desktop: boolean): void => {
      this.#chosen = true;
      this.#pointer.cancel();
      if (desktop !== this.remote.onDesktop) this.#clipboard.reset();
      this.remote.showDesktop(desktop);
      if (driving) this.#focusPage();
    };
    const act = async (action: Action): Promise<void> => {
      show(false);
      if (driving) await this.#act(action);
      if (action.kind === 'new-tab') this.#address.focus();
    };
    const tab = (
      key: string,
      name: string,
      current: boolean,
      click: (() => unknown) | false,
      ...more: Array<Node | false>
    ): HTMLElement =>
      h(
        'div',
        { class: current ? 'tab active' : 'tab' },
        h('button', { 'data-key': key, 'aria-current': current && 'true', title: name, disabled: !click, click }, name),
        ...more,
      );
    this.#tabs.classList.toggle('single', tabs.length < 2 && !desktop);
    redraw(this.#tabs, [tabs, driving, desktop, onDesktop], () => [
      desktop && tab('desktop', t('desktop'), onDesktop, () => show(true), icon('screen')),
      ...tabs.map(({ id, title, url, active }) => {
        const name = title || (url === 'about:blank' ? t('newTab') : url);
        // A user without control may switch from the desktop back to the browser, but not change
        // tabs.
        const click = (driving || (active && onDesktop)) && ((): unknown => act({ kind: 'select-tab', tabId: id }));
        const close =
          driving && iconButton('cross', `${t('closeTab')}: ${name}`, () => act({ kind: 'close-tab', tabId: id }));
        return tab(id, name, active && !onDesktop, click, close);
      }),
      driving && iconButton('plus', t('newTab'), () => act({ kind: 'new-tab' })),
    ]);
  }

  /** Shows the remote page's dialog, file chooser or demand for a password, for as long as it waits for an answer. */
  #ask({ dialog, chooser, login }: Partial<Scene> = {}, site: string): void {
    const id = (dialog ?? chooser ?? login)?.id;
    if (id === this.#question?.id) return;
    this.#question?.sheet.close();
    if (dialog) this.#question = { id: dialog.id, sheet: dialogModal(this.element, dialog, site, this.#actOrFail) };
    else if (chooser) this.#question = { id: chooser.id, sheet: chooserModal(this.element, chooser, this.#actOrFail) };
    else this.#question = login && { id: login.id, sheet: loginModal(this.element, login, this.#actOrFail) };
    if (!id && this.remote.driving && !document.querySelector('dialog:modal')) this.#focusPage();
  }
}

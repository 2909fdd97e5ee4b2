// Carries what is copied between the person's own clipboard and the one that they have in the session.
import { toast } from './api.ts';
import { base64Of, fill, h, icon, sleep } from './dom.ts';
import { showModal } from './modals.ts';
import type { Remote } from './remote.ts';
import { t } from './text.ts';
import type { ClipboardItems } from './types.ts';

const TEXT = 'text/plain';
const IMAGE = 'image/png';
/** A paste must fit in one message of the stream, or on the desktop in one request to X. */
const MAX_BYTES = 1_000_000;
const MAX_DESKTOP_BYTES = 200_000;
/** How long an application on the desktop has to fill the clipboard after a key or a click. */
const COPY_DELAY_MS = 250;
/** Until a copy has arrived on this device, and for at most this long, a paste takes it from the session. */
const IN_TRANSIT_MS = 1000;

const byteLength = (value: unknown): number => new Blob([JSON.stringify(value)]).size;

function blobOf(type: string, content: string): Blob {
  const bytes = type === IMAGE ? Uint8Array.from(atob(content), (character) => character.charCodeAt(0)) : content;
  return new Blob([bytes], { type });
}

async function writeToDevice(items: ClipboardItems): Promise<void> {
  const types = [TEXT, 'text/html', IMAGE].filter((type) => items[type]);
  if (types.every((type) => type === TEXT)) return navigator.clipboard.writeText(items[TEXT] ?? '');
  const blobs = types.map((type) => [type, blobOf(type, items[type] ?? '')]);
  return navigator.clipboard.write([new ClipboardItem(Object.fromEntries(blobs))]);
}

/** Copies in the older way, which works without HTTPS, but only during a click. */
function writeDuringClick(items: ClipboardItems): boolean {
  const supply = (event: ClipboardEvent): void => {
    event.preventDefault();
    for (const [type, content] of Object.entries(items))
      if (type !== IMAGE) event.clipboardData?.setData(type, content);
  };
  addEventListener('copy', supply);
  const isDone = document.execCommand('copy');
  removeEventListener('copy', supply);
  return isDone;
}

export class ClipboardBridge {
  /** Offers a copy that the browser would not let the panel write by itself. */
  readonly offer = h('div', { class: 'banner', role: 'status' });
  /** The text of the session's clipboard when it was last read. */
  #known: string | undefined;
  /** Whether the session's clipboard has the last thing copied: in a richer form, or alone. */
  #holder: 'device' | 'both' | 'session' = 'device';
  #copiedAt = 0;
  #copies: number | undefined;

  constructor(
    readonly remote: Remote,
    signal: AbortSignal,
  ) {
    // The person may copy something else while they are away.
    addEventListener('blur', () => this.#preferDevice(), { signal });
  }

  #preferDevice(): void {
    if (this.#holder === 'session') this.#holder = 'device';
    this.#copiedAt = 0;
  }

  /** Forgets all, as at a change of control or of the surface. */
  reset(): void {
    [this.#known, this.#holder, this.#copiedAt] = [undefined, 'device', 0];
    fill(this.offer);
  }

  /** Takes a scene's count of copies in pages. */
  noteCopies(copies: number = 0): void {
    const hasGrown = this.#copies !== undefined && copies > this.#copies;
    this.#copies = copies;
    if (hasGrown && this.remote.driving && !this.remote.onDesktop) void this.#fetch(() => true);
  }

  /** No event tells of a copy on the desktop, so this is called before and after whatever may be one. */
  async checkDesktop(isBefore: boolean): Promise<void> {
    if (!this.remote.onDesktop || isBefore !== (this.#known === undefined)) return;
    if (isBefore) {
      this.#known = '';
      this.#known = (await this.remote.input({ kind: 'clipboard' }))?.clipboard?.[TEXT] ?? '';
    } else {
      await sleep(COPY_DELAY_MS);
      await this.#fetch(() => false);
    }
  }

  /** Fetches the session's clipboard. Unchanged text is ignored unless isNew, called after the reply, returns true. */
  async #fetch(isNew: () => boolean): Promise<void> {
    const items = (await this.remote.input({ kind: 'clipboard' }))?.clipboard;
    const text = items?.[TEXT] ?? '';
    if (!items || (!isNew() && text === this.#known)) return;
    [this.#known, this.#holder] = [text, 'session'];
    if (!text && !items[IMAGE]) return;
    try {
      await writeToDevice(items);
      if (text === this.#known) this.#wrote(); // a later copy may have come meanwhile
    } catch {
      const click = (): unknown =>
        !items[IMAGE] && writeDuringClick(items)
          ? this.#wrote()
          : writeToDevice(items).then(() => this.#wrote(), toast);
      fill(this.offer, icon('clipboard'), h('p', {}, t('copiedThere')), h('button', { click }, t('copyHere')));
    }
  }

  #wrote(): void {
    [this.#holder, this.#copiedAt] = ['both', 0];
    fill(this.offer);
    if (matchMedia('(pointer: coarse)').matches) toast(t('copied'));
  }

  /** Sends Control and a key. */
  async shortcut(key: 'a' | 'c' | 'x' | 'v'): Promise<void> {
    void this.checkDesktop(true);
    if (key === 'c' || key === 'x') this.#copiedAt = Date.now();
    // What is copied on the desktop, such as a file, may have no text by which to notice it.
    if (this.#copiedAt > 0 && this.remote.onDesktop && key !== 'v') this.#holder = 'session';
    await this.remote.input({ kind: 'key', key, modifiers: ['ControlOrMeta'] });
    if ((key !== 'c' && key !== 'x') || !this.remote.onDesktop) return;
    await sleep(COPY_DELAY_MS);
    // An earlier check may have brought this copy, and the person may have copied something else since.
    await this.#fetch(() => this.#copiedAt > 0);
  }

  /** Reports whether a paste must use the session's clipboard, whatever this device's has. */
  get prefersSession(): boolean {
    return this.#holder === 'session' || Date.now() - this.#copiedAt < IN_TRANSIT_MS;
  }

  /** Pastes what a paste event on this device has. A terminal on the desktop needs Shift with the keys for a paste. */
  async paste(data: DataTransfer | null, withShift: boolean = false): Promise<void> {
    const items: ClipboardItems = {};
    for (const type of [TEXT, 'text/html']) if (data?.getData(type)) items[type] = data.getData(type);
    const isSame = this.#holder === 'both' && (items[TEXT] ?? '').replaceAll('\r\n', '\n') === this.#known;
    if ((this.prefersSession || isSame) && !(withShift && this.remote.onDesktop)) return this.shortcut('v');
    const image = [...(data?.files ?? [])].find(({ type }) => type === IMAGE);
    if (image && !items[TEXT]) items[IMAGE] = await base64Of(image);
    this.send(items, withShift);
  }

  send(items: ClipboardItems, withShift: boolean = false): void {
    const { onDesktop } = this.remote;
    const limit = onDesktop ? MAX_DESKTOP_BYTES : MAX_BYTES;
    const fitting = onDesktop || byteLength(items) > limit ? { [TEXT]: items[TEXT] ?? '' } : items;
    if (byteLength(fitting) > limit || (items[IMAGE] && !fitting[IMAGE])) {
      toast(t(onDesktop ? 'pasteRefusedDesktop' : 'pasteTooLarge'));
    } else if (Object.values(fitting).some(Boolean)) {
      this.#holder = 'device';
      void this.remote.input({ kind: 'paste', items: fitting, shift: onDesktop && withShift });
    }
  }

  /** Shows the commands that a keyboard would give. A phone pastes into the field, which needs no permission. */
  showSheet(parent: HTMLElement): void {
    const command = (key: 'a' | 'c' | 'x', label: string): HTMLElement => {
      const click = (): void => {
        if (key !== 'a') dialog.remove();
        void this.shortcut(key);
      };
      return h('button', { type: 'button', click }, label);
    };
    const paste = (event: ClipboardEvent): void => {
      event.preventDefault();
      dialog.remove();
      void this.paste(event.clipboardData);
    };
    const field = h('textarea', { rows: '2', 'aria-label': t('pasteHere'), placeholder: t('pasteHere'), paste });
    const commands = h(
      'div',
      { class: 'commands' },
      command('a', t('selectAll')),
      command('c', t('copy')),
      command('x', t('cut')),
    );
    const accept = (): unknown => (field.value ? this.send({ [TEXT]: field.value }) : this.shortcut('v'));
    const dialog = showModal(parent, { title: t('clipboard'), body: [commands, field], confirm: 'paste', accept });
  }
}

// <wheelhouse-card>: one session, for the panel and for chat products. It holds no credential.
//
//   <wheelhouse-card href="PANEL_URL" src="/your/route/that/gives/the/card"></wheelhouse-card>
//
// Set its `card` property, or give it a `src` to read every two seconds. A click opens `href`,
// after a "wheelhouse-open" event that a page can cancel to open the panel in its own way.
import sheet from './card.css';
import { fill, h, icon, redraw, repeat } from './dom.ts';
import { ago, isWord, languageOf, t, type Word, whyClosed } from './text.ts';
import type { Card } from './types.ts';

/**
 * Returns the message key for a session's status, which is also the CSS class of its status pill.
 */
export function standing({
  status,
  mode,
  request,
  approval,
}: Pick<Card, 'status' | 'mode' | 'request' | 'approval'>): Word {
  if (mode === 'human') return 'human';
  if (mode === 'pausing') return request ? 'asking' : 'pausing';
  if (approval && status !== 'lost') return 'approving';
  return ({ active: 'agent', closed: 'off' } as Record<string, Word>)[status] ?? (isWord(status) ? status : 'ready');
}

const styles = new CSSStyleSheet();
styles.replaceSync(sheet);

export class CardElement extends HTMLElement {
  static readonly observedAttributes: string[] = ['href', 'src', 'thumbnail', 'lang'];

  readonly #picture = h('img', { alt: '', hidden: true });
  readonly #text = h('div', { class: 'text' });
  readonly #link = h('a', { part: 'card', click: (event: Event) => this.#open(event) }, this.#picture, this.#text);
  #card: Card | undefined;
  #reading: AbortController | undefined;
  /** Set while `src` gives no card. The last one may then no longer be true. */
  #isStale = false;

  constructor() {
    super();
    const root = this.attachShadow({ mode: 'open' });
    root.adoptedStyleSheets = [styles];
    fill(root, this.#link);
  }

  get card(): Card | undefined {
    return this.#card;
  }

  set card(card: Card | undefined) {
    this.#card = card;
    this.#draw();
  }

  connectedCallback(): void {
    // If the page set `card` before this element was defined, that own property hides the accessor.
    const early = Object.getOwnPropertyDescriptor(this, 'card');
    if (early && Reflect.deleteProperty(this, 'card')) this.card = early.value;
    this.#read();
    this.#draw();
  }

  disconnectedCallback(): void {
    this.#reading?.abort();
  }

  attributeChangedCallback(name: string): void {
    if (name === 'src' && this.isConnected) this.#read();
    this.#draw();
  }

  #read(): void {
    this.#reading?.abort();
    const source = this.getAttribute('src');
    if (!source) return;
    this.#reading = new AbortController();
    const { signal } = this.#reading;
    void repeat(signal, 2000, async () => {
      const reading = fetch(source, { signal: AbortSignal.any([signal, AbortSignal.timeout(15_000)]) });
      const reply = await reading.then((response) => response.json()).catch(() => undefined);
      const card = reply?.card ?? reply;
      if (signal.aborted) return;
      this.#isStale = !card?.agentId;
      this.card = this.#isStale ? this.#card : card;
    });
  }

  #open(event: Event): void {
    if (
      !this.dispatchEvent(new CustomEvent('wheelhouse-open', { detail: this.#card, bubbles: true, cancelable: true }))
    )
      event.preventDefault();
  }

  #draw(): void {
    const [card, href, thumbnail] = [this.#card, this.getAttribute('href'), this.getAttribute('thumbnail')];
    this.#link.hidden = !card;
    if (!card) return;
    const language = languageOf(this.closest('[lang]')?.getAttribute('lang') ?? navigator.language);
    const word = this.#isStale ? 'unknown' : standing(card);
    this.#link.className = word;
    if (href && /^(https?:|[/#])/i.test(href)) this.#link.href = href;
    else this.#link.removeAttribute('href');
    this.#link.target = href?.startsWith('#') ? '' : '_blank';
    this.#picture.hidden = !thumbnail;
    if (thumbnail && this.#picture.getAttribute('src') !== thumbnail) this.#picture.src = thumbnail;

    const when = ago(card.updatedAt, language);
    const progress = card.installation?.progress;
    const wanted = card.request ?? card.approval;
    redraw(this.#text, [card, language, when, word], () => [
      h('div', { class: 'top' }, h('strong', {}, card.agentName), h('span', { class: 'pill' }, t(word, language))),
      !this.#isStale && wanted && h('p', { class: 'request' }, icon('bell'), h('span', {}, wanted)),
      card.title && h('p', { class: 'title' }, card.title),
      card.status === 'failed' && h('p', { class: 'message' }, card.message),
      card.status === 'closed' && card.message && h('p', { class: 'title' }, whyClosed(card.message, language)),
      card.status === 'lost' && h('p', { class: 'message' }, t('lostHint', language)),
      card.status === 'preparing' &&
        h('progress', { max: '100', value: progress?.toString(), 'aria-label': t('preparing', language) }),
      h('div', { class: 'foot' }, h('span', {}, card.url?.replace(/^https?:\/\/|\/$/g, '')), h('time', {}, when)),
    ]);
  }
}

if (!customElements.get('wheelhouse-card')) customElements.define('wheelhouse-card', CardElement);

// A session's record, newest first. It follows new steps, and reads older ones a page at a time.
import { call, type Failure, pathOf, queryOf, toast } from './api.ts';
import { arrange, h, iconButton, searchField, sleep } from './dom.ts';
import { showExports } from './exports.ts';
import { showPictures } from './pictures.ts';
import { StepRow } from './step-row.ts';
import { t } from './text.ts';
import type { Step, StepPage } from './types.ts';

/** The least time between two readings, so that a busy agent does not keep the panel busy. */
const FOLLOW_MS = 300;
const RETRY_MS = 2000;

export class Timeline {
  readonly element: HTMLElement;
  readonly #list = h('ol', { class: 'steps' });
  readonly #note = h('p', { class: 'faint', role: 'status' });
  readonly #older = h(
    'button',
    { class: 'more', hidden: true, click: () => this.loadOlder().catch(toast) },
    t('showOlder'),
  );
  readonly #failures = h('button', { 'aria-pressed': 'false', click: () => this.#toggleFailures() }, t('onlyFailures'));
  /** The rows, oldest first. */
  #rows: StepRow[] = [];
  #filter = { search: '', failures: false };
  #following: AbortController | undefined;
  #offline: string[] = [];
  /** Set if the session runs with --record off. */
  isOff = false;

  constructor(
    readonly session: string,
    readonly signal: AbortSignal,
    /** Called after each change of the record. */
    readonly changed: () => unknown,
  ) {
    const search = searchField(t('searchSteps'), (text) => {
      this.#filter.search = text;
      this.#restart();
    });
    const tools = h(
      'div',
      { class: 'tools' },
      search,
      this.#failures,
      iconButton('picture', t('pictures'), () => showPictures(this)),
      iconButton('download', t('export'), () => showExports(this.element, session)),
    );
    this.element = h(
      'div',
      { class: 'timeline' },
      tools,
      h('div', { class: 'scroll' }, this.#note, this.#list, this.#older),
    );
    signal.addEventListener('abort', () => this.#following?.abort());
    this.#restart();
  }

  /** The steps that have been read, oldest first. */
  get steps(): Step[] {
    return this.#rows.map(({ step }) => step);
  }

  get hasOlder(): boolean {
    return !this.#older.hidden;
  }

  #toggleFailures(): void {
    this.#filter.failures = !this.#filter.failures;
    this.#failures.ariaPressed = String(this.#filter.failures);
    this.#restart();
  }

  #read(more: { cursor?: number; before?: number }): Promise<StepPage> {
    return call(
      pathOf(this.session, `/steps${queryOf({ ...this.#filter, ...more })}`),
      undefined,
      this.#following?.signal,
    );
  }

  #restart(): void {
    this.#following?.abort();
    this.#following = new AbortController();
    this.#rows = [];
    void this.#follow(this.#following.signal);
  }

  async #follow(signal: AbortSignal): Promise<void> {
    for (let cursor: number | undefined; !signal.aborted; ) {
      try {
        const page = await this.#read({ cursor });
        this.#showNewest(page);
        if (page.cursor !== cursor) this.changed();
        cursor = page.cursor;
        await sleep(cursor ? FOLLOW_MS : RETRY_MS); // a runner that is offline, or of an older release, gives no cursor
      } catch (failure) {
        if ((failure as Failure).code === 'session_not_found') this.#showNewest({ steps: [], more: false });
        await sleep(RETRY_MS);
      }
    }
  }

  #rowOf(step: Step): StepRow {
    const row =
      this.#rows.find((known) => known.step.id === step.id) ??
      new StepRow(this.session, step, () => showPictures(this, step.id));
    row.update(step);
    return row;
  }

  /** Keeps the older rows only if no step is missing between them and the page. */
  #showNewest({ steps, more, offline = [] }: StepPage): void {
    const joint = more ? this.#rows.findIndex(({ step }) => step.id === steps[0]?.id) : -1;
    if (joint <= 0) this.#older.hidden = !more;
    this.#rows = [...this.#rows.slice(0, Math.max(joint, 0)), ...steps.map((step) => this.#rowOf(step))];
    this.#offline = offline;
    this.draw();
  }

  async loadOlder(): Promise<void> {
    const oldest = this.#rows[0];
    const { steps, more } = await this.#read({ before: oldest?.step.id });
    if (this.#rows[0] !== oldest) return;
    this.#rows = [...steps.map((step) => this.#rowOf(step)), ...this.#rows];
    this.#older.hidden = !more;
    this.draw();
  }

  draw(): void {
    // Each call from the command line ends a turn, which says nothing in a list.
    const shown = this.#rows.filter(({ step }) => step.kind !== 'turn').reverse();
    arrange(
      this.#list,
      shown.map(({ element }) => element),
    );
    const isFiltered = this.#filter.search || this.#filter.failures;
    this.#note.textContent = [
      this.isOff && t('recordOff'),
      this.#offline.length > 0 && `${t('recordOffline')} ${this.#offline.join(', ')}`,
      shown.length === 0 && isFiltered && t('nothingFound'),
    ]
      .filter(Boolean)
      .join(' ');
  }
}

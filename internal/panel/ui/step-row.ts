// One step of the timeline. A call opens to its code, its result, its actions, its address and its picture.
import { call, pathOf, queryOf, toast } from './api.ts';
import { fill, h, type Icon, icon } from './dom.ts';
import { t, type Word, whyClosed } from './text.ts';
import type { Step, StepPage } from './types.ts';

const ICONS: Record<string, Icon> = {
  ok: 'check',
  error: 'cross',
  running: 'reload',
  ask: 'bell',
  take: 'person',
  lapse: 'clock',
  giveback: 'wheel',
  download: 'download',
  gap: 'cross',
  approval: 'bell',
  approved: 'check',
  declined: 'cross',
};
const ACTIONS_IN_PAGE = 500;

const firstLine = (text: string = ''): string => text.trim().split('\n')[0] ?? '';

export function headingOf({ kind, title, code }: Step): string {
  return kind === 'call' ? title || firstLine(code) || t('call') : t(kind);
}

export const pictureOf = (session: string, { id }: Step): string => pathOf(session, `/picture?entry=${id}`);

export function timeOf(at: number): string {
  const options = {
    month: 'short',
    day: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    second: '2-digit',
    hourCycle: 'h23',
  } as const;
  return new Date(at).toLocaleString(document.documentElement.lang, options);
}

function durationOf({ durationMs = 0 }: Step): string {
  return durationMs < 1000 ? `${durationMs} ms` : `${(durationMs / 1000).toFixed(1)} s`;
}

function summaryOf(step: Step): Array<Node | false> {
  const { kind, title, outcome, url = '' } = step;
  const facts = [
    timeOf(step.at),
    kind === 'call' && outcome !== 'running' && durationOf(step),
    outcome && outcome !== 'ok' && t(outcome),
    URL.canParse(url) && new URL(url).host,
  ];
  const subtitle = kind === 'close' ? whyClosed(title ?? '') : kind !== 'call' && title;
  return [
    h('span', { class: 'mark' }, icon(ICONS[outcome === 'ok' && kind !== 'call' ? kind : (outcome ?? kind)] ?? 'flag')),
    h(
      'div',
      {},
      h('p', { class: kind === 'call' && !title ? 'heading-code' : undefined }, headingOf(step)),
      subtitle && h('p', { class: 'faint' }, subtitle),
      (kind === 'approved' || kind === 'declined') && step.result && h('p', { class: 'faint' }, step.result),
      outcome === 'error' && h('p', { class: 'cause' }, firstLine(step.result)),
      h('small', {}, facts.filter(Boolean).join(' · ')),
    ),
  ];
}

function block(heading: Word, text: string | undefined): Node[] {
  return text ? [h('h3', {}, t(heading)), h('pre', { tabindex: '0' }, text)] : [];
}

function actionItem(action: Step): HTMLElement {
  const cause = action.outcome === 'error' && h('p', { class: 'cause' }, firstLine(action.result));
  return h(
    'li',
    { class: action.outcome },
    h('code', {}, action.title),
    ' ',
    h('small', {}, durationOf(action)),
    cause,
  );
}

export class StepRow {
  readonly element: HTMLElement;
  readonly #summary: HTMLElement;
  readonly #details: HTMLDetailsElement | undefined;
  readonly #body = h('div', { class: 'body' });
  #drawn = '';
  #readings = 0;

  constructor(
    readonly session: string,
    public step: Step,
    readonly showPicture: () => unknown,
  ) {
    const isCall = step.kind === 'call';
    this.#summary = h(isCall ? 'summary' : 'div', { class: 'summary' });
    if (isCall) this.#details = h('details', { toggle: () => this.#readIfOpen() }, this.#summary, this.#body);
    this.element = h('li', {}, this.#details ?? this.#summary);
  }

  update(step: Step): void {
    const state = JSON.stringify(step);
    // The actions of a running call change while the call itself does not.
    if (state !== this.#drawn || step.outcome === 'running') this.#readIfOpen();
    if (state === this.#drawn) return;
    [this.step, this.#drawn] = [step, state];
    this.element.className = step.outcome ?? step.kind;
    fill(this.#summary, ...summaryOf(step));
  }

  #readIfOpen(): void {
    if (this.#details?.open) this.#read().catch(toast);
  }

  /** Reads the call, which is older than its actions and so comes on the last page. */
  async #read(): Promise<void> {
    const reading = ++this.#readings;
    let steps: Step[] = [];
    for (let hasMore = true; hasMore; ) {
      const query = queryOf({ call: this.step.id, before: steps[0]?.id, limit: ACTIONS_IN_PAGE });
      const page = await call<StepPage>(pathOf(this.session, `/steps${query}`));
      [steps, hasMore] = [[...page.steps, ...steps], page.more];
    }
    if (reading !== this.#readings) return;
    const whole = steps.find(({ id }) => id === this.step.id) ?? this.step;
    const actions = steps.filter(({ kind }) => kind === 'action');
    const picture = h('img', { src: whole.picture ? pictureOf(this.session, whole) : undefined, alt: t('screenshot') });
    fill(
      this.#body,
      ...block('code', whole.code),
      ...block(whole.outcome === 'error' ? 'errorHeading' : 'result', whole.result),
      actions.length > 0 && h('h3', {}, t('actions')),
      actions.length > 0 && h('ol', { class: 'actions' }, ...actions.map(actionItem)),
      ...block('address', whole.url),
      whole.picture && h('button', { class: 'picture', click: this.showPicture }, picture),
    );
  }
}

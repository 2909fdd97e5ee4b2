// A session's activity log, newest first.
import { pathOf } from './api.ts';
import { h, type Icon, icon } from './dom.ts';
import { t } from './text.ts';
import type { Activity } from './types.ts';

const ICONS: Record<string, Icon> = {
  ok: 'check',
  error: 'cross',
  running: 'reload',
  ask: 'bell',
  take: 'person',
  lapse: 'clock',
  giveback: 'wheel',
  turn: 'flag',
  close: 'flag',
};

function duration(ms: number): string {
  return ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`;
}

function row(session: string, { id, kind, title, outcome, at, durationMs = 0, screenshot }: Activity): HTMLElement {
  const details = [
    new Date(at).toLocaleTimeString(document.documentElement.lang, { hour12: false }),
    outcome && outcome !== 'running' && duration(durationMs),
    outcome && outcome !== 'ok' && t(outcome),
  ];
  const src = pathOf(session, `/picture?entry=${id}`);
  return h(
    'li',
    { class: outcome ?? kind },
    h('span', { class: 'mark' }, icon(ICONS[outcome ?? kind] ?? 'flag')),
    h(
      'div',
      {},
      h('p', {}, kind === 'call' && title ? title : t(kind)),
      kind !== 'call' && title && h('p', { class: 'faint' }, title),
      h('small', {}, details.filter(Boolean).join(' · ')),
      screenshot && h('a', { href: src, target: '_blank' }, h('img', { src, alt: t('screenshot'), loading: 'lazy' })),
    ),
  );
}

/** Returns a list element, and a function that updates it without recreating unchanged rows. */
export function activityList(session: string): [list: HTMLElement, update: (entries: Activity[]) => void] {
  const list = h('ol');
  let rows = new Map<string, HTMLElement>();
  const update = (entries: Activity[]): void => {
    const kept = rows;
    rows = new Map(
      entries.map((entry) => [JSON.stringify(entry), kept.get(JSON.stringify(entry)) ?? row(session, entry)]),
    );
    for (const [key, element] of kept) if (!rows.has(key)) element.remove();
    let newer: HTMLElement | null = null;
    for (const element of rows.values()) newer = element.parentNode ? element : list.insertBefore(element, newer);
  };
  return [list, update];
}

// The list of sessions, with those that need a person at the top.
import { call, isHosted, pathOf, request, toast } from './api.ts';
import { CardElement } from './card.ts';
import { h, icon, redraw, repeat } from './dom.ts';
import { runnerList } from './runners.ts';
import { t, type Word } from './text.ts';
import type { Card, Installation, Listing } from './types.ts';

const GROUPS: Word[] = ['needsYou', 'sessions', 'history'];

function groupOf({ mode, status }: Card): Word {
  if (status === 'lost') return 'sessions';
  return mode === 'pausing' || mode === 'human' ? 'needsYou' : mode === 'off' ? 'history' : 'sessions';
}

function installationNotice({ status, message, error, progress }: Installation): Array<Node | false> {
  if (status === 'ready' || status === 'checking') return [];
  const start = (): unknown => call(pathOf('-', '/managed-browser/prepare'), { retry: true }).catch(toast);
  return [
    icon('globe'),
    h(
      'p',
      {},
      h('strong', {}, t(status === 'installing' ? 'preparing' : status)),
      ' ',
      error ?? (status === 'installing' && message),
    ),
    status === 'installing'
      ? h('progress', { max: '100', value: progress?.toString(), 'aria-label': t('preparing') })
      : h('button', { click: start }, t(status === 'failed' ? 'retry' : 'install')),
  ];
}

export function overview(signal: AbortSignal): HTMLElement {
  const cards = new Map<string, CardElement>();
  const notice = h('div', { class: 'banner', role: 'status' });
  const empty = h(
    'div',
    { class: 'empty', hidden: true },
    icon('wheel'),
    h('h2', {}, t('noSessions')),
    h('p', {}, t(isHosted() ? 'noSessionsHosted' : 'noSessionsHint')),
    !isHosted() && h('code', {}, 'wheelhouse demo --handoff'),
  );
  const runners = h('section', { hidden: true, 'aria-label': t('runners') });
  const sections = GROUPS.map((word) => {
    const grid = h('div', { class: 'grid' });
    return { word, grid, section: h('section', { hidden: true, 'aria-label': t(word) }, h('h2', {}, t(word)), grid) };
  });

  function setThumbnail(element: CardElement, picture?: Blob): void {
    const old = element.getAttribute('thumbnail');
    if (picture) element.setAttribute('thumbnail', URL.createObjectURL(picture));
    else element.removeAttribute('thumbnail');
    if (old) URL.revokeObjectURL(old);
  }

  function elementFor(card: Card): CardElement {
    const element = cards.get(card.agentId) ?? new CardElement();
    cards.set(card.agentId, element);
    element.setAttribute('href', `#/s/${encodeURIComponent(card.agentId)}`);
    element.card = card;
    if (card.status === 'closed') setThumbnail(element);
    return element;
  }

  void repeat(signal, 1500, async () => {
    const { agents, installation, fleet } = await call<Listing>(pathOf());
    if (signal.aborted) return;
    for (const { word, grid, section } of sections) {
      const elements = agents.filter(({ card }) => groupOf(card) === word).map(({ card }) => elementFor(card));
      // Replace the children only if they differ, because moving an element takes the focus from
      // it.
      if (elements.length !== grid.children.length || elements.some((element, i) => grid.children[i] !== element))
        grid.replaceChildren(...elements);
      section.hidden = elements.length === 0;
    }
    for (const [id, element] of cards) if (!element.isConnected && cards.delete(id)) setThumbnail(element);
    empty.hidden = agents.some(({ card }) => groupOf(card) !== 'history');
    runners.hidden = !fleet;
    if (fleet) redraw(runners, fleet, () => runnerList(fleet.account, fleet.runners));
    redraw(notice, installation, () => installationNotice(installation));
    const waiting = agents.filter(({ card }) => card.mode === 'pausing').length;
    document.title = waiting ? `(${waiting}) wheelhouse` : 'wheelhouse';
  });

  // Thumbnails are fetched only for visible cards, and at most every 2 s, because each screenshot
  // slows the agent's page.
  const captured = new WeakMap<CardElement, number>();
  void repeat(signal, 300, async () => {
    for (const [id, element] of cards) {
      const { top, bottom } = element.getBoundingClientRect();
      const due =
        Date.now() - (captured.get(element) ?? 0) > 2000 && /^(active|idle)$/.test(element.card?.status ?? '');
      if (!due || document.hidden || bottom < 0 || top > innerHeight) continue;
      captured.set(element, Date.now());
      const picture = await (await request(pathOf(id, '/picture'))).blob();
      if (!signal.aborted) setThumbnail(element, picture);
    }
  });
  signal.addEventListener('abort', () => {
    for (const element of cards.values()) setThumbnail(element);
  });

  return h(
    'main',
    { class: 'overview' },
    h('h1', { class: 'unseen' }, t('allSessions')),
    notice,
    empty,
    ...sections.map(({ section }) => section),
    runners,
  );
}

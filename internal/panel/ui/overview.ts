// The list of sessions, with those that need a person at the top.
import { call, inside, isHosted, linkTo, pathOf, queryOf, request, toast } from './api.ts';
import { CardElement } from './card.ts';
import { arrange, h, icon, redraw, repeat, searchField } from './dom.ts';
import { runnerList } from './runners.ts';
import { t, type Word } from './text.ts';
import type { Card, ClosedPage, Installation, Listing } from './types.ts';

const GROUPS: Word[] = ['needsYou', 'sessions'];
/** The most closed sessions that a listing has. */
const PAGE_OF_CLOSED = 30;

function groupOf({ mode, status, approval }: Card): Word {
  if (status === 'lost') return 'sessions';
  if (approval) return 'needsYou';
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

/** Returns the closed sessions. They are those of the listing until the person searches, or asks for more. */
function closedSection(
  elementFor: (card: Card) => HTMLElement,
  isOpen: (session: string) => boolean,
): { element: HTMLElement; show(listed: Card[]): void } {
  let listed: Card[] = [];
  let found: Card[] | undefined;
  let search = '';
  const grid = h('div', { class: 'grid' });
  const nothing = h('p', { class: 'faint', hidden: true }, t('nothingFound'));
  const more = h('button', { class: 'more', click: () => load(found ?? listed).catch(toast) }, t('showMore'));
  const field = searchField(t('searchClosed'), (text) => {
    [search, found] = [text, undefined];
    if (text) load([]).catch(toast);
    else show(listed);
  });
  const element = h(
    'section',
    { hidden: true, 'aria-label': t('history') },
    h('h2', {}, t('history')),
    field,
    grid,
    nothing,
    more,
  );

  async function load(before: Card[]): Promise<void> {
    const asked = search;
    const page = await call<ClosedPage>(inside(`/api/app/closed${queryOf({ search, skip: before.length })}`));
    if (asked !== search) return;
    found = [...new Map([...before, ...page.cards].map((card) => [card.agentId, card])).values()];
    more.hidden = !page.more;
    nothing.hidden = found.length > 0;
    arrange(grid, found.map(elementFor));
  }

  function show(newest: Card[]): void {
    listed = newest;
    if (search) return;
    if (found) {
      const isListed = new Set(listed.map(({ agentId }) => agentId));
      found = [...listed, ...found.filter(({ agentId }) => !isListed.has(agentId) && !isOpen(agentId))];
      arrange(grid, found.map(elementFor));
      return;
    }
    element.hidden = listed.length === 0;
    more.hidden = listed.length < PAGE_OF_CLOSED;
    nothing.hidden = true;
    arrange(grid, listed.map(elementFor));
  }
  return { element, show };
}

export function overview(signal: AbortSignal): { element: HTMLElement; show(listing: Listing): void } {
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
    element.setAttribute('href', linkTo(card.agentId));
    element.card = card;
    if (card.status === 'closed') setThumbnail(element);
    return element;
  }

  const closed = closedSection(elementFor, (session) => (cards.get(session)?.card?.mode ?? 'off') !== 'off');
  function show({ agents, installation, fleet }: Listing): void {
    const inGroup = (word: Word): Card[] => agents.map(({ card }) => card).filter((card) => groupOf(card) === word);
    for (const { word, grid, section } of sections) {
      arrange(grid, inGroup(word).map(elementFor));
      section.hidden = grid.childElementCount === 0;
    }
    closed.show(inGroup('history'));
    for (const [id, element] of cards) if (!element.isConnected && cards.delete(id)) setThumbnail(element);
    empty.hidden = agents.some(({ card }) => groupOf(card) !== 'history');
    runners.hidden = !fleet;
    if (fleet) redraw(runners, fleet, () => runnerList(fleet.account, fleet.runners));
    redraw(notice, installation, () => installationNotice(installation));
  }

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

  const element = h(
    'main',
    { class: 'overview' },
    h('h1', { class: 'unseen' }, t('allSessions')),
    notice,
    empty,
    ...sections.map(({ section }) => section),
    closed.element,
    runners,
  );
  return { element, show };
}

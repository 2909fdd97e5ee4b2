// One session's page in the panel: its view, the timeline and the files.
import { call, pathOf, toast } from './api.ts';
import { fill, h, icon } from './dom.ts';
import { fileList, filesSection, readFiles } from './files.ts';
import { showModal } from './modals.ts';
import { sessionView } from './session-view.ts';
import { t } from './text.ts';
import { Timeline } from './timeline.ts';
import type { Card, Scene } from './types.ts';

export function sessionPage(id: string, signal: AbortSignal): HTMLElement {
  let downloads = '';
  const page = h('main', { class: 'session' });
  const facts = h('span', { class: 'facts' });
  const endTurn = h('button', { click: () => end(false).catch(toast) }, t('endTurn'));
  const close = h('button', { click: () => confirmClose().catch(toast) }, t('closeSession'));
  const [files, refreshFiles] = filesSection(id);
  const timeline = new Timeline(id, signal, refreshFiles);
  const view = sessionView(id, signal, { page, unknownSession: 'noSuchSession', cardRead, drawn });

  function end(close: boolean): Promise<unknown> {
    return call(pathOf(id, '/end'), { close });
  }

  async function confirmClose(): Promise<void> {
    const lost = (await readFiles(id)).filter(({ goesAtClose }) => goesAtClose);
    const { scene, driving } = view.remote;
    showModal(page, {
      title: t('closeSession'),
      body: [
        Boolean(scene?.controlId) && !driving && h('p', { class: 'warning' }, t('closeUnderDriver')),
        h('p', {}, t('closeWarning')),
        lost.length > 0 && h('p', { class: 'warning' }, t('closeDeletes')),
        lost.length > 0 && fileList(id, lost),
      ],
      confirm: 'closeSession',
      accept: () => end(true),
    });
  }

  function cardRead(card: Card | undefined): void {
    timeline.isOff = card?.record === 'off';
    timeline.draw();
  }

  function drawn(scene: Scene, card: Card | undefined): void {
    close.hidden = scene.mode === 'off';
    endTurn.hidden = !scene.canResume && scene.mode !== 'pausing';
    facts.textContent = [
      card?.policy && t(card.policy === 'managed' ? 'managed' : 'local'),
      card?.profile && `${t('profile')} ${card.profile}`,
    ]
      .filter(Boolean)
      .join(' · ');
    if (downloads !== JSON.stringify(scene.downloads ?? [])) void refreshFiles();
    downloads = JSON.stringify(scene.downloads ?? []);
  }

  const back = h(
    'a',
    { class: 'icon', href: '#/', 'aria-label': t('allSessions'), title: t('allSessions') },
    icon('chevron'),
  );
  fill(
    page,
    h('div', { class: 'heading' }, back, h('h1', {}, id), view.pill, facts, view.wheel),
    view.element,
    h(
      'aside',
      { 'aria-label': t('activity') },
      h('h2', {}, t('activity')),
      timeline.element,
      files,
      h('footer', {}, endTurn, close),
    ),
  );
  return page;
}

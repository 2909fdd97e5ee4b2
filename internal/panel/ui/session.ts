// One session's page: who has control, the live view, the timeline and the files.
import { call, type Failure, pathOf, toast } from './api.ts';
import { approvalsSection } from './approvals.ts';
import { standing } from './card.ts';
import { h, icon, redraw, repeat } from './dom.ts';
import { fileList, filesSection, readFiles } from './files.ts';
import { LiveView } from './live.ts';
import { showModal } from './modals.ts';
import { t, type Word, whyClosed } from './text.ts';
import { Timeline } from './timeline.ts';
import type { Card, Scene } from './types.ts';

const STATUSES: Record<string, Card['status']> = { off: 'closed', idle: 'idle' };

export function sessionPage(id: string, signal: AbortSignal): HTMLElement {
  let card: Card | undefined;
  let isUnknown = false;
  let taking = false;
  let downloads = '';
  const pill = h('span', { class: 'pill', role: 'status' });
  const facts = h('span', { class: 'facts' });
  const banner = h('div', { class: 'banner' });
  const wheel = h('button', {
    class: 'primary',
    hidden: true,
    click: () => (live.remote.driving ? handBack() : take()),
  });
  const endTurn = h('button', { click: () => end(false).catch(toast) }, t('endTurn'));
  const close = h('button', { click: () => confirmClose().catch(toast) }, t('closeSession'));
  const [files, refreshFiles] = filesSection(id);
  const timeline = new Timeline(id, signal, refreshFiles);
  const live: LiveView = new LiveView(id, signal, { changed: draw, leave: () => wheel.focus() });

  async function take(): Promise<void> {
    if (taking) return;
    taking = true;
    draw();
    await live.remote.take();
    taking = false;
    draw();
  }

  // Created outside the dialog, so that the user's note is not lost if the lease expires.
  const note = h('textarea', { rows: '3', maxlength: '4000', placeholder: t('noteHint'), autofocus: true });
  function handBack(): void {
    const own = (live.remote.scene?.downloads ?? []).filter(({ awaitsHandback }) => awaitsHandback);
    const boxes = own.map(({ id }) => h('input', { type: 'checkbox', value: id, checked: true }));
    const accept = async (): Promise<void> => {
      await live.remote.giveBack(
        note.value.trim(),
        boxes.filter(({ checked }) => !checked).map(({ value }) => value),
      );
      note.value = '';
    };
    showModal(page, {
      title: t('handBackTitle'),
      body: [
        h('label', {}, t('note'), note),
        own.length > 0 && h('p', {}, t('shareDownloads')),
        ...own.map(({ name }, i) => h('label', { class: 'choice' }, boxes[i], name)),
      ],
      confirm: 'handBack',
      accept,
    });
  }

  function end(close: boolean): Promise<unknown> {
    return call(pathOf(id, '/end'), { close });
  }

  async function confirmClose(): Promise<void> {
    const lost = (await readFiles(id)).filter(({ goesAtClose }) => goesAtClose);
    const { scene, driving } = live.remote;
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

  function notice(scene: Scene, driving: boolean): Array<Node | false> {
    const { installation, status, message } = card ?? {};
    if (isUnknown) return [icon('flag'), h('p', {}, t('noSuchSession'))];
    if (status === 'closed')
      return [icon('flag'), h('p', {}, h('strong', {}, t('closedHint')), ' ', whyClosed(message ?? ''))];
    if (status === 'lost') return [icon('clock'), h('p', {}, t('lostHint'))];
    if (status === 'preparing')
      return [
        icon('globe'),
        h('p', {}, message),
        h('progress', { max: '100', value: installation?.progress?.toString(), 'aria-label': t('preparing') }),
      ];
    if (status === 'failed') {
      const retry = (): unknown => call(pathOf(id, '/managed-browser/prepare'), { retry: true }).catch(toast);
      return [icon('globe'), h('p', {}, message), Boolean(installation) && h('button', { click: retry }, t('retry'))];
    }
    if (scene.controlId && !driving)
      return [icon('person'), h('p', {}, h('strong', {}, t('human')), scene.holder && ` · ${scene.holder}`)];
    if (scene.request) return [icon('bell'), h('p', {}, h('strong', {}, t('asks')), ' ', scene.request)];
    return scene.mode === 'pausing' && !scene.controlId && !driving ? [icon('clock'), h('p', {}, t('lapsed'))] : [];
  }

  const hint = h('p', { class: 'hint' });
  function draw(): void {
    const lost = card?.status === 'lost';
    // The runner of a session that has closed may be gone, and send no scene.
    const isOver = lost || isUnknown || (card?.status === 'closed' && !live.remote.isConnected);
    const { scene, driving }: { scene?: Scene; driving: boolean } = isOver
      ? { scene: { mode: 'off', generation: 0, canResume: false }, driving: false }
      : live.remote;
    if (!scene) return;
    const status =
      STATUSES[scene.mode] ??
      (scene.tabs?.length || !card || card.status === 'idle' || card.status === 'closed' ? 'active' : card.status);
    let word: Word = driving ? 'you' : standing({ ...scene, status, approval: card?.approval });
    if (lost) word = 'lost';
    else if (!isOver && !live.remote.isConnected) word = 'unknown';
    pill.hidden = isUnknown;
    redraw(pill, word, () => [t(word)]);
    pill.className = `pill ${word}`;
    redraw(wheel, driving, () => [icon('wheel'), t(driving ? 'handBack' : 'takeOver')]);
    close.hidden = scene.mode === 'off';
    wheel.hidden =
      scene.mode === 'off' || (Boolean(scene.controlId) && !driving && !taking && !live.remote.mayHaveTaken);
    page.classList.toggle('closed', scene.mode === 'off');
    wheel.ariaBusy = String(taking);
    endTurn.hidden = !scene.canResume && scene.mode !== 'pausing';
    facts.textContent = [
      card?.policy && t(card.policy === 'managed' ? 'managed' : 'local'),
      card?.profile && `${t('profile')} ${card.profile}`,
    ]
      .filter(Boolean)
      .join(' · ');
    redraw(
      banner,
      [card?.status, card?.message, card?.installation, scene.request, scene.mode, scene.controlId, driving, isUnknown],
      () => notice(scene, driving),
    );
    redraw(hint, driving, () =>
      driving ? [t('driving'), ' ', h('span', { class: 'keys-only' }, t('leaveHint'))] : [],
    );
    page.classList.toggle('driving', driving);
    if (downloads !== JSON.stringify(scene.downloads ?? [])) void refreshFiles();
    downloads = JSON.stringify(scene.downloads ?? []);
  }

  void repeat(signal, 1000, async () => {
    try {
      ({ card } = await call<{ card: Card }>(pathOf(id), undefined, signal));
      isUnknown = false;
    } catch (failure) {
      if ((failure as Failure).code !== 'session_not_found') return;
      [card, isUnknown] = [undefined, true];
    }
    timeline.isOff = card?.record === 'off';
    timeline.draw();
    draw();
  });

  const approvals = approvalsSection(id, signal, () => Boolean(card?.approval));
  const back = h(
    'a',
    { class: 'icon', href: '#/', 'aria-label': t('allSessions'), title: t('allSessions') },
    icon('chevron'),
  );
  const page: HTMLElement = h(
    'main',
    { class: 'session' },
    h('div', { class: 'heading' }, back, h('h1', {}, id), pill, facts, wheel),
    h('div', { class: 'view' }, banner, approvals, live.element, hint),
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

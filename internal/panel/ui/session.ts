// One session's page: who has control, the live view, and the activity.
import { activityList } from './activity.ts';
import { call, pathOf, toast } from './api.ts';
import { standing } from './card.ts';
import { h, icon, redraw, repeat } from './dom.ts';
import { LiveView } from './live.ts';
import { showModal } from './modals.ts';
import { t } from './text.ts';
import type { Activity, Card, Scene } from './types.ts';

const STATUSES: Record<string, Card['status']> = { off: 'closed', idle: 'idle' };

export function sessionPage(id: string, signal: AbortSignal): HTMLElement {
  let card: Card | undefined;
  let taking = false;
  const pill = h('span', { class: 'pill', role: 'status' });
  const facts = h('span', { class: 'facts' });
  const banner = h('div', { class: 'banner' });
  const wheel = h('button', {
    class: 'primary',
    hidden: true,
    click: () => (live.remote.driving ? handBack() : take()),
  });
  const endTurn = h('button', { click: () => end(false) }, t('endTurn'));
  const close = h('button', { click: confirmClose }, t('closeSession'));
  const [activity, showActivity] = activityList(id);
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
    const accept = async (): Promise<boolean> => {
      const done = await live.remote.giveBack(note.value.trim());
      if (done) note.value = '';
      return done;
    };
    showModal(page, {
      title: t('handBackTitle'),
      body: [h('label', {}, t('note'), note)],
      confirm: 'handBack',
      accept,
    });
  }

  function end(close: boolean): Promise<unknown> {
    return call(pathOf(id, '/end'), { close }).catch(toast);
  }

  function confirmClose(): void {
    showModal(page, {
      title: t('closeSession'),
      body: [h('p', {}, t('closeWarning'))],
      confirm: 'closeSession',
      accept: () => end(true),
    });
  }

  function notice(scene: Scene, driving: boolean): Array<Node | false> {
    const { installation, status, message } = card ?? {};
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
    if (scene.request) return [icon('bell'), h('p', {}, h('strong', {}, t('asks')), ' ', scene.request)];
    return scene.mode === 'pausing' && !scene.controlId && !driving ? [icon('clock'), h('p', {}, t('lapsed'))] : [];
  }

  const hint = h('p', { class: 'hint' });
  function draw(): void {
    const lost = card?.status === 'lost';
    const { scene, driving }: { scene?: Scene; driving: boolean } = lost
      ? { scene: { mode: 'off', generation: 0, canResume: false }, driving: false }
      : live.remote;
    if (!scene) return;
    const status =
      STATUSES[scene.mode] ??
      (scene.tabs?.length || !card || card.status === 'idle' || card.status === 'closed' ? 'active' : card.status);
    const word = lost ? 'lost' : driving ? 'you' : standing({ ...scene, status });
    redraw(pill, word, () => [t(word)]);
    pill.className = `pill ${word}`;
    redraw(wheel, driving, () => [icon('wheel'), t(driving ? 'handBack' : 'takeOver')]);
    wheel.hidden = close.hidden = scene.mode === 'off';
    wheel.ariaBusy = String(taking);
    endTurn.hidden = !scene.canResume && scene.mode !== 'pausing';
    facts.textContent = [
      card?.policy && t(card.policy === 'managed' ? 'managed' : 'local'),
      card?.profile && `${t('profile')} ${card.profile}`,
    ]
      .filter(Boolean)
      .join(' · ');
    redraw(banner, [card?.status, card?.message, card?.installation, scene.request, scene.mode, scene.controlId], () =>
      notice(scene, driving),
    );
    redraw(hint, driving, () =>
      driving ? [t('driving'), ' ', h('span', { class: 'keys-only' }, t('leaveHint'))] : [],
    );
    page.classList.toggle('driving', driving);
    document.title = `${scene.mode === 'pausing' ? '(1) ' : ''}${id} · wheelhouse`;
  }

  void repeat(signal, 1000, async () => {
    const record = await call<{ card: Card; activity: Activity[] }>(pathOf(id));
    if (signal.aborted) return;
    card = record.card;
    showActivity(record.activity);
    draw();
  });

  const back = h(
    'a',
    { class: 'icon', href: '#/', 'aria-label': t('allSessions'), title: t('allSessions') },
    icon('chevron'),
  );
  const page: HTMLElement = h(
    'main',
    { class: 'session' },
    h('div', { class: 'heading' }, back, h('h1', {}, id), pill, facts, wheel),
    h('div', { class: 'view' }, banner, live.element, hint),
    h('aside', { 'aria-label': t('activity') }, h('h2', {}, t('activity')), activity, h('footer', {}, endTurn, close)),
  );
  return page;
}

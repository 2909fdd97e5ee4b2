// What the panel and the card in a chat both show of a session: who has control, the agent's request,
// its approvals and the live view.
import { call, type Failure, pathOf, toast } from './api.ts';
import { approvalsSection } from './approvals.ts';
import { standing } from './card.ts';
import { h, icon, redraw, repeat } from './dom.ts';
import { LiveView } from './live.ts';
import { showModal } from './modals.ts';
import type { Remote } from './remote.ts';
import { t, type Word, whyClosed } from './text.ts';
import type { Card, Scene } from './types.ts';

const STATUSES: Record<string, Card['status']> = { off: 'closed', idle: 'idle' };

interface Owner {
  /** The element around the view. It gets the dialogs, and the classes "closed" and "driving". */
  page: HTMLElement;
  /** What to say of a session that the runner does not know. */
  unknownSession: Word;
  /** Called after each reading of the session's card, which an unknown session lacks. */
  cardRead(card: Card | undefined): void;
  drawn?(scene: Scene, card: Card | undefined): void;
}

interface SessionView {
  /** Says who has control. */
  pill: HTMLElement;
  /** The button that takes over or hands back. */
  wheel: HTMLElement;
  element: HTMLElement;
  remote: Remote;
}

export function sessionView(id: string, signal: AbortSignal, owner: Owner): SessionView {
  const { page } = owner;
  let card: Card | undefined;
  let isUnknown = false;
  let taking = false;
  const pill = h('span', { class: 'pill', role: 'status' });
  const banner = h('div', { class: 'banner' });
  const wheel = h('button', {
    class: 'primary',
    hidden: true,
    click: () => (live.remote.driving ? handBack() : take()),
  });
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

  function notice(scene: Scene, driving: boolean): Array<Node | false> {
    const { installation, status, message } = card ?? {};
    if (isUnknown) return [icon('flag'), h('p', {}, t(owner.unknownSession))];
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
    wheel.hidden =
      scene.mode === 'off' || (Boolean(scene.controlId) && !driving && !taking && !live.remote.mayHaveTaken);
    page.classList.toggle('closed', scene.mode === 'off');
    wheel.ariaBusy = String(taking);
    redraw(
      banner,
      [card?.status, card?.message, card?.installation, scene.request, scene.mode, scene.controlId, driving, isUnknown],
      () => notice(scene, driving),
    );
    redraw(hint, driving, () =>
      driving ? [t('driving'), ' ', h('span', { class: 'keys-only' }, t('leaveHint'))] : [],
    );
    page.classList.toggle('driving', driving);
    owner.drawn?.(scene, card);
  }

  void repeat(signal, 1000, async () => {
    try {
      ({ card } = await call<{ card: Card }>(pathOf(id), undefined, signal));
      isUnknown = false;
    } catch (failure) {
      if ((failure as Failure).code !== 'session_not_found') return;
      [card, isUnknown] = [undefined, true];
    }
    owner.cardRead(card);
    draw();
  });

  const approvals = approvalsSection(id, signal, () => Boolean(card?.approval));
  const element = h('div', { class: 'view' }, banner, approvals, live.element, hint);
  return { pill, wheel, element, remote: live.remote };
}

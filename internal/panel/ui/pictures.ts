// Steps through the pictures of a timeline.
import { toast } from './api.ts';
import { fill, h, iconButton } from './dom.ts';
import { showModal } from './modals.ts';
import { headingOf, pictureOf, timeOf } from './step-row.ts';
import { t } from './text.ts';
import type { Timeline } from './timeline.ts';
import type { Step } from './types.ts';

const withPictures = (timeline: Timeline): Step[] =>
  timeline.steps.filter(({ kind, picture }) => picture && kind === 'call');

/** Returns the newest picture before a step, for which it reads as many older steps as it must. */
async function pictureBefore(timeline: Timeline, id: number): Promise<Step | undefined> {
  const find = (): Step | undefined => withPictures(timeline).findLast((step) => step.id < id);
  while (!find() && timeline.hasOlder) await timeline.loadOlder();
  return find();
}

/** Shows the picture of a step or, without one, the newest. */
export async function showPictures(timeline: Timeline, id: number = Number.POSITIVE_INFINITY): Promise<void> {
  const first = await pictureBefore(timeline, id + 1).catch(() => undefined);
  if (!first) return toast(t('noPictures'));
  let shown = first;
  const image = h('img', { alt: t('screenshot') });
  const caption = h('div', { role: 'status' });
  const later = (): Step | undefined => withPictures(timeline).find((step) => step.id > shown.id);
  const goBack = async (): Promise<void> => show(await pictureBefore(timeline, shown.id).catch(() => undefined));
  const [back, forward] = [
    iconButton('back', t('earlier'), goBack),
    iconButton('forward', t('later'), () => show(later())),
  ];

  function show(step: Step | undefined): void {
    shown = step ?? shown;
    image.src = pictureOf(timeline.session, shown);
    fill(
      caption,
      h('p', {}, headingOf(shown)),
      h('small', {}, [timeOf(shown.at), shown.url].filter(Boolean).join(' · ')),
    );
    // A disabled button would lose the focus, and with it the arrow keys.
    back.ariaDisabled = String(withPictures(timeline)[0]?.id === shown.id && !timeline.hasOlder);
    forward.ariaDisabled = String(!later());
  }
  show(first);
  const body = [image, h('div', { class: 'stepper' }, back, caption, forward)];
  const dialog = showModal(timeline.element, { title: t('pictures'), body, confirm: 'done', onlyConfirm: true });
  dialog.classList.add('wide');
  dialog.addEventListener('keydown', ({ key }) => ({ ArrowLeft: back, ArrowRight: forward })[key]?.click());
}

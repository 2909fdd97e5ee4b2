// Tells the person, on every page of the panel, which agents want them and what they still have control of.
import { call, linkTo, pathOf } from './api.ts';
import { standing } from './card.ts';
import { h, icon, redraw, repeat } from './dom.ts';
import { heldSessions, holds, renewHolds } from './holds.ts';
import { t } from './text.ts';
import type { Card, Listing } from './types.ts';

const MAX_BANNERS = 3;
/** The requests of which the person has been notified, as long as they are open. */
let notified = new Set<string>();

const wantOf = ({ request, approval }: Card): string | undefined => request ?? approval;

const canNotify = (): boolean => 'Notification' in window;

/** Returns the button that asks for the permission to notify, unless that has been decided. */
export function notifyButton(): HTMLElement | false {
  const click = async (): Promise<void> => {
    button.hidden = (await Notification.requestPermission()) !== 'default';
  };
  const button = h('button', { class: 'quiet', click }, t('notifyMe'));
  return canNotify() && Notification.permission === 'default' && button;
}

function notify(waiting: Card[], shown: string | undefined): void {
  const keyOf = (card: Card): string => JSON.stringify([card.agentId, wantOf(card)]);
  for (const card of waiting) {
    const isInView = card.agentId === shown && document.hasFocus();
    if (!wantOf(card) || notified.has(keyOf(card)) || isInView || !canNotify() || Notification.permission !== 'granted')
      continue;
    try {
      const notification = new Notification(`${card.agentName} · ${t(standing(card))}`, {
        body: wantOf(card),
        tag: card.agentId,
      });
      notification.onclick = () => {
        focus();
        location.hash = linkTo(card.agentId);
      };
    } catch {
      // Chrome on Android notifies only through a service worker. The banner and the title remain.
    }
  }
  notified = new Set(waiting.map(keyOf));
}

function banner(session: string, heading: string, text?: string): HTMLElement {
  const link = h('a', { class: 'button', href: linkTo(session) }, t('openSession'));
  return h(
    'div',
    { class: 'banner' },
    icon('bell'),
    h('p', {}, h('strong', {}, `${session} · ${heading}`), ' ', text),
    link,
  );
}

/** Follows the list of sessions, and passes each new one to `use`. `shown` is the session whose page this is. */
export function attention(
  shown: string | undefined,
  signal: AbortSignal,
  use?: (listing: Listing) => void,
): HTMLElement {
  const element = h('div', { class: 'attention', role: 'status' });
  let waiting: Card[] = [];
  function draw(): void {
    const held = heldSessions().filter((session) => session !== shown);
    const others = waiting.filter(({ agentId }) => agentId !== shown).slice(0, MAX_BANNERS);
    redraw(element, [held, others.map((card) => [card.agentId, standing(card), wantOf(card)])], () => [
      ...held.map((session) => banner(session, t('you'), t('stillHeld'))),
      ...others.map((card) => banner(card.agentId, t(standing(card)), wantOf(card))),
    ]);
    document.title = `${waiting.length > 0 ? `(${waiting.length}) ` : ''}${shown ? `${shown} · ` : ''}wheelhouse`;
  }
  holds.addEventListener('change', draw, { signal });
  void repeat(signal, 1500, async () => {
    renewHolds();
    const listing = await call<Listing>(pathOf(), undefined, signal);
    waiting = listing.agents
      .map(({ card }) => card)
      .filter((card) => card.mode === 'pausing' || standing(card) === 'approving');
    notify(waiting, shown);
    draw();
    use?.(listing);
  });
  draw();
  return element;
}

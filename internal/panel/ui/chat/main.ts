// The entry point of the card in a chat, which is an MCP App: one session's view, in a host's frame.
import panelStyles from '../../static/panel.css';
import { connection, toast, toasts } from '../api.ts';
import { fill, h, icon, iconButton } from '../dom.ts';
import { holds, releaseHolds } from '../holds.ts';
import { sessionView } from '../session-view.ts';
import { languageOf, t } from '../text.ts';
import { setTransport } from '../transport.ts';
import type { CardStart } from '../types.gen.ts';
import { activity, isIdle, noteUse, stopPolling, watchActivity } from './activity.ts';
import cardStyles from './chat.css';
import { submitFormsByScript } from './forms.ts';
import { askHost, type HostContext, notifyHost, onHost, type ToolResult } from './host.ts';
import { CARD_KEY, toolTransport } from './tool-transport.ts';

const root = document.documentElement;
const showing = new AbortController();
const context: HostContext = {};
let hasResult = false;

function applyContext(change: HostContext): void {
  Object.assign(context, change);
  root.style.colorScheme = context.theme ?? '';
  root.lang = languageOf(context.locale ?? navigator.language) === 'zh' ? 'zh-CN' : 'en';
  const hasFixedHeight = context.displayMode === 'fullscreen' || Boolean(context.containerDimensions?.height);
  root.classList.toggle('fixed-height', hasFixedHeight);
}

async function openPanel(url: string): Promise<void> {
  const { isError } = await askHost<{ isError?: boolean }>('ui/open-link', { url }).catch(() => ({ isError: true }));
  if (isError) toast(`${t('openYourself')} ${url}`, 30_000);
}

async function toggleFullScreen(): Promise<void> {
  const wanted = context.displayMode === 'fullscreen' ? 'inline' : 'fullscreen';
  const { mode } = await askHost<{ mode: string }>('ui/request-display-mode', { mode: wanted });
  applyContext({ displayMode: mode });
}

function notice(text: string, button?: HTMLElement): HTMLElement {
  return h('div', { class: 'notice' }, icon('wheel'), h('p', {}, text), button);
}

function showNotice(text: string, panelUrl?: string): void {
  const link = panelUrl
    ? h('button', { class: 'primary', click: () => openPanel(panelUrl) }, t('openPanel'))
    : undefined;
  fill(document.body, notice(text, link), toasts);
}

/** Stops all polling, and gives up control. An agent that was waiting stays paused. */
function stop(): Promise<void> {
  showing.abort();
  stopPolling();
  holds.addEventListener('change', releaseHolds); // a takeover may still be on its way
  return releaseHolds();
}

function showSession({ session, panelUrl }: CardStart, token: string): void {
  const expired = (): void => {
    void stop();
    showNotice(t('cardExpired'), panelUrl);
  };
  setTransport(toolTransport(session, token, expired));
  watchActivity();

  const page = h('main', { class: 'session' });
  let updatedAt: number | undefined;
  const { pill, wheel, element } = sessionView(session, showing.signal, {
    page,
    unknownSession: 'notOpenYet',
    cardRead(card) {
      if (card?.updatedAt !== updatedAt) noteUse();
      updatedAt = card?.updatedAt;
    },
  });
  const heading = h(
    'div',
    { class: 'heading' },
    pill,
    h('span', { class: 'facts' }, session),
    iconButton('outside', t('openPanel'), () => openPanel(panelUrl)),
    context.availableDisplayModes?.includes('fullscreen') &&
      iconButton('expand', t('fullScreen'), () => toggleFullScreen().catch(toast)),
    wheel,
  );
  fill(page, heading, element);
  // The card cannot save a file, so a download's link leads to the panel.
  page.addEventListener('click', (event) => {
    if (!(event.target as Element).closest('a[download]')) return;
    event.preventDefault();
    void openPanel(panelUrl);
  });

  const paused = notice(t('cardPaused'), h('button', { class: 'primary', click: noteUse }, t('watchAgain')));
  paused.hidden = true;
  activity.addEventListener('change', () => {
    page.hidden = isIdle;
    paused.hidden = !isIdle;
    if (!isIdle) return;
    for (const dialog of page.querySelectorAll('dialog')) dialog.close();
    void releaseHolds();
  });
  const offline = h('p', { class: 'offline', role: 'status' });
  connection.addEventListener('offline', () => fill(offline, t('cardOffline')));
  connection.addEventListener('online', () => fill(offline));
  fill(document.body, offline, page, paused, toasts);
}

function showResult({ _meta, isError, content }: ToolResult): void {
  if (hasResult) return;
  hasResult = true;
  const start = _meta?.[CARD_KEY] as CardStart | undefined;
  if (!start) showNotice((isError && content?.[0]?.text) || t('cardUnsupported'));
  else if (!start.token) showNotice(t('cardOnFleet'), start.panelUrl);
  else showSession(start, start.token);
}

async function connect(): Promise<void> {
  const { hostContext } = await askHost<{ hostContext?: HostContext }>('ui/initialize', {
    appInfo: { name: 'wheelhouse', version: '1' },
    appCapabilities: { availableDisplayModes: ['inline', 'fullscreen'] },
    protocolVersion: '2026-01-26',
  });
  applyContext(hostContext ?? {});
  notifyHost('ui/notifications/initialized');
  new ResizeObserver(() => {
    if (root.classList.contains('fixed-height')) return;
    notifyHost('ui/notifications/size-changed', { height: Math.ceil(document.body.getBoundingClientRect().height) });
  }).observe(document.body);
}

document.head.append(h('style', {}, panelStyles, cardStyles));
submitFormsByScript();
onHost('ui/notifications/host-context-changed', applyContext);
onHost('ui/notifications/tool-result', showResult);
onHost('ui/notifications/tool-cancelled', () => hasResult || showNotice(t('cardExpired')));
onHost('ui/resource-teardown', stop);
connect().catch(() => showNotice(t('cardUnsupported')));

// The panel's entry point: the header, and routing between its pages.
import { adminPage } from './admin.ts';
import { askCaller, connection, isHosted, toasts } from './api.ts';
import { attention, notifyButton } from './attention.ts';
import { fill, h } from './dom.ts';
import { overview } from './overview.ts';
import { secretsPage } from './secrets.ts';
import { sessionPage } from './session.ts';
import { showSSOFailure, signInPage, signOut } from './signin.ts';
import { languageOf, t } from './text.ts';
import type { Caller } from './types.ts';

let showing: AbortController | undefined;
let signedIn = true;
/** What a fleet's server last said of this browser's login. It is empty in a local panel. */
let caller: Caller = {};
const offline = h('p', { class: 'offline', role: 'status' });

function sessionInAddress(): string | undefined {
  try {
    return location.hash.startsWith('#/s/') ? decodeURIComponent(location.hash.slice(4)) : undefined;
  } catch {
    return undefined;
  }
}

function show(): void {
  showing?.abort();
  showing = new AbortController();
  const { signal } = showing;
  const language = languageOf(localStorage.getItem('language') ?? navigator.language);
  document.documentElement.lang = language === 'zh' ? 'zh-CN' : 'en';
  const other = language === 'zh' ? 'en' : 'zh-CN';
  const click = (): void => {
    localStorage.setItem('language', other);
    show();
  };
  const id = sessionInAddress();
  const isOnSecrets = location.hash === '#/secrets';
  const isAdmin = signedIn && Boolean(caller.admin);
  const hasSessions = signedIn && (!isAdmin || Boolean(caller.account));
  const isOnAdmin = isAdmin && (location.hash === '#/admin' || !hasSessions);
  const list = hasSessions && !id && !isOnSecrets && !isOnAdmin ? overview(signal) : undefined;
  function page(): HTMLElement {
    if (!signedIn) return signInPage(signal, caller.ssoUrl);
    if (isOnAdmin) return adminPage(caller, signal);
    return id ? sessionPage(id, signal) : (list?.element ?? secretsPage());
  }
  if (!hasSessions) document.title = 'wheelhouse';
  fill(
    document.body,
    h(
      'header',
      {},
      h('a', { class: 'brand', href: '#/' }, h('img', { src: '/icon.svg', alt: '' }), 'wheelhouse'),
      h(
        'nav',
        {},
        hasSessions && notifyButton(),
        hasSessions && isAdmin && h('a', { class: 'button quiet', href: '#/admin' }, t('adminPage')),
        hasSessions && h('a', { class: 'button quiet', href: '#/secrets' }, t('secrets')),
        h('button', { class: 'quiet', lang: other, click }, t('otherLanguage')),
        signedIn && h('button', { class: 'quiet', click: signOut }, t('signOut')),
      ),
    ),
    offline,
    hasSessions && attention(id, signal, list?.show),
    page(),
    toasts,
  );
}

async function showForCaller(): Promise<void> {
  caller = (await askCaller()) ?? caller;
  show();
}

for (const state of ['online', 'offline', 'signedout']) {
  connection.addEventListener(state, () => {
    offline.textContent = state === 'offline' ? t(isHosted() ? 'offlineHosted' : 'offline') : '';
    if (state === 'offline' || signedIn === (state === 'online')) return;
    signedIn = state === 'online';
    void showForCaller();
  });
}
addEventListener('hashchange', show);
void showForCaller().then(showSSOFailure);

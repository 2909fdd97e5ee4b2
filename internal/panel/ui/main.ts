// The panel's entry point: the header, and routing between its pages.
import { connection, isHosted, toasts } from './api.ts';
import { attention, notifyButton } from './attention.ts';
import { fill, h } from './dom.ts';
import { overview } from './overview.ts';
import { secretsPage } from './secrets.ts';
import { sessionPage } from './session.ts';
import { signInPage, signOut } from './signin.ts';
import { languageOf, t } from './text.ts';

let showing: AbortController | undefined;
let signedIn = true;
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
  const list = signedIn && !id && !isOnSecrets ? overview(signal) : undefined;
  if (!signedIn) document.title = 'wheelhouse';
  fill(
    document.body,
    h(
      'header',
      {},
      h('a', { class: 'brand', href: '#/' }, h('img', { src: '/icon.svg', alt: '' }), 'wheelhouse'),
      h(
        'nav',
        {},
        signedIn && notifyButton(),
        signedIn && h('a', { class: 'button quiet', href: '#/secrets' }, t('secrets')),
        h('button', { class: 'quiet', lang: other, click }, t('otherLanguage')),
        signedIn && h('button', { class: 'quiet', click: signOut }, t('signOut')),
      ),
    ),
    offline,
    signedIn && attention(id, signal, list?.show),
    !signedIn ? signInPage(signal) : id ? sessionPage(id, signal) : (list?.element ?? secretsPage()),
    toasts,
  );
}

for (const state of ['online', 'offline', 'signedout']) {
  connection.addEventListener(state, () => {
    offline.textContent = state === 'offline' ? t(isHosted() ? 'offlineHosted' : 'offline') : '';
    if (state === 'offline' || signedIn === (state === 'online')) return;
    signedIn = state === 'online';
    show();
  });
}
addEventListener('hashchange', show);
show();

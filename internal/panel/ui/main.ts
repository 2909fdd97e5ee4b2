// The panel: its frame, and which page it shows.
import { call, connection, pathOf, toasts } from './api.ts';
import { fill, h, icon, repeat } from './dom.ts';
import { overview } from './overview.ts';
import { sessionPage } from './session.ts';
import { languageOf, t } from './text.ts';

let showing: AbortController | undefined;
let signedIn = true;
const offline = h('p', { class: 'offline', role: 'status' });

function signInPage(signal: AbortSignal): HTMLElement {
  void repeat(signal, 1500, () => call(pathOf())); // a login in another tab serves this one too
  return h(
    'main',
    { class: 'overview' },
    h(
      'div',
      { class: 'empty' },
      icon('wheel'),
      h('h1', {}, t('signedOut')),
      h('p', {}, t('signedOutHint')),
      h('code', {}, 'wheelhouse panel'),
    ),
  );
}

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
  fill(
    document.body,
    h(
      'header',
      {},
      h('a', { class: 'brand', href: '#/' }, h('img', { src: '/icon.svg', alt: '' }), 'wheelhouse'),
      h('button', { class: 'quiet', lang: other, click }, t('otherLanguage')),
    ),
    offline,
    !signedIn ? signInPage(signal) : id ? sessionPage(id, signal) : overview(signal),
    toasts,
  );
}

for (const state of ['online', 'offline', 'signedout']) {
  connection.addEventListener(state, () => {
    offline.textContent = state === 'offline' ? t('offline') : '';
    if (state === 'offline' || signedIn === (state === 'online')) return;
    signedIn = state === 'online';
    show();
  });
}
addEventListener('hashchange', show);
show();

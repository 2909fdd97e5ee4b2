// The sign-in page. A local panel uses a link from the terminal, and a fleet's panel uses a token.
import { call, connection, inside, isHosted, pathOf, toast, toasts } from './api.ts';
import { h, icon, repeat } from './dom.ts';
import { t } from './text.ts';

function tokenForm(): HTMLElement {
  const token = h('input', {
    type: 'password',
    name: 'token',
    autocomplete: 'current-password',
    required: true,
    'aria-label': t('token'),
    placeholder: 'whp_…',
  });
  async function submit(event: Event): Promise<void> {
    event.preventDefault();
    const response = await fetch('/login', {
      method: 'POST',
      body: JSON.stringify({ token: token.value.trim() }),
    }).catch(() => undefined);
    if (!response?.ok)
      return toast(t(response?.status === 401 ? 'wrongToken' : response?.status === 403 ? 'agentsToken' : 'unsent'));
    toasts.replaceChildren();
    localStorage.setItem('key', (await response.json()).key);
    connection.dispatchEvent(new Event('online'));
  }
  return h('form', { class: 'login', submit }, token, h('button', { class: 'primary' }, t('signIn')));
}

export function signInPage(signal: AbortSignal): HTMLElement {
  // Watch for a login in another tab, which is valid for this tab too.
  let tried = localStorage.getItem('key');
  void repeat(signal, 500, async () => {
    const key = localStorage.getItem('key');
    if (key !== tried) await call(pathOf());
    tried = key;
  });
  const words = isHosted()
    ? [
        h('h1', {}, t('signIn')),
        tokenForm(),
        h('p', {}, t('signInHint')),
        h('code', {}, 'wheelhouse admin account login NAME'),
      ]
    : [h('h1', {}, t('signedOut')), h('p', {}, t('signedOutHint')), h('code', {}, 'wheelhouse panel')];
  return h('main', { class: 'overview' }, h('div', { class: 'empty' }, icon('wheel'), ...words));
}

export async function signOut(): Promise<void> {
  await call(inside('/logout'), {}).then(() => location.reload(), toast);
}

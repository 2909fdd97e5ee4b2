// The sign-in page. A local panel uses a link from the terminal, and a fleet's panel uses a token
// or single sign-on.
import { call, connection, inside, isHosted, pathOf, toast, toasts } from './api.ts';
import { askOtherTabs } from './browser-tabs.ts';
import { h, icon, repeat } from './dom.ts';
import { heldSessions, releaseHolds, setHold } from './holds.ts';
import { showModal } from './modals.ts';
import { t, type Word } from './text.ts';

// The login cookie is scoped to a secret path, whose key arrives in the URL after login. The key is
// kept in localStorage because, unlike a cookie, that is not shared with other ports of the host.
const query = new URLSearchParams(location.search);
const key = query.get('key');
if (key) localStorage.setItem('key', key);
/** The code of the error with which a sign-in through an OpenID provider has just failed, if one has. */
const ssoFailure = query.get('failure');
history.replaceState(null, '', `/${location.hash}`);

const REFUSALS: Record<number, Word> = {
  401: 'wrongToken',
  403: 'agentsToken',
  413: 'wrongToken',
  429: 'tooManyTries',
};

const SSO_FAILURES = new Map<string, Word>([
  ['forbidden', 'ssoNoAccount'],
  ['runner_busy', 'tooManyTries'],
  ['server_unavailable', 'ssoUnavailable'],
]);

/** Says why the sign-in that led to this page failed, if it did. */
export function showSSOFailure(): void {
  if (ssoFailure) toast(t(SSO_FAILURES.get(ssoFailure) ?? 'ssoFailed'), 60_000);
}

function ssoLink(url: string): HTMLElement {
  const href = `${url}?${new URLSearchParams({ page: location.hash })}`;
  return h('a', { class: 'button primary', href }, t('signInWithSSO'));
}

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
    if (!response?.ok) return toast(t(REFUSALS[response?.status ?? 0] ?? 'unsent'));
    toasts.replaceChildren();
    localStorage.setItem('key', (await response.json()).key);
    connection.dispatchEvent(new Event('online'));
  }
  return h('form', { class: 'login', submit }, token, h('button', { class: 'primary' }, t('signIn')));
}

export function signInPage(signal: AbortSignal, ssoUrl?: string): HTMLElement {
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
        ssoUrl && ssoLink(ssoUrl),
        tokenForm(),
        h('p', {}, t('signInHint')),
        h('code', {}, 'wheelhouse admin account login NAME'),
      ]
    : [h('h1', {}, t('signedOut')), h('p', {}, t('signedOutHint')), h('code', {}, 'wheelhouse panel')];
  // Signing out removes the key. So if there is one, something else has ended the login.
  const ended = [
    tried && t(isHosted() ? 'loginEndedHosted' : 'loginEnded'),
    heldSessions().length > 0 && t('controlEnded'),
  ];
  for (const session of heldSessions()) setHold(session, undefined);
  const why = h(
    'div',
    { class: 'banner', role: 'alert' },
    Boolean(tried) && h('p', {}, ended.filter(Boolean).join(' ')),
  );
  return h('main', { class: 'overview' }, why, h('div', { class: 'empty' }, icon('wheel'), ...words));
}

async function endLogin(): Promise<void> {
  await Promise.all([releaseHolds(), askOtherTabs('release')]);
  await call(inside('/logout'), {});
  localStorage.removeItem('key');
  location.reload();
}

export async function signOut(): Promise<void> {
  const sessions = [...heldSessions(), ...(await askOtherTabs('ask'))];
  if (sessions.length === 0) {
    endLogin().catch(toast);
    return;
  }
  const body = [h('p', {}, h('strong', {}, sessions.join(', '))), h('p', {}, t('signOutWarning'))];
  showModal(document.body, { title: t('signOut'), body, confirm: 'signOut', accept: endLogin });
}

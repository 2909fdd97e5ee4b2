// The admin's page: the state of a fleet, with the acts that cut off a runner, a browser or an account.
import { adminTable, type Table } from './admin-table.ts';
import { call, Failure, inside, remove, toast } from './api.ts';
import { h, icon, repeat } from './dom.ts';
import { showModal } from './modals.ts';
import { runnerPill } from './runners.ts';
import { t, type Word } from './text.ts';
import type {
  AccountInfo,
  AdminTokenInfo,
  AuditEvent,
  Caller,
  LoginInfo,
  PlacedItem,
  PoolInfo,
  Runner,
} from './types.ts';

const REFRESH_MS = 3000;

/** Returns the URL of an admin's route, with each part of its path escaped. */
const adminPath = (...parts: string[]): string => inside(`/api/admin/${parts.map(encodeURIComponent).join('/')}`);

const timeOf = (at: string): HTMLElement =>
  h('time', { datetime: at }, new Date(at).toLocaleString(document.documentElement.lang));

const strong = (text: string): HTMLElement => h('strong', {}, text);

/** Returns a button for an act on the named subject. With a warning, the admin must confirm the act. */
type ActButton = (label: Word, subject: string, act: () => Promise<unknown>, warning?: Word) => HTMLElement;

const runnerTable = (button: ActButton): Table<Runner> => ({
  title: 'runners',
  columns: ['name', 'state', 'pool', 'sessions', 'version'],
  cells: ({ name, state, pool = '', sessions, maxSessions, version = '' }) => [
    strong(name),
    runnerPill(state),
    pool,
    `${sessions} / ${maxSessions}`,
    version,
  ],
  buttons({ name, state }) {
    const set = (act: string) => (): Promise<unknown> => call(adminPath('runners', name, act), {});
    return [
      // A runner that is offline or too old has that state even if it is also draining.
      state !== 'online' && button('enable', name, set('enable')),
      state !== 'draining' && state !== 'disabled' && button('drain', name, set('drain')),
      state !== 'disabled' && button('disable', name, set('disable'), 'disableWarning'),
      button('revoke', name, () => remove(adminPath('runners', name)), 'revokeRunnerWarning'),
    ];
  },
});

/** Replaces an account's tokens or a pool's join string, and shows the new one with that hint. */
type Rotate = (kind: 'accounts' | 'pools', name: string, hint: Word) => Promise<void>;

const poolTable = (button: ActButton, rotate: Rotate): Table<PoolInfo> => ({
  title: 'pools',
  columns: ['name', 'runnersOnline', 'sessions', 'poolProfiles'],
  cells: ({ name, online, runners, sessions, capacity, profiles }) => [
    strong(name),
    `${online} / ${runners}`,
    `${sessions} / ${capacity}`,
    String(profiles),
  ],
  buttons: ({ name, hasJoinString }) => [
    hasJoinString && button('revokeJoin', name, () => rotate('pools', name, 'newJoinHint'), 'revokeJoinWarning'),
  ],
});

const accountTable = (button: ActButton, rotate: Rotate): Table<AccountInfo> => ({
  title: 'accounts',
  columns: ['name', 'sessions', 'loginTokens', 'runners'],
  cells: ({ name, sessions, quota, logins, runners, pools = [] }) => [
    strong(name),
    `${sessions} / ${quota.sessions}`,
    String(logins),
    [...runners, ...pools.map((pool) => `${t('pool')} ${pool}`)].join(', ') || t('allRunners'),
  ],
  buttons: ({ name }) => [
    button('revokeTokens', name, () => rotate('accounts', name, 'newTokenHint'), 'revokeTokensWarning'),
  ],
});

const sessionTable: Table<PlacedItem> = {
  title: 'sessions',
  columns: ['name', 'account', 'runner', 'state'],
  cells: ({ name, account, runner, lost }) => [strong(name), account, runner, runnerPill(lost ? 'offline' : 'online')],
};

const loginTable = (button: ActButton): Table<LoginInfo> => ({
  title: 'signIns',
  columns: ['id', 'account', 'person', 'device', 'time'],
  cells: ({ id, account, person = '', device, at }) => [strong(id), account, person, device, timeOf(at)],
  buttons: ({ id, account }) => [
    button('revoke', id, () => remove(adminPath('accounts', account, 'logins', id)), 'revokeLoginWarning'),
  ],
});

const tokenTable = (button: ActButton): Table<AdminTokenInfo> => ({
  title: 'admins',
  columns: ['id', 'name', 'device', 'time'],
  cells: ({ id, name, device = t('adminToken'), at }) => [strong(id), name, device, timeOf(at)],
  buttons: ({ id, device }) => [
    button('revoke', id, () => remove(adminPath('tokens', id)), device ? 'revokeAdminWarning' : 'revokeTokenWarning'),
  ],
});

const auditTable: Table<AuditEvent> = {
  title: 'auditTrail',
  columns: ['time', 'actor', 'act', 'account', 'subject', 'detail'],
  cells: ({ at, actor, act, account = '', subject = '', detail = '', failure }) => [
    timeOf(at),
    actor,
    act,
    account,
    subject,
    h('span', {}, detail, failure && h('span', { class: 'refusal' }, ` ${failure}`)),
  ],
};

export function adminPage({ admin = '', account }: Caller, signal: AbortSignal): HTMLElement {
  const problem = h('div', { class: 'banner', role: 'alert' });

  const button: ActButton = (label, subject, act, warning) => {
    const accept = (): Promise<void> => act().then(read);
    const click = (): void => {
      if (!warning) return void accept().catch(toast);
      const body = [h('p', {}, strong(subject)), h('p', {}, t(warning))];
      showModal(page, { title: t(label), body, confirm: label, accept });
    };
    const name = `${t(label)} ${subject}`;
    return h('button', { 'aria-label': name, 'data-key': name, click }, t(label));
  };

  const rotate: Rotate = async (kind, name, hint) => {
    const { token } = await call<{ token: string }>(adminPath(kind, name, 'rotate'), {});
    const body = [h('p', {}, strong(name)), h('p', {}, t(hint)), h('code', {}, token)];
    showModal(page, { title: t('newToken'), body, confirm: 'dismissToken', onlyConfirm: true });
  };

  function section<Item extends object>(route: string, table: Table<Item>, isOldestFirst = false) {
    const { element, show } = adminTable(table);
    const load = async (): Promise<void> => {
      const items = await call<Item[]>(adminPath(route), undefined, signal);
      show(isOldestFirst ? items.reverse() : items);
    };
    return { element, load };
  }
  const sections = [
    section('runners', runnerTable(button)),
    section('pools', poolTable(button, rotate)),
    section('accounts', accountTable(button, rotate)),
    section('sessions', sessionTable),
    section('logins', loginTable(button)),
    section('tokens', tokenTable(button)),
    section('audit', auditTable, true),
  ];

  async function read(): Promise<void> {
    try {
      await Promise.all(sections.map(({ load }) => load()));
      problem.replaceChildren();
    } catch (failure) {
      // A lost connection is shown above every page.
      if (failure instanceof Failure && failure.code !== 'unsent') problem.replaceChildren(h('p', {}, failure.message));
    }
  }

  const back = h('a', { class: 'icon', href: '#/', 'aria-label': t('allSessions') }, icon('chevron'));
  const page: HTMLElement = h(
    'main',
    { class: 'overview admin' },
    h('div', { class: 'heading' }, account && back, h('h1', {}, t('adminPage')), h('span', { class: 'facts' }, admin)),
    problem,
    ...sections.map(({ element }) => element),
  );
  void repeat(signal, REFRESH_MS, read);
  return page;
}

// The list of an account's runners in a fleet.
import { h } from './dom.ts';
import { t } from './text.ts';
import type { Runner } from './types.ts';

const TONES: Record<Runner['state'], string> = {
  online: 'ok',
  offline: '',
  'too-old': 'error',
  disabled: '',
  draining: 'lapse',
  installing: 'preparing',
  failed: 'error',
};

export const runnerPill = (state: Runner['state']): HTMLElement =>
  h('span', { class: `pill ${TONES[state]}` }, t(`runner-${state}`));

function row({ name, state, sessions, maxSessions, version, installation }: Runner): HTMLElement {
  const progress = installation.progress === undefined ? '' : ` ${installation.progress}%`;
  const detail =
    state === 'failed' ? installation.error : state === 'installing' ? installation.message + progress : version;
  return h(
    'li',
    {},
    h('strong', {}, name),
    runnerPill(state),
    h('p', {}, detail),
    maxSessions > 0 && h('span', {}, `${t('yourSessions')} ${sessions}`),
  );
}

export function runnerList(account: string, runners: Runner[]): Node[] {
  return [
    h('h2', {}, `${t('runners')} · ${account}`),
    runners.length ? h('ul', { class: 'runners' }, ...runners.map(row)) : h('p', {}, t('noRunners')),
  ];
}

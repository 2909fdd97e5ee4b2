// The page on which a person adds and removes secrets. No route gives a value back.
import { call, inside, remove, toast } from './api.ts';
import { fill, h, icon } from './dom.ts';
import { showModal } from './modals.ts';
import { t, type Word } from './text.ts';
import type { SecretInfo, SecretList } from './types.ts';

const pathOfSecrets = (): string => inside('/api/app/secrets');

function kindOf({ totp, anyField, isCommand }: SecretInfo): string {
  const kind: Word = totp ? 'oneTimeCode' : anyField ? 'anyFieldKind' : 'password';
  return isCommand ? `${t(kind)} · ${t('fromCommand')}` : t(kind);
}

function showAddModal(page: HTMLElement, existing: SecretInfo[], added: () => Promise<void>): void {
  const plain = { type: 'text', autocomplete: 'off', autocapitalize: 'none', spellcheck: 'false', required: true };
  const replaces = h('p', { class: 'warning', role: 'status' });
  const input = (): void => {
    replaces.textContent = existing.some((secret) => secret.name === name.value.trim()) ? t('replacesSecret') : '';
  };
  const name = h('input', { ...plain, placeholder: 'shop', maxlength: '64', autofocus: true, input });
  const origins = h('input', { ...plain, placeholder: 'https://shop.example', inputmode: 'url' });
  const value = h('input', { type: 'password', autocomplete: 'off', required: true });
  const [totp, anyField] = [h('input', { type: 'checkbox' }), h('input', { type: 'checkbox' })];
  const accept = async (): Promise<void> => {
    await call(pathOfSecrets(), {
      name: name.value.trim(),
      origins: origins.value.split(/[\s,，]+/).filter(Boolean),
      value: value.value,
      totp: totp.checked,
      anyField: anyField.checked,
    });
    value.value = '';
    await added();
  };
  showModal(page, {
    title: t('addSecret'),
    body: [
      h('label', {}, t('secretName'), name),
      replaces,
      h('label', {}, t('secretOrigins'), origins),
      h('label', {}, t('secretValue'), value),
      h('label', { class: 'choice' }, totp, t('isSeed')),
      h('label', { class: 'choice' }, anyField, t('anyField')),
    ],
    confirm: 'save',
    accept,
  });
}

export function secretsPage(): HTMLElement {
  let secrets: SecretInfo[] = [];
  const list = h('ul', { class: 'runners', hidden: true });
  const empty = h('p', { class: 'faint', hidden: true }, t('noSecrets'));

  function item(secret: SecretInfo): HTMLElement {
    const { name, origins, apps = [] } = secret;
    const accept = (): Promise<void> => remove(`${pathOfSecrets()}/${encodeURIComponent(name)}`).then(read);
    const body = [h('p', {}, h('strong', {}, name)), h('p', {}, t('removeSecretWarning'))];
    const click = (): unknown => showModal(page, { title: t('removeSecret'), body, confirm: 'remove', accept });
    return h(
      'li',
      {},
      h('strong', {}, name),
      h('span', { class: 'pill' }, kindOf(secret)),
      h('p', {}, [...origins, ...apps].join(', ')),
      h('button', { 'aria-label': `${t('remove')} ${name}`, click }, t('remove')),
    );
  }
  async function read(): Promise<void> {
    ({ secrets } = await call<SecretList>(pathOfSecrets()));
    fill(list, ...secrets.map(item));
    [list.hidden, empty.hidden] = [secrets.length === 0, secrets.length > 0];
  }
  read().catch(toast);

  const add = h(
    'button',
    { class: 'primary', click: () => showAddModal(page, secrets, read) },
    icon('plus'),
    t('addSecret'),
  );
  const back = h('a', { class: 'icon', href: '#/', 'aria-label': t('allSessions') }, icon('chevron'));
  const page: HTMLElement = h(
    'main',
    { class: 'overview secrets' },
    h('div', { class: 'heading' }, back, h('h1', {}, t('secrets')), h('span', { class: 'facts' }), add),
    h('p', {}, t('secretsHint')),
    list,
    empty,
  );
  return page;
}

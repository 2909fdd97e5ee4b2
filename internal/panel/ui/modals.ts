// Modal dialogs: the panel's own, and those that stand in for the remote page's JavaScript dialogs,
// pickers and file choosers.
import { base64Of, h, icon } from './dom.ts';
import { loadFailure, t, type Word } from './text.ts';
import type { Action, Chooser, Dialog, LoginPrompt, Picker } from './types.ts';

const MAX_FILE_BYTES = 25 * 2 ** 20;

/** Sends an action. It rejects if that failed. */
export type Act = <T = unknown>(action: Action) => Promise<T>;

interface Modal {
  title: string;
  body: Array<Node | string | false>;
  /** The message key of the main button. Without it, the dialog has only Cancel. */
  confirm?: Word;
  /** These are called for the main button, and for Cancel. If one throws, the dialog stays, and shows why. */
  accept?: () => unknown;
  dismiss?: () => unknown;
  /** Omits the Cancel button. */
  onlyConfirm?: boolean;
  /** Leaves the rest of the panel usable, for a question that a page can repeat for ever. */
  isInline?: boolean;
}

/** Does a dialog's work, and then closes it. Meanwhile the dialog shows that it is busy. */
async function finish(dialog: HTMLDialogElement, work: (() => unknown) | undefined): Promise<void> {
  if (dialog.ariaBusy === 'true') return;
  const problem = dialog.querySelector('.cause') as HTMLElement;
  [dialog.ariaBusy, problem.textContent] = ['true', ''];
  try {
    await work?.();
    dialog.close();
  } catch (failure) {
    problem.textContent = loadFailure((failure as Error).message);
  }
  dialog.ariaBusy = 'false';
}

/** Opens a dialog. Closing or removing the element calls neither accept nor dismiss. */
export function showModal(
  parent: HTMLElement,
  { title, body, confirm, accept, dismiss, onlyConfirm, isInline }: Modal,
): HTMLDialogElement {
  const finishWith =
    (work: Modal['accept']) =>
    (event: Event): void => {
      event.preventDefault();
      void finish(dialog, work);
    };
  const keydown = (event: KeyboardEvent): unknown => isInline && event.key === 'Escape' && finishWith(dismiss)(event);
  const buttons = h(
    'footer',
    {},
    h('progress', { 'aria-label': t('sending') }),
    !onlyConfirm && h('button', { type: 'button', click: finishWith(dismiss) }, t('cancel')),
    confirm && h('button', { class: 'primary', autofocus: true }, t(confirm)),
  );
  const dialog: HTMLDialogElement = h(
    'dialog',
    {
      'aria-label': title,
      class: isInline && 'inline',
      close: () => dialog.remove(),
      cancel: finishWith(dismiss),
      keydown,
    },
    h(
      'form',
      { submit: finishWith(accept) },
      h('h2', {}, title),
      ...body,
      h('p', { class: 'cause', role: 'alert' }),
      buttons,
    ),
  );
  parent.append(dialog);
  if (isInline) dialog.show();
  else dialog.showModal();
  return dialog;
}

export function dialogModal(
  parent: HTMLElement,
  { id, type, message, defaultValue }: Dialog,
  site: string,
  act: Act,
): HTMLDialogElement {
  const field = h('input', { value: defaultValue, 'aria-label': message, autofocus: true });
  return showModal(parent, {
    title: `${t('pageSays')} · ${site}`,
    body: [h('p', { class: 'quoted' }, type === 'beforeunload' ? t('leavePage') : message), type === 'prompt' && field],
    confirm: 'ok',
    onlyConfirm: type === 'alert',
    isInline: true,
    accept: () => act({ kind: 'dialog', id, accept: true, text: field.value }),
    dismiss: () => act({ kind: 'dialog', id, accept: false }),
  });
}

export function loginModal(parent: HTMLElement, { id, origin }: LoginPrompt, act: Act): HTMLDialogElement {
  // The panel's own saved token must not be filled in for another site.
  const username = h('input', { autocomplete: 'off', autocapitalize: 'none', autofocus: true });
  const password = h('input', { type: 'password', autocomplete: 'new-password' });
  return showModal(parent, {
    title: `${t('signIn')} · ${origin}`,
    body: [h('label', {}, t('username'), username), h('label', {}, t('password'), password)],
    confirm: 'signIn',
    isInline: true,
    accept: () => act({ kind: 'login', id, username: username.value, password: password.value }),
  });
}

export function pickerModal(
  parent: HTMLElement,
  { ref, kind, label, value, options, min, max, step }: Picker,
  act: Act,
): HTMLDialogElement {
  const title = label || t('choose');
  if (!options) {
    const field = h('input', { type: kind, value, min, max, step, 'aria-label': title, autofocus: true });
    return showModal(parent, {
      title,
      body: [field],
      confirm: 'ok',
      accept: () => act({ kind: 'choose', ref, text: field.value }),
    });
  }
  const rows = options.flatMap(({ label, group, disabled, hidden, selected }, index) => {
    const click = (): Promise<void> => finish(dialog, () => selected || act({ kind: 'choose', ref, index }));
    const row = h(
      'button',
      { type: 'button', role: 'option', 'aria-selected': String(selected), disabled, autofocus: selected, click },
      label,
    );
    if (selected) row.append(icon('check'));
    return [
      group && group !== options[index - 1]?.group ? h('h3', { role: 'presentation' }, group) : undefined,
      !hidden && row,
    ];
  });
  const keydown = (event: KeyboardEvent): void => {
    const choices = [...dialog.querySelectorAll<HTMLElement>('[role=option]:enabled')];
    const at = choices.indexOf(event.target as HTMLElement);
    const byLetter = [...choices.slice(at + 1), ...choices].find((row) =>
      row.textContent?.toLowerCase().startsWith(event.key),
    );
    const place = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: choices.length - 1 }[event.key];
    const next = place === undefined ? byLetter : choices[place];
    if (next) event.preventDefault();
    next?.focus();
  };
  const dialog = showModal(parent, {
    title,
    body: [h('div', { role: 'listbox', 'aria-label': title, keydown }, ...rows)],
  });
  return dialog;
}

export function chooserModal(parent: HTMLElement, { id, multiple }: Chooser, act: Act): HTMLDialogElement {
  const upload = async (): Promise<void> => {
    const chosen = [...(field.files ?? [])];
    if (chosen.reduce((sum, file) => sum + file.size, 0) > MAX_FILE_BYTES) throw new Error(t('tooLarge'));
    const files = await Promise.all(
      chosen.map(async (file) => ({ name: file.name, mimeType: file.type, data: await base64Of(file) })),
    );
    await act({ kind: 'files', id, files });
  };
  const change = async (): Promise<void> => {
    await finish(dialog, upload);
    field.value = ''; // after a failure, the same file can be chosen again
  };
  const field = h('input', { type: 'file', multiple, 'aria-label': t('chooseFile'), change });
  act<{ accept: string | null }>({ kind: 'accept', id }).then(
    ({ accept }) => field.setAttribute('accept', accept ?? ''),
    () => undefined, // the field then takes any file
  );
  const dialog = showModal(parent, {
    title: t('chooseFile'),
    body: [field],
    isInline: true,
    dismiss: () => act({ kind: 'files', id, files: [] }),
  });
  return dialog;
}

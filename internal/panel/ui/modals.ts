// Modal dialogs: the panel's own, and those that stand in for the remote page's JavaScript dialogs,
// pickers and file choosers.
import { toast } from './api.ts';
import { h, icon } from './dom.ts';
import { t, type Word } from './text.ts';
import type { Action, Chooser, Dialog, Picker } from './types.ts';

const MAX_FILE_BYTES = 25 * 2 ** 20;

type Act = (action: Action) => unknown;

interface Modal {
  title: string;
  body: Array<Node | string | false>;
  /** The message key of the main button. Without it, the dialog has only Cancel. */
  confirm?: Word;
  /** Called when the main button is pressed. If it returns false, the dialog stays open. */
  accept?: () => unknown;
  dismiss?: () => unknown;
  /** Omits the Cancel button. */
  onlyConfirm?: boolean;
}

/**
 * Opens a modal dialog. Removing the element from the document calls neither accept nor dismiss.
 */
export function showModal(
  parent: HTMLElement,
  { title, body, confirm, accept, dismiss, onlyConfirm }: Modal,
): HTMLDialogElement {
  let busy = false;
  const submit = async (event: Event): Promise<void> => {
    event.preventDefault();
    if (busy) return;
    busy = true;
    if ((await accept?.()) !== false) dialog.close('accepted');
    busy = false;
  };
  const close = (): void => {
    dialog.remove();
    if (dialog.returnValue !== 'accepted') dismiss?.();
  };
  const buttons = h(
    'footer',
    {},
    !onlyConfirm && h('button', { type: 'button', click: () => dialog.close() }, t('cancel')),
    confirm && h('button', { class: 'primary', autofocus: true }, t(confirm)),
  );
  const dialog: HTMLDialogElement = h(
    'dialog',
    { 'aria-label': title, close },
    h('form', { submit }, h('h2', {}, title), ...body, buttons),
  );
  parent.appendChild(dialog).showModal();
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
    accept: () => void act({ kind: 'dialog', id, accept: true, text: field.value }),
    dismiss: () => act({ kind: 'dialog', id, accept: false }),
  });
}

export function pickerModal(
  parent: HTMLElement,
  { ref, kind, label, value, options }: Picker,
  act: Act,
): HTMLDialogElement {
  const title = label || t('choose');
  if (!options) {
    const field = h('input', { type: kind, value, 'aria-label': title, autofocus: true });
    return showModal(parent, {
      title,
      body: [field],
      confirm: 'ok',
      accept: () => void act({ kind: 'choose', ref, text: field.value }),
    });
  }
  const rows = options.flatMap(({ label, group, disabled, hidden, selected }, index) => {
    const click = (): void => {
      dialog.close('accepted');
      if (!selected) act({ kind: 'choose', ref, index });
    };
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

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^data:.*?(,|$)/, ''));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

export function chooserModal(parent: HTMLElement, { id, multiple }: Chooser, act: Act): HTMLDialogElement {
  const change = async (): Promise<void> => {
    const chosen = [...(field.files ?? [])];
    if (chosen.reduce((sum, file) => sum + file.size, 0) > MAX_FILE_BYTES) return toast(t('tooLarge'));
    const files = await Promise.all(
      chosen.map(async (file) => ({ name: file.name, mimeType: file.type, data: await base64Of(file) })),
    );
    await act({ kind: 'files', id, files });
    dialog.close('accepted');
  };
  const field = h('input', {
    type: 'file',
    multiple,
    'aria-label': t('chooseFile'),
    change: () => change().catch(toast),
  });
  const dialog = showModal(parent, {
    title: t('chooseFile'),
    body: [field],
    dismiss: () => act({ kind: 'files', id, files: [] }),
  });
  return dialog;
}

// What a session is holding for a person's answer: a request, a control, a question, or a request for a secret.
import { call, type Failure, pathOf, toast } from './api.ts';
import { arrange, h, icon, repeat } from './dom.ts';
import { t, type Word } from './text.ts';
import { transport } from './transport.ts';
import type { Approval, ApprovalList } from './types.ts';

/** How long a new approval ignores its button, so that a second click on the one before cannot approve it. */
const GUARD_MS = 700;

function markedPicture(path: string, mark: NonNullable<Approval['mark']>): HTMLElement {
  const percent = (fraction: number): string => `${fraction * 100}%`;
  const box = h('span', { class: 'marked' });
  Object.assign(box.style, {
    left: percent(mark.x),
    top: percent(mark.y),
    width: percent(mark.width),
    height: percent(mark.height),
  });
  const image = h('img', { alt: t('markedControl') });
  transport.loadPicture(image, `${path}/picture`);
  return h('figure', {}, image, box);
}

function fieldTable({ fields = [] }: Approval): HTMLElement | false {
  const rows = fields.map(({ name, value }) => h('tr', {}, h('th', { scope: 'row' }, name), h('td', {}, value)));
  return rows.length > 0 && h('table', { 'aria-label': t('fields') }, h('tbody', {}, ...rows));
}

function details(path: string, approval: Approval): Array<Node | false | undefined> {
  const { kind, subject, method, url, mark, isPartial } = approval;
  return [
    Boolean(subject) && h('p', { class: 'subject' }, subject),
    Boolean(url) && h('p', {}, kind === 'secret' && `${t('onlyFor')} `, h('code', {}, method && `${method} `, url)),
    mark && markedPicture(path, mark),
    fieldTable(approval),
    isPartial && h('p', { class: 'warning' }, t('partialRequest')),
  ];
}

function approvalForm(session: string, approval: Approval, answered: () => unknown): HTMLElement {
  const path = pathOf(session, `/approvals/${approval.id}`);
  const isSecret = approval.kind === 'secret';
  const heading = t(`approve-${approval.kind}`);
  const note = h('input', { type: 'text', maxlength: '4000', 'aria-label': t('note'), placeholder: t('note') });
  const value = h('input', {
    type: 'password',
    autocomplete: 'off',
    required: true,
    'aria-label': t('secretValue'),
    placeholder: t('secretValue'),
  });
  const anyField = h('input', { type: 'checkbox' });
  const failure = h('p', { class: 'warning', role: 'alert' });

  async function answer(approve: boolean): Promise<void> {
    const given = approve && isSecret ? { value: value.value, anyField: anyField.checked } : {};
    try {
      await call(path, { approve, note: note.value, ...given });
      value.value = '';
    } catch (error) {
      if ((error as Failure).code === 'not_found') toast(t('approvalGone'));
      else failure.textContent = (error as Error).message;
    }
    answered();
  }
  const submit = (event: Event): void => {
    event.preventDefault();
    if (isSecret) void answer(true); // Enter in a note approves nothing
  };
  const confirm: Word = isSecret ? 'sendSecret' : 'approve';
  const approve = h(
    'button',
    { type: isSecret ? 'submit' : 'button', class: 'primary', disabled: true, click: () => isSecret || answer(true) },
    t(confirm),
  );
  setTimeout(() => approve.removeAttribute('disabled'), GUARD_MS);
  const expiry = new Date(approval.expiresAt).toLocaleTimeString(document.documentElement.lang, { timeStyle: 'short' });
  const rule = approval.rule && `${t(approval.isAdminRule ? 'adminRule' : 'rule')} ${approval.rule}`;
  return h(
    'form',
    { class: 'approval', 'aria-label': heading, submit },
    h('h2', {}, icon('bell'), heading),
    h('div', { class: 'details', tabindex: '0' }, ...details(path, approval)),
    isSecret && value,
    isSecret && h('label', { class: 'choice' }, anyField, t('anyField')),
    failure,
    h(
      'footer',
      {},
      !isSecret && note,
      h('button', { type: 'button', click: () => answer(false) }, t('decline')),
      approve,
    ),
    h('small', {}, [rule, `${t('declinedAt')} ${expiry}`].filter(Boolean).join(' · ')),
  );
}

/** Shows a session's approvals. They are read only while `hasAny` says that there are some, or some are shown. */
export function approvalsSection(session: string, signal: AbortSignal, hasAny: () => boolean): HTMLElement {
  const element = h('section', { class: 'approvals', 'aria-label': t('approvals') });
  let forms = new Map<string, HTMLElement>();
  let readings = 0;
  async function read(): Promise<void> {
    const reading = ++readings;
    const { approvals } = await call<ApprovalList>(pathOf(session, '/approvals'), undefined, signal);
    if (reading !== readings) return;
    const formOf = (approval: Approval): HTMLElement =>
      forms.get(approval.id) ?? approvalForm(session, approval, () => read().catch(toast));
    // Only the oldest is shown, so that no form moves under the pointer.
    forms = new Map(approvals.slice(0, 1).map((approval) => [approval.id, formOf(approval)]));
    const more =
      approvals.length > 1 ? [h('p', { class: 'faint' }, `${t('moreApprovals')} ${approvals.length - 1}`)] : [];
    arrange(element, [...forms.values(), ...more]);
  }
  void repeat(signal, 500, async () => (hasAny() || forms.size > 0) && read());
  return element;
}

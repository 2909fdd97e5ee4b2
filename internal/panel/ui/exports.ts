// Saves a session's record to the person's machine.
import { pathOf, request } from './api.ts';
import { h } from './dom.ts';
import { showModal } from './modals.ts';
import { t } from './text.ts';

const SUFFIXES = { script: '.js', test: '.spec.js', zip: '.zip', html: '.html' };
type Format = keyof typeof SUFFIXES;

/** The export is read first, so that a refusal is shown, and is not saved as a file. */
async function save(session: string, format: Format): Promise<void> {
  const response = await request(pathOf(session, `/export?format=${format}`), undefined, undefined, 10 * 60_000);
  const href = URL.createObjectURL(await response.blob());
  h('a', { href, download: session + SUFFIXES[format] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function showExports(parent: HTMLElement, session: string): void {
  const formats = Object.keys(SUFFIXES) as Format[];
  const radios = formats.map((value, i) => h('input', { type: 'radio', name: 'format', value, checked: i === 0 }));
  const choices = formats.map((format, i) =>
    h(
      'label',
      { class: 'choice' },
      radios[i],
      h('span', {}, t(`export-${format}`), h('small', {}, t(`export-${format}-hint`))),
    ),
  );
  const accept = (): Promise<void> => save(session, radios.find(({ checked }) => checked)?.value as Format);
  showModal(parent, { title: t('export'), body: choices, confirm: 'save', accept });
}

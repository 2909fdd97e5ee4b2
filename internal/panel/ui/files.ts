// A session's downloads and outputs, with links that save them to the person's machine.
import { call, pathOf } from './api.ts';
import { h, icon, redraw } from './dom.ts';
import { t, whyDownloadFailed } from './text.ts';
import type { DownloadView, FileList, SessionFile } from './types.ts';

/** How many files are listed until the person asks for all. */
const FIRST_FILES = 50;

function sizeOf(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${Math.round(bytes / 1024)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}

function saveLink(session: string, id: string, name: string): HTMLElement {
  return h(
    'a',
    { href: pathOf(session, `/files/${encodeURIComponent(id)}`), download: true, title: t('save') },
    icon('download'),
    h('span', {}, name),
  );
}

export function fileList(session: string, files: SessionFile[]): HTMLElement {
  const item = ({ id, name, size, by }: SessionFile): HTMLElement =>
    h(
      'li',
      {},
      saveLink(session, id, name),
      h('small', {}, by === 'person' ? `${t('byPerson')} · ` : '', sizeOf(size)),
    );
  return h('ul', { class: 'files' }, ...files.map(item));
}

export async function readFiles(session: string): Promise<SessionFile[]> {
  return (await call<FileList>(pathOf(session, '/files'))).files;
}

/** Returns the section of a session's files, and a function that reads them again. */
export function filesSection(session: string): [element: HTMLElement, refresh: () => Promise<void>] {
  const [summary, body] = [h('summary'), h('div', { class: 'scroll' })];
  const element = h('details', { class: 'file-section', hidden: true, open: true }, summary, body);
  let limit = FIRST_FILES;
  let readings = 0;
  const showAll = (): Promise<void> => {
    limit = Number.POSITIVE_INFINITY;
    return refresh();
  };
  async function refresh(): Promise<void> {
    const reading = ++readings;
    const files = await readFiles(session).catch(() => undefined); // the next change tries again
    if (!files || reading !== readings) return;
    element.hidden = files.length === 0;
    summary.textContent = `${t('files')} · ${files.length}`;
    redraw(body, [files, limit], () => [
      fileList(session, files.slice(0, limit)),
      files.length > limit && h('button', { class: 'more', click: showAll }, t('showMore')),
    ]);
  }
  return [element, refresh];
}

/** Describes a download to the person who has control. */
export function downloadItem(session: string, { name, fileId, failure }: DownloadView): HTMLElement {
  if (fileId) return h('li', {}, saveLink(session, fileId, name));
  const cause = /over the limit/.test(failure ?? '') ? t('downloadTooLarge') : whyDownloadFailed(failure ?? '');
  const state = failure
    ? h('span', { class: 'cause' }, `${t('downloadFailed')} ${cause}`)
    : h('small', {}, t('downloading'));
  return h('li', {}, h('span', {}, name), state);
}

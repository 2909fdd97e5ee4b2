// One searchable table of the admin's page.
import { h, redraw, searchField } from './dom.ts';
import { t, type Word } from './text.ts';

/** The most rows that a table draws. A search finds the others. */
const MAX_ROWS = 200;

export type Cell = Node | string | false;

export interface Table<Item> {
  title: Word;
  columns: Word[];
  /** Returns one cell for each column. */
  cells(item: Item): Cell[];
  buttons?(item: Item): Array<HTMLElement | false>;
}

export function adminTable<Item extends object>({
  title,
  columns,
  cells,
  buttons,
}: Table<Item>): {
  element: HTMLElement;
  show(items: Item[]): void;
} {
  let items: Item[] = [];
  let search = '';
  const field = searchField(`${t('searchTable')} ${t(title)}`, (text) => {
    search = text.toLowerCase();
    show(items);
  });
  const count = h('span');
  const body = h('tbody');
  const headings = columns.map((column) => h('th', { scope: 'col' }, t(column)));
  const table = h('table', {}, h('thead', {}, h('tr', {}, ...headings, buttons && h('td'))), body);
  const note = h('p', { class: 'faint' });
  const element = h(
    'section',
    { 'aria-label': t(title) },
    h('div', { class: 'heading' }, h('h2', {}, t(title), ' ', count), field),
    h('div', { class: 'table' }, table),
    note,
  );

  const textOf = (cell: Cell): string => (cell instanceof Node ? (cell.textContent ?? '') : cell || '');
  const matches = (item: Item): boolean => cells(item).some((cell) => textOf(cell).toLowerCase().includes(search));
  const row = (item: Item): HTMLElement =>
    h(
      'tr',
      {},
      ...cells(item).map((cell) => h('td', {}, cell)),
      buttons && h('td', { class: 'acts' }, ...buttons(item)),
    );

  function show(newest: Item[]): void {
    items = newest;
    const found = search ? items.filter(matches) : items;
    const drawn = found.slice(0, MAX_ROWS);
    redraw(body, drawn, () => drawn.map(row));
    count.textContent = `· ${items.length}`;
    table.hidden = found.length === 0;
    note.textContent = found.length === 0 ? t('noRows') : found.length > MAX_ROWS ? t('moreRows') : '';
  }
  return { element, show };
}

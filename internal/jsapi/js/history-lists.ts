// Formats arrays of a tab's requests, console messages and page errors for printing: shortened,
// with the newest page first. The arrays themselves are unchanged, so a cell's code sees every
// item.
import type { MessageData, PageVisit, RequestData } from './types.gen.ts';

const MAX_LINES = 20;
/** The lines of one list share this many characters, but each gets at least MIN_LINE_CHARS. */
const SHARED_CHARS = 2000;
const MIN_LINE_CHARS = 200;

/** An entry's priority. Routine entries are shown only if the whole list fits, or has no others. */
type Weight = 'failure' | 'ordinary' | 'routine';

interface Entry {
  line: string;
  weight: Weight;
  /** What such entries are called in the summary of those left out. */
  plural: string;
  page: PageVisit;
  /** The entry's position in the tab's history, oldest first. */
  index: number;
}

/** Entries from one page that print the same line, and so are merged. */
type Row = [Entry, ...Entry[]];

const entries = new WeakMap<object, Entry>();

const ASSETS = ['script', 'stylesheet', 'image', 'font', 'media', 'manifest', 'texttrack', 'other'];

export function listedRequest<T extends { toJSON(): string }>(request: T, data: RequestData, index: number): T {
  let weight: Weight = 'ordinary';
  let plural = 'other requests';
  if (data.failure || (data.response?.status ?? 0) >= 400) {
    weight = 'failure';
    plural = 'failed requests';
  } else if (data.response && ASSETS.includes(data.resourceType)) {
    weight = 'routine';
    plural = 'scripts, styles, images and the like that loaded';
  }
  entries.set(request, { line: request.toJSON(), weight, plural, page: data.page, index });
  return request;
}

export function listedMessage<T extends { toJSON(): string }>(message: T, data: MessageData, index: number): T {
  const isFailure = data.type === 'error' || data.type === 'assert';
  const isRoutine = data.type === 'debug' || data.type === 'verbose';
  const weight = isFailure ? 'failure' : isRoutine ? 'routine' : 'ordinary';
  entries.set(message, { line: message.toJSON(), weight, plural: `[${data.type}] messages`, page: data.page, index });
  return message;
}

export function listedError(error: Error, data: MessageData, index: number): Error {
  entries.set(error, {
    line: `${error.name}: ${error.message}`,
    weight: 'failure',
    plural: 'errors',
    page: data.page,
    index,
  });
  return error;
}

function mergeRepeats(all: Entry[]): Row[] {
  const rows = new Map<string, Row>();
  for (const entry of all) {
    const key = `${entry.page.number} ${entry.line}`;
    const row = rows.get(key);
    if (row) row.push(entry);
    else rows.set(key, [entry]);
  }
  return [...rows.values()];
}

const newestOf = (row: Row): Entry => row.at(-1) as Entry;

/** Returns the rows that fit. It prefers newer pages, then failures, then newer entries. */
function choose(rows: Row[]): Row[] {
  if (rows.length <= MAX_LINES) return rows;
  const notable = rows.filter(([entry]) => entry.weight !== 'routine');
  const isFailure = ([entry]: Row): number => Number(entry.weight === 'failure');
  const ranked = (notable.length > 0 ? notable : rows).toSorted(
    (a, b) =>
      b[0].page.number - a[0].page.number || isFailure(b) - isFailure(a) || newestOf(b).index - newestOf(a).index,
  );
  const chosen = new Set(ranked.slice(0, MAX_LINES));
  return rows.filter((row) => chosen.has(row));
}

function lineOf(row: Row, maxChars: number): string {
  const { line } = row[0];
  const cut = line.length > maxChars ? `… (${line.length - maxChars} more characters)` : '';
  // A request's line ends with its outcome, which must not be cut off.
  const outcome = cut ? (/ -> [^ ]{1,60}$/.exec(line)?.[0] ?? '') : '';
  return `${line.slice(0, maxChars)}${cut}${outcome}${row.length > 1 ? ` (${row.length} times)` : ''}`;
}

function leftOutLine(left: Entry[], total: number, newestPage: number): string {
  const counts = new Map<string, number>();
  for (const { plural } of left) counts.set(plural, (counts.get(plural) ?? 0) + 1);
  const kinds = [...counts].map(([plural, count]) => `${plural}: ${count}`).join('; ');
  const earlier = left.filter((entry) => entry.page.number !== newestPage).length;
  const pages = earlier > 0 ? `, ${earlier} of them from earlier pages` : '';
  return `Left out: ${left.length} of ${total}${pages} (${kinds}). The array has them all: filter it, or print JSON.stringify() of it`;
}

/**
 * Returns the lines to print for an array, or undefined if any item is not from a tab's history.
 */
export function historyLines(items: unknown[]): string[] | undefined {
  if (!entries.has(items[0] as object)) return undefined;
  const all = Array.from(items, (item) => entries.get(item as object));
  if (!all.every((entry) => entry !== undefined)) return undefined;

  // If the cell has sorted the list or joined two lists, its order is kept.
  const isInOrder = all.every((entry, i) => i === 0 || entry.index > (all[i - 1] as Entry).index);
  const rows = all.length > MAX_LINES ? mergeRepeats(all) : all.map((entry): Row => [entry]);
  const shown = isInOrder ? choose(rows) : rows.slice(0, MAX_LINES);
  const maxChars = Math.max(MIN_LINE_CHARS, Math.floor(SHARED_CHARS / shown.length));
  const pages = [...new Set(all.map((entry) => entry.page.number))].sort((a, b) => b - a);

  const lines: string[] = [];
  if (isInOrder && pages.length > 1) {
    for (const number of pages) {
      const own = shown.filter(([entry]) => entry.page.number === number);
      const url = all.findLast((entry) => entry.page.number === number)?.page.url;
      if (own.length > 0)
        lines.push(`${number === pages[0] ? 'On' : 'Earlier, on'} ${url}:`, ...own.map((row) => lineOf(row, maxChars)));
    }
  } else {
    lines.push(...shown.map((row) => lineOf(row, maxChars)));
  }
  const left = rows.filter((row) => !shown.includes(row)).flat();
  if (left.length > 0) lines.push(leftOutLine(left, all.length, pages[0] as number));
  return lines;
}

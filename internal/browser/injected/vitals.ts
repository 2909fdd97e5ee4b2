// The operations that read a page's Core Web Vitals, for page.profile().

import { nameOf } from './accessible-name.ts';
import { tagOf } from './dom.ts';
import type { ReadVitalsParams, Vital, Vitals } from './operations.gen.ts';
import { quote, textOf } from './text.ts';

interface Shift extends PerformanceEntry {
  value: number;
  hadRecentInput: boolean;
  sources: Array<{ node: Node | null }>;
}

/** The shortest interaction that a browser reports. */
const MIN_DURATION_MS = 16;
/** A layout shift joins a burst if it is within MAX_GAP_MS of its last shift, and MAX_BURST_MS of its first. */
const [MAX_GAP_MS, MAX_BURST_MS] = [1000, 5000];

let interactions: PerformanceEntry[] = [];
let watcher: PerformanceObserver | undefined;

export function watchInteractions(): void {
  interactions = [];
  watcher?.disconnect();
  watcher = new PerformanceObserver((list) => interactions.push(...list.getEntries()));
  watcher.observe({ type: 'event', durationThreshold: MIN_DURATION_MS } as PerformanceObserverInit);
}

function bufferedEntries<T extends PerformanceEntry>(type: string): T[] {
  const observer = new PerformanceObserver(() => undefined);
  observer.observe({ type, buffered: true });
  const entries = observer.takeRecords();
  observer.disconnect();
  return entries as T[];
}

function labelOf(node: Node | null | undefined): string {
  const element = node instanceof Element ? node : node?.parentElement;
  if (!element) return '';
  const text = nameOf(element) || textOf(element).trim();
  return `<${tagOf(element)}>${text ? ` ${quote(text, 50)}` : ''}`;
}

function largestPaint(): Vital | null {
  const paint = bufferedEntries<LargestContentfulPaint>('largest-contentful-paint').at(-1);
  return paint ? { value: paint.startTime, cause: `${labelOf(paint.element)} ${paint.url}`.trim() } : null;
}

function worstBurst(shifts: Shift[]): Vital {
  const sum = (burst: Shift[]): number => burst.reduce((total, shift) => total + shift.value, 0);
  let [worst, burst]: [Shift[], Shift[]] = [[], []];
  for (const shift of shifts) {
    const [first, last] = [burst[0]?.startTime ?? 0, burst.at(-1)?.startTime ?? 0];
    const continues = shift.startTime - last <= MAX_GAP_MS && shift.startTime - first <= MAX_BURST_MS;
    burst = continues ? [...burst, shift] : [shift];
    if (sum(burst) > sum(worst)) worst = burst;
  }
  const moved = labelOf(worst.toSorted((a, b) => b.value - a.value)[0]?.sources[0]?.node);
  return { value: sum(worst), cause: moved && `${moved} moved` };
}

function slowestInteraction(events: PerformanceEventTiming[]): Vital | null {
  const work = (event: PerformanceEventTiming): number => event.processingEnd - event.processingStart;
  // All the events of one click have about the same duration. The one whose listeners ran longest is the cause.
  const longest = Math.max(...events.map((event) => event.duration));
  const [slowest] = events
    .filter((event) => event.duration >= longest - MIN_DURATION_MS)
    .sort((a, b) => work(b) - work(a));
  if (!slowest) return null;
  return { value: longest, cause: `${slowest.name} on ${labelOf(slowest.target) || 'an element that has gone'}` };
}

export function readVitals({ since }: ReadVitalsParams): Vitals {
  const start = since - performance.timeOrigin;
  const isMeasured = (entry: PerformanceEntry): boolean => entry.startTime >= start;
  const events = [...interactions, ...(watcher?.takeRecords() ?? []), ...bufferedEntries('event')];
  watcher?.disconnect();
  const [navigation] = performance.getEntriesByType('navigation') as PerformanceNavigationTiming[];
  return {
    lcp: start <= 0 ? largestPaint() : null,
    firstByteMs: navigation?.responseStart ?? 0,
    cls: worstBurst(
      bufferedEntries<Shift>('layout-shift').filter((shift) => isMeasured(shift) && !shift.hadRecentInput),
    ),
    inp: slowestInteraction(
      events.filter((event) => isMeasured(event) && Reflect.get(event, 'interactionId')) as PerformanceEventTiming[],
    ),
  };
}

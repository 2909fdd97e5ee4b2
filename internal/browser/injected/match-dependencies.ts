// Records what a locator search read that can change without a DOM mutation: styles, and the states
// of controls. match-cache.ts uses the record to tell whether a cached result is still valid.

let recording: Dependencies | undefined;

const VISIBILITY = { visibilityProperty: true };
const checkVisibility: (element: Element, options: object) => boolean = Function.prototype.call.bind(
  Element.prototype.checkVisibility,
);

/**
 * Summarises an element's visibility as a string. For a visible element, this is much faster than
 * reading its computed style.
 */
function appearanceOf(element: Element): string {
  if (checkVisibility(element, VISIBILITY)) return '';
  const { display, visibility } = getComputedStyle(element);
  return `${display} ${visibility}`;
}

export class Dependencies {
  readonly appearances = new Map<Element, string>();
  readonly checks: Array<() => boolean> = [];
  readonly keys = new Set<string>();

  /** Runs a search, and records what it depends on. */
  record<T>(search: () => T): T {
    const outer = recording;
    recording = this;
    try {
      return search();
    } finally {
      recording = outer;
    }
  }

  /** Reports whether every recorded value is still the same. */
  areUnchanged(): boolean {
    for (const [element, appearance] of this.appearances) {
      if (appearanceOf(element) !== appearance) return false;
    }
    return this.checks.every((check) => check());
  }
}

export function dependOnAppearance(element: Element): void {
  if (recording && !recording.appearances.has(element)) recording.appearances.set(element, appearanceOf(element));
}

/** Returns the result of `read`, and records that the current search depends on it. */
export function dependOn<T>(read: () => T): T {
  const value = read();
  recording?.checks.push(() => read() === value);
  return value;
}

/** Records that the current search depends on a list of elements. Each key is recorded only once. */
export function dependOnList(key: string, read: () => Element[]): void {
  if (!recording || recording.keys.has(key)) return;
  recording.keys.add(key);
  const before = read();
  recording.checks.push(() => {
    const now = read();
    return now.length === before.length && now.every((element, i) => element === before[i]);
  });
}

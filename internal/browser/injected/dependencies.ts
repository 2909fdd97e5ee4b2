// What a search read that can change with no DOM mutation: styles, and the states of controls. See matches.ts.

let recording: Dependencies | undefined;

const VISIBILITY = { visibilityProperty: true };
const checkVisibility: (element: Element, options: object) => boolean = Function.prototype.call.bind(
  Element.prototype.checkVisibility,
);

/** Sums up whether an element is drawn. For one that is, this is far quicker than reading its computed style. */
function appearanceOf(element: Element): string {
  if (checkVisibility(element, VISIBILITY)) return '';
  const { display, visibility } = getComputedStyle(element);
  return `${display} ${visibility}`;
}

export class Dependencies {
  readonly appearances = new Map<Element, string>();
  readonly checks: Array<() => boolean> = [];
  readonly keys = new Set<string>();

  /** Runs a search, and notes what it depends on. */
  record<T>(search: () => T): T {
    const outer = recording;
    recording = this;
    try {
      return search();
    } finally {
      recording = outer;
    }
  }

  /** Whether everything that was noted still reads the same. */
  hold(): boolean {
    for (const [element, appearance] of this.appearances) {
      if (appearanceOf(element) !== appearance) return false;
    }
    return this.checks.every((check) => check());
  }
}

export function dependOnAppearance(element: Element): void {
  if (recording && !recording.appearances.has(element)) recording.appearances.set(element, appearanceOf(element));
}

/** Returns what `read` gives, and notes that the search depends on it. */
export function dependOn<T>(read: () => T): T {
  const value = read();
  recording?.checks.push(() => read() === value);
  return value;
}

/** Notes that the search depends on a list of elements. Lists with the same key are noted once. */
export function dependOnList(key: string, read: () => Element[]): void {
  if (!recording || recording.keys.has(key)) return;
  recording.keys.add(key);
  const before = read();
  recording.checks.push(() => {
    const now = read();
    return now.length === before.length && now.every((element, i) => element === before[i]);
  });
}

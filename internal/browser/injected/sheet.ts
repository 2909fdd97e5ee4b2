// The lines of a snapshot, in the form that snapshot.go reads.
import { numberOf } from './marks.ts';

/** Mirrors outline.Flags. */
export const Flag = { inViewport: 1, inDialog: 2, matched: 4, pinned: 8, menu: 16 } as const;

/** Columns, and not a list of objects, since they are much less to parse. */
export class Sheet {
  readonly text: string[] = [];
  readonly depth: number[] = [];
  readonly flags: number[] = [];
  readonly frames: Array<[line: number, element: number]> = [];
  title = '';
  /** Describes the modal that covers the part that was asked for. */
  modal = '';

  add(text: string, depth: number, flags: number = 0): void {
    this.text.push(text);
    this.depth.push(depth);
    this.flags.push(flags);
  }

  /** Says that the last line is that of an iframe. */
  markFrame(element: Element): void {
    this.frames.push([this.text.length - 1, numberOf(element)]);
  }
}

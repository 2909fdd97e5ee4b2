// The lines of a snapshot, in the form that Go decodes.

import type { DocumentSnapshot } from './operations.gen.ts';
import { numberOf } from './refs.ts';

/**
 * SnapshotLines stores lines as parallel arrays, which are much faster to parse than a list of
 * objects.
 */
export class SnapshotLines implements DocumentSnapshot {
  readonly text: string[] = [];
  readonly depth: number[] = [];
  readonly flags: number[] = [];
  readonly frames: Array<[line: number, element: number]> = [];
  title = '';
  /** A description of the modal that covers the requested element, if any. */
  modal = '';

  add(text: string, depth: number, flags: number = 0): void {
    this.text.push(text);
    this.depth.push(depth);
    this.flags.push(flags);
  }

  /** Records that the last line is an iframe's. */
  markFrame(element: Element): void {
    this.frames.push([this.text.length - 1, numberOf(element)]);
  }
}

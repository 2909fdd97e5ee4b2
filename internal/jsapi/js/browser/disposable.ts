// What page.route() and similar methods return: a way to undo that one call.
import type * as API from '../../manifest/api.d.ts';
import { unprinted } from '../repl.ts';

export function disposable(undo: () => Promise<unknown>): API.Disposable {
  let undone: Promise<unknown> | undefined;
  const made = {
    async dispose(): Promise<void> {
      undone ??= undo();
      await undone;
    },
  };
  unprinted.add(made);
  return made;
}

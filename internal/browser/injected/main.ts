// The entry point of the page script. It runs in an isolated world, which the page's changes to
// built-ins do not affect. Go calls wheelhouse([operation, arguments], ...nodes).
//
// The keys of the two tables below are the operation names that Go sends. They include every export
// of the modules that are spread into `operations`.
import { focusedFrame, useClipboard } from './clipboard.ts';
import { cursor } from './cursor.ts';
import { endPass } from './dom.ts';
import * as editing from './editing.ts';
import * as forms from './forms.ts';
import { corners, project } from './geometry.ts';
import { disarm } from './guard.ts';
import { hints } from './hints.ts';
import { inventory } from './inventory.ts';
import { awaitMedia, endPicture, sweep } from './lazy.ts';
import { numberOf } from './marks.ts';
import { noteRevision, rootScanIsCurrent } from './matches.ts';
import { painted, scrolled } from './motion.ts';
import { Obstacle, Refusal } from './outcome.ts';
import { attention } from './person.ts';
import { frameElementPicture, frameOuterPicture } from './picture.ts';
import { aim, aimThrough } from './pointer.ts';
import { follow, type Located, maySeeValues, one, withoutPasswords } from './query.ts';
import * as readers from './read.ts';
import { census, glance, learnRoots, suspects } from './roots.ts';
import { elementsAt, visibleDom } from './scan.ts';
import { modalOverFrame } from './seen.ts';
import { activity } from './settle.ts';
import { snapshot } from './snapshot.ts';
import * as tables from './table-reader.ts';
import { drawn, listTiles, showTile } from './tiles.ts';
import { dropUpload, finishUpload, stageChunk, stageSlice, stagingInput } from './uploads.ts';

type Operation = (args: never, ...nodes: never[]) => unknown;

/** These operations return elements, which Go receives as remote objects. */
const finders: Record<string, Operation> = {
  one: (args: Located) => [one(args)],
  all: (args: Located) => follow(args.steps),
  stagingInput,
  suspects,
};

/** These operations return JSON with one key: value, obstacle (Go retries) or error. */
const operations: Record<string, Operation> = {
  ...forms,
  ...readers,
  ...tables,
  ...editing,
  activity,
  aim,
  aimThrough,
  awaitMedia,
  census,
  corners,
  cursor,
  count: (args: Located) => follow(args.steps).length,
  disarm,
  drawn,
  dropUpload,
  elementsAt,
  endPicture,
  finishUpload,
  focusedFrame,
  frameElementPicture,
  frameOuterPicture,
  glance,
  hints: (args: Located) => (maySeeValues(args.steps) ? withoutPasswords(() => hints(args)) : hints(args)),
  attention,
  inventory,
  hold: (_: unknown, element: Element) => numberOf(element),
  learnRoots,
  listTiles,
  modalOverFrame,
  painted,
  project,
  rootScanIsCurrent,
  scrolled,
  showTile,
  snapshot,
  stageChunk,
  stageSlice,
  sweep,
  useClipboard,
  visibleDom,
};

async function wheelhouse([name, args]: [string, never], ...nodes: never[]): Promise<unknown> {
  try {
    endPass();
    noteRevision((args as { revision?: string } | null)?.revision);
    const finder = finders[name];
    if (finder) return finder(args);
    const result = (operations[name] as Operation)(args, ...nodes);
    // Awaiting a plain value would let the page's microtasks run before the result is serialised.
    return JSON.stringify({ value: result instanceof Promise ? await result : result });
  } catch (thrown) {
    if (thrown instanceof Obstacle) return JSON.stringify({ obstacle: thrown });
    if (thrown instanceof Refusal) return JSON.stringify({ error: thrown });
    throw thrown;
  } finally {
    endPass();
  }
}

Object.defineProperty(globalThis, 'wheelhouse', { value: wheelhouse, configurable: true });

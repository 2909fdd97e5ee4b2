// The entry point of the page script. It runs in an isolated world, which the page's changes to
// built-ins do not affect. Go calls wheelhouse([operation, arguments], ...nodes).
//
// The keys of the two tables below are the operation names that Go sends. They include every export
// of the modules that are spread into `operations`.

import { modalOverFrame } from './appearance.ts';
import { focusedFrame, useClipboard } from './clipboard.ts';
import { cursor } from './cursor.ts';
import { endPass } from './dom.ts';
import * as editing from './editing.ts';
import { NotActionableError, OperationError } from './errors.ts';
import { focusState } from './focus-state.ts';
import * as forms from './forms.ts';
import { corners, project } from './geometry.ts';
import { disarmGuard } from './input-guard.ts';
import { awaitMedia, endScreenshot, sweep } from './lazy-loading.ts';
import { locatorHints } from './locator-hints.ts';
import { rootScanIsCurrent, setRevision } from './match-cache.ts';
import { actionPointInParent, findActionPoint } from './pointer-action.ts';
import { type LocatorArgs, mayReadValueAttribute, resolveAll, resolveOne, withoutPasswords } from './query.ts';
import * as readers from './read.ts';
import { numberOf } from './refs.ts';
import { boundsInParent, elementBounds } from './screenshot.ts';
import { listTiles, showTile, waitForFramePaint } from './screenshot-tiles.ts';
import { activity } from './settle.ts';
import { countRoots, countRootsQuickly, possibleHosts, registerRoots } from './shadow-roots.ts';
import { snapshot } from './snapshot.ts';
import { waitForPaint, waitForScrollEnd } from './stability.ts';
import * as tables from './table-reader.ts';
import { toolSnapshot } from './tool-snapshot.ts';
import { dropUpload, finishUpload, stageChunk, stageSlice, stagingInput } from './uploads.ts';
import { elementsAt, visibleDom } from './visible-dom.ts';

type Operation = (args: never, ...nodes: never[]) => unknown;

/** These operations return elements, which Go receives as remote objects. */
const finders: Record<string, Operation> = {
  one: (args: LocatorArgs) => [resolveOne(args)],
  all: (args: LocatorArgs) => resolveAll(args.steps),
  stagingInput,
  suspects: possibleHosts,
};

/** These operations return JSON with one key: value, obstacle (Go retries) or error. */
const operations: Record<string, Operation> = {
  ...forms,
  ...readers,
  ...tables,
  ...editing,
  activity,
  aim: findActionPoint,
  aimThrough: actionPointInParent,
  awaitMedia,
  census: countRoots,
  corners,
  cursor,
  count: (args: LocatorArgs) => resolveAll(args.steps).length,
  disarm: disarmGuard,
  drawn: waitForFramePaint,
  dropUpload,
  elementsAt,
  endPicture: endScreenshot,
  finishUpload,
  focusedFrame,
  frameElementPicture: elementBounds,
  frameOuterPicture: boundsInParent,
  glance: countRootsQuickly,
  hints: (args: LocatorArgs) =>
    mayReadValueAttribute(args.steps) ? withoutPasswords(() => locatorHints(args)) : locatorHints(args),
  attention: focusState,
  inventory: toolSnapshot,
  hold: (_: unknown, element: Element) => numberOf(element),
  learnRoots: registerRoots,
  listTiles,
  modalOverFrame,
  painted: waitForPaint,
  project,
  rootScanIsCurrent,
  scrolled: waitForScrollEnd,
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
    setRevision((args as { revision?: string } | null)?.revision);
    const finder = finders[name];
    if (finder) return finder(args);
    const result = (operations[name] as Operation)(args, ...nodes);
    // Awaiting a plain value would let the page's microtasks run before the result is serialised.
    return JSON.stringify({ value: result instanceof Promise ? await result : result });
  } catch (thrown) {
    if (thrown instanceof NotActionableError) return JSON.stringify({ obstacle: thrown });
    if (thrown instanceof OperationError) return JSON.stringify({ error: thrown });
    throw thrown;
  } finally {
    endPass();
  }
}

Object.defineProperty(globalThis, 'wheelhouse', { value: wheelhouse, configurable: true });

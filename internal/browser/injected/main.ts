// The entry point of the page script. It runs in an isolated world, which the page's changes to
// built-ins do not affect. Go calls wheelhouse([name, params, located?], ...nodes).
//
// To add an operation, declare it in Go with injected.NewOp or NewElementOp, run `make generate`, and
// export a function of the same name from a module that is spread into `operations` below.

import * as activation from './activation.ts';
import { modalOverFrame } from './appearance.ts';
import { ariaTree } from './aria-tree.ts';
import { focusedFrame, useClipboard } from './clipboard.ts';
import * as cursor from './cursor.ts';
import { endPass } from './dom.ts';
import { dropOn } from './drop.ts';
import * as editing from './editing.ts';
import { NotActionableError, OperationError } from './errors.ts';
import * as focusState from './focus-state.ts';
import * as forms from './forms.ts';
import { corners, project } from './geometry.ts';
import { disarmGuard } from './input-guard.ts';
import { inspect } from './inspect.ts';
import * as lastingLocator from './lasting-locator.ts';
import * as lazyLoading from './lazy-loading.ts';
import * as locatorHints from './locator-hints.ts';
import { rootScanIsCurrent, setRevision } from './match-cache.ts';
import type { Implementations, NoUndeclaredNames } from './operation-checks.ts';
import { type Located, NODE_OPERATIONS, type Operations } from './operations.gen.ts';
import * as overlays from './overlays.ts';
import * as pointerAction from './pointer-action.ts';
import * as read from './read.ts';
import { boundsInParent, elementBounds } from './screenshot.ts';
import { listTiles, showTile, waitForFramePaint } from './screenshot-tiles.ts';
import * as secretTyping from './secret-typing.ts';
import * as settle from './settle.ts';
import * as shadowRoots from './shadow-roots.ts';
import * as snapshot from './snapshot.ts';
import { waitForPaint, waitForScrollEnd } from './stability.ts';
import * as tableReader from './table-reader.ts';
import * as toolSnapshot from './tool-snapshot.ts';
import { dropUpload, finishUpload, stageChunk, stageSlice, stagingInput } from './uploads.ts';
import * as visibleDom from './visible-dom.ts';
import * as vitals from './vitals.ts';

const operations = {
  // Every export of these modules is an operation.
  ...activation,
  ...cursor,
  ...editing,
  ...focusState,
  ...forms,
  ...lastingLocator,
  ...lazyLoading,
  ...locatorHints,
  ...overlays,
  ...pointerAction,
  ...read,
  ...secretTyping,
  ...settle,
  ...shadowRoots,
  ...snapshot,
  ...tableReader,
  ...toolSnapshot,
  ...visibleDom,
  ...vitals,
  // These come from modules that also export helpers.
  ariaTree,
  boundsInParent,
  corners,
  disarmGuard,
  dropOn,
  dropUpload,
  elementBounds,
  finishUpload,
  focusedFrame,
  inspect,
  listTiles,
  modalOverFrame,
  project,
  rootScanIsCurrent,
  showTile,
  stageChunk,
  stageSlice,
  stagingInput,
  useClipboard,
  waitForFramePaint,
  waitForPaint,
  waitForScrollEnd,
} satisfies Implementations;
operations satisfies NoUndeclaredNames<typeof operations>;

type Request = [name: keyof Operations, params: object, located?: Located];

/**
 * Runs an operation, and returns JSON with one key: value, notActionable (Go retries) or error. One of
 * NODE_OPERATIONS that succeeds returns its elements instead, which Go receives as remote objects.
 */
async function wheelhouse([name, params, located]: Request, ...nodes: Node[]): Promise<unknown> {
  try {
    endPass();
    setRevision(located?.revision);
    const operation = operations[name] as (args: object, ...nodes: Node[]) => unknown;
    const result = operation({ ...params, ...located }, ...nodes);
    if (NODE_OPERATIONS.some((other) => other === name)) return result;
    // Awaiting a plain value would let the page's microtasks run before the result is serialised.
    return JSON.stringify({ value: result instanceof Promise ? await result : result });
  } catch (thrown) {
    if (thrown instanceof NotActionableError) return JSON.stringify({ notActionable: thrown });
    if (thrown instanceof OperationError) return JSON.stringify({ error: thrown });
    throw thrown;
  } finally {
    endPass();
  }
}

Object.defineProperty(globalThis, 'wheelhouse', { value: wheelhouse, configurable: true });

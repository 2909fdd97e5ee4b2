// The snapshot operation, which builds the tree and renders it in one of three formats.

import { describeModalOver } from './appearance.ts';
import { writeAria } from './aria-snapshot.ts';
import { assumeNoRoots } from './dom.ts';
import { writeMarkdown } from './markdown.ts';
import { TRANSPARENT_ROLES, writeModelSnapshot } from './model-snapshot.ts';
import { type DocumentSnapshot, Flag, type Located, type SnapshotParams } from './operations.gen.ts';
import { resolveOne } from './query.ts';
import { SnapshotLines } from './snapshot-lines.ts';
import { clean } from './text.ts';
import { buildTree } from './tree.ts';

export function snapshot(request: Located & SnapshotParams): DocumentSnapshot {
  const { steps, format, measure } = request;
  const lines = new SnapshotLines();
  if (!document.documentElement) return lines;
  lines.title = clean(document.title.slice(0, 200));
  if (!request.hasShadowRoots && !steps?.length) assumeNoRoots();
  const findActionable = format === 'model';
  const part = steps?.length ? resolveOne({ steps }) : undefined;
  if (part && format !== 'aria') lines.modal = describeModalOver(part);
  const { root, isTruncated } = buildTree(part, {
    transparent: findActionable ? TRANSPARENT_ROLES : new Set(),
    findActionable,
    measure,
    preferVisual: format !== 'aria',
    panels: request.compact && measure,
  });
  if (findActionable) writeModelSnapshot(root, lines, request);
  else if (format === 'aria') writeAria(root, lines);
  else writeMarkdown(root, lines, request.urls);
  if (isTruncated)
    lines.add(
      '… the rest is not shown: the page is too large. Read a part of it through a locator',
      0,
      Flag.inDialog | Flag.pinned,
    );
  return lines;
}

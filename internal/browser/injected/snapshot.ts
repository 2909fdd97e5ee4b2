// The snapshot operation, which builds the tree and renders it in one of three formats.
import { writeAria } from './aria.ts';
import { assumeNoRoots } from './dom.ts';
import { writeMarkdown } from './markdown.ts';
import { type ModelOptions, TRANSPARENT, writeModel } from './model.ts';
import { one, type Step } from './query.ts';
import { describeModalOver } from './seen.ts';
import { Flag, Sheet } from './sheet.ts';
import { clean } from './text.ts';
import { treeOf } from './tree.ts';

interface Request extends ModelOptions {
  steps: Step[] | null;
  /** Set if the document may have a shadow root that contains an element. */
  rooted: boolean;
  format: 'model' | 'aria' | 'markdown';
}

export function snapshot(request: Request): Sheet {
  const { steps, format, measure } = request;
  const sheet = new Sheet();
  if (!document.documentElement) return sheet;
  sheet.title = clean(document.title.slice(0, 200));
  if (!request.rooted && !steps?.length) assumeNoRoots();
  const probe = format === 'model';
  const part = steps?.length ? one({ steps }) : undefined;
  if (part && format !== 'aria') sheet.modal = describeModalOver(part);
  const { root, cut } = treeOf(part, {
    transparent: probe ? TRANSPARENT : new Set(),
    probe,
    measure,
    asSeen: format !== 'aria',
    panels: request.compact && measure,
  });
  if (probe) writeModel(root, sheet, request);
  else if (format === 'aria') writeAria(root, sheet);
  else writeMarkdown(root, sheet, request.urls);
  if (cut)
    sheet.add(
      '… the rest is not shown: the page is too large. Read a part of it through a locator',
      0,
      Flag.inDialog | Flag.pinned,
    );
  return sheet;
}

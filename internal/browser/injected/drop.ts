// The operation behind locator.drop(), which drops files or data from outside the page.

import { OperationError } from './errors.ts';
import { scrollTo } from './geometry.ts';
import type { DropParams, Located } from './operations.gen.ts';
import { resolveOne } from './query.ts';
import { finishedFiles } from './uploads.ts';

export function dropOn(args: Located & DropParams): void {
  const element = resolveOne(args);
  scrollTo(element);
  const dataTransfer = new DataTransfer();
  for (const file of finishedFiles(args.upload)) dataTransfer.items.add(file);
  for (const [type, text] of Object.entries(args.data ?? {})) dataTransfer.setData(type, text);

  const box = element.getBoundingClientRect();
  const { x, y } = args.position ?? { x: box.width / 2, y: box.height / 2 };
  const init = {
    bubbles: true,
    cancelable: true,
    composed: true,
    clientX: box.x + x,
    clientY: box.y + y,
    dataTransfer,
  };
  const isCancelled = (type: string): boolean => !element.dispatchEvent(new DragEvent(type, init));
  isCancelled('dragenter');
  // An element accepts a drop by cancelling dragover.
  if (isCancelled('dragover')) {
    isCancelled('drop');
    return;
  }
  isCancelled('dragleave');
  throw new OperationError(
    'the drop target did not accept the drop: no dragover listener called preventDefault(). For a file input, use setInputFiles()',
  );
}

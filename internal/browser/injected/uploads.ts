// Stages files for a file input. Go sends each file in chunks, because a CDP message has a size
// limit.
import { OperationError } from './errors.ts';
import type { FinishUploadParams, StageChunkParams, StageSliceParams, UploadParams } from './operations.gen.ts';

/** The chunks of each file, by upload id and then by the file's index in that upload. */
const staged = new Map<string, Blob[][]>();
/**
 * Each upload's staging input, which reads files from disk and then holds the finished ones. It is
 * in no document, so the page cannot see it.
 */
const inputs = new Map<string, HTMLInputElement>();

function decode(base64: string): Uint8Array<ArrayBuffer> {
  const native = (Uint8Array as { fromBase64?(text: string): Uint8Array<ArrayBuffer> }).fromBase64;
  if (native) return native(base64);
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** Keeps a chunk as a Blob, which the browser stores outside the page's heap. */
function stage({ upload, file }: StageChunkParams | StageSliceParams, bytes: BlobPart): void {
  const files = staged.get(upload) ?? [];
  staged.set(upload, files);
  files[file] ??= [];
  files[file].push(new Blob([bytes]));
}

export function stageChunk(args: StageChunkParams): void {
  stage(args, decode(args.data));
}

function inputOf(upload: string): HTMLInputElement {
  const input =
    inputs.get(upload) ?? (document.createElementNS('http://www.w3.org/1999/xhtml', 'input') as HTMLInputElement);
  input.type = 'file';
  inputs.set(upload, input);
  return input;
}

export function stagingInput({ upload }: UploadParams): Element[] {
  return [inputOf(upload)];
}

/**
 * Copies a part of the staging input's file. A plain slice would still refer to the file, which Go
 * is about to remove.
 */
export async function stageSlice(args: StageSliceParams): Promise<void> {
  const source = inputs.get(args.upload)?.files?.[0];
  if (!source) throw new OperationError('the browser did not open its copy of the file. Try again');
  const bytes = await source.slice(args.start, args.end).arrayBuffer();
  if (inputs.has(args.upload)) stage(args, bytes); // it may have been dropped meanwhile
}

export function dropUpload({ upload }: UploadParams): void {
  staged.delete(upload);
  inputs.delete(upload);
}

/**
 * Joins the chunks into files. It fails if the browser had no room for a chunk, which shows only
 * when the Blob is read.
 */
export async function finishUpload({ upload, files }: FinishUploadParams): Promise<void> {
  const chunks = staged.get(upload) ?? [];
  const transfer = new DataTransfer();
  for (const [index, { name, mimeType }] of files.entries()) {
    transfer.items.add(new File(chunks[index] ?? [], name, { type: mimeType }));
  }
  inputOf(upload).files = transfer.files;
  try {
    await new Blob(chunks.flat()).slice(-1).arrayBuffer();
  } catch {
    throw new OperationError(
      'the browser has no room for the files. Close tabs that hold earlier uploads, or upload less at once',
    );
  }
}

export function finishedFiles(upload: string): FileList {
  return inputOf(upload).files as FileList;
}

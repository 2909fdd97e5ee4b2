// Files on their way to a file input. Go sends each in chunks, since a CDP message has a size limit. See upload.go.
import { Refusal } from './outcome.ts';

/** The chunks of each file, by the id of its upload and then by its place in that upload. */
const staged = new Map<string, Blob[][]>();

function decode(base64: string): Uint8Array<ArrayBuffer> {
  const native = (Uint8Array as { fromBase64?(text: string): Uint8Array<ArrayBuffer> }).fromBase64;
  if (native) return native(base64);
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}

/** Keeps a chunk as a Blob, which the browser stores outside the page's heap. */
export function stageChunk({ upload, file, data }: { upload: string; file: number; data: string }): void {
  const files = staged.get(upload) ?? [];
  staged.set(upload, files);
  files[file] ??= [];
  files[file].push(new Blob([decode(data)]));
}

export function dropUpload({ upload }: { upload: string }): void {
  staged.delete(upload);
}

export function stagedChunks(upload: string, file: number): Blob[] {
  return staged.get(upload)?.[file] ?? [];
}

/** Fails if the browser had no room for a chunk. It gives no sign of that until the Blob is read. */
export async function checkUpload({ upload }: { upload: string }): Promise<void> {
  try {
    await new Blob((staged.get(upload) ?? []).flat()).slice(-1).arrayBuffer();
  } catch {
    throw new Refusal('the browser has no room for the files. Close tabs that hold earlier uploads, or upload less at once');
  }
}

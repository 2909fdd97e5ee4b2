// agent.pdf, which reads PDF files. The runner does the work: see internal/pdf.

import type * as API from '../manifest/api.d.ts';
import { requireString } from './arguments.ts';
import { expose } from './browser/expose.ts';
import * as generated from './browser/members.gen.ts';
import { call, exchange } from './host.ts';
import { bufferOf } from './platform/buffer.ts';
import { screenshots } from './repl.ts';

function fileParams(path: unknown, options?: API.PdfPassword): { path: string; password?: string } {
  if (ArrayBuffer.isView(path)) {
    throw new TypeError("agent.pdf takes a path. Save the bytes first: require('node:fs').writeFileSync(path, bytes)");
  }
  const password = options?.password;
  return {
    path: requireString(path, 'the path'),
    password: password === undefined ? undefined : requireString(password, 'the password'),
  };
}

/** Returns the pages as one string, such as "1-3,7". The runner validates the numbers. */
function pageList(pages: unknown): string | undefined {
  if (pages === undefined) return undefined;
  const items = Array.isArray(pages) ? pages : [pages];
  if (items.length === 0 || !items.every((item) => typeof item === 'number' || typeof item === 'string')) {
    throw new TypeError("pages must be page numbers, as in [1, 3], or ranges, as in '1-3,7'. Leave it out to read all");
  }
  return items.join(',');
}

export class Pdf implements API.Pdf {
  text(path: string, options?: API.PdfText): Promise<string> {
    return call('pdf.text', { ...fileParams(path, options), pages: pageList(options?.pages) });
  }

  async screenshot(path: string, pageNumber: number, options?: API.PdfPassword): Promise<Uint8Array> {
    const file = fileParams(path, options);
    if (!Number.isSafeInteger(pageNumber)) {
      throw new TypeError(
        'agent.pdf.screenshot takes a path and the number of one page, as in agent.pdf.screenshot(path, 1)',
      );
    }
    const [, png] = await exchange('pdf.screenshot', { ...file, page: pageNumber });
    const image = bufferOf(png);
    screenshots.add(image);
    return image;
  }
}
expose(Pdf, generated.Pdf, 'agent.pdf');

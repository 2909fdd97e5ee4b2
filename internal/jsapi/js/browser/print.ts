// Converts the options of page.pdf() to the parameters of CDP's Page.printToPDF.
import type * as API from '../../manifest/api.d.ts';

/** The width and height of each paper format, in inches. */
const PAPERS: Record<string, [number, number]> = {
  letter: [8.5, 11],
  legal: [8.5, 14],
  tabloid: [11, 17],
  ledger: [17, 11],
  a0: [33.1, 46.8],
  a1: [23.4, 33.1],
  a2: [16.54, 23.4],
  a3: [11.7, 16.54],
  a4: [8.27, 11.7],
  a5: [5.83, 8.27],
  a6: [4.13, 5.83],
};
const PER_INCH: Record<string, number> = { px: 96, in: 1, cm: 2.54, mm: 25.4 };

function inches(length: string | number): number {
  const [, amount, unit = 'px'] = /^([\d.]+)\s*(px|in|cm|mm)?$/.exec(String(length)) ?? [];
  if (!amount)
    throw new TypeError(`${JSON.stringify(length)} is not a length. Give pixels, or a string in px, in, cm or mm`);
  return Number(amount) / (PER_INCH[unit] as number);
}

export function printParams({ path: _, format, width, height, margin, ...rest }: API.Print = {}): object {
  const paper = PAPERS[(format ?? 'Letter').toLowerCase()];
  if (!paper)
    throw new TypeError(
      `there is no paper format ${JSON.stringify(format)}. They are Letter, Legal, Tabloid, Ledger and A0 to A6`,
    );
  const { top = 0, right = 0, bottom = 0, left = 0 } = (margin ?? {}) as Record<string, string | number>;
  return {
    ...rest,
    // As in Playwright, a format takes priority over a width and a height.
    paperWidth: format || width === undefined ? paper[0] : inches(width),
    paperHeight: format || height === undefined ? paper[1] : inches(height),
    marginTop: inches(top),
    marginRight: inches(right),
    marginBottom: inches(bottom),
    marginLeft: inches(left),
  };
}

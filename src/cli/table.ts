import stringWidth from 'string-width';
import { printable } from './output.ts';

type Cell = string | number | null | undefined;

/** Lines up by display width, in which a Korean syllable counts for two. */
export function table(header: string[], rows: Cell[][], whenEmpty: string): string[] {
  if (rows.length === 0) return [whenEmpty];
  const cells = [header, ...rows].map((row) => row.map((cell) => printable(String(cell ?? '-'))));
  const widths = header.map((_, column) =>
    cells.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? '')), 0),
  );
  return cells.map((row) =>
    row
      .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell)))
      .join('  ')
      .trimEnd(),
  );
}

function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

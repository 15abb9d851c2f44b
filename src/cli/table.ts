import stringWidth from 'string-width';
import { printable } from './output.ts';

type Cell = string | number | null | undefined;

export function table(header: string[], rows: Cell[][], whenEmpty: string): string[] {
  return [...tableLines(header, rows, whenEmpty)];
}

/** Lines up by display width, in which a Korean syllable counts for two. */
export function* tableLines(header: string[], rows: Cell[][], whenEmpty: string): Generator<string> {
  if (rows.length === 0) return yield whenEmpty;
  const all = [header, ...rows];
  const widths = header.map((_, column) =>
    all.reduce((widest, row) => Math.max(widest, widthOf(textOf(row[column]))), 0),
  );
  for (const row of all) {
    yield row
      .map(textOf)
      .map((cell, column) => cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell)))
      .join('  ')
      .trimEnd();
  }
}

function textOf(cell: Cell): string {
  return printable(String(cell ?? '-'));
}

function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

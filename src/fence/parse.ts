/** Exact readings of the fence's answers. Nothing is coerced: "1", true and [1] are all errors. */

export function parseLockResult(rows: unknown): 0 | 1 {
  const value = onlyValue(rows);
  if (value === 0 || value === 1) return value;
  throw new Error(`expected the number 0 or 1, found ${kindOf(value)}`);
}

export function expectOne(rows: unknown): void {
  const value = onlyValue(rows);
  if (value !== 1) throw new Error(`expected the number 1, found ${kindOf(value)}`);
}

export function parseCount(rows: unknown): number {
  const value = onlyValue(rows);
  if (typeof value === 'number' && Number.isSafeInteger(value) && value >= 0) return value;
  throw new Error(`expected a whole number of 0 or more, as COUNT(*) gives, found ${kindOf(value)}`);
}

export function onlyValue(rows: unknown): unknown {
  if (!Array.isArray(rows)) throw new Error('expected one row, found no result set');
  if (rows.length !== 1) throw new Error(`expected one row, found ${rows.length}`);
  const [row] = rows;
  const values = typeof row === 'object' && row !== null ? Object.values(row) : [];
  if (values.length !== 1) throw new Error(`expected one column, found ${values.length}`);
  return values[0];
}

/** Text is not shown: a mistaken root query may return a member's data. */
function kindOf(value: unknown): string {
  if (value === null) return 'NULL';
  if (typeof value === 'number') return String(value);
  return Array.isArray(value) ? 'an array' : `a value of type ${typeof value}`;
}

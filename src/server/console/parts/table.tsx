import type { ComponentChild } from 'preact';

interface Props<Row> {
  rows: Row[];
  /** Rows keep their elements by it, and so their focus and selection. */
  keyOf(row: Row): string | number;
  /** By heading. One that is false is left out. */
  columns: Record<string, ((row: Row) => ComponentChild) | false>;
  whenEmpty: string;
}

/** Each cell carries its heading, which a narrow screen shows beside it. */
export function Table<Row>({ rows, keyOf, columns, whenEmpty }: Props<Row>) {
  if (rows.length === 0) return <p class="muted">{whenEmpty}</p>;
  const shown = Object.entries(columns).flatMap(([title, cell]) => (cell ? [{ title, cell }] : []));
  return (
    <table class="records">
      <thead>
        <tr>
          {shown.map(({ title }) => (
            <th key={title} scope="col">
              {title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {shown.map(({ title, cell }) => (
              <td key={title} data-label={title}>
                <div>{cell(row)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

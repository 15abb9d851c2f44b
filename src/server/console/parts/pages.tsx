import type { ComponentChild } from 'preact';
import { change, linkWith, type Query } from '../address.ts';
import { withQuery } from '../api.ts';
import { useReading } from '../polling.ts';
import { Waiting } from './waiting.tsx';

type Page<Item, Key extends string> = Record<Key, Item[]> & { next_cursor: string | null };

interface Props<Item, Key extends string> {
  route: string;
  filter: Query;
  /** The address, whose `rows` and `top` say how much of the list is shown. */
  query: Query;
  /** The field of a page that has the items. */
  field: Key;
  /** The cursor of the page that starts with this item. */
  cursorAt(item: Item): string;
  children(items: Item[]): ComponentChild;
}

const STEP = 50;
const MOST_ROWS = 500;

/** A list, newest first, that grows downwards. Once it has grown its top stays put, so that no row moves away. */
export function Pages<Item, Key extends string>(props: Props<Item, Key>) {
  // The rows of one filter must not be shown under another.
  return <Rows key={withQuery(props.route, props.filter)} {...props} />;
}

function Rows<Item, Key extends string>({
  route,
  filter,
  query,
  field,
  cursorAt,
  children,
}: Props<Item, Key>) {
  const rows = Math.min(Number(query.rows) || STEP, MOST_ROWS);
  const path = withQuery(route, { ...filter, limit: String(rows), cursor: query.top });
  const reading = useReading<Page<Item, Key>>(path, filter.to || query.top ? 'once' : 'polled');
  if (!reading.data) return <Waiting for={reading} />;

  const { [field]: items, next_cursor } = reading.data;
  const showOlder = () => {
    if (!next_cursor || !items[0] || reading.path !== path) return;
    if (rows < MOST_ROWS) return change({ rows: String(rows + STEP), top: query.top ?? cursorAt(items[0]) });
    location.assign(linkWith({ rows: '', top: next_cursor }));
    scrollTo(0, 0);
  };
  return (
    <>
      {query.top && (
        <p>
          Newer rows are not added to this list. <a href={linkWith({ rows: '', top: '' })}>Show the newest</a>
        </p>
      )}
      {children(items)}
      {(next_cursor || query.top) && (
        <p class="steps">
          <button type="button" aria-disabled={!next_cursor} onClick={showOlder}>
            {next_cursor ? 'Show older' : 'Nothing is older'}
          </button>
          <span role="alert" class="FAIL">
            {reading.problem}
          </span>
        </p>
      )}
    </>
  );
}

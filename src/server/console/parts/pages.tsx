import type { ComponentChild } from 'preact';
import { useState } from 'preact/hooks';
import { messageOf } from '../../../errors/cause.ts';
import { read, withQuery } from '../api.ts';
import { refresh, useReading } from '../polling.ts';
import { Waiting } from './waiting.tsx';

type Page<Item, Key extends string> = Record<Key, Item[]> & { next_cursor: string | null };

interface Props<Item, Key extends string> {
  route: string;
  query: Record<string, string | undefined>;
  /** The field of a page that has the items. */
  field: Key;
  idOf(item: Item): string | number;
  children(items: Item[]): ComponentChild;
}

/**
 * A list, newest first, that grows downwards. Its top stays live, so a record that is continued moves up there
 * and cannot slip between two pages.
 */
export function Pages<Item, Key extends string>(props: Props<Item, Key>) {
  const { route, query, field, idOf, children } = props;
  const path = withQuery(route, query);
  const reading = useReading<Page<Item, Key>>(path, query.to ? 'once' : 'polled');
  const [loaded, setLoaded] = useState<{ path: string; items: Item[]; cursor: string | null }>();
  const [problem, setProblem] = useState('');
  if (!reading.data || reading.path !== path) return <Waiting for={reading} />;

  const { [field]: newest, next_cursor } = reading.data;
  const list = loaded?.path === path ? loaded : { path, items: newest, cursor: next_cursor };
  const joined = (first: Item[], then: Item[]) => {
    const ids = new Set(first.map(idOf));
    return [...first, ...then.filter((item) => !ids.has(idOf(item)))];
  };
  // More than a page of items may have arrived since, and the list must have no gap.
  const oldest = JSON.stringify(newest.at(-1));
  const isJoined = !next_cursor || list.items.some((item) => JSON.stringify(item) === oldest);
  // Changed in place, so that items which have since left the newest page are kept.
  if (isJoined) list.items = joined(newest, list.items);

  const showOlder = async () => {
    if (!list.cursor) return;
    try {
      const page = await read<Page<Item, Key>>(withQuery(route, { ...query, cursor: list.cursor }));
      setLoaded({ path, items: joined(list.items, page[field]), cursor: page.next_cursor });
      setProblem('');
      refresh();
    } catch (error) {
      setProblem(messageOf(error));
    }
  };
  return (
    <>
      {!isJoined && (
        <p>
          More has happened since.{' '}
          <button type="button" onClick={() => setLoaded(undefined)}>
            Show the newest
          </button>
        </p>
      )}
      {children(list.items)}
      {(list.cursor || list === loaded) && (
        <p class="steps">
          <button type="button" aria-disabled={!list.cursor} onClick={showOlder}>
            {list.cursor ? 'Show older' : 'Nothing is older'}
          </button>
          <span role="alert" class="FAIL">
            {problem}
          </span>
        </p>
      )}
    </>
  );
}

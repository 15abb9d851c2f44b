/** What happened once and wants a look, though it leaves no state that `status` could find. */
import { type Queries, write } from '../engine/sql.ts';

export interface Notice {
  code: 'store-went-back' | 'store-replaced' | 'rename-unclear';
  message: string;
  at: number;
}

export interface StoredNotice extends Notice {
  id: number;
}

export async function addNotice(queries: Queries, notice: Notice): Promise<void> {
  await write(queries, 'INSERT', 'dispatch_notices', { at: notice.at, data: JSON.stringify(notice) });
}

export async function readNotices(queries: Queries, since: number): Promise<StoredNotice[]> {
  const text = 'SELECT id, data FROM dispatch_notices WHERE at > ? ORDER BY id';
  return (await queries.all<{ id: number; data: string }>(text, since)).map(({ id, data }) => ({
    id,
    ...JSON.parse(data),
  }));
}

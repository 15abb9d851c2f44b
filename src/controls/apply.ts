import type { Site } from '../manifest/site.ts';
import type { Sql } from '../store/engine/sql.ts';
import { checkMark, writeMark } from '../store/mark.ts';
import { type AuditEntry, type Author, applyChanges, type Change } from '../store/tables/audit.ts';

/** Changes controls for an operator. `warn` is called if the store is not as this host left it. */
export async function applyControls(
  sql: Sql,
  { site, author, warn }: { site: Site; author: Author; warn(message: string): void },
  ...changes: Change[]
): Promise<AuditEntry[]> {
  const warning = await checkMark(sql, site, author.now);
  if (warning) warn(warning);
  const entries = await applyChanges(sql, author, ...changes);
  await writeMark(sql, site);
  return entries;
}

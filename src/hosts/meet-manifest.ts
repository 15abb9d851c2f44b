/** What a tick does when the manifest's file is not the one that its host had last. */
import { type Edits, editsBetween, formatValue } from '../manifest/edits.ts';
import type { Settings } from '../manifest/settings.ts';
import { isTicking } from '../plan/hosts.ts';
import { describeUnclear } from '../plan/renames.ts';
import type { Host } from '../record/host.ts';
import type { Queries } from '../store/engine/sql.ts';
import { type Difference, writeAudit } from '../store/tables/audit.ts';
import { readOutline, writeOutline } from '../store/tables/hosts.ts';
import { writeNames } from '../store/tables/names.ts';
import { addNotice } from '../store/tables/notices.ts';
import { identifyAmong, idsOf } from './identities.ts';

interface Arrival {
  host: string;
  now: number;
  /** This host, unless it is new. */
  before: Host | undefined;
  others: Host[];
}

const MAX_AUDITED = 100;

export async function meetManifest(tx: Queries, settings: Settings, { host, now, before, others }: Arrival) {
  const known = before ? [before, ...others] : others;
  const { outline, unclear } = await identifyAmong(tx, settings, known);
  const { digest } = outline;
  // A new host that brings what another has already makes no change, so one from an old image does not take over.
  const previous =
    before ?? others.find((each) => each.digest === digest && isTicking(each, now)) ?? others[0];
  const isChanged = previous?.digest !== digest;
  const old = previous && isChanged && (await readOutline(tx, previous));
  if (old) {
    const author = { user: 'dispatch', source: 'tick', host, now, timezone: settings.site.timezone } as const;
    await writeAudit(tx, author, differenceOf(editsBetween(old, outline)));
  }
  await writeOutline(
    tx,
    outline,
    others.map((each) => each.digest),
  );
  await writeNames(tx, outline.jobs);
  const warnings = unclear.slice(0, MAX_AUDITED).map(describeUnclear);
  for (const message of warnings) await addNotice(tx, { code: 'rename-unclear', message, at: now });
  const rank = isChanged ? Math.max(0, ...known.map((each) => each.rank)) + 1 : previous.rank;
  return { stamp: settings.source.stamp, digest, rank, ids: idsOf(outline), warnings };
}

/** One entry for the whole edit, as flat maps such as `{ "report.schedule": "0 10 * * *" }`. */
function differenceOf({ keys, jobs }: Edits): Difference {
  const all = [
    ...keys,
    ...jobs.flatMap(({ name, change, keys: own }) =>
      change === 'changed'
        ? own.map((edit) => ({ ...edit, key: `${name}.${edit.key}` }))
        : [{ key: `jobs.${name}`, before: undefined, after: change }],
    ),
  ];
  const side = (which: 'before' | 'after') => {
    const given = all.slice(0, MAX_AUDITED).filter((edit) => edit[which] !== undefined);
    return Object.fromEntries(given.map((edit) => [edit.key, formatValue(edit[which])]));
  };
  const more = all.length > MAX_AUDITED ? { more: all.length - MAX_AUDITED } : {};
  const only = keys.length === 0 && jobs.length === 1 ? jobs[0]?.name : undefined;
  return {
    action: 'manifest',
    job_name: only ?? null,
    before: side('before'),
    after: { ...side('after'), ...more },
  };
}

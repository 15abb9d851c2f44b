/** What a tick does when the manifest's file is not the one that its host had last. */

import { isDeepStrictEqual } from 'node:util';
import { type Edits, editsBetween, formatValue } from '../manifest/edits.ts';
import type { Settings } from '../manifest/settings.ts';
import { isTicking } from '../plan/hosts.ts';
import { describeUnclear, MAY_BE_RENAME, startingPauses, type UnclearRename } from '../plan/renames.ts';
import { isInForce } from '../record/controls.ts';
import type { EarlierChange, Host } from '../record/host.ts';
import type { Keys, Outline, OutlinedJob } from '../record/outline.ts';
import type { Queries } from '../store/engine/sql.ts';
import { type Author, type Difference, writeAudit } from '../store/tables/audit.ts';
import { addPause, liftPause, readPauses } from '../store/tables/controls.ts';
import { addEvent } from '../store/tables/events.ts';
import { readOutline, writeOutline } from '../store/tables/hosts.ts';
import { readJobs } from '../store/tables/jobs.ts';
import { writeNames } from '../store/tables/names.ts';
import { DEFAULT_ZONE, formatInstant } from '../time/zone.ts';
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
  const { outline, unclear } = await identifyAmong(tx, settings, known, now);
  const { digest } = outline;
  // A new host whose manifest another host already has is no change. So a host from an old image does not take over.
  const previous =
    before ?? others.find((each) => each.digest === digest && isTicking(each, now)) ?? others[0];
  const isChanged = previous?.digest !== digest;
  const author = { user: 'dispatch', source: 'tick', host, now, timezone: settings.site.timezone } as const;
  const old = previous && isChanged ? await readOutline(tx, previous) : undefined;
  if (old) await writeAudit(tx, author, differenceOf(editsBetween(old, outline)));
  const changedEarlier =
    before && old ? await findUnstarted(tx, before, old, outline) : before?.changedEarlier;
  const otherDigests = others.map((each) => each.digest);
  await writeOutline(tx, outline, otherDigests);
  await writeNames(tx, outline.jobs);

  await updateStartingPauses(tx, outline, unclear, author);
  const warnings = unclear.slice(0, MAX_AUDITED).map(describeUnclear);
  for (const message of warnings) await addEvent(tx, 'notice', { code: 'rename-unclear', message }, now);
  const rank = isChanged ? Math.max(0, ...known.map((each) => each.rank)) + 1 : previous.rank;
  const { stamp } = settings.source;
  return { stamp, digest, rank, ids: idsOf(outline), changedEarlier: changedEarlier ?? [], warnings };
}

/** A new job that may be a rename starts paused. That pause ends when the job leaves, or gets the old job's id. */
async function updateStartingPauses(
  tx: Queries,
  { jobs }: Outline,
  unclear: UnclearRename[],
  author: Author,
) {
  const names = new Map(jobs.map(({ id, name }) => [id, name]));
  for (const pause of await readPauses(tx)) {
    const isOrphan = pause.note === MAY_BE_RENAME && !names.has(pause.job ?? '');
    if (isOrphan && isInForce(pause, author.now)) await liftPause(tx, pause, author.now);
  }
  for (const { id, ...pause } of startingPauses(unclear, author.now)) {
    await addPause(tx, pause);
    const { from, until, by, note } = pause;
    const job_name = names.get(pause.job ?? '') ?? null;
    const after = { job_name, from: formatInstant(from, author.timezone), until, by, note };
    await writeAudit(tx, author, { action: 'pause', job_name, before: null, after });
  }
}

/** The jobs whose timing this edit leaves alone, and whose busy lane has not yet met the edit before. */
async function findUnstarted(tx: Queries, before: Host, old: Outline, outline: Outline) {
  const stored = await readJobs(tx);
  const earlier = new Map(before.changedEarlier.map((change) => [change.jobId, change]));
  const oldTimings = new Map(old.jobs.map((job) => [job.id, timingOf(job, old)]));
  return outline.jobs.flatMap((job): EarlierChange[] => {
    const timing = timingOf(job, outline);
    const cursor = stored.get(job.id)?.cursor;
    const { at = before.since, digests = [] } = earlier.get(job.id) ?? {};
    const isMet =
      cursor?.isEnabled && cursor.schedule === job.keys.schedule && cursor.timezone === timing.zone;
    const isSame = isDeepStrictEqual(timing, oldTimings.get(job.id));
    const change = { jobId: job.id, at, digests: [...new Set([...digests, before.digest])] };
    return timing.isEnabled && isSame && !isMet ? [change] : [];
  });
}

function timingOf({ keys }: OutlinedJob, manifest: Outline) {
  const policy = keys.schedule_policy as Keys | undefined;
  return {
    schedule: keys.schedule,
    zone: policy?.timezone ?? manifest.keys.timezone ?? DEFAULT_ZONE,
    isEnabled: keys.enabled !== false && manifest.keys.enabled !== false,
  };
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

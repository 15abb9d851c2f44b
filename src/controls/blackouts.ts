import { type Blackout, formatRange, intervalOf } from '../calendar/blackout.ts';
import { InputError, NotFoundError } from '../errors/expected.ts';
import type { Job } from '../manifest/manifest.ts';
import { blackoutsOf, type Rules } from '../plan/rules.ts';
import type { StoredBlackout } from '../record/controls.ts';
import type { Change, Difference } from '../store/tables/audit.ts';
import { deleteBlackout, insertBlackout, readBlackouts } from '../store/tables/controls.ts';
import { formatInstant } from '../time/zone.ts';

export interface BlackoutView extends Blackout {
  /** Null for one of the manifest's, which only an edit removes. */
  id: number | null;
  job_name: string | null;
  source: 'manifest' | 'store';
  by: string | null;
  /** The interval that `start` and `end` come to. `until` is the first instant outside it. */
  from: string;
  until: string;
}

/** Stops one job, or all when there is none. */
export function addBlackout(job: Job | undefined, blackout: Blackout): Change {
  return async (tx, { user, timezone }) => {
    const added = { ...blackout, by: user, job: job?.id ?? null };
    const id = await insertBlackout(tx, added);
    const after = viewBlackout({ ...added, id }, job, timezone);
    return [{ action: 'blackout-add', job_name: after.job_name, before: null, after }];
  };
}

/** Refuses one that would stop nothing: it is over, or it lies within another. */
export function refuseIdleBlackout(
  job: Job | undefined,
  blackout: Blackout,
  rules: Rules,
  now: number,
): void {
  const zone = job?.timezone ?? rules.settings.site.timezone;
  const { from, until } = intervalOf(blackout, zone);
  if (until <= now)
    throw new InputError('That range is wholly in the past, so it would stop nothing.', 'start');
  const wider = blackoutsOf(job, rules).find((each) => {
    const other = intervalOf(each, zone);
    return other.from <= from && until <= other.until;
  });
  if (wider) throw new InputError(`The blackout ${formatRange(wider)} covers that range already.`, 'start');
}

export function removeBlackout(id: number, jobs: Job[]): Change {
  return async (tx, { timezone }) => {
    const old = (await readBlackouts(tx)).find((each) => each.id === id);
    if (!old)
      throw new NotFoundError(
        `There is no stored blackout ${id}. \`dispatch blackout list\` shows the ids.`,
        'id',
      );
    await deleteBlackout(tx, id);
    const owner = jobs.find((job) => job.id === old.job);
    const before = viewBlackout(old, owner, timezone);
    return [{ action: 'blackout-remove', job_name: before.job_name, before, after: null }];
  };
}

/** Makes `wanted` the job's own stored blackouts. One that is there already keeps its id. */
export function replaceBlackouts(job: Job, wanted: Blackout[]): Change {
  const isIn = (list: Blackout[], { start, end, note }: Blackout) =>
    list.some((each) => each.start === start && each.end === end && each.note === note);
  return async (tx, author) => {
    const stored = (await readBlackouts(tx)).filter((each) => each.job === job.id);
    const changes = [
      ...stored.filter((each) => !isIn(wanted, each)).map(({ id }) => removeBlackout(id, [job])),
      ...wanted.filter((each) => !isIn(stored, each)).map((each) => addBlackout(job, each)),
    ];
    const differences: Difference[] = [];
    for (const change of changes) differences.push(...(await change(tx, author)));
    return differences;
  };
}

/** The blackouts that hold for every job, and those of each of `jobs`, by their start. */
export function listBlackouts({ settings, controls }: Rules, jobs = settings.jobs): BlackoutView[] {
  const zone = settings.site.timezone;
  const byId = new Map(jobs.map((job) => [job.id, job]));
  const stored = controls.blackouts.filter(
    ({ job }) => job === null || jobs === settings.jobs || byId.has(job),
  );
  return [
    ...settings.blackouts.map((each) => viewBlackout(each, undefined, zone)),
    ...jobs.flatMap((job) => job.blackouts.map((each) => viewBlackout(each, job, zone))),
    ...stored.map((each) => viewBlackout(each, byId.get(each.job ?? ''), zone)),
  ].sort((a, b) => Date.parse(a.from) - Date.parse(b.from));
}

/** A blackout whose job has left the manifest has no `owner`, and shows that job's id. */
function viewBlackout(
  blackout: Blackout & Partial<StoredBlackout>,
  owner: Job | undefined,
  siteZone: string,
): BlackoutView {
  const zone = owner?.timezone ?? siteZone;
  const { id = null, job = null, by = null, start, end, note } = blackout;
  const { from, until } = intervalOf(blackout, zone);
  const source = id === null ? 'manifest' : 'store';
  return {
    id,
    job_name: owner?.name ?? job,
    start,
    end,
    note,
    source,
    by,
    from: formatInstant(from, zone),
    until: formatInstant(until, zone),
  };
}

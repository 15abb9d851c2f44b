import type { Job } from '../manifest/manifest.ts';
import { isInForce, type Pause } from '../record/controls.ts';
import type { Queries } from '../store/engine/sql.ts';
import type { Author, Change } from '../store/tables/audit.ts';
import { addPause, liftPause, readPauses } from '../store/tables/controls.ts';
import { formatInstant } from '../time/zone.ts';

export interface PauseView {
  id: number;
  job_name: string | null;
  from: string;
  until: string | null;
  by: string;
  note: string | null;
}

/** One job, or all with null. */
export type Subject = Pick<Job, 'id' | 'name'> | null;

/** It takes the place of a pause that is in force. */
export function pause(job: Subject, until: number | null, note: string | null): Change {
  return async (tx, author) => {
    const old = await lift(tx, job, author);
    const added = { job: job?.id ?? null, until, from: author.now, lifted: false, by: author.user, note };
    const id = await addPause(tx, added);
    const before = old ? viewPause(old, author.timezone, job?.name) : null;
    const after = viewPause({ ...added, id }, author.timezone, job?.name);
    return [{ action: 'pause', job_name: job?.name ?? null, before, after }];
  };
}

export function resume(job: Subject): Change {
  return async (tx, author) => {
    const old = await lift(tx, job, author);
    if (!old) return [];
    const before = viewPause(old, author.timezone, job?.name);
    const after = viewPause({ ...old, until: author.now }, author.timezone, job?.name);
    return [{ action: 'resume', job_name: job?.name ?? null, before, after }];
  };
}

/** `name` is that of the job that is asked about. */
export function viewPause({ id, job, from, until, by, note }: Pause, zone: string, name?: string): PauseView {
  return {
    id,
    job_name: job && (name ?? job),
    from: formatInstant(from, zone),
    until: until === null ? null : formatInstant(until, zone),
    by,
    note,
  };
}

/** The pause in force that names this job, or all jobs. */
export function pauseOf(pauses: Pause[], job: Subject, now: number): Pause | undefined {
  return pauses.find((each) => each.job === (job?.id ?? null) && isInForce(each, now));
}

async function lift(tx: Queries, job: Subject, { now }: Author): Promise<Pause | undefined> {
  const old = pauseOf(await readPauses(tx), job, now);
  if (old) await liftPause(tx, old, now);
  return old;
}

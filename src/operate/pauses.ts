import { isInForce, type Pause } from '../record/controls.ts';
import { type Queries, write } from '../store/engine/sql.ts';
import type { Author, Change } from '../store/tables/audit.ts';
import { readPauses } from '../store/tables/controls.ts';
import { formatInstant } from '../time/zone.ts';

export interface PauseView {
  job_name: string | null;
  from: string;
  until: string | null;
  by: string;
  note: string | null;
}

/** Pauses one job, or all with null. It takes the place of a pause that is in force. */
export function pause(job: string | null, until: number | null, note: string | null): Change {
  return async (tx, author) => {
    const old = await lift(tx, job, author);
    const data = { from: author.now, lifted: false, by: author.user, note };
    await write(tx, 'INSERT', 'dispatch_pauses', {
      job_name: job,
      ends_at: until,
      data: JSON.stringify(data),
    });
    const before = old ? viewPause(old, author.timezone) : null;
    return [
      { action: 'pause', job_name: job, before, after: viewPause({ job, until, ...data }, author.timezone) },
    ];
  };
}

export function resume(job: string | null): Change {
  return async (tx, author) => {
    const old = await lift(tx, job, author);
    if (!old) return [];
    const [before, after] = [
      viewPause(old, author.timezone),
      viewPause({ ...old, until: author.now }, author.timezone),
    ];
    return [{ action: 'resume', job_name: job, before, after }];
  };
}

export function viewPause({ job, from, until, by, note }: Omit<Pause, 'id'>, zone: string): PauseView {
  return {
    job_name: job,
    from: formatInstant(from, zone),
    until: until === null ? null : formatInstant(until, zone),
    by,
    note,
  };
}

/** The interval is kept, so that a late tick still skips the slots inside it. */
async function lift(tx: Queries, job: string | null, { now }: Author): Promise<Pause | undefined> {
  const old = (await readPauses(tx)).find((each) => each.job === job && isInForce(each, now));
  if (old) {
    const data = JSON.stringify({ from: old.from, lifted: true, by: old.by, note: old.note });
    await tx.run('UPDATE dispatch_pauses SET ends_at = ?, data = ? WHERE id = ?', now, data, old.id);
  }
  return old;
}

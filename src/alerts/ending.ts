import type { Facts } from '../health/facts.ts';
import { type Finding, keyOf } from '../health/finding.ts';
import { type Trouble, troubleOf, unacknowledged } from '../health/trouble.ts';
import type { Rules } from '../plan/rules.ts';
import type { Topic } from '../record/told.ts';
import type { Ending } from './compare.ts';
import { cleaned } from './message.ts';

/** The problems that come of a job's records, and that `ack` clears. */
export const TROUBLES: Record<string, keyof Trouble> = { 'job-failed': 'failing', 'job-missed': 'lost' };

/** How a topic that no longer stands came to its end. It is called a recovery only if there was one. */
export function endOf({ key, code, jobId, words, ended }: Topic, facts: Facts, { settings }: Rules): Ending {
  const { now, results, missed, acks } = facts;
  if (jobId === undefined) return { kind: 'mended', words: { text: ended, at: now } };
  const job = settings.jobs.find(({ id }) => id === jobId);
  if (!job?.enabled) {
    const text = job ? 'has been disabled' : 'has left the manifest';
    return { kind: 'mended', words: { name: job?.name ?? words.name ?? jobId, text, at: now } };
  }
  const [result, ack] = [results.get(jobId), acks.get(jobId)];
  const part = TROUBLES[code];
  const trouble = troubleOf(result, missed.get(jobId), now);
  if (ack && part && trouble[part] && !unacknowledged(trouble, ack)[part]) {
    const text = `was acknowledged by ${ack.by}${ack.note ? `: ${ack.note}` : ''}`;
    return { kind: 'acknowledged', words: cleaned({ name: job.name, text, at: ack.at }, settings.env) };
  }
  if (part === 'lost' && !trouble.lost && (result?.ran?.until ?? 0) < (words.since ?? 0)) {
    const text = 'was not missed after all: the clock had leapt ahead';
    return { kind: 'mended', words: { name: job.name, text, at: now } };
  }
  const isOwn = key === keyOf({ code: code as Finding['code'], job });
  const at = part && !trouble[part] ? result?.ran?.until : undefined;
  return { kind: 'mended', words: { name: isOwn ? job.name : undefined, text: ended, at: at ?? now } };
}

/** What a job with `on_pass` has said of its runs. */
import { groupBy } from '../lists/group-by.ts';
import type { Note } from '../record/alerts.ts';
import type { Run } from '../record/run.ts';
import { resultInWords } from '../report/words.ts';
import { formatInstant } from '../time/zone.ts';

const CODE = 'job-passed';
/** Of one job, while its channel does not take them. */
const MAX_WAITING = 20;

export function noteOfPass({ jobId, jobName, runId, slot, timezone, result }: Run): Note {
  const verb = result?.reason === 'accepted' ? 'was accepted for' : 'passed';
  const what = slot ? `its slot of ${formatInstant(slot.due, timezone)}` : 'an extra run';
  const numbers = resultInWords(result?.numbers ?? null);
  const text = `${verb} ${what}${numbers && `: ${numbers}`}`;
  const words = { name: jobName, text, at: result?.finishedAt, runId, result: result?.numbers };
  return { event: 'notice', code: CODE, jobId, words };
}

/** A job's older passes become a count, so that a receiver that is down for weeks costs no more room than that. */
export function withFewPasses(notes: Note[]): Note[] {
  const all = notes.filter(({ code }) => code === CODE);
  const byJob = groupBy(all, ({ jobId }) => jobId);
  const counts: Note[] = [];
  const counted = new Set<Note>();
  for (const passes of byJob.values()) {
    const [oldest, ...rest] = passes.slice(0, -MAX_WAITING);
    if (!oldest || rest.length === 0) continue;
    const { name, since, at, slots = 1 } = oldest.words;
    const words = { name, text: 'passed earlier too', slots: slots + rest.length, since: since ?? at };
    counts.push({ ...oldest, words });
    for (const note of [oldest, ...rest]) counted.add(note);
  }
  return [...counts, ...notes.filter((note) => !counted.has(note))];
}

/** What the alerts had sent in formats 1 and 2, and what they had still to send. */
import { type AlertState, NO_ALERTS, type Topic } from '../../../record/alerts.ts';
import type { Failures } from '../../../record/problem.ts';
import type { RunWithResult } from '../../../record/run.ts';
import { type Queries, type Value, write } from '../../engine/sql.ts';
import { addEvent } from '../../tables/events.ts';
import { writeJsonMeta } from '../../tables/meta.ts';
import { findRun } from '../../tables/runs.ts';
import { type OldStore, ofFormat2 } from './old-store.ts';
import { type Fields, runOfFields } from './record.ts';
import type { MissedRow } from './states.ts';

/** A row of the queue: the record with which a job began to fail, or recovered. */
type Queued = Fields & { streak?: { last: Fields; count: number; since: number } };

type OldTopic = Topic & { untold?: Topic['unsent']; toldAt?: number };

/** The `leased_until` of a queued row that the alerts had already dealt with. */
const SEEN = -1;

/** The runs must have been converted first. */
export async function convertAlerts(old: OldStore, tx: Queries): Promise<void> {
  const notices = await ofFormat2<Record<string, Value>>(old, 'SELECT * FROM dispatch_notices');
  // A notice keeps its id, by which the alerts know that they have sent it.
  for (const row of notices) await write(tx, 'INSERT', 'dispatch_events', { ...row, kind: 'notice' });

  const unsent = await ofFormat2<MissedRow>(
    old,
    'SELECT * FROM dispatch_missed WHERE unseen = 1 ORDER BY id',
  );
  for (const row of unsent) {
    const last = await findRun(tx, row.job_name, row.slot);
    const from = row.slots > 1 ? row.first_slot : row.due;
    if (last) await addEvent(tx, 'missed', { last, count: row.slots, from, to: row.due }, row.noted_at);
  }

  const [sent] = await ofFormat2<{ data: string }>(old, 'SELECT data FROM dispatch_told');
  const state = sent ? alertStateOf(JSON.parse(sent.data)) : NO_ALERTS;
  const topics = new Map(state.topics.map((topic) => [topic.key, topic]));
  const failing = new Map<string, Failures>();
  const queue = await old.queries.all<{ at: number; data: string }>(
    'SELECT at, data FROM dispatch_alerts WHERE leased_until <> ? ORDER BY id',
    SEEN,
  );
  for (const { at, data } of queue) {
    const { streak, ...fields }: Queued = JSON.parse(data);
    const run = runOfFields(fields);
    if (run.result.outcome === 'FAIL') {
      failing.set(run.jobId, { last: run, count: 1, openSlots: 1, since: run.result.startedAt ?? at });
      continue;
    }
    const ended = streak
      ? { ...streak, openSlots: 1, last: runOfFields(streak.last) }
      : failing.get(run.jobId);
    const topic = recoveryOf(run, at);
    if (ended) await addEvent(tx, 'recovery', ended, at);
    else if (!topics.has(topic.key)) topics.set(topic.key, topic);
  }
  await writeJsonMeta(tx, 'alerts', { ...state, topics: [...topics.values()] });
}

/** A host's own file has the same form. A state of today's form stays as it is. */
export function alertStateOf(stored: AlertState): AlertState {
  const topics = stored.topics.map(({ untold, toldAt, ...topic }: OldTopic) => ({
    ...topic,
    unsent: topic.unsent ?? untold,
    sentAt: toldAt ?? topic.sentAt,
  }));
  return { ...stored, topics };
}

/** Release 1.0.0 had sent the failure, and kept no note of that. */
function recoveryOf({ jobId, jobName }: RunWithResult, at: number): Topic {
  const words = { name: jobName, text: 'recovered', at };
  return {
    key: `job-failed ${jobId} `,
    code: 'job-failed',
    jobId,
    foundBy: '',
    words,
    ended: words.text,
    ending: words,
    unsent: 'closed',
    sentAt: at,
    changes: [],
  };
}

/** How a topic that a tick no longer finds came to its end. */
import type { Facts } from '../health/facts.ts';
import { type Finding, keyOf } from '../health/finding.ts';
import { jobWithId } from '../manifest/manifest.ts';
import type { Rules } from '../plan/rules.ts';
import type { Topic } from '../record/alerts.ts';
import type { Ending } from './compare.ts';
import { otherTickingHost } from './hosts.ts';
import { cleaned } from './message.ts';

/** The problems that come of a job's runs, and that `ack` clears. */
const RUN_PROBLEMS = ['job-failed', 'job-missed'];

/** `findings` are the channel's own. */
export function endingsIn(
  channel: string,
  findings: Finding[],
  { facts, rules, skipsCalendar }: { facts: Facts; rules: Rules; skipsCalendar: boolean },
): (topic: Topic) => Ending {
  const openKeys = new Set(findings.map(keyOf));
  const failures = findings.filter(({ code, cause }) => code === 'job-failed' && !cause);
  const failingJobs = new Set(failures.map(({ job }) => job?.id));
  return (topic) => {
    const job = jobWithId(rules.settings, topic.jobId);
    // The job has other channels now. This one must not wait for a recovery, nor hear of a false one.
    if (job && !job.alert.to.includes(channel)) {
      if (topic.unsent === 'opened') return { kind: 'superseded' };
      const text = `is no longer alerted here, but in ${job.alert.to.join(', ')}`;
      return { kind: 'mended', words: { name: job.name, text, at: facts.now } };
    }
    if (skipsCalendar && /^(calendar|kasi)-/.test(topic.code)) return { kind: 'unknown' };
    // Hosts read a job's runs alike. They may differ in the rest, which is left to the one that found it.
    const isOfRuns = RUN_PROBLEMS.includes(topic.code) && job?.enabled;
    if (!isOfRuns && otherTickingHost(facts, topic.foundBy)) return { kind: 'unknown' };
    // The failure of another slot of the job may have taken its place.
    const isStillFailing =
      failingJobs.has(job?.id) && topic.key.startsWith(keyOf({ code: 'job-failed', job }));
    return openKeys.has(topic.key) || isStillFailing ? { kind: 'superseded' } : endOf(topic, facts, rules);
  };
}

/** It is called a recovery only if there was one. */
function endOf({ key, code, jobId, words, ended }: Topic, facts: Facts, { settings }: Rules): Ending {
  const { now, jobs: stored, problems } = facts;
  if (jobId === undefined) return { kind: 'mended', words: { text: ended, at: now } };
  const job = jobWithId(settings, jobId);
  if (!job?.enabled) {
    const text = job ? 'has been disabled' : 'has left the manifest';
    return { kind: 'mended', words: { name: job?.name ?? words.name ?? jobId, text, at: now } };
  }
  // A topic of a shared cause names the cause, and not its first job.
  const name = key.startsWith(keyOf({ code: code as Finding['code'], job })) ? job.name : undefined;
  if (code === 'job-slow') {
    const { reason, finishedAt = now } = stored.get(jobId)?.summary.latest ?? {};
    const text =
      reason === 'ok' || reason === 'accepted'
        ? 'has ended, and passed'
        : `has ended: ${reason ?? 'unknown'}`;
    return { kind: 'mended', words: { name, text, at: finishedAt } };
  }
  if (!RUN_PROBLEMS.includes(code)) return { kind: 'mended', words: { name, text: ended, at: now } };

  const { acknowledged, failures } = problems.get(jobId) ?? {};
  const passedAt = stored.get(jobId)?.summary?.passedAt ?? 0;
  const ack = acknowledged?.ack;
  if (ack && ack.at >= Math.max(passedAt, words.since ?? 0)) {
    const text = `was acknowledged by ${ack.by}${ack.note ? `: ${ack.note}` : ''}`;
    return { kind: 'acknowledged', words: cleaned({ name: job.name, text, at: ack.at }, settings.env) };
  }
  const hasPassed = !failures && passedAt >= (words.since ?? 0);
  if (code === 'job-missed' && !hasPassed) {
    // Its backfill failed, the store was restored, or the slot lay ahead of a clock that has gone back.
    return { kind: 'mended', words: { name, text: 'no longer has a slot that counts as missed', at: now } };
  }
  return { kind: 'mended', words: { name, text: ended, at: hasPassed ? passedAt : now } };
}

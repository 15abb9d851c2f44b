/** What the commands that change a control share. */

import { hostname } from 'node:os';
import { openInstalledStore } from '../controls/installed.ts';
import { withStoredIds } from '../hosts/identities.ts';
import { findJob, type Job } from '../manifest/manifest.ts';
import type { Inspection, Settings } from '../manifest/settings.ts';
import type { Locations, Site } from '../manifest/site.ts';
import { nextRun } from '../plan/preview.ts';
import { type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import { type JobState, NEW_JOB } from '../record/job-state.ts';
import { keepingMark } from '../store/mark.ts';
import type { Address, Store } from '../store/store.ts';
import { type AuditEntry, type Author, applyChanges, type Change } from '../store/tables/audit.ts';
import { readStates } from '../store/tables/cursors.ts';
import { readRules } from '../tick/read-rules.ts';
import { formatInstant } from '../time/zone.ts';
import type { Flags } from './command.ts';
import { answer, printWarning } from './output.ts';
import { userName } from './user.ts';

interface Control<Subject> {
  target: Pick<Inspection, 'site' | 'env' | 'settings'>;
  /** The job that it concerns, or none for all. */
  job: Subject;
  /** It is given the jobs under the ids that the store knows them by. */
  change(job: Subject, jobs: Job[]): Change;
  /** Says what was done. There is no entry when there was nothing to change. */
  wording(entry: AuditEntry | undefined): string;
}

export function authorAt({ timezone }: Site): Author {
  return { user: userName(), source: 'cli', host: hostname(), now: Date.now(), timezone };
}

export function targetOf(settings: Settings): Control<unknown>['target'] {
  return { site: settings.site, env: settings.env, settings };
}

/** Makes a change, and echoes it with what will run next. */
export async function control<Subject extends Job | undefined>(
  flags: Flags,
  { target, job: typed, change, wording }: Control<Subject>,
): Promise<void> {
  const { site } = target;
  const { job, entry, rules, states } = await withInstalledStore(target, flags, async ({ sql }) => {
    const settings = target.settings && (await withStoredIds(sql, target.settings));
    const job = (typed && settings ? findJob(settings, typed.name) : typed) as Subject;
    const [entry] = await keepingMark(sql, site, { now: Date.now(), warn: printWarning }, () =>
      applyChanges(sql, authorAt(site), change(job, settings?.jobs ?? [])),
    );
    const now = Date.now();
    return {
      job,
      entry,
      rules: settings && (await readRules(sql, settings, now)),
      states: await readStates(sql, now),
    };
  });
  const next = rules ? firstRun(job ? [job] : rules.settings.jobs, states, rules) : null;
  const stop = job && rules && skipCauseOfSlot(job, Date.now(), rules);
  answer(flags, { change: entry ?? null, next_run: next }, () => [
    wording(entry),
    ...(stop?.reason === 'paused' && entry?.action !== 'pause'
      ? [`${job?.name} is still ${stop.cause}.`]
      : []),
    next ? `Next run: ${next.job_name} at ${next.due_at}.` : 'No run is coming.',
  ]);
}

/** For a command that changes the store, or holds its lanes. */
export async function withInstalledStore<T>(
  address: Address,
  locations: Locations,
  work: (store: Store) => Promise<T>,
): Promise<T> {
  const store = await openInstalledStore(address, locations, printWarning);
  return work(store).finally(store.sql.close);
}

function firstRun(jobs: Job[], states: Map<string, JobState>, rules: Rules) {
  const now = Date.now();
  const runs = jobs.flatMap((job) => {
    const slot = nextRun(job, states.get(job.id) ?? NEW_JOB, rules, now);
    return slot ? [{ job, slot }] : [];
  });
  const [first] = runs.sort((a, b) => a.slot.due - b.slot.due);
  if (!first) return null;
  const shown = (instant: number) => formatInstant(instant, first.job.timezone);
  return { job_name: first.job.name, scheduled_at: shown(first.slot.at), due_at: shown(first.slot.due) };
}

/** What the commands that change a control share. */

import { hostname, userInfo } from 'node:os';
import type { Job } from '../config/manifest.ts';
import type { Inspection, Settings } from '../config/settings.ts';
import type { Site } from '../config/site.ts';
import { findBlock } from '../crontab/block.ts';
import { accountOf, readCrontab } from '../crontab/table.ts';
import { nextRun } from '../plan/preview.ts';
import { type Rules, skipCauseOfSlot } from '../plan/rules.ts';
import type { JobState } from '../record/job-state.ts';
import { NEW_JOB } from '../record/job-state.ts';
import { withStore } from '../store/open.ts';
import type { Address } from '../store/store.ts';
import { type AuditEntry, type Author, applyChanges, type Change } from '../store/tables/audit.ts';
import { readStates } from '../store/tables/cursors.ts';
import { readRules } from '../tick/read-rules.ts';
import { formatInstant } from '../time/zone.ts';
import type { Flags } from './command.ts';
import { answer, printWarning } from './output.ts';

interface Control {
  target: Pick<Inspection, 'site' | 'env' | 'settings'>;
  /** The job that it concerns, or none for all. */
  job: Job | undefined;
  change: Change;
  /** Says what was done. There is no entry when there was nothing to change. */
  wording(entry: AuditEntry | undefined): string;
}

export function authorAt({ timezone }: Site): Author {
  const { username } = userInfo();
  const invoker = process.env.SUDO_USER;
  const user = invoker && invoker !== username ? `${invoker} (sudo as ${username})` : username;
  return { user, source: 'cli', host: hostname(), now: Date.now(), timezone };
}

export function targetOf(settings: Settings): Control['target'] {
  return { site: settings.site, env: settings.env, settings };
}

/** Makes a change, and echoes it with what will run next. */
export async function control(flags: Flags, { target, job, change, wording }: Control): Promise<void> {
  const { site, settings } = target;
  const { entry, rules, states } = await withStore(target, 'write', async ({ sql }) => {
    const [entry] = await applyChanges(sql, authorAt(site), change);
    const now = Date.now();
    return {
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
    next ? `Next run: ${next.job_name} at ${next.scheduled_at}.` : 'No run is coming.',
  ]);
  await warnOfOtherDirectory(target);
}

/** A pause in a store that cron's ticks never read stops nothing. */
export async function warnOfOtherDirectory({ site, env }: Address): Promise<void> {
  if (env.storeUrl) return;
  const installed = await readCrontab(await accountOf(undefined))
    .then((lines) => findBlock(lines, site)?.paths?.runtimeDir)
    // Without a crontab to read there is nothing to compare, and `doctor` will say why.
    .catch(() => undefined);
  if (installed && installed !== site.runtimeDir) {
    printWarning(
      `the installed crontab line uses the runtime directory ${installed}, not ${site.runtimeDir}, ` +
        'so its ticks will not see this. Run it again with that --runtime-dir.',
    );
  }
}

function firstRun(jobs: Job[], states: Map<string, JobState>, rules: Rules) {
  const now = Date.now();
  const runs = jobs.flatMap((job) => {
    const slot = nextRun(job, states.get(job.id) ?? NEW_JOB, rules, now);
    return slot ? [{ job, slot }] : [];
  });
  const [first] = runs.sort((a, b) => a.slot.due - b.slot.due);
  return first
    ? { job_name: first.job.name, scheduled_at: formatInstant(first.slot.at, first.job.timezone) }
    : null;
}

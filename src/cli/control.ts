/** What the commands that change a control share. */

import { hostname } from 'node:os';
import { applyControls } from '../controls/apply.ts';
import { openInstalledStore } from '../controls/installed.ts';
import { withStoredIds } from '../hosts/identities.ts';
import { findJob, type Job } from '../manifest/manifest.ts';
import type { Inspection, Settings } from '../manifest/settings.ts';
import type { Locations, Site } from '../manifest/site.ts';
import { nextRun } from '../plan/preview.ts';
import { skipCauseOfSlot } from '../plan/rules.ts';
import type { Situation } from '../plan/situation.ts';
import type { Queries } from '../store/engine/sql.ts';
import { withStore } from '../store/open.ts';
import type { Address, Store } from '../store/store.ts';
import type { AuditEntry, Author, Change } from '../store/tables/audit.ts';
import { readRules } from '../tick/read-rules.ts';
import { readSituations } from '../tick/read-state.ts';
import { formatInstant } from '../time/zone.ts';
import type { Flags } from './command.ts';
import { answer, printWarning } from './output.ts';
import { userName } from './user.ts';

/** What a change does to the runs, as fields for `--json` and as lines. */
export interface Consequence {
  fields: object;
  lines: string[];
}

interface Control<Subject> {
  target: Pick<Inspection, 'site' | 'env' | 'settings'>;
  /** The job that it concerns, or none for all. */
  job: Subject;
  /** The jobs that it is given have the ids that the store knows them by. */
  change(job: Subject, jobs: Job[]): Change;
  /** Set for a change to the job's runs, which an older store cannot take. */
  changesRuns?: boolean;
  /** `situations` are those of the jobs that the change concerns, read after it was made. */
  consequence?(
    entry: AuditEntry,
    situations: Situation[],
    queries: Queries,
  ): Consequence | Promise<Consequence>;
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
  { target, job: typed, change, changesRuns, consequence, wording }: Control<Subject>,
): Promise<void> {
  const { site } = target;
  const apply = async ({ sql }: Store) => {
    const known = target.settings && (await readWithStoredIds(target.settings));
    const job = (typed && known ? findJob(known, typed.name) : typed) as Subject;
    const origin = { site, author: authorAt(site), warn: printWarning };
    const [entry] = await applyControls(sql, origin, change(job, known?.jobs ?? []));
    return { job, entry };
  };
  const { job, entry } = await withInstalledStore(target, flags, apply, changesRuns ? 'write' : 'control');
  const { situations, effect } = await withStore(target, 'read', async ({ sql }) => {
    const situations = target.settings ? await readConcerned(sql, target.settings, job) : [];
    return { situations, effect: entry && (await consequence?.(entry, situations, sql)) };
  });
  const next = firstRun(situations);
  const stop = job && situations[0] && skipCauseOfSlot(job, Date.now(), situations[0].rules);
  answer(flags, { change: entry ?? null, next_run: next, ...effect?.fields }, () => [
    wording(entry),
    ...(effect?.lines ?? []),
    stop?.reason === 'paused' && entry?.action !== 'pause' && `${job?.name} is still ${stop.cause}.`,
    next ? `Next run: ${next.job_name} at ${next.due_at}.` : 'No run is coming.',
  ]);
}

/** For a command that changes the store, or holds its lanes. */
export async function withInstalledStore<T>(
  address: Address,
  locations: Locations,
  work: (store: Store) => Promise<T>,
  access: 'control' | 'write' = 'control',
): Promise<T> {
  const store = await openInstalledStore(address, locations, printWarning, access);
  return work(store).finally(store.sql.close);
}

/** It opens the store to read, since only a reader sees an older store in today's format. */
function readWithStoredIds(settings: Settings): Promise<Settings> {
  return withStore(settings, 'read', ({ sql }) => withStoredIds(sql, settings));
}

async function readConcerned(
  queries: Queries,
  settings: Settings,
  job: Job | undefined,
): Promise<Situation[]> {
  const now = Date.now();
  const rules = await readRules(queries, settings, now);
  return readSituations(queries, rules, job ? [job] : rules.settings.jobs, now);
}

function firstRun(situations: Situation[]) {
  const runs = situations.flatMap((situation) => {
    const { job } = situation;
    const slot = nextRun(situation);
    return slot ? [{ job, slot }] : [];
  });
  const [first] = runs.sort((a, b) => a.slot.due - b.slot.due);
  if (!first) return null;
  const shown = (instant: number) => formatInstant(instant, first.job.timezone);
  return { job_name: first.job.name, scheduled_at: shown(first.slot.at), due_at: shown(first.slot.due) };
}

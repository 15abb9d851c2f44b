/** What a deploy of the manifest would change, and what that does to the runs. */
import type { Interval } from '../calendar/blackout.ts';
import { idsOf, readKnownJobs, withIds } from '../hosts/identities.ts';
import { editsBetween, type JobEdit, type KeyEdit } from '../manifest/edits.ts';
import { outlineOf } from '../manifest/outline.ts';
import type { Settings } from '../manifest/settings.ts';
import { type Effect, effectOf, type Side } from '../plan/effect.ts';
import { describeUnclear, identify, startingPauses } from '../plan/renames.ts';
import { makeRules, type Rules } from '../plan/rules.ts';
import { type JobState, NEW_JOB } from '../record/cursor.ts';
import type { Outline } from '../record/outline.ts';
import { firesAtMostDaily } from '../schedule/cadence.ts';
import type { Queries } from '../store/engine/sql.ts';
import { readControls } from '../store/tables/controls.ts';
import { readActive, withRecentRuns } from '../tick/read-state.ts';

export interface JobDiff extends Omit<JobEdit, 'id'>, Effect {
  timezone: string;
}

export interface Diff {
  keys: KeyEdit[];
  /** Those that were edited, and those whose runs follow from an edit elsewhere. */
  jobs: JobDiff[];
  warnings: string[];
}

/** `old.outline` has the ids that the store knows its jobs by. */
export async function diffManifests(
  queries: Queries,
  old: { settings: Settings; outline: Outline },
  settings: Settings,
  span: Interval,
): Promise<Diff> {
  const { outline, unclear } = identify(
    outlineOf(settings),
    [old.outline],
    await readKnownJobs(queries, span.from),
  );
  const controls = await readControls(queries);
  const oldRules = makeRules(withIds(old.settings, idsOf(old.outline)), controls, span.from);
  const stored = await readActive(queries, oldRules, oldRules.settings.jobs, span.from);
  const states = new Map((await withRecentRuns(queries, stored)).map(({ job, state }) => [job.id, state]));
  const before = sidesOf(oldRules);
  const pauses = [...controls.pauses, ...startingPauses(unclear, span.from)];
  const after = sidesOf(makeRules(withIds(settings, idsOf(outline)), { ...controls, pauses }, span.from));

  const edits = editsBetween(old.outline, outline);
  const edited = new Map(edits.jobs.map((edit) => [edit.id, edit]));
  const effectFor = sharingEffects(span);
  const removed = [...before].filter(([id]) => !after.has(id));
  const jobs = [...after, ...removed].flatMap(([id, { job }]): JobDiff[] => {
    const effect = effectFor(before.get(id), after.get(id), states.get(id) ?? NEW_JOB);
    const edit = edited.get(id);
    if (!edit && effect.gained.length + effect.lost.length === 0) return [];
    const { change, keys } = edit ?? { change: 'changed', keys: [] };
    return [{ name: job.name, timezone: job.timezone, change, keys, ...effect }];
  });
  return { keys: edits.keys, jobs, warnings: unclear.map(describeUnclear) };
}

function sidesOf(rules: Rules): Map<string, Side> {
  return new Map(rules.settings.jobs.map((job) => [job.id, { job, rules }]));
}

/** `effectOf`, worked out once for each timing, since a large manifest repeats a few timings many times. */
function sharingEffects(span: Interval) {
  const known = new Map<string, Effect>();
  return (before: Side | undefined, after: Side | undefined, state: JobState): Effect => {
    const key = JSON.stringify([before, after].map((side) => side && timingOf(side, state)));
    const effect = known.get(key) ?? effectOf(before, after, state, span);
    known.set(key, effect);
    return effect;
  };
}

/** All that may decide when a job runs. It lists the keys that do not, so that a new key counts by default. */
function timingOf({ job, rules: { controls } }: Side, state: JobState) {
  const { id, name, description, path, body, headers, params, schedule, ...rest } = job;
  const own = [...controls.pauses, ...controls.blackouts].filter((control) => control.job === id);
  const past = [state.cursor, state.runs.map(({ slot, firstAt, state }) => [slot, firstAt, state])];
  return [rest, schedule.text, own, controls.policies.get(id), firesAtMostDaily(schedule) && past];
}

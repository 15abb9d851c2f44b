import { type Blackout, covers, formatRange, type Interval, intervalOf } from '../calendar/blackout.ts';
import { type Calendar, findCalendar } from '../calendar/holidays.ts';
import { edgesOfHours, isWithinHours } from '../calendar/hours.ts';
import { type Policy, whyClosed } from '../calendar/open-day.ts';
import { kindOfDay } from '../calendar/workday.ts';
import { allowsDestructive, ENVIRONMENTS } from '../env/env.ts';
import type { Job } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Controls, Pause, PolicyOverride } from '../record/controls.ts';
import type { SkipCause, SkipReason } from '../record/reasons.ts';
import type { Trigger } from '../record/run.ts';
import { dateAt, startOfDay } from '../time/zone.ts';

/** Everything that decides whether a slot may run. */
export interface Rules {
  settings: Settings;
  controls: Controls;
  /** The manifest's, with what came from KASI. */
  calendars: ReadonlyMap<string, Calendar>;
}

/** A call that may or may not be made. */
export interface Candidate {
  job: Job;
  /** When its slot is due. For a call by hand, that is now. */
  due: number;
  trigger: Trigger;
}

interface Rule {
  name: string;
  /** Whether `--force` overrides it. */
  forceable: boolean;
  /** The reasons that it can give. */
  reasons: SkipReason[];
  check(candidate: Candidate, rules: Rules): SkipCause | undefined;
}

/** In order of rank: the first that objects gives the reason. */
export const RULES: readonly Rule[] = [
  { name: 'dispatcher enabled', forceable: false, reasons: ['disabled'], check: checkSwitches },
  { name: 'job enabled', forceable: true, reasons: ['disabled'], check: checkEnabled },
  { name: 'destructive gate', forceable: false, reasons: ['destructive-disabled'], check: checkDestructive },
  { name: 'pause', forceable: true, reasons: ['paused'], check: checkPauses },
  { name: 'blackout', forceable: true, reasons: ['blackout'], check: checkBlackouts },
  {
    name: 'calendar',
    forceable: true,
    reasons: ['holiday', 'weekend', 'calendar-unknown'],
    check: checkCalendar,
  },
  { name: 'days', forceable: true, reasons: ['off-day'], check: checkDays },
  { name: 'hours', forceable: true, reasons: ['off-hours'], check: ({ job, due }) => whyOffHours(job, due) },
];

export function makeRules(settings: Settings, controls: Controls, now: number): Rules {
  // A pause starts when it is made, even if that was on a host whose clock is ahead of this one.
  const pauses = controls.pauses.map((pause) =>
    pause.lifted ? pause : { ...pause, from: Math.min(pause.from, now) },
  );
  return {
    settings,
    controls: { ...controls, pauses },
    calendars: new Map(
      [...settings.calendars].map(([name, own]) => [name, { ...own, synced: controls.synced }]),
    ),
  };
}

function firstSkipCause(candidate: Candidate, rules: Rules, among = RULES): SkipCause | undefined {
  for (const rule of among) {
    const cause = rule.check(candidate, rules);
    if (cause) return cause;
  }
  return undefined;
}

export function skipCauseOfSlot(job: Job, due: number, rules: Rules): SkipCause | undefined {
  return firstSkipCause({ job, due, trigger: 'schedule' }, rules);
}

export function skipCauseOfManual(
  job: Job,
  rules: Rules,
  now: number,
  force: boolean,
): SkipCause | undefined {
  const binding = RULES.filter((rule) => !(force && rule.forceable));
  return firstSkipCause({ job, due: now, trigger: 'manual' }, rules, binding);
}

/** What holds up the call of a slot that was due earlier. Today's calendar does not, since the slot has its own date. */
export function skipCauseOfLateCall(job: Job, rules: Rules, now: number): SkipCause | undefined {
  const candidate = { job, due: now, trigger: 'schedule' } as const;
  return checkSwitches(candidate, rules) ?? checkDestructive(candidate, rules) ?? obstacleAt(job, rules, now);
}

/** The same for a backfill, which is by hand. */
export function skipCauseOfBackfill(job: Job, rules: Rules, now: number): SkipCause | undefined {
  return skipCauseOfManual(job, rules, now, true) ?? obstacleAt(job, rules, now);
}

/** A pause or a blackout that covers an instant, or else the job's hours. */
function obstacleAt(job: Job, rules: Rules, instant: number): SkipCause | undefined {
  const candidate = { job, due: instant, trigger: 'schedule' } as const;
  return checkPauses(candidate, rules) ?? checkBlackouts(candidate, rules) ?? whyOffHours(job, instant);
}

/** Whether a pause or a blackout of this very job covers an instant. */
export function isStoppedByName(job: Job, instant: number, { controls }: Rules): boolean {
  const isOwn = (control: { job: string | null }) => control.job === job.id;
  const blackouts = [...(job.namesBlackouts ? job.blackouts : []), ...controls.blackouts.filter(isOwn)];
  const pauses = controls.pauses.filter(isOwn);
  return intervalsOf(job, pauses, blackouts).some((interval) => covers(interval, instant));
}

/** Why the calendar, the policy's days or the hours rule out a slot that is due then, if they do. */
export function closureOf(job: Job, due: number, rules: Rules): SkipCause | undefined {
  return closureOfDay(job, due, rules) ?? whyOffHours(job, due);
}

export function closureOfDay(job: Job, instant: number, rules: Rules): SkipCause | undefined {
  return whyClosed(policyOf(job, rules), calendarOf(job, rules), dateAt(instant, job.timezone));
}

export function whyOffHours({ hours, timezone }: Job, instant: number): SkipCause | undefined {
  if (isWithinHours(hours, instant, timezone)) return undefined;
  return { reason: 'off-hours', cause: `the job starts only within its hours, ${hours?.text}` };
}

/** Since when a job has been as open or closed as it is at an instant: midnight, or an end of its hours. */
export function lastClosureEdge({ hours, timezone }: Job, instant: number): number {
  const edges = edgesOfHours(hours, instant, timezone).filter((edge) => edge <= instant);
  return Math.max(startOfDay(instant, timezone), ...edges);
}

/** The instants at which a pause or a blackout of the job begins or ends. */
export function controlEdges(job: Job, rules: Rules): number[] {
  const pauses = rules.controls.pauses.filter((pause) => pause.job === null || pause.job === job.id);
  return intervalsOf(job, pauses, blackoutsOf(job, rules)).flatMap(({ from, until }) => [from, until]);
}

function intervalsOf({ timezone }: Job, pauses: Pause[], blackouts: Blackout[]): Interval[] {
  return [
    ...pauses.map(({ from, until }) => ({ from, until: until ?? Infinity })),
    ...blackouts.map((blackout) => intervalOf(blackout, timezone)),
  ];
}

export function calendarOf(job: Job, rules: Rules): Calendar {
  return findCalendar(rules.calendars, job.calendar);
}

export function policyOf(job: Job, { controls }: Rules): Policy {
  return overridden(job, controls.policies.get(job.id));
}

export function overridden(job: Job, override: PolicyOverride | undefined): Policy {
  const days = override?.days ?? job.policy.days;
  return { mode: override?.mode ?? job.policy.mode, days: days?.length === 7 ? null : days };
}

/** The blackouts of a job, or without one, those that hold for all. */
export function blackoutsOf(job: Job | undefined, { settings, controls }: Rules): Blackout[] {
  const stored = controls.blackouts.filter((blackout) => blackout.job === null || blackout.job === job?.id);
  return [...settings.blackouts, ...(job?.blackouts ?? []), ...stored];
}

export function pauseAt(job: Job, instant: number, { controls }: Rules): Pause | undefined {
  return controls.pauses.find(
    ({ job: id, from, until }) =>
      (id === null || id === job.id) && covers({ from, until: until ?? Infinity }, instant),
  );
}

/** Whether the job needs the holidays of a date that no source covers. */
export function lacksCalendar(job: Job, date: string, rules: Rules): boolean {
  return (
    policyOf(job, rules).mode === 'workday' && kindOfDay(calendarOf(job, rules), date).kind === 'unknown'
  );
}

function checkSwitches(_: Candidate, { settings }: Rules): SkipCause | undefined {
  if (!settings.enabled) return { reason: 'disabled', cause: 'the manifest says enabled: false' };
  if (!settings.env.enabled) return { reason: 'disabled', cause: `${prefixOf(settings)}ENABLED is false` };
  return undefined;
}

function checkEnabled({ job }: Candidate): SkipCause | undefined {
  return job.enabled ? undefined : { reason: 'disabled', cause: 'the job says enabled: false' };
}

function checkDestructive({ job, trigger }: Candidate, { settings }: Rules): SkipCause | undefined {
  if (!job.destructive || allowsDestructive(settings.env, trigger)) return undefined;
  const cause = `${prefixOf(settings)}DESTRUCTIVE_ENABLED is ${settings.env.destructive}`;
  return { reason: 'destructive-disabled', cause };
}

function checkPauses({ job, due }: Candidate, rules: Rules): SkipCause | undefined {
  const pause = pauseAt(job, due, rules);
  return pause && { reason: 'paused', cause: withNote(`paused by ${pause.by}`, pause.note) };
}

function checkBlackouts({ job, due }: Candidate, rules: Rules): SkipCause | undefined {
  const blackout = blackoutsOf(job, rules).find((each) => covers(intervalOf(each, job.timezone), due));
  return (
    blackout && { reason: 'blackout', cause: withNote(`blackout ${formatRange(blackout)}`, blackout.note) }
  );
}

function checkCalendar({ job, due }: Candidate, rules: Rules): SkipCause | undefined {
  return whyClosed(
    { ...policyOf(job, rules), days: null },
    calendarOf(job, rules),
    dateAt(due, job.timezone),
  );
}

function checkDays({ job, due }: Candidate, rules: Rules): SkipCause | undefined {
  return whyClosed(
    { ...policyOf(job, rules), mode: 'always' },
    calendarOf(job, rules),
    dateAt(due, job.timezone),
  );
}

function prefixOf({ site }: Settings): string {
  return ENVIRONMENTS[site.environment].prefix;
}

function withNote(text: string, note: string | null): string {
  return note ? `${text}: ${note}` : text;
}

import { type Blackout, covers, formatRange, intervalOf } from '../calendar/blackout.ts';
import { type Calendar, yearOf } from '../calendar/holidays.ts';
import { kindOfDay } from '../calendar/verdict.ts';
import { weekdayOf } from '../calendar/weekdays.ts';
import { allowsDestructive, ENVIRONMENTS } from '../config/env.ts';
import type { Job, Policy } from '../config/manifest.ts';
import type { Settings } from '../config/settings.ts';
import type { Controls, Pause, PolicyOverride } from '../record/controls.ts';
import type { SkipReason, Trigger } from '../record/record.ts';
import { dateAt } from '../time/zone.ts';

/** Everything that decides whether a slot may run. */
export interface Rules {
  settings: Settings;
  controls: Controls;
  calendar: Calendar;
}

/** Why nothing starts. */
export interface SkipCause {
  reason: SkipReason;
  /** Whose pause, which holiday. */
  cause: string;
}

export interface Candidate {
  job: Job;
  slot: number;
  /** When the call would be made. */
  moment: number;
  trigger: Trigger;
}

interface Rule {
  name: string;
  /** Whether `--force` overrides it. */
  forceable: boolean;
  /** The reasons that its stops can have. */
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
];

export function makeRules(settings: Settings, controls: Controls, now: number): Rules {
  // A pause starts when it is made, even if that was on a host whose clock is ahead of this one.
  const pauses = controls.pauses.map((pause) =>
    pause.lifted ? pause : { ...pause, from: Math.min(pause.from, now) },
  );
  return {
    settings,
    controls: { ...controls, pauses },
    calendar: { ...settings.calendar, synced: controls.synced },
  };
}

export function firstSkipCause(candidate: Candidate, rules: Rules, among = RULES): SkipCause | undefined {
  for (const rule of among) {
    const stop = rule.check(candidate, rules);
    if (stop) return stop;
  }
  return undefined;
}

export function skipCauseOfSlot(job: Job, slot: number, rules: Rules, moment = slot): SkipCause | undefined {
  return firstSkipCause({ job, slot, moment, trigger: 'schedule' }, rules);
}

export function policyOf(job: Job, { controls }: Rules): Policy {
  return overridden(job, controls.policies.get(job.name));
}

export function overridden(job: Job, override: PolicyOverride | undefined): Policy {
  const days = override?.days ?? job.policy.days;
  return { mode: override?.mode ?? job.policy.mode, days: days?.length === 7 ? null : days };
}

/** The blackouts of a job, or without one, those that hold for all. */
export function blackoutsOf(job: Job | undefined, { settings, controls }: Rules): Blackout[] {
  const stored = controls.blackouts.filter((blackout) => blackout.job === null || blackout.job === job?.name);
  return [...settings.blackouts, ...(job?.blackouts ?? []), ...stored];
}

export function pauseAt(job: Job, instant: number, { controls }: Rules): Pause | undefined {
  return controls.pauses.find(
    ({ job: name, from, until }) =>
      (name === null || name === job.name) && covers({ from, until: until ?? Infinity }, instant),
  );
}

/** Whether the job needs the holidays of a date that no source covers. */
export function lacksCalendar(job: Job, date: string, rules: Rules): boolean {
  return policyOf(job, rules).mode === 'workday' && kindOfDay(rules.calendar, date).kind === 'unknown';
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

function checkPauses({ job, slot, moment }: Candidate, rules: Rules): SkipCause | undefined {
  const pause = pauseAt(job, slot, rules) ?? pauseAt(job, moment, rules);
  return pause && { reason: 'paused', cause: withNote(`paused by ${pause.by}`, pause.note) };
}

function checkBlackouts({ job, slot, moment }: Candidate, rules: Rules): SkipCause | undefined {
  const blackout = blackoutsOf(job, rules).find((each) => {
    const interval = intervalOf(each, job.timezone);
    return covers(interval, slot) || covers(interval, moment);
  });
  return (
    blackout && { reason: 'blackout', cause: withNote(`blackout ${formatRange(blackout)}`, blackout.note) }
  );
}

function checkCalendar({ job, slot }: Candidate, rules: Rules): SkipCause | undefined {
  if (policyOf(job, rules).mode === 'always') return undefined;
  const date = dateAt(slot, job.timezone);
  const day = kindOfDay(rules.calendar, date);
  if (day.kind === 'holiday') {
    return { reason: 'holiday', cause: `${date} is ${day.holiday.name} (${day.holiday.source} calendar)` };
  }
  if (day.kind === 'weekend') return { reason: 'weekend', cause: `${date} is on a weekend` };
  if (day.kind === 'unknown' && rules.settings.calendar.whenUnknown === 'skip') {
    return { reason: 'calendar-unknown', cause: `no holiday data cover ${yearOf(date)}` };
  }
  return undefined;
}

function checkDays({ job, slot }: Candidate, rules: Rules): SkipCause | undefined {
  const { days } = policyOf(job, rules);
  if (!days || days.includes(weekdayOf(dateAt(slot, job.timezone)))) return undefined;
  return { reason: 'off-day', cause: `the job runs only on ${days.join(', ')}` };
}

function prefixOf({ site }: Settings): string {
  return ENVIRONMENTS[site.environment].prefix;
}

function withNote(text: string, note: string | null): string {
  return note ? `${text}: ${note}` : text;
}

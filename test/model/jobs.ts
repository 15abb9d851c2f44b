/** The model's manifest as plain data, and its slots by counting. It uses none of the product's code. */

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];

/** A Thursday, two minutes before the daily jobs fire. 09:00 in Seoul is a whole number of days from the epoch. */
export const START = Date.parse('2027-04-22') - 2 * MINUTE + SECOND;

const PERIODS = {
  '20s': 20 * SECOND,
  '1m': MINUTE,
  '2m': 2 * MINUTE,
  '0 * * * *': HOUR,
  '0 1-23/2 * * *': 2 * HOUR,
  '0 3-23/6 * * *': 6 * HOUR,
  '0 9 * * *': DAY,
};

/** A story goes by minutes or by hours: its schedules from often to seldom, and its misfire windows. */
export const PACES = {
  minutes: { schedules: ['20s', '1m', '2m'], window: 6 * MINUTE, longWindow: 6 * MINUTE },
  hours: {
    schedules: ['0 * * * *', '0 1-23/2 * * *', '0 3-23/6 * * *'],
    window: 30 * MINUTE,
    longWindow: 6 * HOUR,
  },
};

/** A job's key is its first name, which is also its path. They are in manifest order. */
export function firstPlan({ pace, move, guarded }) {
  const { schedules, window, longWindow } = PACES[pace];
  const [often, middling, seldom] = schedules;
  const jobs = {
    extract: { schedule: middling },
    report: { schedule: seldom, after: 'extract' },
    poll: { schedule: often },
    payroll: { schedule: '0 9 * * *', onWorkdays: true, move },
    digest: { schedule: '0 9 * * *', onWorkdays: true, lane: 'other' },
    mail: { schedule: seldom, after: 'report', lane: 'other' },
    ledger: { schedule: middling, runsAll: true, window: longWindow, lane: 'other' },
    sync: { schedule: middling, isIdempotent: true, lane: 'other' },
  };
  for (const [key, job] of Object.entries(jobs))
    jobs[key] = { name: key, lane: 'main', enabled: true, window, isGuarded: guarded.includes(key), ...job };
  return { jobs, holidays: [] };
}

export const JOBS = Object.keys(firstPlan({ pace: 'minutes', guarded: [] }).jobs);

export function manifestOf({ jobs, holidays }) {
  return {
    name: 'model',
    environment: 'production',
    secrets: ['API_KEY'],
    guard: { path: '/_dispatch' },
    history: { retention_days: 365 },
    calendar: { country: 'none', holidays: holidays.map((day) => ({ date: textOf(day).slice(0, 10) })) },
    jobs: Object.entries(jobs).map(([key, job]) => ({
      ...{ name: job.name, id: job.id, schedule: job.schedule, lane: job.lane, enabled: job.enabled },
      ...{
        path: `/${key}?key=\${API_KEY}`,
        guarded: job.isGuarded,
        idempotent: job.isIdempotent,
        retries: 1,
      },
      after: job.after && [jobs[job.after].name],
      misfire: { policy: job.runsAll ? 'run-all' : 'run-once', window: `${job.window / MINUTE}m` },
      schedule_policy: { mode: job.onWorkdays ? 'workday' : 'always', ...job.move },
    })),
  };
}

export function textOf(instant) {
  return new Date(instant).toISOString();
}

/** Those after one instant, up to another. */
export function slotsOf({ schedule }, after, upTo) {
  const period = PERIODS[schedule];
  const first = Math.floor(after / period) + 1;
  const length = Math.max(0, Math.floor(upTo / period) - first + 1);
  return Array.from({ length }, (_, index) => (first + index) * period);
}

export function periodOf({ schedule }) {
  return PERIODS[schedule];
}

export function latestSlot(job, instant) {
  return instant - (instant % periodOf(job));
}

export function isWorkday({ holidays }, day) {
  return !holidays.includes(day) && new Date(day).getUTCDay() % 6 !== 0;
}

export function dueOf(plan, { move }, slot) {
  if (!move) return slot;
  const next = (day, step) => (isWorkday(plan, day + step) ? day + step : next(day + step, step));
  let due = isWorkday(plan, slot) ? slot : next(slot, move.roll === 'following' ? DAY : -DAY);
  for (let left = Math.abs(move.offset); left > 0; left--) due = next(due, Math.sign(move.offset) * DAY);
  return due;
}

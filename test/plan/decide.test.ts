import { describe, expect, test } from 'vitest';
import { changesBetween, decide } from '../../src/plan/decide.ts';
import { previewStamp } from '../../src/plan/preview.ts';
import { NEW_JOB } from '../../src/record/cursor.ts';
import { rulesOf, timeOf } from '../support/planner.ts';
import { job, seoul } from '../support/project.ts';

/**
 * Plays ticks on the planner alone, and gives the last one's decision in words: the runs that it gives up, and then
 * its call. A tick is a time, or `{ at, ...keys }` to edit the job from then on. `ends` is the state in which that
 * tick's call ends, and `moment` is when the call is made.
 */
function decided(ticks, controls) {
  let state = NEW_JOB;
  let keys = {};
  let words;
  for (const tick of ticks) {
    const {
      at,
      moment = at,
      ends = 'passed',
      retryAt,
      ...edit
    } = typeof tick === 'string' ? { at: tick } : tick;
    keys = { ...keys, ...edit };
    const rules = rulesOf([job('a', '0 10 * * *', keys)], at, controls);
    const situation = { job: rules.settings.jobs[0], state, rules, now: seoul(at) };
    const { cursor, runs, next } = decide(situation, previewStamp(seoul(moment)));
    words = changesBetween(state.runs, runs).flatMap(({ after }) => describeGivenUp(after) ?? []);
    if (next.kind !== 'idle') words.push(`${next.kind} ${timeOf(next.slot.at)}`);
    const ended = { state: ends, attempts: 1, retryAt: retryAt && seoul(retryAt) };
    state = {
      cursor,
      runs: runs.map((run) => (next.kind === 'call' && run === next.run ? { ...run, ...ended } : run)),
    };
  }
  return words.join(', ') || 'nothing';
}

function describeGivenUp(run) {
  if (run?.state !== 'missed' && run?.state !== 'skipped') return undefined;
  const what = run.state === 'missed' ? 'missed' : run.result.reason;
  const last = timeOf(run.slot.at);
  return run.count > 1 ? `${what} ${timeOf(run.firstAt)}..${last} (${run.count})` : `${what} ${last}`;
}

function table(title, rows) {
  describe(title, () => {
    test.each(rows)('%s', (_, ticks, expected, controls) => expect(decided(ticks, controls)).toBe(expected));
  });
}

const minutely = (at) => ({ at, schedule: '1m' });
const on = (at, schedule, schedule_policy = { mode: 'always' }) => ({ at, schedule, schedule_policy });
const blackout = (at, start, end) => ({
  at,
  schedule_policy: { blackout_ranges: [{ start: `2026-03-10 ${start}`, end: `2026-03-10 ${end}` }] },
});

table('which slot is due', [
  ['a new job has the slot of this minute', ['10:00:59'], 'call 10:00'],
  ['a new job has no backlog', ['10:01'], 'nothing'],
  ['a slot is not due early', ['09:58', '09:59:59.999'], 'nothing'],
  ['a slot is evaluated once', ['10:00:01', '10:00:02'], 'nothing'],
  ['only the latest runs', [minutely('10:00'), '10:04'], 'missed 10:01..10:03 (3), call 10:04'],
  [
    'one that falls due during the round is left',
    [{ ...minutely('10:00'), moment: '10:01:30' }],
    'call 10:00',
  ],
  [
    'the slots of a pause are not missed',
    [{ at: '10:00', schedule: '10s' }, '10:01'],
    'missed 10:00:10, paused 10:00:20..10:00:40 (3), missed 10:00:50, call 10:01',
    { pause: ['10:00:15', '10:00:45'] },
  ],
  [
    'nor are closed days',
    ['2026-03-06 09:00', '2026-03-09 10:00'],
    'missed 2026-03-06 10:00, weekend 2026-03-07 10:00, weekend 2026-03-08 10:00, call 2026-03-09 10:00',
  ],
]);

table('lateness', [
  ['the last second of the window counts whole', ['09:59', '11:00:00.999'], 'call 10:00'],
  ['the next is too late', ['09:59', '11:00:01'], 'missed 10:00'],
  ['it counts when the call would be made', ['09:59', { at: '10:00', moment: '11:01' }], 'missed 10:00'],
  ['a rule outranks it', ['09:59', '12:00'], 'paused 10:00', { pause: ['09:00'] }],
]);

table('pauses and blackouts', [
  [
    'a pause over the slot skips it later too',
    ['09:59', '10:30'],
    'paused 10:00',
    { pause: ['09:00', '10:05'] },
  ],
  ['a pause over the call only delays it', ['09:59', '10:30'], 'wait 10:00', { pause: ['10:20'] }],
  ['while its window runs on', ['09:59', '10:30', '11:01'], 'missed 10:00', { pause: ['10:20'] }],
  ['a pause in between does nothing', ['09:59', '10:30'], 'call 10:00', { pause: ['10:10', '10:20'] }],
  ['nor does one that ends at the slot', ['10:00'], 'call 10:00', { pause: ['09:00', '10:00'] }],
  ['a pause made on a fast clock holds at once', ['10:00'], 'paused 10:00', { pause: ['10:00:20'] }],
  ['a blackout over the slot', [blackout('09:59', '09:00', '10:05'), '10:30'], 'blackout 10:00'],
  ['a blackout over the call', [blackout('09:59', '10:20', '10:40'), '10:30'], 'wait 10:00'],
  [
    'a pause outranks a blackout',
    [blackout('10:00', '09:00', '11:00')],
    'paused 10:00',
    { pause: ['09:00'] },
  ],
]);

const undelivered = { at: '10:00:01', ends: 'pending' };
const askedLater = { at: '10:00:01', ends: 'failed', retryAt: '10:05' };
const holiday = (roll) => ({ schedule_policy: { roll, days: ['mon', 'wed'] } });

table('a run that awaits a call', [
  ['is called', [undelivered, '10:01'], 'call 10:00'],
  ['waits during a pause', [undelivered, '10:01'], 'wait 10:00', { pause: ['10:00:30'] }],
  ['waits as long as the API asked', [askedLater, '10:04:59'], 'wait 10:00'],
  ['and no longer', [askedLater, '10:05'], 'call 10:00'],
  ['stays failed if its retry comes too late', [askedLater, '11:01'], 'nothing'],
  ['is not sent before its time on a clock that was set back', ['09:00', undelivered, '09:50'], 'nothing'],
  ['is missed when its window closes', [undelivered, '11:01'], 'missed 10:00'],
  ['gives way to a later slot', [{ ...undelivered, schedule: '1m' }, '10:01'], 'missed 10:00, call 10:01'],
  ['outlives its schedule', [undelivered, { at: '10:01', schedule: '0 11 * * *' }], 'call 10:00'],
  [
    'does not give way to a slot that it supersedes',
    [undelivered, { at: '10:01', schedule: '30 10 * * *', ends: 'pending' }, '10:30'],
    'superseded 10:30, call 10:00',
  ],
  [
    'is skipped if its day is closed meanwhile',
    [undelivered, { at: '10:01', ...holiday('none') }],
    'off-day 10:00',
  ],
  [
    'or moves, if its job rolls',
    [
      { ...undelivered, schedule: '0 10 10 * *' },
      { at: '10:01', ...holiday('following') },
      '2026-03-11 10:00',
    ],
    'call 10:00',
  ],
]);

table('an edit of the schedule', [
  [
    'leaves the old slots that were due their runs',
    [minutely('10:01'), on('10:05', '5m')],
    'missed 10:02..10:04 (3), call 10:05',
  ],
  ['does not repeat its own minute', ['10:00:01', minutely('10:00:30')], 'nothing'],
  ['of its case alone is none', [on('09:59', '0 10 * * tue'), on('10:30', '0 10 * * TUE')], 'call 10:00'],
  ['supersedes a second slot of the day', ['10:00', on('10:30', '0 11 * * *'), '11:00'], 'superseded 11:00'],
  [
    'however many edits follow',
    ['10:00', on('10:20', '0 11 * * *'), on('10:40', '0 12 * * *'), '12:00'],
    'superseded 12:00',
  ],
  ['replaces a slot that is ahead', ['09:00', on('09:30', '0 11 * * *'), '11:00'], 'call 11:00'],
  ['keeps it if the new one is past', ['09:00', on('09:30', '0 8 * * *'), '10:00'], 'call 10:00'],
  [
    'until a later edit replaces it',
    ['09:00', on('09:20', '0 8 * * *'), on('09:40', '0 11 * * *'), '11:00'],
    'call 11:00',
  ],
  [
    'drops it if the new schedule has none that day',
    ['09:00', on('09:30', '0 8 * * mon'), '10:00'],
    'nothing',
  ],
  [
    'runs the new slot of a day that had none',
    [on('09:00', '0 8 * * mon'), on('09:30', '0 10 * * *'), '10:00'],
    'call 10:00',
  ],
  ['does not count a slot from before the job', ['10:30', on('10:40', '0 11 * * *'), '11:00'], 'call 11:00'],
  [
    'nor one that was closed',
    [on('10:00', '0 10 * * *', { days: ['mon'] }), on('10:30', '0 11 * * *'), '11:00'],
    'call 11:00',
  ],
  [
    'goes by the month',
    [on('10:00', '0 10 10 * *'), on('10:30', '0 10 20 * *'), '2026-03-20 10:00'],
    'superseded 2026-03-20 10:00',
  ],
  [
    'by the week, from Monday',
    [on('10:00', '0 10 * * tue'), on('10:30', '0 10 * * sun'), '2026-03-15 10:00'],
    'superseded 2026-03-15 10:00',
  ],
  [
    'and by the shorter of two cadences',
    [on('10:00', '0 10 10 * *'), on('10:30', '0 10 * * *'), '2026-03-11 10:00'],
    'call 2026-03-11 10:00',
  ],
  ['has no say without a cadence', ['10:00', on('10:30', '0 11,12 * * *'), '11:00'], 'call 11:00'],
  [
    'holds for a job that was disabled in between',
    ['10:00', { at: '10:10', enabled: false }, { ...on('10:20', '0 11 * * *'), enabled: true }, '11:00'],
    'superseded 11:00',
  ],
  [
    'keeps a slot through a minute of being disabled',
    [
      '09:00',
      on('09:10', '0 8 * * *'),
      { at: '09:20', enabled: false },
      { at: '09:21', enabled: true },
      '10:00',
    ],
    'call 10:00',
  ],
  [
    'keeps one if it is made while the job is disabled',
    ['09:00', { at: '09:20', enabled: false }, { ...on('09:30', '0 8 * * *'), enabled: true }, '10:00'],
    'call 10:00',
  ],
  [
    'but none of a job that never was enabled',
    [{ at: '09:20', enabled: false }, { ...on('09:30', '0 8 * * *'), enabled: true }, '10:00'],
    'nothing',
  ],
  [
    'of the zone gives a date no second run',
    ['10:00', on('10:30', '0 10 * * *', { timezone: 'UTC' }), '19:00'],
    'superseded 19:00',
  ],
  [
    'and takes none from it',
    [on('12:00', '0 10 * * *', { timezone: 'UTC' }), on('12:30', '0 10 * * *'), '19:00'],
    'call 19:00',
  ],
]);

table('a switch', [
  ['that disables a job makes no run', ['09:59', { at: '10:00', enabled: false }], 'nothing'],
  ['and skips a pending one', [undelivered, { at: '10:01', enabled: false }], 'disabled 10:00'],
  [
    'that enables it brings no backlog',
    [
      { at: '09:59', enabled: false },
      { at: '10:30', enabled: true },
    ],
    'nothing',
  ],
]);

table('a clock that was set back', [
  ['by up to an hour waits for the cursor', [minutely('09:00'), '11:00', '10:00'], 'nothing'],
  ['by more starts anew', [minutely('09:00'), '11:01', '10:00'], 'missed 09:01..09:59 (59), call 10:00'],
  ['and repeats no slot that was called', [minutely('10:00'), '11:01', '10:00'], 'nothing'],
  ['to before the life of a job calls nothing', [minutely('10:00'), '23:00', '2020-01-07 10:00'], 'nothing'],
]);

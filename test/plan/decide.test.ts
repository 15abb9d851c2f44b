import { describe, expect, test } from 'vitest';
import { decide } from '../../src/plan/decide.ts';
import { claimRecord } from '../../src/plan/records.ts';
import { NEW_JOB } from '../../src/record/job-state.ts';
import { slotAt } from '../../src/record/slot.ts';
import { rulesOf, timeOf } from '../support/planner.ts';
import { job, seoul } from '../support/project.ts';

/**
 * The decision `at` a time, in words: its skips, then its verdict. The `last` tick saw the job as it `was`, and the
 * call would be made at `moment`.
 */
function decided({ is = {}, was = is, last, at, moment = at, claimed = [], owed, notBefore, ...controls }) {
  const [before, rules] = [was, is].map((keys) => rulesOf([job('a', '0 10 * * *', keys)], at, controls));
  const [[old], [current]] = [before.settings.jobs, rules.settings.jobs];
  const slot = owed && slotAt(seoul(owed));
  const state = {
    ...NEW_JOB,
    cursor: last && decide(old, NEW_JOB, before, seoul(last)).cursor,
    claimed: [...claimed, ...(owed ? [owed] : [])].map(seoul),
    owed: owed && {
      slot,
      record: claimRecord(old, { trigger: 'schedule', slot }, before, {
        runId: 'r',
        host: 'h',
        now: slot.at,
      }),
      notBefore: notBefore ? seoul(notBefore) : null,
    },
  };
  const decision = decide(current, state, rules, seoul(at), seoul(moment));
  const skips = decision.skips.map(({ reason, firstAt, last, count }) =>
    count > 1
      ? `${reason} ${timeOf(firstAt)}..${timeOf(last.at)} (${count})`
      : `${reason} ${timeOf(last.at)}`,
  );
  const verdict = ['run', 'wait'].includes(decision.kind)
    ? [`${decision.kind} ${timeOf(decision.slot.at)}`]
    : [];
  return [...skips, ...verdict].join(', ') || 'nothing';
}

function table(title, rows) {
  describe(title, () => {
    test.each(rows)('%s', (_, given, expected) => expect(decided(given)).toBe(expected));
  });
}

const minutely = { schedule: '1m' };
const blackout = (start, end) => ({
  schedule_policy: { blackout_ranges: [{ start: `2026-03-10 ${start}`, end: `2026-03-10 ${end}` }] },
});

table('which slot is due', [
  ['a new job has the slot of this minute', { at: '10:00:59' }, 'run 10:00'],
  ['a new job has no backlog', { at: '10:01' }, 'nothing'],
  ['a slot is not due early', { last: '09:58', at: '09:59:59.999' }, 'nothing'],
  ['a slot is judged once', { last: '10:00:01', at: '10:00:02' }, 'nothing'],
  [
    'only the latest runs',
    { is: minutely, last: '10:00', at: '10:04' },
    'misfire 10:01..10:03 (3), run 10:04',
  ],
  [
    'one that falls due during the pass is left',
    { is: minutely, at: '10:00', moment: '10:01:30' },
    'run 10:00',
  ],
  ['a claimed slot is passed by', { last: '09:59', at: '10:00', claimed: ['10:00'] }, 'nothing'],
  [
    'a claimed slot parts a misfire',
    { is: minutely, last: '10:00', at: '10:05', claimed: ['10:03'] },
    'misfire 10:01..10:02 (2), misfire 10:04, run 10:05',
  ],
  [
    'sub-minute slots are judged one by one',
    { is: { schedule: '10s' }, last: '10:00', at: '10:01', pause: ['10:00:15', '10:00:45'] },
    'misfire 10:00:10, paused 10:00:20..10:00:40 (3), misfire 10:00:50, run 10:01',
  ],
]);

table('lateness', [
  ['the last second of the window counts whole', { last: '09:59', at: '11:00:00.999' }, 'run 10:00'],
  ['the next is too late', { last: '09:59', at: '11:00:01' }, 'misfire 10:00'],
  [
    'it is judged when the call would be made',
    { last: '09:59', at: '10:00', moment: '11:01' },
    'misfire 10:00',
  ],
  ['a rule outranks it', { last: '09:59', at: '12:00', pause: ['09:00'] }, 'paused 10:00'],
]);

table('pauses and blackouts', [
  [
    'a pause over the slot stops it later too',
    { last: '09:59', at: '10:30', pause: ['09:00', '10:05'] },
    'paused 10:00',
  ],
  ['a pause over the call stops it', { last: '09:59', at: '10:30', pause: ['10:20'] }, 'paused 10:00'],
  ['a pause in between does not', { last: '09:59', at: '10:30', pause: ['10:10', '10:20'] }, 'run 10:00'],
  ['a pause that ends at the slot does not', { at: '10:00', pause: ['09:00', '10:00'] }, 'run 10:00'],
  ['a pause made on a fast clock holds at once', { at: '10:00', pause: ['10:00:20'] }, 'paused 10:00'],
  [
    'a blackout over the slot',
    { is: blackout('09:00', '10:05'), last: '09:59', at: '10:30' },
    'blackout 10:00',
  ],
  [
    'a blackout over the call',
    { is: blackout('10:20', '10:40'), last: '09:59', at: '10:30' },
    'blackout 10:00',
  ],
  [
    'a pause outranks a blackout',
    { is: blackout('09:00', '11:00'), at: '10:00', pause: ['09:00'] },
    'paused 10:00',
  ],
]);

const owing = { last: '10:00:01', owed: '10:00' };

table('an owed slot', [
  ['runs', { ...owing, at: '10:01' }, 'run 10:00'],
  ['waits during a pause', { ...owing, at: '10:01', pause: ['10:00:30'] }, 'wait 10:00'],
  ['waits as long as the API asked', { ...owing, notBefore: '10:05', at: '10:04:59' }, 'wait 10:00'],
  ['and no longer', { ...owing, notBefore: '10:05', at: '10:05' }, 'run 10:00'],
  ['is not sent before its time on a clock that was set back', { ...owing, at: '09:50' }, 'nothing'],
  ['lapses with no second record', { ...owing, at: '11:01' }, 'nothing'],
  ['gives way to a later slot', { ...owing, is: minutely, at: '10:01' }, 'run 10:01'],
  ['ends with its schedule', { ...owing, was: {}, is: { schedule: '0 11 * * *' }, at: '10:01' }, 'nothing'],
]);

table('an edit', [
  [
    'of the schedule accounts for what the old one had left',
    { was: minutely, is: { schedule: '5m' }, last: '10:01', at: '10:05' },
    'misfire 10:02..10:04 (3), run 10:05',
  ],
  [
    'of the zone brings no slot from before it',
    { was: {}, is: { schedule_policy: { timezone: 'UTC' } }, last: '18:00', at: '19:30' },
    'nothing',
  ],
  [
    'within a minute does not judge it again',
    { was: {}, is: minutely, last: '10:00:01', at: '10:00:30' },
    'nothing',
  ],
  [
    'of the case of a schedule is none',
    { was: { schedule: '0 10 * * tue' }, is: { schedule: '0 10 * * TUE' }, last: '09:59', at: '10:30' },
    'run 10:00',
  ],
  [
    'that disables a job makes no record',
    { was: {}, is: { enabled: false }, last: '09:59', at: '10:00' },
    'nothing',
  ],
  ['that enables it brings no backlog', { was: { enabled: false }, last: '09:59', at: '10:30' }, 'nothing'],
]);

table('a clock that was set back', [
  ['by up to an hour waits for the cursor', { is: minutely, last: '11:00', at: '10:00' }, 'nothing'],
  ['by more starts anew', { is: minutely, last: '11:01', at: '10:00' }, 'run 10:00'],
  [
    'and repeats no claimed slot',
    { is: minutely, last: '11:01', at: '10:00', claimed: ['10:00'] },
    'nothing',
  ],
]);

import { expect, test } from 'vitest';
import { evaluate } from '../../src/plan/evaluate.ts';
import { caughtUp } from '../../src/plan/preview.ts';
import { cursorFrom } from '../../src/plan/start.ts';
import { slotsAfter } from '../../src/schedule/slots.ts';
import { DAY } from '../../src/time/duration.ts';
import { seeded } from '../chaos/arena.ts';
import { rulesOf, timeOf } from '../support/planner.ts';
import { job, seoul } from '../support/project.ts';

/** From a Friday, so that the days hold a weekend in every zone. */
const FROM = '2026-03-13 00:00';
const START = seoul(FROM);
const END = START + 5 * DAY;

const random = seeded(20_270_503);
const pick = (values) => values[Math.floor(random(values.length))];

/** Three jobs, of which each waits for the one before. */
function anyChain() {
  return ['head', 'middle', 'tail'].map((name, index, names) =>
    job(name, pick(['1h', '2h', '6h', '0 9,18 * * *', '30 13 * * *']), {
      after: index > 0 ? [names[index - 1]] : [],
      schedule_policy: {
        mode: pick(['workday', 'always', 'always']),
        timezone: pick(['Asia/Seoul', 'Asia/Seoul', 'America/Phoenix', 'Europe/London']),
        hours: pick([undefined, undefined, '08:00-21:00', '13:00-10:00']),
      },
    }),
  );
}

function situationOf(job, rules, now) {
  return { job, rules, now, state: { cursor: cursorFrom(job, START, rules), runs: [] } };
}

/** What a span says of each of its slots. */
function answersOf(situation, edges) {
  return [...evaluate(situation, situation.state.cursor, END, edges)].flatMap(({ first, last, isWanted }) =>
    [...slotsAfter(situation.job, first.at - 1, last.at)].map((at) => `${timeOf(at)} ${isWanted}`),
  );
}

test.each([
  ['nothing is stored', () => undefined],
  ['the job before it has caught up', (middle, rules) => caughtUp(situationOf(middle, rules, END)).state],
  [
    'the job before it has runs that were made under an earlier policy of the head',
    (_, __, [head, ...rest]) => {
      const oldHead = { ...head, schedule: '1h', schedule_policy: { hours: '06:00-15:00' } };
      const earlier = rulesOf([oldHead, ...rest], FROM);
      return caughtUp(situationOf(earlier.settings.jobs[1], earlier, START + random(END - START))).state;
    },
  ],
])('a span of the last job of a chain says what each slot alone would, when %s', (_, stateOfMiddle) => {
  for (let round = 0; round < 60; round++) {
    const chain = anyChain();
    const rules = rulesOf(chain, FROM);
    const [, middle, tail] = rules.settings.jobs;
    const known = stateOfMiddle(middle, rules, chain);
    const situation = { ...situationOf(tail, rules, END), upstream: known && new Map([[middle.id, known]]) };

    const everySlot = [...slotsAfter(tail, START, END)];
    expect(answersOf(situation, []), JSON.stringify(chain)).toEqual(answersOf(situation, everySlot));
  }
});

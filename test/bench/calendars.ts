/** What business days add to an idle tick. */
import { addDays, dateOf } from '../../src/time/zone.ts';
import { startApi } from '../support/api.ts';
import { icsOf } from '../support/ics.ts';
import { job } from '../support/project.ts';
import { interleaved, must, reportRatio } from './measure.ts';
import { tickCase, tickedProject } from './ticks.ts';

export async function calendars() {
  const api = await startApi();
  // Half a day away in Seoul, so that nothing falls due during the run.
  const hour = (new Date().getUTCHours() + 21) % 24;
  const monthly = (count, policyOf) =>
    Array.from({ length: count }, (_, index) =>
      job(`job${index}`, `${index % 60} ${hour} ${(index % 28) + 1} * *`, {
        schedule_policy: policyOf(index),
      }),
    );
  const projects = {
    // A policy of two keys on both sides, so that the manifests cost the same to read.
    plain: await tickedProject(
      api,
      monthly(1000, () => ({ mode: 'workday', country: 'KR' })),
    ),
    rolled: await tickedProject(
      api,
      monthly(1000, (index) => ({ roll: index % 2 ? 'following' : 'preceding', offset: (index % 5) - 2 })),
    ),
    bare: await tickedProject(
      api,
      monthly(14, () => ({ roll: 'following' })),
    ),
    filed: await tickedProject(
      api,
      monthly(14, () => ({ roll: 'following' })),
    ),
  };
  projects.filed.write('days.ics', icsOf(...Array.from({ length: 1000 }, (_, index) => eventOf(index))));
  projects.filed.setManifest({
    calendar: { ics: ['days.ics'] },
    jobs: monthly(14, () => ({ roll: 'following' })),
  });
  must(
    (await projects.filed.json('calendar')).some(({ source }) => source === 'ics'),
    'the file is not read',
  );

  const cases = Object.entries(projects).map(([name, project]) => [name, tickCase(api, project, 0)]);
  const times = await interleaved(21, Object.fromEntries(cases));
  reportRatio('idle tick, 1,000 rolled jobs / 1,000 plain jobs', times.rolled, times.plain, 1.2);
  reportRatio('idle tick with a file of 1,000 events / without', times.filed, times.bare, 1.25);
}

/** With the lines that Google exports, one every five days around today. Every fiftieth recurs. */
function eventOf(index) {
  const [start, end] = [0, 1].map((day) =>
    addDays(dateOf(Date.now()), index * 5 - 2500 + day).replaceAll('-', ''),
  );
  return [
    `DTSTART;VALUE=DATE:${start}|DTEND;VALUE=DATE:${end}${index % 50 === 0 ? '|RRULE:FREQ=YEARLY' : ''}`,
    `DTSTAMP:20260101T000000Z|UID:${start}_${index}@example.com|CLASS:PUBLIC|CREATED:20260101T000000Z`,
    'DESCRIPTION:Public holiday|LAST-MODIFIED:20260101T000000Z|SEQUENCE:0|STATUS:CONFIRMED',
    `SUMMARY:Holiday ${index}|TRANSP:TRANSPARENT`,
  ].join('|');
}

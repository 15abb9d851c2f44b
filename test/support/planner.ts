/** The planner's inputs, from a few words. */
import { makeRules } from '../../src/plan/rules.ts';
import { NO_CONTROLS } from '../../src/record/controls.ts';
import { formatInstant } from '../../src/time/zone.ts';
import { useProject } from './fixtures.ts';
import { seoul } from './project.ts';
import { settingsIn } from './simulation.ts';

/** The rules of a manifest at a time in Seoul. A pause is `[from, until]`, and holds for all jobs. */
export function rulesOf(manifest, at, { pause } = {}) {
  const pauses = (pause ? [pause] : []).map(([from, until]) => ({
    ...{ id: 1, job: null, by: 'test', note: null, lifted: false },
    ...{ from: seoul(from), until: until ? seoul(until) : null },
  }));
  return makeRules(settingsIn(useProject(manifest)), { ...NO_CONTROLS, pauses }, seoul(at));
}

/** As `seoul` takes it: without the date if that is the usual one, and without seconds if they are 0. */
export function timeOf(instant) {
  const text = formatInstant(instant, 'Asia/Seoul').slice(0, 19).replace('T', ' ');
  return text.replace('2026-03-10 ', '').replace(/:00$/, '');
}

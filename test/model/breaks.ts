/** Faults that the product once had, or could have, each put back by one line. They are made in the model's bundle only. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/project.ts';

/** By what goes wrong: the file in `src`, the text that is there, and what takes its place. */
export const BREAKS = {
  'an edit runs a day twice': ['plan/superseded.ts', '!run.isWanted ||', 'true ||'],
  'an edit pays a month twice': [
    'plan/superseded.ts',
    '!cadenceOf(table.schedule)',
    "cadenceOf(table.schedule) !== 'day'",
  ],
  'an edit to an earlier hour loses the day': ['plan/start.ts', '...keptSlots(job, old, at, rules), ', ''],
  'Monday waits for a closed Sunday': ['plan/upstream.ts', 'isRare(other) ? 0 :', 'true ? 0 :'],
  'a superseded slot stops what waits for its job': [
    'plan/upstream.ts',
    "call.result?.reason !== 'superseded' && ",
    '',
  ],
  "a slot that rolls back runs on last month's upstream": [
    'plan/upstream.ts',
    "? 'at' : 'due'",
    "? 'due' : 'due'",
  ],
  'any manual run releases what waits': ['plan/upstream.ts', '(!own || whileDisabled) && ', ''],
  'a failed upstream slot stalls a backlog': ['plan/next-call.ts', "unmet.kind !== 'lost'", 'true'],
  '--job leaves a due slot for the tick': [
    'plan/by-hand.ts',
    '|| isDone)',
    "|| isDone || latest.state === 'pending')",
  ],
  '--job leaves a failed slot failed': [
    'plan/by-hand.ts',
    '|| isDone)',
    "|| isDone || latest.state === 'failed')",
  ],
  'a new attempt erases the failure': ['store/ledger.ts', 'await keepAttempt(tx, row);', ';'],
  'a standby host disables the jobs': ['plan/hosts.ts', '!env.enabled &&', 'false &&'],
  'a pause discards a backlog': [
    'plan/review.ts',
    'const own = ',
    "const own = rules.controls.pauses.some((pause) => !pause.lifted) ? { reason: 'paused' } : ",
  ],
  'a backfill goes on after an edit': [
    'backfill/backfill.ts',
    'stop.aborted || hasBeenEdited(round)',
    'stop.aborted',
  ],
  'a restore is not noticed': ['store/mark.ts', '>= mark.revision)', '>= 0)'],
  'a request leaves without its claim': [
    'tick/call-job.ts',
    "await commit({ ...named, state: 'running',",
    'await commit({ ...named,',
  ],
  'a period starts at the slot before, by the schedule': [
    'plan/period.ts',
    'isKnown ? before.end : Math.max(before?.end ?? 0, ',
    'Math.max(',
  ],
  'a late call ignores the hours': [
    'plan/rules.ts',
    'isWithinHours(hours, instant, timezone)',
    'isWithinHours(hours, instant - 6e5, timezone)',
  ],
  'a reply is recorded with its secrets': ['tick/record-call.ts', 'secretsOf(settings.env)', '[]'],
};

/** The source file of a break, with its one line changed. */
export function brokenSource(name) {
  const [file, text, replacement] = BREAKS[name];
  const path = join(ROOT, 'src', file);
  const parts = readFileSync(path, 'utf8').split(text);
  if (parts.length !== 2) throw new Error(`${file} has ${parts.length - 1} places for the break "${name}"`);
  return { path, contents: parts.join(replacement) };
}

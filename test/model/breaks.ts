/** Deliberate faults of one line each, to show that the oracle can fail. They are made in the model's bundle only. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../support/project.ts';

/** By what goes wrong: the file in `src`, the text that is there, and what takes its place. */
export const BREAKS = {
  'an interrupted call is owed again': [
    'tick/lane.ts',
    "{ kind: 'may-have-run' }",
    "{ kind: 'owed', notBefore: null }",
  ],
  'an owed slot is claimed though another pass has made its call': [
    'store/ledger.ts',
    'claim.isOwed && !pending.some((owed) => owed.run_id === runId)',
    'false',
  ],
  'the oldest skip of a pass gets no record': [
    'store/ledger.ts',
    'writeRecords(tx, skips, options)',
    'writeRecords(tx, skips.slice(1), options)',
  ],
  'a job is claimed while its call is in flight in another lane': [
    'store/ledger.ts',
    "pending.some(({ state }) => state === 'calling')",
    'false',
  ],
  'a job does not wait for its upstream': ['plan/upstream.ts', 'isForeseen && !closure', '!closure'],
  'a reply is recorded with its secrets': [
    'tick/call-job.ts',
    'fieldsOf(result, secrets)',
    'fieldsOf(result, [])',
  ],
  'the request leaves before its claim commits': [
    'tick/call-job.ts',
    'if (!(await journal.commit(claiming))) return undefined;',
    'journal.defer(claiming);',
  ],
  'a pause does not stop a slot that was due before it': [
    'plan/rules.ts',
    ' ?? pauseAt(job, moment, rules)',
    '',
  ],
  'an owed slot lapses, and is not noted as missed': [
    'store/ledger.ts',
    'lapsed ? [lapsed, ...missed] : missed',
    'missed',
  ],
  'a slot rolls over weekends but not holidays': [
    'plan/due.ts',
    "?? 'calendar-unknown') === 'calendar-unknown'",
    "?? 'calendar-unknown') !== 'weekend'",
  ],
  'a guard that has forgotten its receipts is believed': [
    'tick/settle.ts',
    'answer.receipts !== asked.receipts || ',
    '',
  ],
  'a slot that a receipt shows never started is given up': [
    'tick/settle.ts',
    "{ kind: 'owed', notBefore: asked.isRerun ? startedAt : null }",
    "{ kind: 'missed' }",
  ],
};

/** The source file of a break, with its one line changed. */
export function brokenSource(name) {
  const [file, text, replacement] = BREAKS[name];
  const path = join(ROOT, 'src', file);
  const parts = readFileSync(path, 'utf8').split(text);
  if (parts.length !== 2) throw new Error(`${file} has ${parts.length - 1} places for the break "${name}"`);
  return { path, contents: parts.join(replacement) };
}

/** What became of a run, in words. */
import { findUnfinished } from '../plan/preview.ts';
import { awaitsCall, mayHaveRun, type RunOfSlot, type RunResult } from '../record/run.ts';
import type { Slot } from '../record/slot.ts';
import type { Queries } from '../store/engine/sql.ts';
import { formatInstant } from '../time/zone.ts';
import { explainObstacle } from './obstacle.ts';
import type { Answer, Question } from './question.ts';

export async function explainRun(
  queries: Queries,
  question: Question,
  run: RunOfSlot,
  slot: Slot,
): Promise<Answer> {
  const { state, claim, result, timezone, lane } = run;
  if (claim) {
    const began = formatInstant(claim.startedAt, timezone);
    const asked = ` The API has started it, and each tick asks how it ended. Its deadline is ${formatInstant(claim.deadline, timezone)}.`;
    return {
      answer: 'running',
      summary: `Its call began at ${began} on ${claim.host}, and has no result yet.${claim.isAsync ? asked : ''}`,
    };
  }
  if (mayHaveRun(state) && run.cause)
    return { answer: 'ran', summary: `It counts as ${state}: ${run.cause}.` };
  if (!result || awaitsCall(run)) return explainPending(question, result, slot);

  const { outcome, reason, error, startedAt, settledBy } = result;
  const when = startedAt === undefined ? '' : ` at ${formatInstant(startedAt, timezone)}`;
  const source = settledBy ? ", by the guard's receipt" : '';
  const why = `(${reason}${source}): ${error}`;
  if (reason === 'accepted')
    return {
      answer: 'ran',
      summary: `It was sent${when}, and accepted with a 202. Without \`async\`, nobody asks how it ended.`,
    };
  if (state === 'passed') {
    const summary =
      outcome === 'PASS'
        ? `It ran${when}, and passed${source}${error ? `; ${error}` : ''}.`
        : `It ran, and passed. A later attempt${when} did not start (${reason}).`;
    return { answer: 'ran', summary };
  }
  if (state === 'unknown') {
    const sent = reason === 'restored' ? 'It may have been sent' : `It was sent${when}`;
    return {
      answer: 'ran',
      summary: `${sent}, and nobody knows whether it ran ${why}. Look in your API's log and data first.`,
    };
  }
  if (state === 'failed' || outcome === 'FAIL') {
    const fate = state === 'failed' ? '' : ` Its handler never started, and it is ${state}.`;
    return { answer: 'ran', summary: `It was tried${when}, and failed ${why}.${fate}` };
  }
  const obstacle =
    reason === 'misfire' ? await explainObstacle(queries, question, slot.due, lane) : undefined;
  const refusal = reason === 'maintenance' ? 'the fence was closed' : 'its handler was still running';
  const cause = result.startedAt === undefined ? run.cause : (error ?? refusal);
  const fate = state === 'missed' ? 'missed' : 'skipped';
  return obstacle ?? { answer: 'skipped', summary: `It was ${fate} (${reason}): ${cause}.` };
}

export function explainPending({ current }: Question, result: RunResult | undefined, slot: Slot): Answer {
  const unfinished = current && findUnfinished(current);
  const tried = result ? `It is pending (${result.reason}${result.error ? `: ${result.error}` : ''}). ` : '';
  let next = 'It is too late, and the next tick will record it as missed.';
  if (unfinished && unfinished.slot.at < slot.at) next = 'It waits for its turn.';
  else if (unfinished?.slot.at === slot.at) {
    next = unfinished.kind === 'wait' ? `It waits: ${unfinished.cause}.` : 'The next tick will try it.';
  } else if (!current || current.job.runsAll) next = 'It waits for a tick.';
  return { answer: 'pending', summary: tried + next };
}

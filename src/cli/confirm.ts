/** On a terminal, `--job` asks before it calls a rare job at a time when no tick would. */
import { createInterface } from 'node:readline/promises';
import { chosenJobs } from '../manifest/manifest.ts';
import { needsConfirmation } from '../plan/by-hand.ts';
import type { Run } from '../record/run.ts';
import { localStamp } from '../tick/dispatcher.ts';
import { type ManualRun, planManualRun, refusalOf } from '../tick/manual.ts';
import { formatInstant } from '../time/zone.ts';
import type { Flags } from './command.ts';
import { loadSettings, withRules } from './load.ts';
import { shortTime } from './wording.ts';

/** Gives the request with what was agreed to, or undefined if the person said no. */
export async function confirm(flags: Flags, request: ManualRun): Promise<ManualRun | undefined> {
  const toConfirm = await withRules(loadSettings(flags, 'preview'), async (rules, sql, now) => {
    const runs: Run[] = [];
    for (const job of chosenJobs(rules.settings, request.names)) {
      const plan = await planManualRun(sql, rules, job, localStamp(now), request.params);
      const willBeCalled = !refusalOf(
        { ...plan, situation: { ...plan.situation, running: undefined } },
        request,
      );
      if (willBeCalled && needsConfirmation(job, plan.run, now))
        runs.push({ ...plan.run, jobName: job.name });
    }
    return runs;
  });
  for (const run of toConfirm) if (!(await ask(`${describe(run)} Call it now? [y/N] `))) return undefined;
  return {
    ...request,
    confirmed: new Map(toConfirm.map(({ jobName, slot }) => [jobName, slot?.at ?? null])),
  };
}

function describe({ jobName, slot, state, timezone, params }: Run): string {
  if (params) return `With --param, this would be an extra run of ${jobName}.`;
  if (!slot)
    return `${jobName} has no slot to run now, so this would be an extra run, in addition to its schedule.`;
  const known = state === 'pending' ? 'missed' : state;
  return `This would call the slot of ${jobName} at ${shortTime(formatInstant(slot.due, timezone))} (${known === 'unknown' ? 'it may have run already' : known}).`;
}

async function ask(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => terminal.on('close', () => resolve('')));
  const answer = await Promise.race([terminal.question(question).catch(() => ''), closed]);
  terminal.close();
  return /^y(es)?$/i.test(answer.trim());
}

/**
 * Compares what the product says, in its history, `status` and alerts, with the log of what happened. Nothing in this
 * folder is the product's code. Each check yields what it finds wrong.
 */
import { textOf } from '../schedule.ts';
import { JOBS } from '../story.ts';
import { checkAlerts, checkMissedAlerted } from './alerts.ts';
import { checkCall } from './calls.ts';
import { evidenceOf } from './evidence.ts';
import { checkPeriods } from './periods.ts';
import { readJob } from './slots.ts';
import { checkRepaired, checkSlot } from './states.ts';
import { checkTiling } from './tiling.ts';

export function createOracle(log) {
  let checkedCalls = new Set();

  function report(wrongs, job, at) {
    for (const wrong of wrongs) {
      oracle.findings.push(`${wrong} [${job.key}${at ? ` ${textOf(at)}` : ''}]`);
      oracle.evidence ??= evidenceOf(job, at);
    }
  }

  /** The record of an attempt that is retried may wait for the commit that ends the call. */
  function hidFailedCommit(process) {
    const keys = log.calls.filter((call) => call.process === process).map(({ key }) => key);
    return process.hasFailedToCommit && process.errors.length === 0 && new Set(keys).size === keys.length;
  }

  const oracle = {
    findings: [],
    /** Lines for a person who looks into the first finding. */
    evidence: undefined,
    /** The states, reasons and triggers that came up, by which a test can tell whether its stories prove anything. */
    seen: new Set(),
    /** The jobs as the last review read them. */
    memory: {},
    reviews: 0,

    /** When no fault is left, and ticks have come to rest. `history` has every record, newest first. */
    review({ now, history, status }) {
      const jobs = {};
      for (const key of JOBS) {
        const records = history.filter(({ job_name }) => job_name.startsWith(key));
        const upstream = jobs[log.jobs()[key].after];
        const job = readJob({ key, log, now, records, upstream, before: oracle.memory[key] });
        jobs[key] = job;
        for (const call of job.calls)
          if (!checkedCalls.has(call)) report(checkCall(call, job), job, call.slot);
        for (const slot of job.ordered) report(checkSlot(slot, job), job, slot.at);
        report(checkPeriods(job), job);
        report(checkTiling(job), job);
        report(checkAlerts(job, status), job);
      }
      oracle.memory = jobs;
      oracle.reviews++;
      checkedCalls = new Set(log.calls);
      for (const { state, reason, trigger, settled_by } of history)
        for (const word of [state, reason, trigger, settled_by]) oracle.seen.add(word);
    },

    /** Just after a review that followed a backfill of every job, from an instant on, which made these `calls`. */
    reviewRepair(from, calls) {
      for (const job of Object.values(oracle.memory)) report(checkRepaired(job, from, calls), job);
    },

    /** When the alerts have had time to tell everything. `output` is all that was shown or stored. */
    reviewEnd(output, secrets) {
      for (const job of Object.values(oracle.memory)) report(checkMissedAlerted(job), job);
      if (log.processes.some(hidFailedCommit)) oracle.findings.push('a commit failed, and nothing said so');
      if (secrets.some((secret) => output.includes(secret)))
        oracle.findings.push('a secret was stored or shown');
      // A host's folder has a random name, which can spell NaN.
      const texts = output.replaceAll(/dispatch-test-\w+/g, '');
      const [garbled] = texts.match(/undefined.{0,60}|NaN.{0,60}|\[object .{0,60}/) ?? [];
      if (garbled) oracle.findings.push(`a value is missing from a text: ${garbled}`);
    },
  };
  return oracle;
}

/** What a tick, `--job` or a backfill asks of `callJob`, and what a guard adds to that. */
import type { Result } from '../call/result.ts';
import type { Attempts } from '../call/retry.ts';
import type { Job } from '../manifest/manifest.ts';
import type { AwaitedReceipt, Params, Run, RunWithResult, Trigger } from '../record/run.ts';
import type { JobChange, Write } from '../store/ledger.ts';

export interface JobCall {
  job: Job;
  /** A single slot, or an extra run. */
  run: Run;
  trigger: Trigger;
  /** The values that a person gave, in place of the job's defaults. */
  params?: Params | undefined;
  /** Whether it has `--force`, which alone overrides the job's hours. */
  isForced?: boolean;
  /** Whether it has `--again`. */
  isAgain?: boolean;
  /** False for a call that is forced past a rule. */
  shouldRun?: boolean;
  /** Gives the changes that commit together with the claim, from the run as it is claimed. */
  changeWith(run: Run): JobChange;
  /** Also part of that commit. */
  alsoWrite?: Write | undefined;
  /** Asked before each retry, since a control may have come since. */
  mayRetry(): Promise<boolean>;
}

export interface GuardedCall {
  /** Set when the job must not be called: why not. */
  refusal?: Attempts | undefined;
  /** Set when the guard keeps receipts. It is stored with the claim. */
  receipt?: AwaitedReceipt | undefined;
  /** Whether the first attempt asks the guard to start a key that has ended. */
  isRerun: boolean;
  /** Makes the run `unknown` if an earlier round's attempt may have run, and the guard has lost its receipts. */
  conclude(attempts: Attempts): Attempts;
  /** The ended run, with the receipt that is still to be asked for. `results` has one for each attempt. */
  withReceipt(ended: RunWithResult, attempts: Attempts, results: Result[]): RunWithResult;
}

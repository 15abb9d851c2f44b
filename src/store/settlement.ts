/** The ledger's writes for a call whose guard keeps receipts. */
import type { StoredRecord } from '../record/record.ts';
import type { Unsettled } from '../record/unsettled.ts';
import { type Ending, type Write, writeEnd } from './ledger.ts';
import { retractMissedRun } from './tables/missed.ts';
import { openCall, pendingOf } from './tables/pending.ts';
import type { RecordOptions } from './tables/results.ts';
import { findUnsettled, forgetUnsettled, keepUnsettled } from './tables/unsettled.ts';

/** Adds to a claim or an end what is left to ask about its key, so that a crash leaves both or neither. */
export function leaving(write: Write, key: string, unsettled: Unsettled | undefined): Write {
  return async (tx) => {
    const records = await write(tx);
    if (records) await (unsettled ? keepUnsettled(tx, unsettled) : forgetUnsettled(tx, key));
    return records;
  };
}

/** Ends a run anew. Whether its slot was owed or missed, it now is what `ending` says. */
export function writeSettlement(
  asked: Unsettled,
  record: StoredRecord,
  ending: Ending,
  options: RecordOptions,
): Write {
  return async (tx) => {
    // After an edit, a pass of the job's old lane may be calling it, or may have come first.
    if ((await pendingOf(tx, record.jobId)).some(({ state }) => state === 'calling')) return undefined;
    if (JSON.stringify(await findUnsettled(tx, asked.key)) !== JSON.stringify(asked)) return undefined;
    await retractMissedRun(tx, record.jobId, record.runId);
    await openCall(tx, { record, deadline: options.now });
    return writeEnd(record, ending, options)(tx);
  };
}

import { type Queries, write } from '../engine/sql.ts';

/** An operator's word that a job's trouble is known. It names records, so no later one is covered by it. */
export interface Ack {
  /** A slot that is tried again keeps its run id, so a new reason counts as a new failure. */
  failure: { runId: string; reason: string } | null;
  missedRunId: string | null;
  by: string;
  at: number;
  note: string | null;
}

/** By job id. */
export async function readAcks(queries: Queries): Promise<Map<string, Ack>> {
  const rows = await queries.all<{ job_name: string; data: string }>(
    'SELECT job_name, data FROM dispatch_acks',
  );
  return new Map(rows.map(({ job_name, data }) => [job_name, JSON.parse(data)]));
}

export async function writeAck(tx: Queries, job: string, ack: Ack): Promise<void> {
  await write(tx, 'REPLACE', 'dispatch_acks', { job_name: job, data: JSON.stringify(ack) });
}

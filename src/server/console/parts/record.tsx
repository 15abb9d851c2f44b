import type { ExplainedRecord } from '../../../explain/causes.ts';
import type { RecordJson } from '../../../record/json.ts';
import type { RunState } from '../../../record/run.ts';
import { formatDuration, MINUTE } from '../../../time/duration.ts';
import { JobLink } from './job-link.tsx';
import { Day, OwnTime, Time, Words } from './time.tsx';
import { formatNumber, paramsInWords } from './wording.tsx';

export const SYMBOLS = { PASS: '✓', SKIP: '–', FAIL: '✕', RUN: '▶' } as const;

export const STATES: Record<RunState, { words: string; tone: string }> = {
  pending: { words: 'pending', tone: 'SKIP' },
  running: { words: 'running', tone: 'RUN' },
  passed: { words: 'passed', tone: 'PASS' },
  failed: { words: 'failed', tone: 'FAIL' },
  unknown: { words: 'may have run', tone: 'FAIL' },
  missed: { words: 'missed', tone: 'FAIL' },
  skipped: { words: 'skipped', tone: 'SKIP' },
};

export function RunBadge({ state }: { state: RunState }) {
  return <span class={`badge ${STATES[state].tone}`}>{STATES[state].words}</span>;
}

/** The attempts of one run share its id. */
export function keyOfRecord({ run_id, attempts, outcome }: RecordJson): string {
  return `${run_id} ${attempts} ${outcome}`;
}

/** When its slot was due, or when an extra run was made. */
export function timeOf({ params, due_at, started_at, finished_at }: RecordJson): string {
  return (params ? null : due_at) ?? started_at ?? finished_at ?? '';
}

export function Outcome({ record: { outcome, reason, missed } }: { record: ExplainedRecord }) {
  return (
    <>
      <span class={`badge ${outcome}`}>
        {SYMBOLS[outcome]} {outcome} {reason}
      </span>{' '}
      {missed && <span class="badge FAIL">{missed.slots > 1 && `${missed.slots} `}missed</span>}
    </>
  );
}

/** When it was due, linked to its explanation. A record of several slots names them. */
export function When({ record }: { record: ExplainedRecord }) {
  const { job_name, scheduled_at, due_at, slots, first_slots, trigger, timezone } = record;
  const unlisted = (slots ?? 1) - first_slots.length - 1;
  return (
    <>
      {first_slots.map((at) => (
        <div key={at}>
          <JobLink name={job_name} at={at}>
            <Time at={at} />
          </JobLink>
        </div>
      ))}
      {unlisted > 0 && <small>{unlisted} more slots, up to</small>}
      {scheduled_at && !record.params ? (
        <JobLink name={job_name} at={scheduled_at}>
          <Time at={due_at} />
        </JobLink>
      ) : (
        <Time at={timeOf(record)} />
      )}
      {record.params && due_at && (
        <small>
          an extra run for <Time at={due_at} />
        </small>
      )}
      <OwnTime at={due_at} zone={timezone} />
      <Moved slot={record} />
      {trigger !== 'schedule' && <small>{trigger}</small>}
    </>
  );
}

type SlotTimes = Pick<RecordJson, 'scheduled_at' | 'due_at'>;

/** When a slot is due, linked to its explanation. `zone` is its job's. */
export function Due({ name, slot, zone }: { name: string; slot: SlotTimes; zone: string }) {
  return (
    <>
      <JobLink name={name} at={slot.scheduled_at}>
        <Time at={slot.due_at} />
      </JobLink>
      <OwnTime at={slot.due_at} zone={zone} />
      <Moved slot={slot} />
    </>
  );
}

function Moved({ slot }: { slot: SlotTimes }) {
  if (!slot.scheduled_at || slot.scheduled_at === slot.due_at) return null;
  return (
    <small>
      moved from <Day date={slot.scheduled_at} />
    </small>
  );
}

/** Why it did not simply pass on time. */
export function Cause({ record }: { record: ExplainedRecord }) {
  const { due_at, started_at, trigger, error_code, error, error_message, cause } = record;
  const lateness =
    trigger === 'schedule' && due_at && started_at ? Date.parse(started_at) - Date.parse(due_at) : 0;
  return (
    <>
      {lateness >= MINUTE && <div class="SKIP">started {formatDuration(lateness)} late</div>}
      {(error_code ?? error ?? cause) && (
        <div>
          {error_code && <code>{error_code}</code>} <Words text={error ?? cause ?? ''} />
        </div>
      )}
      {error_message && <q>{error_message}</q>}
    </>
  );
}

/** The numbers that its handler reported, and the parameters that a person gave it. */
export function Result({ record: { result, params } }: { record: Pick<RecordJson, 'result' | 'params'> }) {
  const numbers = Object.entries(result ?? {}).map(([name, value]) => `${name} ${formatNumber(value)}`);
  return (
    <>
      {numbers.length > 0 && <div>{numbers.join(' · ')}</div>}
      {params && <small>with {paramsInWords(params)}</small>}
    </>
  );
}

export function Period({ record }: { record: Pick<RecordJson, 'period_start' | 'period_end'> }) {
  if (!record.period_start) return null;
  return (
    <small>
      period <Time at={record.period_start} /> until <Time at={record.period_end} />
    </small>
  );
}

/** What one needs to find the call in the API's logs. */
export function Call({ record }: { record: RecordJson }) {
  const { duration_ms, attempts, http_status, request_id, settled_by, host, run_id } = record;
  if (!record.started_at) return null;
  const facts = [
    duration_ms !== null && formatDuration(duration_ms),
    attempts > 1 && `attempt ${attempts}`,
    http_status && `HTTP ${http_status}`,
    settled_by && `settled by its ${settled_by}`,
    request_id && `request ${request_id}`,
    `on ${host}`,
    `run ${run_id}`,
  ];
  return <small>{facts.filter(Boolean).join(' · ')}</small>;
}

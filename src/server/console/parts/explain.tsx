import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ExplainedRecord } from '../../../explain/causes.ts';
import type { Explanation } from '../../../explain/explain.ts';
import type { RecordJson } from '../../../record/json.ts';
import type { JobRow } from '../../overview.ts';
import { AcknowledgeSlot } from '../actions/ack.tsx';
import { Backfill } from '../actions/backfill.tsx';
import { change, linkWith } from '../address.ts';
import { jobPath, withQuery } from '../api.ts';
import { useReading } from '../polling.ts';
import { filled } from './fields.tsx';
import { Call, Cause, keyOfRecord, Outcome, Period, Result, RunBadge } from './record.tsx';
import { Time, Words } from './time.tsx';
import { Waiting } from './waiting.tsx';

/** `dispatch explain`, for the slot in the address or else the latest. */
export function Explain({
  name,
  job,
  at,
}: {
  name: string;
  job: JobRow | undefined;
  at: string | undefined;
}) {
  const reading = useReading<Explanation>(withQuery(`${jobPath(name)}/explain`, { at }));
  // The link that names a slot may be far down the page.
  const section = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    if (at) section.current?.scrollIntoView({ block: 'nearest' });
  }, [at]);
  return (
    <section ref={section} class="explain">
      <h2>Why it ran, or did not</h2>
      <form
        class="actions"
        onSubmit={(event) => {
          event.preventDefault();
          change({ at: filled(new FormData(event.currentTarget)).at });
        }}
      >
        <input name="at" aria-label="A slot's date or time" placeholder="2027-02-05, or 2027-02-05 18:00" />
        <button type="submit">Explain</button>
      </form>
      <div aria-live="polite">
        {reading.data ? <Answer explanation={reading.data} job={job} /> : <Waiting for={reading} />}
      </div>
    </section>
  );
}

/** Leaves out the closing sentences that give commands, since the page has buttons for those. */
function withoutCommands(summary: string): string {
  return summary.replace(/ To (backfill it|call it again), run `.*$/, '');
}

function Attempts({ latest }: { latest: RecordJson }) {
  const reading = useReading<{ runs: ExplainedRecord[] }>(
    withQuery('runs', { run_id: latest.run_id, with: 'causes' }),
  );
  if (!reading.data) return <Waiting for={reading} />;
  // With the history off, the run still has its latest result.
  const { runs } = reading.data;
  const records = runs.length > 0 ? runs : [{ ...latest, cause: null, missed: null, first_slots: [] }];
  return (
    <ol class="attempts" aria-label="Attempts">
      {records.toReversed().map((record) => (
        <li key={keyOfRecord(record)}>
          <Outcome record={{ ...record, missed: null }} />{' '}
          <Time at={record.started_at ?? record.finished_at} /> <span class="muted">{record.trigger}</span>
          <Cause record={record} />
          <Result record={record} />
          <Call record={record} />
        </li>
      ))}
    </ol>
  );
}

function Answer({ explanation, job }: { explanation: Explanation; job: JobRow | undefined }) {
  const { at, due_at, answer, state, summary, command, record, rules, rules_from, previous_slot, next_slot } =
    explanation;
  return (
    <div class="answer">
      <h3>
        <Time at={due_at ?? at} />{' '}
        {state ? <RunBadge state={state} /> : <span class="badge">{answer.replace('-', ' ')}</span>}
      </h3>
      <p>
        <Words text={withoutCommands(summary)} />
      </p>
      <Period record={explanation} />
      {record && record.attempts > 0 && <Attempts key={record.run_id} latest={record} />}
      {rules_from && (
        <>
          <small>
            The rules, {rules_from === 'record' ? 'as the tick found them' : 'as they are today'} (✓ lets it
            run):
          </small>
          <ul>
            {rules.map(({ rule, passed, detail }) => (
              <li key={rule} class={passed ? 'muted' : 'SKIP'}>
                {passed ? `✓ ${rule}` : <Words text={`– ${rule}: ${detail}`} />}
              </li>
            ))}
          </ul>
        </>
      )}
      <div class="steps">
        {previous_slot && <a href={linkWith({ at: previous_slot })}>‹ Slot before</a>}
        {next_slot && <a href={linkWith({ at: next_slot })}>Slot after ›</a>}
        {job && (command || state === 'failed' || state === 'unknown') && (
          <Backfill
            job={job}
            label="Backfill this slot"
            from={due_at}
            to={due_at}
            again={!command && 'open'}
          />
        )}
        {job && command && state === 'skipped' && <AcknowledgeSlot name={job.name} slot={explanation} />}
      </div>
    </div>
  );
}

import { useState } from 'preact/hooks';
import { counting } from '../../../errors/counting.ts';
import type { OpenSlot, OpenSlots } from '../../open-slots.ts';
import type { JobRow } from '../../overview.ts';
import { AcknowledgeAll, AcknowledgeSlot } from '../actions/ack.tsx';
import { Backfill } from '../actions/backfill.tsx';
import { jobPath } from '../api.ts';
import { useReading } from '../polling.ts';
import { useSite } from '../site.ts';
import { Cause, Due, RunBadge, timeOf } from './record.tsx';
import { Table } from './table.tsx';
import { Time, useTimeInWords } from './time.tsx';
import { Waiting } from './waiting.tsx';

const FIRST_ROWS = 10;
const MOST_ROWS = 500;

/** Each slot that failed or was missed, with the two ways to close it. */
export function OpenSlotList({ job }: { job: JobRow }) {
  const { read_only } = useSite().overview;
  const [limit, setLimit] = useState(FIRST_ROWS);
  const reading = useReading<OpenSlots>(`${jobPath(job.name)}/open?limit=${limit}`);
  const open = reading.data;
  if (!open) return reading.problem ? <Waiting for={reading} /> : null;
  const { total, slots } = open;
  if (total === 0) return null;
  const first = slots.find(({ due_at }) => due_at);
  return (
    <section class="open" aria-label="Open slots">
      <div class="bar">
        <h2>{counting(total, 'open slot')}</h2>
        <div class="actions">
          {first && <Backfill job={job} label="Backfill all" from={first.due_at} again="open" />}
          <AcknowledgeAll name={job.name} open={open} />
        </div>
      </div>
      <Table
        rows={slots}
        keyOf={({ scheduled_at, record }) => scheduled_at ?? record.run_id}
        whenEmpty=""
        columns={{
          Due: (slot) => <When name={job.name} slot={slot} />,
          State: ({ record }) => <RunBadge state={record.state} />,
          Why: ({ record }) => <Cause record={record} />,
          Actions: !read_only && ((slot) => slot.due_at && <SlotActions job={job} slot={slot} />),
        }}
      />
      {total > slots.length && (
        <p class="steps">
          <span class="muted">and {total - slots.length} more</span>
          {limit < MOST_ROWS && (
            <button type="button" onClick={() => setLimit(Math.min(limit * 5, MOST_ROWS))}>
              Show more
            </button>
          )}
        </p>
      )}
    </section>
  );
}

function When({ name, slot }: { name: string; slot: OpenSlot }) {
  if (slot.due_at) return <Due name={name} slot={slot} zone={slot.record.timezone} />;
  return (
    <>
      <Time at={timeOf(slot.record)} />
      <small>an extra run</small>
    </>
  );
}

function SlotActions({ job, slot }: { job: JobRow; slot: OpenSlot }) {
  const { due_at } = slot;
  return (
    <div class="actions">
      <Backfill
        job={job}
        label="Backfill"
        subject={useTimeInWords(due_at)}
        from={due_at}
        to={due_at}
        again="open"
      />
      <AcknowledgeSlot name={job.name} slot={slot} />
    </div>
  );
}

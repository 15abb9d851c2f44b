import type { ExplainedRecord } from '../../../explain/causes.ts';
import { change, type Query } from '../address.ts';
import { Field, Filter } from '../parts/fields.tsx';
import { JobField } from '../parts/job-field.tsx';
import { JobLink } from '../parts/job-link.tsx';
import { Pages } from '../parts/pages.tsx';
import { Call, Cause, Outcome, When } from '../parts/record.tsx';
import { Table } from '../parts/table.tsx';

const idOf = ({ run_id }: ExplainedRecord) => run_id;

/** The history and its filters: of one `job`, or else of any. */
export function HistoryScreen({ query, job }: { query: Query; job?: string }) {
  const { outcome, since, until = '' } = query;
  return (
    <>
      <div class="filters">
        {!job && <JobField label="Job" value={query.job} onChoose={(name) => change({ job: name })} />}
        <Filter label="Outcome" name="outcome" value={outcome} options={['PASS', 'SKIP', 'FAIL']} />
        <Filter label="Since" name="since" value={since} options={['1h', '6h', '24h', '7d']} />
        {/^(\d{4}-\d\d-\d\d)?$/.test(until) ? (
          <Field label="Up to">
            <input
              type="date"
              value={until}
              onChange={(event) => change({ until: event.currentTarget.value })}
            />
          </Field>
        ) : (
          <Filter label="Up to" name="until" value={until} options={[]} />
        )}
      </div>
      <Pages
        route="runs"
        query={{ job: job ?? query.job, outcome, from: since, to: until, with: 'causes' }}
        field="runs"
        idOf={idOf}
      >
        {(records) => (
          <Table
            rows={records}
            keyOf={idOf}
            whenEmpty="No records."
            columns={{
              Time: (record) => <When record={record} />,
              Job: !job && (({ job_name }) => <JobLink name={job_name} />),
              Outcome: (record) => <Outcome record={record} />,
              Detail: (record) => (
                <>
                  <Cause record={record} />
                  <Call record={record} />
                </>
              ),
            }}
          />
        )}
      </Pages>
    </>
  );
}

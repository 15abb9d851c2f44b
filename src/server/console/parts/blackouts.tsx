import type { BlackoutView } from '../../../controls/blackouts.ts';
import { AddBlackout, RemoveBlackout } from '../actions/blackout.tsx';
import { JobLink } from './job-link.tsx';
import { Table } from './table.tsx';
import { Range } from './wording.tsx';

export function Blackouts({ blackouts, job }: { blackouts: BlackoutView[]; job?: string }) {
  return (
    <section>
      <div class="bar">
        <h2>Blackouts</h2>
        <AddBlackout job={job} />
      </div>
      <Table
        rows={blackouts}
        keyOf={(each) => each.id ?? JSON.stringify(each)}
        whenEmpty="No blackouts."
        columns={{
          When: (each) => <Range blackout={each} />,
          For: ({ job_name }) => <JobLink name={job_name} />,
          Note: ({ note }) => note,
          'Set by': (each) => (
            <div class="actions">
              {each.by ?? 'the manifest'}
              {each.id !== null && <RemoveBlackout blackout={each} />}
            </div>
          ),
        }}
      />
    </section>
  );
}

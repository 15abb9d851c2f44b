import { Verify } from '../actions/verify.tsx';
import type { Query } from '../address.ts';
import { Controls, LastResult, NextRun, Schedule, State } from '../parts/job.tsx';
import { JobLink } from '../parts/job-link.tsx';
import { JobPages, JobPicker } from '../parts/job-picker.tsx';
import { Table } from '../parts/table.tsx';
import { useSite } from '../site.ts';

export function JobsScreen({ query }: { query: Query }) {
  const { jobs, read_only, guarded } = useSite().overview;
  return (
    <>
      <div class="bar">
        <JobPicker query={query} />
        {guarded && <Verify />}
      </div>
      <Table
        rows={jobs}
        keyOf={({ name }) => name}
        whenEmpty="No jobs to show."
        columns={{
          Job: ({ name, description, destructive }) => (
            <>
              <JobLink name={name} />
              <small>{description}</small>
              {destructive && <small class="FAIL">destructive</small>}
            </>
          ),
          Schedule: (job) => <Schedule job={job} />,
          State: (job) => <State job={job} />,
          'Last result': (job) => <LastResult job={job} />,
          'Next run': (job) => <NextRun job={job} />,
          Actions:
            !read_only &&
            ((job) => (
              <div class="actions">
                <Controls job={job} />
              </div>
            )),
        }}
      />
      <JobPages />
    </>
  );
}

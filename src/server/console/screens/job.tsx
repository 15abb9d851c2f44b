/** One job: what is wrong and how to fix it, then why, then what comes and what has been. */

import type { Upcoming } from '../../../views/upcoming.ts';
import type { JobRow } from '../../overview.ts';
import { Backfill } from '../actions/backfill.tsx';
import type { Query } from '../address.ts';
import { jobPath } from '../api.ts';
import { Finding } from '../parts/banner.tsx';
import { Blackouts } from '../parts/blackouts.tsx';
import { Explain } from '../parts/explain.tsx';
import { Controls, LastResult, NextRun, Schedule, State } from '../parts/job.tsx';
import { OpenSlotList } from '../parts/open-slots.tsx';
import { Due, Period } from '../parts/record.tsx';
import { ResultCharts } from '../parts/result-charts.tsx';
import { Table } from '../parts/table.tsx';
import { Words } from '../parts/time.tsx';
import { Waiting } from '../parts/waiting.tsx';
import { useReading } from '../polling.ts';
import { useSite } from '../site.ts';
import { HistoryScreen } from './history.tsx';

export function JobScreen({ query }: { query: Query }) {
  // The address may have a name that the job had before.
  const [job] = useSite().overview.jobs;
  const name = job?.name ?? query.name ?? '';
  return (
    <>
      <div class="bar">
        <h2 class="title">
          {name}
          <small>
            {job ? job.description : 'No job of this name can be shown. It may have left the manifest.'}
          </small>
        </h2>
        <div class="actions">
          {job && <Controls job={job} />}
          {job && job.schedule !== 'manual' && <Backfill job={job} label="Backfill" />}
        </div>
      </div>
      {job && <Troubles job={job} />}
      {job && <OpenSlotList job={job} />}
      {job && <Facts job={job} />}
      <ResultCharts name={name} />
      <div class="columns">
        <Explain name={name} job={job} at={query.at} />
        {job && <Coming job={job} />}
      </div>
      {job && <Blackouts blackouts={job.schedule_policy.blackout_ranges} job={name} />}
      <section>
        <h2>History</h2>
        <HistoryScreen query={query} job={name} />
      </section>
    </>
  );
}

function Troubles({ job: { findings } }: { job: JobRow }) {
  if (findings.length === 0) return null;
  return (
    <section class="health FAIL" aria-label="Trouble">
      <ul>
        {findings.map((finding) => (
          <li key={finding.code} class="FAIL">
            <Finding finding={finding} />
          </li>
        ))}
      </ul>
    </section>
  );
}

function Facts({ job }: { job: JobRow }) {
  const facts = {
    State: <State job={job} />,
    Schedule: <Schedule job={job} />,
    'Last result': <LastResult job={job} />,
    'Next run': <NextRun job={job} />,
    Call: (
      <>
        <code>{`${job.method} ${job.path}`}</code>
        <small>
          lane {job.lane}
          {job.destructive && ', destructive'}
          {job.async && `, async for up to ${job.async.deadline}`}
        </small>
      </>
    ),
  };
  return (
    <dl class="facts">
      {Object.entries(facts).map(([title, fact]) => (
        <div key={title}>
          <dt>{title}</dt>
          <dd>{fact}</dd>
        </div>
      ))}
    </dl>
  );
}

function Coming({ job: { name, schedule, schedule_policy } }: { job: JobRow }) {
  const reading = useReading<Upcoming[]>(`${jobPath(name)}/next`);
  return (
    <section>
      <h2>Coming runs</h2>
      {reading.data ? (
        <Table
          rows={reading.data}
          keyOf={({ scheduled_at }) => scheduled_at}
          whenEmpty={schedule === 'manual' ? 'It runs only by hand.' : 'Its schedule has no more slots.'}
          columns={{
            Due: (slot) => <Due name={name} slot={slot} zone={schedule_policy.timezone} />,
            Plan: ({ should_run, reason, detail, projected, ...period }) => (
              <>
                <span class={should_run ? 'badge' : 'badge SKIP'}>
                  {should_run ? 'run' : `skip ${reason}`}
                </span>
                <small>{detail && <Words text={detail} />}</small>
                <Period record={period} />
                {projected && <small>by projected holidays</small>}
              </>
            ),
          }}
        />
      ) : (
        <Waiting for={reading} />
      )}
    </section>
  );
}

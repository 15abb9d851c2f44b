/** `dispatch report` for a month: a line for each job, and the slots of one that is chosen. */
import { messageOf } from '../../../errors/cause.ts';
import { counting } from '../../../errors/counting.ts';
import type { JobReport, Report, SlotReport } from '../../../report/shape.ts';
import { attemptsInWords, UNRECORDED_WORDS } from '../../../report/words.ts';
import { change, linkWith, type Query } from '../address.ts';
import { download, withQuery } from '../api.ts';
import { JobField } from '../parts/job-field.tsx';
import { JobLink } from '../parts/job-link.tsx';
import { MonthPicker, useMonth } from '../parts/month-picker.tsx';
import { Due, Period, Result, RunBadge } from '../parts/record.tsx';
import { Table } from '../parts/table.tsx';
import { Time, Words } from '../parts/time.tsx';
import { Waiting } from '../parts/waiting.tsx';
import { useReading } from '../polling.ts';
import { useSite } from '../site.ts';

const MOST_ROWS = 300;

export function ReportScreen({ query }: { query: Query }) {
  const { notify } = useSite();
  const month = useMonth(query);
  const asked = { month, q: query.job };
  const path = withQuery('report', asked);
  const reading = useReading<Report>(path, 'once');
  // The figures of one month must not be shown under the name of another.
  const jobs = reading.path === path ? reading.data?.jobs : undefined;
  const saveCsv = () =>
    download(withQuery('report', { ...asked, format: 'csv' }), `report-${month}.csv`).catch((error) =>
      notify('CSV', { tone: 'FAIL', text: `The CSV was not made: ${messageOf(error)}` }),
    );
  return (
    <>
      <div class="bar">
        <MonthPicker month={month} />
        <div class="steps">
          <JobField label="Job" value={query.job} onChoose={(job) => change({ job })} />
          <button type="button" disabled={!jobs} onClick={saveCsv}>
            Download CSV
          </button>
        </div>
      </div>
      {jobs ? <Jobs jobs={jobs} /> : <Waiting for={reading} />}
      {jobs && !query.job && (
        <p class="muted">
          These jobs have <code>every_slot: true</code>, or fire once. To see any other job, type its name.
        </p>
      )}
      {jobs?.[0] && jobs.length === 1 && <Slots job={jobs[0]} />}
    </>
  );
}

function Jobs({ jobs }: { jobs: JobReport[] }) {
  return (
    <>
      <Table
        rows={jobs.toSorted((a, b) => Number(a.ok) - Number(b.ok)).slice(0, MOST_ROWS)}
        keyOf={({ job_name }) => job_name}
        whenEmpty="No jobs."
        columns={{
          Job: ({ job_name }) => <a href={linkWith({ job: job_name })}>{job_name}</a>,
          Summary: (job) => <Summary job={job} />,
          Slots: slotsInWords,
          'No record': ({ unrecorded }) =>
            unrecorded.map(({ reason, from, until }) => (
              <small key={from}>
                <Time at={from} /> until <Time at={until} />: {UNRECORDED_WORDS[reason]}
              </small>
            )),
        }}
      />
      {jobs.length > MOST_ROWS && <p class="muted">The CSV has {jobs.length - MOST_ROWS} more jobs.</p>}
    </>
  );
}

/** With the gaps, these add up to the wanted slots. */
function slotsInWords({
  totals: { passed, wanted, acknowledged, covered, pending, running },
}: JobReport): string {
  const others = Object.entries({
    acknowledged,
    'covered by a later run': covered,
    waiting: pending + running,
  })
    .filter(([, count]) => count > 0)
    .map(([words, count]) => `${count} ${words}`);
  return [`${passed} of ${wanted} passed`, ...others].join(', ');
}

function Summary({ job: { ok, complete, totals } }: { job: JobReport }) {
  if (!ok)
    return (
      <span class="badge FAIL">{totals.gaps > 0 ? counting(totals.gaps, 'gap') : 'history pruned'}</span>
    );
  return complete ? <span class="badge PASS">complete</span> : <span class="badge">no gap on record</span>;
}

function Slots({ job: { job_name, timezone, slots, extra_runs } }: { job: JobReport }) {
  const listed = slots.length > MOST_ROWS ? slots.filter(({ verdict }) => verdict === 'gap') : slots;
  return (
    <section>
      <h2>
        Slots of <JobLink name={job_name} />
      </h2>
      {listed !== slots && (
        <p class="muted">
          Of {slots.length} slots, only gaps are listed, up to {MOST_ROWS}. The CSV has every slot.
        </p>
      )}
      <Table
        rows={listed.slice(0, MOST_ROWS)}
        keyOf={({ scheduled_at }) => scheduled_at}
        whenEmpty="None."
        columns={{
          Due: (slot) => <Due name={job_name} slot={slot} zone={timezone} />,
          State: ({ state, verdict }) => (
            <div class="badges">
              <RunBadge state={state} />
              {verdict === 'gap' && <span class="badge FAIL">gap</span>}
              {verdict === 'acknowledged' && <span class="badge">acknowledged</span>}
              {verdict === 'covered' && <span class="badge">covered by a later run</span>}
            </div>
          ),
          Detail: (slot) => <Detail slot={slot} />,
        }}
      />
      {extra_runs.length > 0 && (
        <p class="muted">The history also has {counting(extra_runs.length, 'extra run')}, for no slot.</p>
      )}
    </section>
  );
}

function Detail({ slot }: { slot: SlotReport }) {
  const { attempts, reason, cause, result, acknowledged } = slot;
  return (
    <>
      <Words text={attemptsInWords(attempts) || (cause ?? reason ?? '')} />
      <Result record={{ result, params: null }} />
      {acknowledged && (
        <div>
          acknowledged by {acknowledged.by} on <Time at={acknowledged.at} />
          {acknowledged.note && `: ${acknowledged.note}`}
        </div>
      )}
      <Period record={slot} />
    </>
  );
}

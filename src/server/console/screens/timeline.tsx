import { counting } from '../../../errors/counting.ts';
import type { Span, Timeline } from '../../timeline.ts';
import { change, linkTo, linkWith, type Query } from '../address.ts';
import { withQuery } from '../api.ts';
import { DateField } from '../parts/fields.tsx';
import { JobLink } from '../parts/job-link.tsx';
import { JobPages, JobPicker } from '../parts/job-picker.tsx';
import { SYMBOLS } from '../parts/record.tsx';
import { clockOf, Day, shiftDate, Time, Words } from '../parts/time.tsx';
import { Waiting } from '../parts/waiting.tsx';
import { useReading } from '../polling.ts';
import { useSite } from '../site.ts';

const WORST_FIRST = ['FAIL', 'RUN', 'SKIP', 'PASS'] as const;
const BUCKETS_PER_LABEL = 4;
const SPAN_WORDS = { 'no-tick': 'No tick came', 'manifest-refused': 'The manifest was refused' };

export function TimelineScreen({ query }: { query: Query }) {
  const { jobs, checked_at } = useSite().overview;
  const { date } = query;
  const names = jobs.map(({ name }) => name);
  const today = checked_at.slice(0, 10);
  // An empty list would be left out of the query, and so ask for every job.
  const reading = useReading<Timeline>(
    withQuery('timeline', { date, jobs: names.join() || ',' }),
    date && date < today ? 'once' : 'polled',
  );
  const shown = (date && reading.data?.buckets[0]?.slice(0, 10)) || today;
  const after = shiftDate(shown, 0, 1);
  return (
    <>
      <div class="bar">
        <JobPicker query={query} />
        <div class="steps">
          <a href={linkWith({ date: shiftDate(shown, 0, -1) })}>‹ Day before</a>
          <h2>{date ? <Day date={shown} /> : 'Last 24 hours'}</h2>
          {date && <a href={linkWith({ date: after < today ? after : '' })}>Day after ›</a>}
          {date && <a href={linkWith({ date: '' })}>Today</a>}
          <DateField label="Day" value={date} onChoose={(chosen) => change({ date: chosen })} />
        </div>
      </div>
      {reading.data ? <Grid timeline={reading.data} names={names} /> : <Waiting for={reading} />}
      <JobPages />
    </>
  );
}

function Grid({ timeline, names }: { timeline: Timeline; names: string[] }) {
  const { buckets, spans } = timeline;
  const days = [...new Set(buckets.map((start) => start.slice(0, 10)))];
  const labelled = buckets.filter((_, index) => index % BUCKETS_PER_LABEL === 0);
  return (
    <>
      <Failed timeline={timeline} />
      <section class="scroll" aria-label="Timeline" ref={scrollToEnd}>
        <table class="timeline">
          <thead>
            <tr>
              <th scope="col" rowSpan={2}>
                Job
              </th>
              {days.map((day) => (
                <th key={day} scope="col" colSpan={buckets.filter((start) => start.startsWith(day)).length}>
                  <Day date={day} />
                </th>
              ))}
            </tr>
            <tr>
              {labelled.map((start) => (
                <th key={start} scope="col" colSpan={BUCKETS_PER_LABEL}>
                  {clockOf(start)}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {names.map((name) => (
              <Row key={name} name={name} timeline={timeline} />
            ))}
          </tbody>
        </table>
      </section>
      <p class="legend">
        <span class="PASS">✓ passed</span>
        <span class="RUN">▶ started</span>
        <span class="SKIP">– skipped</span>
        <span class="FAIL">✕ failed</span>
        <span class="FAIL">! missed</span>
        <span class="outage">no tick, or a refused manifest</span>
        <span class="stopped">pause or blackout</span>
      </p>
      <ul>
        {spans.filter(isOutage).map(({ kind, from, until, detail }) => (
          <li key={from}>
            {SPAN_WORDS[kind as keyof typeof SPAN_WORDS]} from <Time at={from} /> until <Time at={until} />
            {detail && <Words text={`: ${detail}`} />}
          </li>
        ))}
      </ul>
    </>
  );
}

/** Of every job, since one that has passed again may be on any page. */
function Failed({ timeline: { failed, failed_jobs, buckets, until } }: { timeline: Timeline }) {
  if (failed.length === 0) return null;
  const historyOf = (job: string) => linkTo('history', { job, outcome: 'FAIL', since: buckets[0], until });
  return (
    <ul class="failed" aria-label="Jobs that failed">
      {failed.map(({ job_name, due_at, failures }) => (
        <li key={job_name}>
          <a href={historyOf(job_name)}>{job_name}</a> failed{' '}
          {failures > 1 ? `${failures} times, from` : 'on'} <Time at={due_at} />
        </li>
      ))}
      {failed_jobs > failed.length && (
        <li>
          <a href={historyOf('')}>and {counting(failed_jobs - failed.length, 'more job')}</a>
        </li>
      )}
    </ul>
  );
}

function Row({ name, timeline: { buckets, until, cells, spans } }: { name: string; timeline: Timeline }) {
  const own = cells.filter(({ job_name }) => job_name === name);
  const ownSpans = spans.filter(({ job_name }) => job_name === null || job_name === name);
  let last = '';
  const marks = buckets.map((start, index) => {
    const end = buckets[index + 1] ?? until;
    const here = own.filter(({ bucket }) => bucket === index);
    const overlapping = ownSpans.filter(
      (span) => Date.parse(span.from) < Date.parse(end) && Date.parse(span.until) > Date.parse(start),
    );
    const stops = overlapping.filter(({ kind }) => kind !== 'missed');
    const worst = WORST_FIRST.find((outcome) => here.some((cell) => cell.outcome === outcome));
    const isMissed = worst === 'SKIP' && stops.length < overlapping.length;
    const symbol = worst && (isMissed ? '!' : SYMBOLS[worst]);
    const words = [
      ...here.map(({ count, outcome }) => `${count} ${outcome}`),
      ...new Set(overlapping.map(({ kind }) => kind)),
    ];
    const title = words.length > 0 ? `${clockOf(start)}: ${words.join(', ')}` : undefined;
    // Tab stops only where the outcome changes, or a row would take 48 presses.
    const isChange = symbol !== last;
    last = symbol ?? last;
    return (
      <td key={start} title={title} class={stops.some(isOutage) ? 'outage' : stops[0] && 'stopped'}>
        {worst && (
          <a
            href={linkTo('history', { job: name, since: start, until: end })}
            class={isMissed ? 'FAIL missed' : worst}
            aria-label={`${name} ${title}`}
            tabIndex={isChange ? 0 : -1}
          >
            {symbol}
          </a>
        )}
      </td>
    );
  });
  return (
    <tr>
      <th scope="row">
        <JobLink name={name} />
      </th>
      {marks}
    </tr>
  );
}

function isOutage({ kind }: Span): boolean {
  return kind in SPAN_WORDS;
}

/** A narrow screen starts at the newest. */
function scrollToEnd(element: HTMLElement | null): void {
  element?.scrollTo({ left: element.scrollWidth });
}

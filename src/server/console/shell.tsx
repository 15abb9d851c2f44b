/** The frame around every screen. One reading serves the banner and the jobs, so that they cannot disagree. */
import { type ComponentChild, Fragment } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Overview } from '../overview.ts';
import { type Address, linkTo, useAddress } from './address.ts';
import { signOut, withQuery } from './api.ts';
import { Banner } from './parts/banner.tsx';
import { Notices, useNotices } from './parts/notices.tsx';
import { Waiting } from './parts/waiting.tsx';
import { useReading } from './polling.ts';
import { AuditScreen } from './screens/audit.tsx';
import { CalendarScreen } from './screens/calendar.tsx';
import { HistoryScreen } from './screens/history.tsx';
import { JobScreen } from './screens/job.tsx';
import { JobsScreen } from './screens/jobs.tsx';
import { ReportScreen } from './screens/report.tsx';
import { TimelineScreen } from './screens/timeline.tsx';
import { SiteContext } from './site.ts';

const TABS = new Map(
  Object.entries({
    jobs: JobsScreen,
    timeline: TimelineScreen,
    history: HistoryScreen,
    calendar: CalendarScreen,
    report: ReportScreen,
    audit: AuditScreen,
  }),
);
const NO_JOBS = 'overview?limit=0';

export function Shell() {
  const address = useAddress();
  const { screen, query } = address;
  const wanted = overviewFor(address);
  const reading = useReading<Overview>(wanted);
  const [dialog, setDialog] = useState<ComponentChild>(null);
  // A key of its own, so that no dialog inherits what was typed into the one before.
  const open = (next: ComponentChild) => setDialog(<Fragment key={{}}>{next}</Fragment>);
  const { notices, notify } = useNotices();

  // A new page starts at its top, for the eye and for the keyboard.
  const main = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    scrollTo(0, 0);
    if (screen === 'job' || document.activeElement === document.body || query.page)
      main.current?.focus({ preventScroll: true });
  }, [screen, query.name, query.page]);

  // A refusal must not take the frame away, with a dialog that is half filled in.
  const last = useRef<Overview>(undefined);
  last.current = reading.data ?? last.current;
  const overview = last.current;
  const { data, path, problem } = reading;
  if (!overview) {
    return (
      <main>
        <Waiting for={reading} />
        {problem && <a href={linkTo('jobs')}>Back to the jobs</a>}
      </main>
    );
  }
  const Screen = screenFor(address, overview);
  // The jobs that were read for one screen must not be shown on another.
  const isReady = wanted === NO_JOBS || (data && (path === wanted || (isList(path) && isList(wanted))));
  return (
    <SiteContext.Provider value={{ overview, open, notify }}>
      <header class="bar">
        <h1>
          {overview.name}
          <small>
            {overview.environment} · times in {overview.timezone}
          </small>
        </h1>
        <nav class="tabs" aria-label="Screens">
          {[...TABS.keys()].map((tab) => (
            <a key={tab} href={linkTo(tab)} aria-current={tab === screen ? 'page' : undefined}>
              {tab}
            </a>
          ))}
        </nav>
        <div class="actions">
          {overview.read_only && <span class="badge">read-only</span>}
          <button type="button" onClick={() => signOut()}>
            Sign out
          </button>
        </div>
      </header>
      <Banner staleReason={problem} isFolded={screen === 'job'} />
      <main ref={main} tabIndex={-1} class={problem && 'stale'}>
        {isReady ? <Screen key={query.name} query={query} /> : <Waiting for={{ problem }} />}
      </main>
      {dialog}
      <Notices notices={notices} />
    </SiteContext.Provider>
  );
}

function screenFor({ screen, query }: Address, { findings }: Overview) {
  const Screen = screen === 'job' && query.name ? JobScreen : (TABS.get(screen) ?? JobsScreen);
  const isStoreDown = findings.some(({ first }) => first[0]?.code === 'store-unavailable');
  // The overview then has no jobs, which must not read as if they had left the manifest.
  return isStoreDown && (Screen === JobScreen || Screen === JobsScreen) ? StoreIsDown : Screen;
}

function StoreIsDown() {
  return <p class="FAIL">The jobs cannot be shown while the store is down.</p>;
}

/** The route of the overview that has the jobs which a screen shows. */
function overviewFor({ screen, query: { name, q, show, page } }: Address): string {
  if (screen === 'job' && name) return withQuery('overview', { job: name });
  const hasJobs = screen === 'timeline' || screen === 'jobs' || !TABS.has(screen);
  return hasJobs ? withQuery('overview', { q, show, page }) : NO_JOBS;
}

/** Whether it asks for a page of jobs. One page stays on the screen until the next has come. */
function isList(path = NO_JOBS): boolean {
  return !/\?(job|limit)=/.test(path);
}

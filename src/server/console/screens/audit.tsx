import type { ComponentChild } from 'preact';
import type { Policy } from '../../../calendar/open-day.ts';
import type { BlackoutView } from '../../../controls/blackouts.ts';
import type { PauseView } from '../../../controls/pauses.ts';
import type { AuditEntry } from '../../../store/tables/audit.ts';
import { JobLink } from '../parts/job-link.tsx';
import { Pages } from '../parts/pages.tsx';
import { Table } from '../parts/table.tsx';
import { Time, Words } from '../parts/time.tsx';
import { BlackoutWords, PauseWords, policyInWords } from '../parts/wording.tsx';

type Fields = Record<string, unknown>;

const idOf = ({ id }: AuditEntry) => id;

export function AuditScreen() {
  return (
    <Pages route="audit" query={{}} field="entries" idOf={idOf}>
      {(entries) => (
        <Table
          rows={entries}
          keyOf={idOf}
          whenEmpty="Nothing has been changed."
          columns={{
            Time: ({ at }) => <Time at={at} />,
            Who: ({ user, source, host }) => (
              <>
                {user}
                <small>
                  {source} on {host}
                </small>
              </>
            ),
            For: ({ job_name }) => <JobLink name={job_name} />,
            Change: describe,
          }}
        />
      )}
    </Pages>
  );
}

function describe({ action, before, after }: AuditEntry): ComponentChild {
  const { note, until, force, skipped, from, to, again } = (after ?? {}) as Fields;
  const noted = note ? `: ${note}` : '';
  switch (action) {
    case 'pause':
      return ['Paused until ', until ? <Time key="until" at={String(until)} /> : 'resumed', noted];
    case 'resume':
      return (
        <>
          Resumed
          <small>
            It had been <PauseWords pause={before as PauseView} />
          </small>
        </>
      );
    case 'blackout-add':
    case 'blackout-remove':
      return (
        <>
          {after ? 'Added' : 'Removed'} the blackout{' '}
          <BlackoutWords blackout={(after ?? before) as BlackoutView} />
        </>
      );
    case 'policy':
      return `Changed the policy from “${policyInWords(before as Policy)}” to “${policyInWords(after as Policy)}”`;
    case 'ack':
      return `Acknowledged ${(before as Fields).failed_run_id ? 'a failure' : 'a missed slot'}${noted}`;
    case 'run':
      return `${force ? 'Forced a run' : 'Ran it'} by hand${skipped ? `, which was skipped (${skipped})` : ''}${noted}`;
    case 'backfill':
      return [
        <Words key="range" text={`Backfilled ${from} through ${to}`} />,
        again ? ', with slots that ran' : '',
        noted,
      ];
    case 'manifest':
      return <Edits title="Edited the manifest" before={before} after={after} />;
    case 'calendar-sync':
      return <Edits title="Synced the holidays" before={before} after={after} />;
    default:
      // A later release may have written it.
      return <Edits title={action} before={before} after={after} />;
  }
}

function Edits({ title, ...entry }: { title: string } & Pick<AuditEntry, 'before' | 'after'>) {
  const before = (entry.before ?? {}) as Fields;
  const after = (entry.after ?? {}) as Fields;
  const edit = (key: string) =>
    before[key] == null || String(before[key]) === String(after[key])
      ? after[key]
      : `${before[key]} → ${after[key] ?? 'nothing'}`;
  return (
    <>
      {title}
      {Object.keys({ ...before, ...after }).map((key) => (
        <small key={key}>
          <Words text={`${key}: ${edit(key) ?? 'nothing'}`} />
        </small>
      ))}
    </>
  );
}

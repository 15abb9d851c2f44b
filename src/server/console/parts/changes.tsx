/** An entry of the audit trail, in words. */
import type { ComponentChild } from 'preact';
import type { BlackoutView } from '../../../controls/blackouts.ts';
import type { PauseView } from '../../../controls/pauses.ts';
import type { AuditedPolicy } from '../../../controls/policy.ts';
import type { AuditEntry } from '../../../store/tables/audit.ts';
import { editsInWords, type Fields, jobsOfEdit } from '../edits.ts';
import { JobLink, JobLinks } from './job-link.tsx';
import { Day, Until, Words } from './time.tsx';
import { BlackoutWords, PauseWords, paramsInWords, policyInWords } from './wording.tsx';

const MOST_NAMED = 5;

export function Subjects({ entry: { action, job_name, before, after } }: { entry: AuditEntry }) {
  if (action.startsWith('token-')) return <>the API</>;
  const names = action === 'manifest' && !job_name && jobsOfEdit({ ...before, ...after });
  if (!names) return <JobLink name={job_name} />;
  return (
    <>
      <JobLinks names={names.slice(0, MOST_NAMED)} />
      {names.length > MOST_NAMED && ' and others'}
    </>
  );
}

export function ChangeInWords({ entry }: { entry: AuditEntry }): ComponentChild {
  const before = (entry.before ?? {}) as Fields;
  const after = (entry.after ?? {}) as Fields;
  const noted = after.note ? `: ${after.note}` : '';
  const params = after.params ? ` with ${paramsInWords(after.params)}` : '';
  const earlierPause = entry.before && (
    <small>
      It had been <PauseWords pause={entry.before as PauseView} />
    </small>
  );
  switch (entry.action) {
    case 'pause':
      return (
        <>
          Paused until {after.until ? <Until at={String(after.until)} /> : 'resumed'}
          {noted}
          {earlierPause}
        </>
      );
    case 'resume':
      return <>Resumed{earlierPause}</>;
    case 'blackout-add':
    case 'blackout-remove':
      return (
        <>
          {entry.after ? 'Added' : 'Removed'} the blackout{' '}
          <BlackoutWords blackout={(entry.after ?? entry.before) as BlackoutView} />
        </>
      );
    case 'policy':
      return policyChange(entry.before as AuditedPolicy, entry.after as AuditedPolicy);
    case 'ack':
      return <Words text={`Acknowledged ${acknowledged(before, after)}${noted}`} />;
    case 'run': {
      const skipped = after.skipped ? `, which was skipped (${after.skipped})` : '';
      return `${after.force ? 'Forced a run' : 'Ran it'} by hand${params}${skipped}${noted}`;
    }
    case 'backfill': {
      const which = after.again === 'open' ? ', only open slots' : ', with slots that ran';
      return (
        <Words
          text={`Backfilled ${after.from} through ${after.to}${params}${after.again ? which : ''}${noted}`}
        />
      );
    }
    case 'token-add':
    case 'token-remove': {
      const { name, read_only } = entry.after ? after : before;
      return `${entry.after ? 'Added' : 'Removed'} the ${read_only ? 'read-only ' : ''}token of ${name}`;
    }
    case 'restore': {
      const source = after.file ?? 'a backup';
      return (
        <Words text={`Restored the store from ${source}, which lacks ${after.from} until ${after.until}`} />
      );
    }
    case 'calendar-sync':
      return (
        <>
          Synced the holidays from KASI
          <Holidays verb="added" days={after} />
          <Holidays verb="removed" days={before} />
        </>
      );
    default:
      return (
        <>
          {entry.action === 'manifest' ? 'Edited the manifest' : entry.action}
          {editsInWords(before, after).map((line) => (
            <small key={line}>
              <Words text={line} />
            </small>
          ))}
        </>
      );
  }
}

function policyChange(before: AuditedPolicy, after: AuditedPolicy): string {
  const old = policyInWords(before);
  const present = policyInWords(after);
  if (old !== present) return `Changed the policy from “${old}” to “${present}”`;
  return after.overrides
    ? `Kept “${present}”, and made it override later edits of the manifest's ${after.overrides.join(' and ')}`
    : `Gave the policy back to the manifest, which also says “${present}”`;
}

function acknowledged(before: Fields, after: Fields): string {
  if (after.slot) return `the ${before.state ?? 'coming'} slot of ${after.slot}`;
  const kinds = [before.failed_run_id && 'failed', before.missed_run_id && 'missed'];
  return `every ${kinds.filter(Boolean).join(' and ')} slot`;
}

function Holidays({ verb, days }: { verb: string; days: Fields }) {
  return Object.entries(days).map(([date, name]) => (
    <small key={date}>
      {verb} <Day date={date} />: {String(name)}
    </small>
  ));
}

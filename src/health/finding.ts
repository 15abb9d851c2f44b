/**
 * What `status` finds. To add one, give its code a row here and yield it from a check that status.ts lists:
 * `status`, the metrics and the alerts then have it.
 */
import { counting } from '../errors/counting.ts';
import type { Words } from '../record/alerts.ts';
import { formatInstant } from '../time/zone.ts';

interface Kind {
  isProblem: boolean;
  /** Absent for one that alerts never mention. */
  alerted?: 'at-once' | 'in-reminders';
  /** What an alert says when it is no longer open. */
  ended?: string;
}

const problem = (ended: string): Kind => ({ isProblem: true, alerted: 'at-once', ended });
/** A warning that may need action soon. */
const urgentWarning = (ended: string): Kind => ({ isProblem: false, alerted: 'at-once', ended });

export const KINDS = {
  // While it is open, no alert can leave.
  'no-tick': { isProblem: true },
  'alerts-undelivered': problem('No alert waits any more'),
  'manifest-refused': problem('The configuration is accepted again'),
  'store-unavailable': problem('The store works again'),
  'tick-failing': problem('Ticks do their work again'),
  'job-failed': problem('recovered'),
  'job-missed': problem('has run again, and passed'),
  'clock-behind': problem('no longer waits for the clock'),
  'lock-overdue': problem('The lane that was held too long is no longer overdue'),
  'maintenance-too-long': problem('is no longer skipped for maintenance'),
  'destructive-blocked': problem('is no longer blocked by the destructive flag'),
  'never-runs': problem('can run again'),
  'calendar-unknown': problem('Holiday data cover today again'),
  'job-slow': urgentWarning('has ended'),
  'calendar-ending': urgentWarning('The holiday data are no longer about to end'),
  'calendar-projected': { isProblem: false, alerted: 'in-reminders' },
  'kasi-differs': urgentWarning('KASI and the bundled table no longer differ'),
  'kasi-stale': { isProblem: false, alerted: 'in-reminders' },
  'host-stands-back': urgentWarning('The host no longer leaves its jobs to another host'),
  'manifest-differs': { isProblem: false, alerted: 'in-reminders' },
  // These are alerted once, and their end is not.
  'rename-unclear': { isProblem: false, alerted: 'at-once' },
  'schedule-changed': { isProblem: false, alerted: 'at-once' },
  'store-went-back': { isProblem: false, alerted: 'at-once' },
  'store-replaced': { isProblem: false, alerted: 'at-once' },
  paused: { isProblem: false, alerted: 'in-reminders' },
  disabled: { isProblem: false },
} satisfies Record<string, Kind>;

export type Code = keyof typeof KINDS;

/** Findings with one cause are one alert. */
export interface Cause {
  /** It may be the `keyOf` the finding that is to blame. */
  key: string;
  text: string;
  ended: string;
  command?: string;
  /** Whether it was last seen so long ago that it may be over. */
  isPast?: boolean;
}

export interface Finding extends Omit<Words, 'name'> {
  code: Code;
  /** The job that `text` is said of. */
  job?: { id: string; name: string } | undefined;
  /** Tells it from others of its code and job: a lane, a calendar. */
  subject?: string | undefined;
  /** When the first of its failed slots was due. `since` is when one was first called. */
  firstDue?: number | undefined;
  /** The id of a job that `text` names by itself, and whose channels hear of it. */
  concerns?: string | undefined;
  cause?: Cause | undefined;
  /** Whether no alert is opened for it yet. */
  isQuiet?: boolean;
}

/** A finding as `status --json` and the API show it. */
export interface FindingJson {
  code: Code;
  /** The whole of it, in a sentence or two. */
  message: string;
  job_name?: string | undefined;
  /** How many of the job's slots are open. */
  slots?: number | undefined;
  since?: string | undefined;
  run_id?: string | undefined;
  error_code?: string | undefined;
  command?: string | undefined;
}

export function kindOf(code: string): Kind {
  // What was alerted may have a code of a later release.
  return KINDS[code as Code] ?? { isProblem: false };
}

export function keyOf({ code, job, subject }: Pick<Finding, 'code' | 'job' | 'subject'>): string {
  return [code, job?.id, subject].join(' ');
}

export function wordsOf(finding: Finding): Words {
  const { job, text, slots, since, at, runId, host, command, errorCode, errorMessage } = finding;
  return { name: job?.name, text, slots, since, at, runId, host, command, errorCode, errorMessage };
}

/** Monitors pass `status` on, so it leaves a failure's own text to `history`. */
export function findingJsonOf(finding: Finding, zone: string): FindingJson {
  return { code: finding.code, ...fieldsOf({ ...wordsOf(finding), errorMessage: undefined }, zone) };
}

export function fieldsOf(words: Words, zone: string): Omit<FindingJson, 'code'> {
  const { name, slots, since, runId, errorCode, command } = words;
  return {
    message: sentenceOf(words, zone),
    job_name: name,
    slots,
    since: since === undefined ? undefined : formatInstant(since, zone),
    run_id: runId,
    error_code: errorCode,
    command,
  };
}

export function sentenceOf(
  { name, text, slots, since, at, runId, host, command, errorMessage }: Words,
  zone: string,
): string {
  const details = [
    slots && counting(slots, 'slot'),
    since && `since ${formatInstant(since, zone)}`,
    at && `at ${formatInstant(at, zone)}`,
    runId && `run ${runId}`,
    host && `on ${host}`,
  ].filter(Boolean);
  return [
    name ? `${name} ` : '',
    text.replace(/\.$/, ''),
    details.length > 0 ? ` (${details.join(', ')}).` : '.',
    errorMessage ? ` Its error: "${errorMessage}".` : '',
    command ? ` Run \`${command}\`.` : '',
  ].join('');
}

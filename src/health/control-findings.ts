import { jobCommand } from '../errors/job-command.ts';
import { jobWithId } from '../manifest/manifest.ts';
import { isSwitchedOn } from '../manifest/settings.ts';
import type { Rules } from '../plan/rules.ts';
import { isInForce } from '../record/controls.ts';
import { formatInstant } from '../time/zone.ts';
import type { Facts } from './facts.ts';
import type { Finding } from './finding.ts';

export function* checkControls({ now }: Facts, { settings, controls }: Rules): Generator<Finding> {
  if (!isSwitchedOn(settings))
    yield { code: 'disabled', text: 'The dispatcher is switched off, so it calls no job' };
  const pauses = controls.pauses.filter((each) => isInForce(each, now));
  for (const { id, job: jobId, from, by, until, note } of pauses) {
    const job = jobId === null ? undefined : (jobWithId(settings, jobId) ?? { id: jobId, name: jobId });
    const end = until === null ? 'resumed' : formatInstant(until, settings.site.timezone);
    yield {
      code: 'paused',
      job,
      subject: String(id),
      text: `${job ? '' : 'Every job '}is paused by ${by} until ${end}${note ? `: ${note}` : ''}`,
      since: from,
      command: job ? jobCommand('resume', job.name) : 'dispatch resume',
      // Only a pause that has no end can be forgotten.
      isQuiet: until !== null,
    };
  }
}

import type { FindingGroup, Show, ShownFinding } from '../../overview.ts';
import { PauseAll } from '../actions/pause.tsx';
import { linkTo } from '../address.ts';
import { useSite } from '../site.ts';
import { JobLink } from './job-link.tsx';
import { Time, Words } from './time.tsx';

/** The list that has the jobs of a warning. Other warnings have none. */
const LIST_OF: Record<string, Show> = { paused: 'paused', 'job-slow': 'running' };

/** With a `staleReason`, the health is shown as unknown. The banner `isFolded` above a page with its own findings. */
export function Banner({ staleReason, isFolded }: { staleReason: string | undefined; isFolded: boolean }) {
  const { healthy, checked_at, last_tick_at, findings, running } = useSite().overview;
  if (staleReason) {
    return (
      <section class="health SKIP" aria-label="Health">
        <div class="bar">
          <h2 aria-live="polite">? Unknown</h2>
          <span>
            {staleReason} What follows is from <Time at={checked_at} />.
          </span>
        </div>
      </section>
    );
  }
  const list = (
    <ul>
      {findings.map((group) => (
        <Group key={group.key} group={group} />
      ))}
    </ul>
  );
  return (
    <section class={`health ${healthy ? 'PASS' : 'FAIL'}`} aria-label="Health">
      <div class="bar">
        <h2 aria-live="polite">{healthy ? '✓ Healthy' : '✕ Unhealthy'}</h2>
        <span>
          Last tick <Time at={last_tick_at} />
          {running.length > 0 && (
            <>
              {' · '}
              <a href={linkTo('jobs', { show: 'running' })}>
                {running.length === 1 ? running[0] : `${running.length} jobs`} running
              </a>
            </>
          )}
        </span>
        <PauseAll />
      </div>
      {findings.length > 0 &&
        (isFolded ? (
          <details>
            <summary>All findings</summary>
            {list}
          </details>
        ) : (
          list
        ))}
    </section>
  );
}

function Group({ group: { is_problem, cause, count, first } }: { group: FindingGroup }) {
  const tone = is_problem ? 'FAIL' : 'SKIP';
  const show = is_problem ? 'trouble' : LIST_OF[first[0]?.code ?? ''];
  const toJobs = (text: string) =>
    show && first[0]?.job_name ? <a href={linkTo('jobs', { show })}>{text}</a> : text;
  if (cause && count > 1) {
    return (
      <li class={tone}>
        <Words text={cause} />
        {first[0]?.job_name && [': ', toJobs(`${count} jobs`)]}
      </li>
    );
  }
  return (
    <>
      {first.map((finding) => (
        <li key={finding.job_name ?? finding.text} class={tone}>
          <Finding finding={finding} />
        </li>
      ))}
      {count > first.length && <li class={tone}>{toJobs(`and ${count - first.length} more like these`)}</li>}
    </>
  );
}

export function Finding({ finding }: { finding: ShownFinding }) {
  const { job_name, text, slots, since, command } = finding;
  return (
    <>
      {job_name && <JobLink name={job_name} at={slots ? since : null} />}{' '}
      <Words text={text.replace(/\.$/, '')} />
      {since && (
        <span class="muted">
          {' · '}
          {slots && slots > 1 ? `${slots} slots ` : ''}
          {slots === 1 ? 'due' : 'since'} <Time at={since} />
        </span>
      )}
      {command && !job_name && (
        <span class="muted">
          {' · '}
          <code>{command}</code>
        </span>
      )}
    </>
  );
}

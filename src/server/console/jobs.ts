import type { JobView } from '../../operate/jobs.ts';
import { changePolicy, pause, resume, run } from './actions.ts';
import { api } from './api.ts';
import { button, h, outcomeOf, small, table, time } from './dom.ts';
import type { View } from './view.ts';

export const jobsView: View = async () => {
  const jobs = await api<JobView[]>('scheduler/jobs');
  const header = ['Job', 'Schedule', 'State', 'Last result', 'Next run', 'Actions'];
  return { data: jobs, draw: () => [table(header, jobs.map(rowOf), 'The manifest has no jobs.')] };
};

function rowOf(job: JobView) {
  const { name, schedule_policy: policy, last_result: last } = job;
  const rule = [
    policy.mode === 'workday' ? 'workdays only' : 'holidays too',
    policy.days?.join(' '),
    policy.calendar !== 'default' && `calendar ${policy.calendar}`,
    job.policy_overridden && 'overridden',
  ]
    .filter(Boolean)
    .join(', ');
  return [
    [
      h('a', { href: `#history?${new URLSearchParams({ job: name })}`, 'data-key': `job ${name}` }, name),
      small(job.description),
    ],
    [job.schedule_in_words, small(rule)],
    [
      h('span', { class: job.state === 'active' ? 'badge' : 'badge SKIP' }, job.state),
      small(job.pause?.note),
    ],
    last ? [outcomeOf(last), h('small', {}, time(last.due_at ?? last.finished_at)), small(last.error)] : '–',
    [time(job.next_run), job.next_run_projected && small('projected')],
    h(
      'div',
      { class: 'actions' },
      job.pause?.job_name
        ? button('Resume', name, () => resume(name))
        : button('Pause', name, () => pause(name)),
      button('Policy', name, () => changePolicy(job)),
      button('Run', name, () => run(job)),
    ),
  ];
}

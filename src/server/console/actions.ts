/** What an operator can change from the console. Each asks first. */
import type { BlackoutView } from '../../operate/blackouts.ts';
import type { JobView } from '../../operate/jobs.ts';
import type { RecordJson } from '../../record/json.ts';
import { api, jobPath } from './api.ts';
import { ask } from './dialog.ts';
import { field, h, select } from './dom.ts';

export const DAYS = ['mon', 'tue', 'wed', 'thu', 'fri', 'sat', 'sun'] as const;

const noteField = () => field('Note', h('input', { name: 'note', maxlength: '1000' }));
const checkbox = (label: string, name: string, value: string, checked: boolean) =>
  h('label', { class: 'choice' }, h('input', { type: 'checkbox', name, value, checked }), label);

/** One job, or all when there is none. */
export function pause(name?: string): void {
  const until = field(
    'Until (empty: until resumed)',
    h('input', { name: 'until', placeholder: '2h, or 2027-01-04 09:00' }),
  );
  ask(
    `Pause ${name ?? 'every job'}`,
    'Pause',
    [until, noteField(), h('p', { class: 'muted' }, 'Paused slots are never made up.')],
    async (form) => {
      await (name
        ? api(jobPath(name), 'PATCH', { paused: true, ...filled(form) })
        : api('pause', 'PUT', filled(form)));
      return `Paused ${name ?? 'every job'}.`;
    },
  );
}

export function resume(name?: string): void {
  ask(`Resume ${name ?? 'every job'}`, 'Resume', [], async () => {
    await (name ? api(jobPath(name), 'PATCH', { paused: false }) : api('pause', 'DELETE'));
    return `Resumed ${name ?? 'every job'}.`;
  });
}

export function run({ name, method, path, destructive }: JobView): void {
  const what = h(
    'p',
    {},
    `This calls ${method} ${path} now.`,
    destructive && h('strong', {}, ' The job is destructive.'),
  );
  ask(
    `Run ${name}`,
    'Run now',
    [what, checkbox('Even if paused, disabled, on a holiday or in a blackout', 'force', 'yes', false)],
    async (form) => {
      const { outcome, reason, error } = await api<RecordJson>(`${jobPath(name)}/run`, 'POST', {
        force: form.has('force'),
      });
      return `${name}: ${outcome} ${reason}${error ? ` (${error})` : ''}`;
    },
  );
}

export function changePolicy({ name, schedule_policy: { mode, days } }: JobView): void {
  const modes: [string, string][] = [
    ['workday', 'Workdays only'],
    ['always', 'Holidays and weekends too'],
    ['', 'Back to the manifest'],
  ];
  const boxes = DAYS.map((day) => checkbox(day, 'days', day, days?.includes(day) ?? true));
  ask(
    `Policy of ${name}`,
    'Save',
    [field('Mode', select('mode', modes, mode)), h('fieldset', {}, h('legend', {}, 'Days'), ...boxes)],
    async (form) => {
      const schedule_policy = form.get('mode')
        ? { mode: form.get('mode'), days: form.getAll('days') }
        : { mode: null, days: null };
      await api(jobPath(name), 'PATCH', { schedule_policy });
      return `Changed the policy of ${name}.`;
    },
  );
}

export function addBlackout(jobs: JobView[]): void {
  const fields = [
    field(
      'Start',
      h('input', { name: 'start', required: true, placeholder: '2027-02-05, or 2027-02-05 18:00' }),
    ),
    field('End (a date is included; empty: one day)', h('input', { name: 'end' })),
    field(
      'For',
      select('job', [['', 'Every job'], ...jobs.map(({ name }): [string, string] => [name, name])], ''),
    ),
    noteField(),
  ];
  ask('Add a blackout', 'Add', fields, async (form) => {
    const { from, until } = await api<BlackoutView>('blackouts', 'POST', filled(form));
    return `Added a blackout from ${from} until ${until}.`;
  });
}

export function removeBlackout({ id, from, until }: BlackoutView): void {
  ask(`Remove blackout ${id}`, 'Remove', [h('p', {}, `It lasts from ${from} until ${until}.`)], async () => {
    await api(`blackouts/${id}`, 'DELETE');
    return `Removed blackout ${id}.`;
  });
}

function filled(form: FormData): object {
  return Object.fromEntries([...form].filter(([, value]) => value !== ''));
}

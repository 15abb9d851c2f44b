import type { JobView } from '../../operate/jobs.ts';
import type { RecordJson } from '../../record/json.ts';
import { describeMove } from '../../record/moved.ts';
import type { AuditEntry } from '../../store/tables/audit.ts';
import { api } from './api.ts';
import { field, h, outcomeOf, select, small, table, time } from './dom.ts';
import { linkWith, type View } from './view.ts';

type Page<Items> = Items & { next_cursor: string | null };

export const historyView: View = async (parameters) => {
  const [jobs, page] = await Promise.all([
    api<JobView[]>('scheduler/jobs'),
    api<Page<{ runs: RecordJson[] }>>(`runs?${parameters}`),
  ]);
  const names = jobs.map(({ name }) => name);
  const filter = (label: string, name: string, values: string[]) => {
    const control = select(
      name,
      [['', 'Any'], ...values.map((value): [string, string] => [value, value])],
      parameters.get(name) ?? '',
    );
    control.addEventListener('change', () =>
      location.assign(linkWith({ [name]: control.value, cursor: '' })),
    );
    return field(label, control);
  };
  const draw = () => [
    h(
      'div',
      { class: 'actions filters' },
      filter('Job', 'job', names),
      filter('Outcome', 'outcome', ['PASS', 'SKIP', 'FAIL']),
      filter('Since', 'since', ['1h', '6h', '24h', '7d']),
    ),
    table(['Time', 'Job', 'Outcome', 'Took', 'Detail'], page.runs.map(rowOf), 'No records.'),
    pager(parameters, page.next_cursor),
  ];
  return { data: [names, page], draw };
};

export const auditView: View = async (parameters) => {
  const page = await api<Page<{ entries: AuditEntry[] }>>(`audit?${parameters}`);
  const state = (value: object | null) =>
    value
      ? Object.entries(value).flatMap(([key, each]) => (each === null ? [] : small(`${key}: ${each}`)))
      : '–';
  const rowOf = (entry: AuditEntry) => [
    time(entry.at),
    [entry.user, small(`${entry.source} on ${entry.host}`)],
    [entry.action, small(entry.job_name ?? 'every job')],
    state(entry.before),
    state(entry.after),
  ];
  const draw = () => [
    table(
      ['Time', 'Who', 'Change', 'Before', 'After'],
      page.entries.map(rowOf),
      'No control has been changed.',
    ),
    pager(parameters, page.next_cursor),
  ];
  return { data: page, draw };
};

function rowOf(run: RecordJson) {
  const details = [
    describeMove(run),
    run.projected && 'projected',
    (run.slots ?? 0) > 1 && `${run.slots} slots`,
    run.attempts > 1 && `${run.attempts} attempts`,
    run.http_status && `HTTP ${run.http_status}`,
    run.settled_by && 'settled by receipt',
    run.error_code,
    run.request_id && `request ${run.request_id}`,
  ];
  return [
    [time(run.due_at ?? run.finished_at ?? run.started_at), run.trigger === 'manual' && small('manual')],
    run.job_name,
    outcomeOf(run),
    run.duration_ms === null ? '–' : `${run.duration_ms} ms`,
    [details.filter(Boolean).join(', '), small(run.error)],
  ];
}

function pager(parameters: URLSearchParams, next: string | null): HTMLElement {
  const link = (label: string, cursor: string) =>
    h('a', { href: linkWith({ cursor }), 'data-key': label }, label);
  return h(
    'p',
    { class: 'actions' },
    parameters.has('cursor') && link('Newest', ''),
    next && link('Older', next),
  );
}

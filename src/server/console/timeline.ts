import type { JobView } from '../../operate/jobs.ts';
import type { TimelineCell } from '../../store/tables/runs.ts';
import type { Timeline } from '../routes/history.ts';
import { api } from './api.ts';
import { h, SYMBOLS } from './dom.ts';
import type { View } from './view.ts';

const GRAVEST_FIRST = ['FAIL', 'SKIP', 'PASS'] as const;
const BUCKETS_PER_LABEL = 4;

export const timelineView: View = async () => {
  const [jobs, { buckets, cells }] = await Promise.all([
    api<JobView[]>('scheduler/jobs'),
    api<Timeline>('timeline'),
  ]);
  const names = jobs.map(({ name }) => name);
  return { data: [names, buckets, cells], draw: () => draw(names, buckets, cells) };
};

function draw(names: string[], buckets: string[], cells: TimelineCell[]) {
  const clock = (iso: string) => iso.slice(11, 16);
  const labels = buckets
    .filter((_, index) => index % BUCKETS_PER_LABEL === 0)
    .map((start) => h('th', { scope: 'col', colspan: `${BUCKETS_PER_LABEL}` }, clock(start)));
  const rows = names.map((name) => {
    const own = cells.filter(({ job_name }) => job_name === name);
    const marks = buckets.map((start, index) =>
      mark(
        clock(start),
        own.filter(({ bucket }) => bucket === index),
      ),
    );
    return h('tr', {}, h('th', { scope: 'row' }, name), ...marks);
  });
  const grid = h(
    'table',
    { class: 'timeline' },
    h('tr', {}, h('th', { scope: 'col' }, 'Job'), ...labels),
    ...rows,
  );
  return [
    h(
      'p',
      { class: 'muted' },
      'The last 24 hours by half hour. Each shows its gravest outcome: ✕ FAIL, – SKIP, ✓ PASS.',
    ),
    h(
      'div',
      { class: 'scroll', tabindex: '0', role: 'region', 'aria-label': 'Timeline', 'data-key': 'timeline' },
      grid,
    ),
  ];
}

function mark(start: string, cells: TimelineCell[]): HTMLElement {
  const gravest = GRAVEST_FIRST.find((outcome) => cells.some((cell) => cell.outcome === outcome));
  if (!gravest) return h('td', {});
  const text = `${start}: ${cells.map(({ count, outcome }) => `${count} ${outcome}`).join(', ')}`;
  return h('td', { class: gravest, title: text, 'aria-label': text }, SYMBOLS[gravest]);
}

import { messageOf } from '../../errors/cause.ts';
import type { Status } from '../../health/status.ts';
import { pause, resume } from './actions.ts';
import { api, hasToken, SignedOut, setToken } from './api.ts';
import { calendarView } from './calendar.ts';
import { button, type Child, field, h, time } from './dom.ts';
import { auditView, historyView } from './history.ts';
import { jobsView } from './jobs.ts';
import { timelineView } from './timeline.ts';

const VIEWS = new Map(
  Object.entries({
    jobs: jobsView,
    timeline: timelineView,
    history: historyView,
    calendar: calendarView,
    audit: auditView,
  }),
);
const REFRESH_INTERVAL = 5000;

let latest = 0;
let drawn = '';

async function refresh(): Promise<void> {
  if (!hasToken()) return signIn('');
  const turn = ++latest;
  const [typed = '', query] = location.hash.slice(1).split('?');
  const name = VIEWS.has(typed) ? typed : 'jobs';
  const failed = (error: unknown) => ({
    data: messageOf(error),
    draw: () => [h('p', { role: 'alert', class: 'FAIL' }, messageOf(error))],
  });
  try {
    const status = await api<Status>('status');
    const view = await (VIEWS.get(name) ?? jobsView)(new URLSearchParams(query), status).catch(failed);
    if (turn !== latest) return;
    show([location.hash, { ...status, checked_at: null }, view.data], () => [
      header(name, status),
      h('main', {}, health(status), ...view.draw()),
    ]);
  } catch (error) {
    if (turn !== latest) return;
    if (error instanceof SignedOut) return signOut('That token is not accepted.');
    // What was on the page may have said "Healthy", which nobody knows any more.
    show(messageOf(error), () => [
      h('main', {}, ...failed(`The server does not answer: ${messageOf(error)}. Trying again.`).draw()),
    ]);
  }
}

/** Redraws only what has changed since, and keeps the keyboard's place. */
function show(data: unknown, draw: () => Child[]): void {
  const signature = JSON.stringify(data);
  if (signature === drawn || document.querySelector('dialog')) return;
  drawn = signature;
  const { key, subject } = (document.activeElement as HTMLElement | null)?.dataset ?? {};
  const scrolled = document.querySelector('.scroll')?.scrollLeft;
  document.querySelector('#page')?.replaceChildren(h('div', {}, ...draw()));
  const controls = [...document.querySelectorAll<HTMLElement>('[data-key]')];
  // A Pause button that has just become Resume has another key, and the same subject.
  const same =
    controls.find(({ dataset }) => dataset.key === key) ??
    controls.find(({ dataset }) => subject && dataset.subject === subject);
  same?.focus({ preventScroll: true });
  document.querySelector('.scroll')?.scrollTo({ left: scrolled ?? Number.MAX_SAFE_INTEGER });
}

function header(current: string, { name, environment, timezone }: Status): HTMLElement {
  const links = [...VIEWS.keys()].map((view) =>
    h('a', { href: `#${view}`, 'aria-current': view === current && 'page', 'data-key': view }, view),
  );
  return h(
    'header',
    { class: 'bar' },
    h('h1', {}, name, h('small', {}, `${environment} · ${timezone}`)),
    h('nav', {}, ...links),
    button('Sign out', '', () => signOut('')),
  );
}

function health({ healthy, last_tick_at, paused, problems, warnings }: Status): HTMLElement {
  const toggle = paused
    ? button('Resume', 'every job', () => resume())
    : button('Pause', 'every job', () => pause());
  toggle.append(' every job');
  return h(
    'section',
    { class: `health ${healthy ? 'PASS' : 'FAIL'}`, 'aria-label': 'Health' },
    h(
      'div',
      { class: 'bar' },
      h('h2', {}, healthy ? '✓ Healthy' : '✕ Unhealthy'),
      h('span', {}, 'Last tick ', time(last_tick_at)),
      toggle,
    ),
    ...problems.map(({ message }) => h('p', {}, `✕ ${message}`)),
    ...warnings.map(({ message }) => h('p', {}, `! ${message}`)),
  );
}

function signIn(problem: string): void {
  show('sign in', () => {
    const token = h('input', { type: 'password', required: true, autocomplete: 'current-password' });
    const form = h(
      'form',
      { class: 'sign-in' },
      h('h1', {}, 'dispatch'),
      field('DISPATCH_API_TOKEN', token),
      h('p', { role: 'alert', class: 'FAIL' }, problem),
      h('button', { class: 'primary' }, 'Sign in'),
    );
    form.addEventListener('submit', (event) => {
      event.preventDefault();
      setToken(token.value.trim());
      void refresh();
    });
    queueMicrotask(() => token.focus());
    return [h('main', {}, form)];
  });
}

function signOut(problem: string): void {
  setToken(null);
  [latest, drawn] = [latest + 1, ''];
  signIn(problem);
}

for (const event of ['hashchange', 'refresh']) addEventListener(event, refresh);
setInterval(() => document.hidden || refresh(), REFRESH_INTERVAL);
void refresh();

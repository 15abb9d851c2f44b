/** A site to which a little of everything has happened, for the console and the API to show. */
import { startApi } from './api.ts';
import { API_TOKEN, createProject, job, serve, TOKEN } from './project.ts';

export const READ_TOKEN = 'read-token-0123456789abcdef0123456789abcdef';
export const NOW = '2026-03-14 10:00:30';

const always = (more) => ({ schedule_policy: { mode: 'always', ...more } });
const JOBS = [
  job('backup', '0 9 * * *', { description: 'Copy the database off site', every_slot: false, ...always() }),
  job('syncOrders', '*/30 * * * *', { description: 'Pull new orders from the shop', ...always() }),
  job('dailyReport', '0 9 * * *', { description: "Mail yesterday's figures" }),
  job('payroll', '0 9 22 * *', { description: 'Pay salaries', schedule_policy: { roll: 'preceding' } }),
  job('invoices', '0 10 14 * *', {
    description: 'Send invoices',
    schedule_policy: { roll: 'following', calendar: 'office' },
  }),
  job('nyseClose', '0 16 * * *', {
    description: 'Fetch closing prices',
    ...always({ timezone: 'America/New_York' }),
  }),
  job('warmCache', '*/30 * * * *', { description: 'Rebuild the front page', lane: 'web', ...always() }),
  job('purgeMembers', '0 4 1 * *', {
    description: 'Delete members who have left',
    destructive: true,
    ...always(),
  }),
];
export const MANIFEST = { calendars: { office: {} }, jobs: JOBS };

/**
 * The host is off from Wednesday 11 March at 9:00 until Saturday at 9:47, and `dailyReport` misses two days.
 * Since then `syncOrders` has been failing, and `warmCache` has been paused.
 */
export async function startBadWeek() {
  const api = await startApi();
  const project = createProject(MANIFEST, {
    DEV_CRON_BASE_URL: api.url,
    DEV_CRON_TOKEN: TOKEN,
    DEV_CRON_DESTRUCTIVE_ENABLED: true,
    DISPATCH_API_TOKEN: API_TOKEN,
    DISPATCH_READ_TOKEN: READ_TOKEN,
  });
  await project.tick('2026-03-11 09:00:01');
  const error = { error_code: 'SHOP_TIMEOUT' };
  api.handle = ({ job }, response) =>
    response.end(JSON.stringify(job === 'syncOrders' ? { ok: false, error } : { ok: true }));
  await project.tick('2026-03-14 09:47:01');
  await project.run(['pause', 'warmCache', '--note', 'waiting for the new CDN'], {
    at: '2026-03-14 09:50:00',
  });
  await project.tick('2026-03-14 10:00:01');
  project.setClock(NOW);
  const server = await serve(project);
  return {
    ...{ api, project, server },
    async stop() {
      api.stop();
      await project.remove();
    },
  };
}

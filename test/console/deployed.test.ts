/** The console as a team runs it: in production, behind a proxy, with two hosts on one MySQL and holidays from KASI. */
import { expect, onTestFinished, test } from 'vitest';
import { PUBLIC_NAME } from '../support/browser.ts';
import { row, useConsole } from '../support/console.ts';
import { setUp, useApi, useDatabase } from '../support/fixtures.ts';
import { API_TOKEN, job, serve } from '../support/project.ts';
import { startProxy } from '../support/proxy.ts';

const database = useDatabase();
const { visit } = useConsole();

function kasiReply(holidays) {
  const item = holidays.map(({ date, name }) => ({
    locdate: Number(date.replaceAll('-', '')),
    dateName: name,
    isHoliday: 'Y',
  }));
  const body = { items: item.length > 0 ? { item } : '', totalCount: item.length };
  return JSON.stringify({ response: { header: { resultCode: '00' }, body } });
}

test('an operator cures a run of the other host, sees a new holiday, and is told when the store is down', async () => {
  const kasi = await useApi();
  const manifest = {
    environment: 'production',
    alerts: false,
    jobs: [
      job('settle', '0 10 * * *'),
      job('payroll', '0 9 25 * *', { schedule_policy: { roll: 'preceding' } }),
    ],
  };
  const variables = {
    CRON_ENABLED: true,
    DISPATCH_API_TOKEN: API_TOKEN,
    DISPATCH_STORE_URL: await database.create(),
    KASI_SERVICE_KEY: 'kasi-key-0123456789',
    KASI_BASE_URL: kasi.url,
  };
  const here = await setUp(manifest, variables, 'CRON_');
  const there = await setUp(manifest, variables, 'CRON_');
  const holidays = [
    ...(await there.project.json('calendar 2026')),
    { date: '2026-03-25', name: '임시공휴일' },
  ];
  kasi.handle = ({ url }, response) => response.end(kasiReply(url.includes('solYear=2026') ? holidays : []));
  there.api.handle = (_, response) => response.writeHead(500).end();
  expect(await there.project.tick('10:00:01')).toEqual(['settle FAIL http-status']);
  expect(await here.project.tick('10:00:02')).toEqual([]);

  const server = await serve(here.project, { at: '10:00:30' }, ['--allow-host', PUBLIC_NAME]);
  const proxy = await startProxy(() => new URL(server.url).port);
  onTestFinished(proxy.stop);
  const { go, press, sees, refresh } = await visit({ url: proxy.url.replace('127.0.0.1', PUBLIC_NAME) });
  await sees('production', 'header');
  await sees('failing', row('settle'));
  await go('job?name=settle');
  await press('Backfill all');
  await press('Call them');
  await sees('✓ Healthy', '.health');
  await sees('✕ FAIL http-status', '.attempts');
  await sees('✓ PASS ok', 'main > section:last-child tbody');
  expect([there.api.jobs(), here.api.jobs()]).toEqual([['settle'], ['settle']]);

  await go('timeline');
  await sees('settle failed on Tue 10 Mar 10:00');
  await go('calendar');
  await sees('24 payroll 09:00 from 25 Mar 25 임시공휴일', '.month');
  await go('audit');
  await sees('Synced the holidays from KASI added Wed 25 Mar: 임시공휴일');

  await database.kill();
  await refresh();
  await sees('✕ Unhealthy', '.health');
  await sees('Nothing runs without it', 'main');
  await go('job?name=settle');
  await sees('The jobs cannot be shown while the store is down', 'main');
  await go('jobs');
  await sees('The jobs cannot be shown while the store is down', 'main');
  await press('Pause every job');
  await press('Pause');
  await sees('Nothing runs without it', 'dialog');
  await press('Cancel');
  await database.start();
  await refresh();
  await sees('PASS ok', row('settle'));
});

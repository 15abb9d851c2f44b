/** The matchmaking API in miniature: its 14 cron routes and a slow one, behind the guard's router. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
// In your own API: import { createCronGuard, externalDeliveryAllowed } from 'cron-dispatch-guard';
import { type CronGuardOptions, createCronGuard, externalDeliveryAllowed } from '../../src/guard/index.ts';

const DESTRUCTIVE = ['autoDeleteMember', 'cleanupOldProfileVersions'];
const SLOW = 'closeBooks';
const JOBS = [
  'checkSignup',
  'match2Day',
  'matchToday',
  'checkReview',
  'finishGroupMeetings',
  'checkMeetMember',
  'checkMatch',
  'checkMember',
  'checkMatchCall',
  'checkDirectFinishMember',
  'remindMatchCard',
  'sendAutoMatching',
  ...DESTRUCTIVE,
  SLOW,
];

export async function startExampleApi(options: CronGuardOptions) {
  const guard = createCronGuard({ receipts: 'memory', ...options });
  /** The jobs whose handlers have run, in order. */
  const handled: string[] = [];
  const handlerOf = (job: string) => async (_: IncomingMessage, response: ServerResponse) => {
    if (job === SLOW) await sleep(1000);
    handled.push(job);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ ok: true, pushed: externalDeliveryAllowed() }));
  };
  const routes = JOBS.map((job) => [
    `GET /admin/cron/${job}`,
    { handler: handlerOf(job), destructive: DESTRUCTIVE.includes(job) },
  ]);

  const server = createServer(guard.router(Object.fromEntries(routes)));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    handled,
    close: () => server.close(),
  };
}

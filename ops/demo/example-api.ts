/** The matchmaking API in miniature: its 14 cron routes, behind the guard. */
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
// In your own API: import { createCronGuard, externalDeliveryAllowed } from 'cron-dispatch/guard';
import { type CronGuardOptions, createCronGuard, externalDeliveryAllowed } from '../../src/guard/index.ts';

const DESTRUCTIVE = ['autoDeleteMember', 'cleanupOldProfileVersions'];
const JOBS = [
  ...['checkSignup', 'match2Day', 'matchToday', 'checkReview', 'finishGroupMeetings', 'checkMeetMember'],
  ...[
    'checkMatch',
    'checkMember',
    'checkMatchCall',
    'checkDirectFinishMember',
    'remindMatchCard',
    'sendAutoMatching',
  ],
  ...DESTRUCTIVE,
];

export async function startExampleApi(options: CronGuardOptions) {
  const guard = createCronGuard(options);
  /** The jobs whose handlers have run, in order. */
  const handled: string[] = [];
  const handlerOf = (job: string) => async (_: IncomingMessage, response: ServerResponse) => {
    handled.push(job);
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ ok: true, pushed: externalDeliveryAllowed() }));
  };
  const routes = new Map(
    JOBS.map((job) => [
      `/admin/cron/${job}`,
      guard(handlerOf(job), { destructive: DESTRUCTIVE.includes(job) }),
    ]),
  );

  const server = createServer((request, response) => {
    const route = request.method === 'GET' && routes.get(request.url ?? '');
    if (route) void route(request, response);
    else response.writeHead(404).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    handled,
    close: () => server.close(),
  };
}

import { gatherFacts } from '../../health/facts.ts';
import { metricsOf } from '../../health/metrics.ts';
import { statusOf } from '../../health/status.ts';
import { type Context, route } from '../route.ts';
import * as reply from '../schemas.ts';

export const HEALTH_ROUTES = [
  route({
    method: 'GET',
    path: '/api/status',
    summary: 'Whether all is well, and why not',
    returns: 'What `dispatch status --json` prints, healthy or not',
    reply: reply.status,
    handle: async (context) => statusOf(await factsOf(context)),
  }),
  route({
    method: 'GET',
    path: '/metrics',
    summary: 'Metrics',
    returns: 'The Prometheus text format',
    reply: reply.text,
    handle: async (context) => metricsOf(await factsOf(context)),
  }),
];

function factsOf({ snapshot, now }: Context) {
  return gatherFacts(snapshot.inspection, async (use) => use((await snapshot.open).store), now);
}

import * as z from 'zod/mini';
import { verifyGuards } from '../../doctor/verify.ts';
import { gatherFacts } from '../../health/facts.ts';
import { metricsOf } from '../../health/metrics.ts';
import { statusOf } from '../../health/status.ts';
import { inspect, settingsOf } from '../../manifest/settings.ts';
import { choice, map } from '../../manifest/values.ts';
import { NAME, numeral } from '../fields.ts';
import { overviewOf, SHOWS } from '../overview.ts';
import { type RequestContext, routeWithoutStore } from '../route.ts';
import * as reply from '../schemas.ts';

/** They answer while the store is down, since that is what they must be able to say. */
export const HEALTH_ROUTES = [
  routeWithoutStore({
    method: 'GET',
    path: '/api/overview',
    summary: 'The status in short, with a page of the jobs that match a search',
    returns: 'Findings by cause, and jobs with those in trouble first',
    reply: reply.overview,
    input: map({
      job: NAME,
      q: NAME,
      show: z.optional(choice(...SHOWS)),
      page: numeral(1, 1_000_000),
      limit: numeral(0, 500),
    }),
    handle: async (context, query) => overviewOf(context, await factsOf(context, 'findings'), query),
  }),
  routeWithoutStore({
    method: 'GET',
    path: '/api/status',
    summary: 'Whether all is well, and why not',
    returns: 'What `dispatch status --json` prints, healthy or not',
    reply: reply.status,
    handle: async (context) => statusOf(await factsOf(context, 'findings')),
  }),
  routeWithoutStore({
    method: 'GET',
    path: '/metrics',
    summary: 'Metrics',
    returns: 'The Prometheus text format',
    reply: reply.text,
    handle: async (context) => metricsOf(await factsOf(context, 'metrics')),
  }),
  routeWithoutStore({
    // Not a GET, since it sends requests to the API, which the read token must not be able to cause.
    method: 'POST',
    path: '/api/verify',
    summary: "Compare the manifest with the API's guarded routes, as `dispatch verify` does. It calls no job",
    returns: 'ok, and a report on each guard that a job is called through',
    reply: z.looseObject({ ok: reply.flag, guards: z.array(reply.guardReport) }),
    async handle({ state }) {
      const guards = await verifyGuards(settingsOf(inspect(state.locations, 'calls')));
      return { ok: guards.every(({ problems }) => problems.length === 0), guards };
    },
  }),
];

function factsOf({ snapshot, now }: RequestContext, wanted: 'findings' | 'metrics') {
  return gatherFacts(snapshot.inspection, async (use) => use((await snapshot.open).store), now, wanted);
}

/** From a request to its route: who may ask, what they sent, and how a failure is answered. */
import { hostname } from 'node:os';
import type { HttpBindings } from '@hono/node-server';
import { type Context as AnyContext, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secretsOf } from '../env/env.ts';
import { messageOf } from '../errors/cause.ts';
import { InputError } from '../errors/expected.ts';
import { redact } from '../errors/redact.ts';
import { systemClock } from '../time/clock.ts';
import { SECOND } from '../time/duration.ts';
import { identify } from './access.ts';
import { type Binding, isAllowed } from './binding.ts';
import { readConsoleFiles } from './console-files.ts';
import { validated } from './fields.ts';
import { withOpenApi } from './openapi.ts';
import { refusal, refusalFor, reply } from './replies.ts';
import { hasBody, type RequestContext, type Route } from './route.ts';
import { BACKFILL_ROUTES } from './routes/backfill.ts';
import { CONTROL_ROUTES } from './routes/controls.ts';
import { HEALTH_ROUTES } from './routes/health.ts';
import { HISTORY_ROUTES } from './routes/history.ts';
import { JOB_ROUTES } from './routes/jobs.ts';
import { REPORT_ROUTE } from './routes/report.ts';
import { WORKDAY_ROUTES } from './routes/workday.ts';
import type { ServerState, Snapshot } from './state.ts';

const ROUTES = withOpenApi([
  ...WORKDAY_ROUTES,
  ...JOB_ROUTES,
  ...BACKFILL_ROUTES,
  ...CONTROL_ROUTES,
  REPORT_ROUTE,
  ...HISTORY_ROUTES,
  ...HEALTH_ROUTES,
]);
const MAX_BODY = 64 * 1024;
const WRONG_TOKEN_DELAY = SECOND;

const FOREIGN_HOST =
  'The Host and the Origin must be loopback. To use another name, start the server with --allow-host NAME.';
const READ_ONLY = 'This token is read-only: it opens only the GET routes.';
const UNAUTHORIZED =
  'The token is missing or wrong. Send `Authorization: Bearer TOKEN`, with a named token or DISPATCH_API_TOKEN.';
const INTERNAL =
  "The request failed unexpectedly, so a change may or may not have been made. The server's standard error says why.";

type Node = { Bindings: HttpBindings };
type HonoContext = AnyContext<Node>;
type Handler = (c: HonoContext) => Response | Promise<Response>;

export function createApp(state: ServerState, binding: Binding): Hono<Node> {
  const isExposed = !binding.isOnLoopback || binding.allowed.length > 0;
  // Wrappers and not middleware, since hono is much quicker with one handler to a route.
  const allowed =
    (handler: Handler): Handler =>
    (c) =>
      isAllowed(c.env.incoming.headers, binding) ? handler(c) : refusal(403, 'FOREIGN_HOST', FOREIGN_HOST);
  const signedIn = (handler: (c: HonoContext, context: RequestContext) => Response | Promise<Response>) =>
    allowed(async (c) => {
      const snapshot = await state.snapshot();
      const holder = await identify(c.env.incoming.headers.authorization, snapshot);
      if (!holder) {
        if (isExposed) await systemClock.sleep(WRONG_TOKEN_DELAY);
        const response = refusal(401, 'UNAUTHORIZED', UNAUTHORIZED);
        response.headers.set('www-authenticate', 'Bearer');
        return response;
      }
      const { name, isReadOnly } = holder;
      if (isReadOnly && !['GET', 'HEAD'].includes(c.req.method)) return refusal(403, 'READ_ONLY', READ_ONLY);

      const now = Date.now();
      const author: RequestContext['author'] = () => ({
        user: name,
        source: c.req.header('x-dispatch-source') === 'console' ? 'console' : 'api',
        host: hostname(),
        now,
        timezone: snapshot.settings.site.timezone,
      });
      return handler(c, { state, snapshot, now, isReadOnly, id: c.req.param('id') ?? '', author });
    });

  const app = new Hono<Node>();
  for (const route of ROUTES) {
    app.on(
      route.method,
      route.path.replace(/\{\w+\}/, ':id'),
      signedIn((c, context) => answer(route, c, context)),
    );
  }
  for (const { path, respond } of readConsoleFiles()) app.get(path, allowed(respond));
  app.get(
    '/healthz',
    allowed(() => reply({ ok: true })),
  );
  app.notFound(
    signedIn(() => refusal(404, 'NOT_FOUND', 'There is no such route. /api/openapi.json lists them.')),
  );
  app.onError((error) => {
    const expected = refusalFor(error);
    if (!expected) state.warn(`a request failed: ${error.stack ?? messageOf(error)}`);
    return expected ?? refusal(500, 'INTERNAL', INTERNAL);
  });
  return app;
}

async function answer(route: Route, c: HonoContext, context: RequestContext): Promise<Response> {
  const respond = async (input: unknown, root: string) =>
    reply(await route.handle(context, route.input && validated(route.input, input, root)), route.status);
  if (!hasBody(route)) return respond(withoutEmpty(c.req.query()), 'query');

  let response = refusal(413, 'TOO_LARGE', `body: expected at most ${MAX_BODY} bytes`, 'body');
  await bodyLimit({ maxSize: MAX_BODY, onError: () => response })(c, async () => {
    response = await respond(parseBody(await c.req.text(), context.snapshot), 'body');
  });
  return response;
}

/** A form sends its empty fields too. */
function withoutEmpty(query: Record<string, string>): Record<string, string> {
  for (const key in query) if (query[key] === '') delete query[key];
  return query;
}

/** A note is stored and served, so a secret that was pasted into one is blanked. */
function parseBody(text: string, { settings, env }: Snapshot): unknown {
  const blankNote = (key: string, value: unknown) =>
    key === 'note' && typeof value === 'string'
      ? redact(value, [settings.env, env].flatMap(secretsOf))
      : value;
  try {
    return text === '' ? {} : JSON.parse(text, blankNote);
  } catch {
    throw new InputError('body: expected JSON', 'body');
  }
}

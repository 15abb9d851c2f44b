/** The questions that a guard answers: which routes it has, and what became of a key. */
import * as z from 'zod/mini';
import { messageOf } from '../errors/cause.ts';
import { ExpectedError } from '../errors/expected.ts';
import { type HttpReply, NotSentError, exchange as overHttp, type Transport } from '../http/exchange.ts';
import {
  type GuardMemory,
  isSameRequest,
  type ListedRoute,
  type Receipt,
  type RouteList,
  WIRE_ID,
  WIRE_VERSION,
} from '../http/guard-wire.ts';
import { parseFields, readRefusal } from '../http/refusal.ts';
import { type Job, urlOf } from '../manifest/manifest.ts';
import type { Settings } from '../manifest/settings.ts';
import type { Run } from '../record/run.ts';
import { SECOND } from '../time/duration.ts';
import { addressOf, requestHashOf, tokenHeaderOf } from './request.ts';
import { failure, type Result } from './result.ts';

/** A question that got no answer that can be relied on. */
export class GuardError extends ExpectedError {
  readonly result: Result;

  constructor(message: string, result: Partial<Result> = {}) {
    super(message);
    this.result = { ...failure('unguarded', message), ...result };
  }
}

const TIMEOUT = 10 * SECOND;
const MAX_ANSWER = 4 * 1024 * 1024;

const time = z.string().check(z.refine((text) => !Number.isNaN(Date.parse(text))));

const memory = { receipts: z.nullable(z.string().check(z.regex(WIRE_ID))), kept_since: optional(time) };

const listSchema = z.object({
  version: z.literal(WIRE_VERSION),
  routes: z.array(z.object({ method: z.string(), path: z.string(), destructive: z.boolean() })),
  ...memory,
});

const ofKey = {
  ...memory,
  route: optional(z.string()),
  request_hash: optional(z.string()),
  run_id: optional(z.string()),
  undone: optional(z.int()),
};

const receiptSchema = z.discriminatedUnion('state', [
  z.object({ ...ofKey, state: z.enum(['none', 'running', 'abandoned']) }),
  z.object({
    ...ofKey,
    state: z.enum(['passed', 'failed']),
    http_status: z.int().check(z.gte(100), z.lte(999)),
    error_code: z._default(z.nullable(z.string()), null),
    finished_at: time,
    claimed_at: optional(time),
    result: z.nullish(z.record(z.string(), z.any())),
    error_message: z.nullish(z.string()),
  }),
]);

/** Many languages write null for a field that they do not have. */
function optional<T>(schema: z.ZodMiniType<T>) {
  return z.optional(
    z.pipe(
      z.nullable(schema),
      z.transform((value) => value ?? undefined),
    ),
  );
}

/** Where the job's guard is asked. One list serves all the jobs of an origin. */
export function guardUrlOf({ env }: Settings, job: Job): string {
  return urlOf(job, env.baseUrl).origin + job.guardPath;
}

export function readList(
  settings: Settings,
  job: Job,
  transport: Partial<Transport> = {},
): Promise<RouteList> {
  return ask(settings, { url: guardUrlOf(settings, job), what: 'list of routes', ...transport }, listSchema);
}

export function readReceipt(
  settings: Settings,
  job: Job,
  key: string,
  transport: Partial<Transport>,
): Promise<Receipt & GuardMemory> {
  const url = `${guardUrlOf(settings, job)}/receipts/${key}`;
  return ask(settings, { url, what: 'receipt', ...transport }, receiptSchema);
}

/** Two manifests with one name can give two jobs one key. A run's own receipt counts also if its job was edited since. */
export function isOfOtherJob(settings: Settings, job: Job, { runId }: Run, receipt: Receipt): boolean {
  const own = {
    route: `${job.method} ${addressOf(settings, job).pathname}`,
    request_hash: requestHashOf(job),
  };
  return receipt.state !== 'none' && receipt.run_id !== runId && !isSameRequest(receipt, own);
}

export function routeOf(settings: Settings, job: Job, { routes }: RouteList): ListedRoute | undefined {
  const { pathname } = addressOf(settings, job);
  return routes.find(({ method, path }) => method === job.method && path === pathname);
}

export function describeRoute(job: Job, settings: Settings): string {
  return `${job.method} ${writtenPathOf(job, settings)}`;
}

/** The path of its route, with its secrets left as they were written. */
export function writtenPathOf({ path, baseUrl }: Job, { env }: Settings): string {
  return `${(baseUrl ?? env.baseUrl ?? '').replace(/^\w+:\/\/[^/]*/, '')}${path.split('?')[0]}`;
}

async function ask<T>(
  settings: Settings,
  { url, what, signals = [], exchange = overHttp }: { url: string; what: string } & Partial<Transport>,
  schema: z.ZodMiniType<T>,
): Promise<T> {
  const unread = (why: string, result?: Partial<Result>) =>
    new GuardError(`the guard's ${what} at ${url} cannot be read: ${why}`, result);
  const limits = { timeout: TIMEOUT, maxBytes: MAX_ANSWER, refusesMore: true, signals };
  const reply = await exchange({
    url: new URL(url),
    method: 'GET',
    headers: tokenHeaderOf(settings),
    ...limits,
  }).catch((error) => {
    const isUnreachable = error instanceof NotSentError;
    throw isUnreachable ? new GuardError(error.message, { reason: 'unreachable' }) : unread(messageOf(error));
  });
  const { status, body } = reply;
  if (status !== 200)
    throw unread(`HTTP ${status}${hintAt(reply)}`, { httpStatus: status, ...readRefusal(body) });

  const data = parseFields(body);
  const version = data?.version ?? WIRE_VERSION;
  if (version !== WIRE_VERSION) {
    const found = typeof version === 'number' ? `version ${version}` : 'an unknown version';
    throw unread(`it has ${found}, and this release reads version ${WIRE_VERSION}`, { httpStatus: status });
  }
  const parsed = schema.safeParse(data);
  if (parsed.success) return parsed.data;
  // No message quotes the body.
  const field = parsed.error.issues[0]?.path.join('.');
  throw unread(field ? `its ${field} is missing or malformed` : 'it is not a JSON object', {
    httpStatus: status,
  });
}

function hintAt({ status }: HttpReply): string {
  if (status === 401 || status === 403) return '; the API refuses the token, or has cron switched off';
  return status === 404 ? '; is guard.router() mounted, and at this path?' : '';
}

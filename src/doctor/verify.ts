/** Compares the manifest with what the API's guards say of themselves. It calls no job. */
import { randomBytes } from 'node:crypto';
import {
  describeRoute,
  type GuardError,
  guardUrlOf,
  readList,
  readReceipt,
  routeOf,
  writtenPathOf,
} from '../call/guard-client.ts';
import { tokenHeaderOf } from '../call/request.ts';
import { secretsOf } from '../env/env.ts';
import { messageOf } from '../errors/cause.ts';
import { redact } from '../errors/redact.ts';
import { exchange } from '../http/exchange.ts';
import { CODES, HEADERS, type ListedRoute, type RouteList } from '../http/guard-wire.ts';
import { readRefusal } from '../http/refusal.ts';
import type { Job } from '../manifest/manifest.ts';
import { namesIn } from '../manifest/placeholders.ts';
import type { Settings } from '../manifest/settings.ts';
import { SECOND } from '../time/duration.ts';

interface Mismatch {
  code:
    | 'unreachable'
    | 'token-refused'
    | 'list-unreadable'
    | 'token-unchecked'
    | 'receipts-differ'
    | 'receipt-unreadable'
    | 'call-unserved'
    | 'unguarded'
    | 'destructive-differs';
  job_name: string | null;
  message: string;
}

export interface GuardReport {
  url: string;
  /** How many enabled jobs are called through it. */
  jobs: number;
  /** Null when its list could not be read. */
  keeps_receipts: boolean | null;
  problems: Mismatch[];
  /** Its routes that no job calls. */
  unused: ListedRoute[];
}

/** If each request goes to one of two workers at random, this many miss the second worker once in 4,096 times. */
const LISTS_COMPARED = 12;

/** One report for each guard that a job is called through. */
export async function verifyGuards(settings: Settings): Promise<GuardReport[]> {
  const guarded = settings.jobs.filter((job) => job.guardPath && (job.baseUrl ?? settings.env.baseUrl));
  const firstJobs = new Map(guarded.map((job) => [guardUrlOf(settings, job), job]));
  return Promise.all([...firstJobs].map(([url, job]) => verifyGuard(settings, url, job)));
}

async function verifyGuard(settings: Settings, url: string, anyJob: Job): Promise<GuardReport> {
  const { guardPath } = anyJob;
  const callers = settings.jobs.filter((job) => guardUrlOf(settings, { ...job, guardPath }) === url);
  const jobs = callers.filter((job) => job.guardPath && job.enabled);
  const list = await readList(settings, anyJob).catch((error: GuardError) => error.result);
  if (!('routes' in list)) {
    const problems: Mismatch[] = [{ code: whyUnread(list), job_name: null, message: `${list.error}` }];
    return { url, jobs: jobs.length, keeps_receipts: null, problems, unused: [] };
  }
  const used = new Set(callers.map((job) => routeOf(settings, job, list)));
  return {
    url,
    jobs: jobs.length,
    keeps_receipts: list.receipts !== null,
    problems: [
      ...(await checkToken(settings, anyJob)),
      ...(await checkWorkers(settings, anyJob, list)),
      ...(await checkReceiptRoute(settings, anyJob, list)),
      ...(await checkCallRoute(settings, anyJob)),
      ...jobs.flatMap((job) => checkJob(settings, job, list)),
    ],
    unused: list.routes
      .filter((route) => !used.has(route))
      .map((route) => ({ ...route, path: withoutSecrets(route.path, callers, settings) })),
  };
}

/** The API's own path may hold a secret, even one that the env file no longer has. A job's path says where. */
function withoutSecrets(path: string, jobs: Job[], settings: Settings): string {
  const segments = path.split('/');
  const fits = (written: string) => {
    const own = written.split('/');
    return (
      own.length === segments.length &&
      own.every((segment, index) => segment === segments[index] || namesIn(segment).length > 0)
    );
  };
  const written = jobs.map((job) => writtenPathOf(job, settings)).find(fits);
  return written ?? redact(path, secretsOf(settings.env));
}

function whyUnread({ reason, httpStatus }: GuardError['result']): Mismatch['code'] {
  if (reason === 'unreachable') return 'unreachable';
  return httpStatus === 401 || httpStatus === 403 ? 'token-refused' : 'list-unreadable';
}

async function checkToken(settings: Settings, job: Job): Promise<Mismatch[]> {
  const wrong = { ...settings, env: { ...settings.env, token: randomId() } };
  const isAccepted = await readList(wrong, job).then(Boolean, () => false);
  const message = `${guardUrlOf(settings, job)} accepts a wrong token, so any program on this host may start its jobs; make the guard check the token`;
  return isAccepted ? [{ code: 'token-unchecked', job_name: null, message }] : [];
}

/** Each request has its own connection, so a cluster hands them to different workers. */
async function checkWorkers(settings: Settings, job: Job, first: RouteList): Promise<Mismatch[]> {
  const url = guardUrlOf(settings, job);
  const lists = await Promise.all(
    Array.from({ length: LISTS_COMPARED }, () => readList(settings, job).catch((error: GuardError) => error)),
  );
  for (const list of lists) {
    if (list instanceof Error) {
      const message = `not every worker of the API has the guard: ${list.message}`;
      return [{ code: whyUnread(list.result), job_name: null, message }];
    }
    if (list.receipts !== first.receipts) {
      const message = `the workers at ${url} each have their own receipts, so calls would be refused; give the guard receipts: { pool } on one database`;
      return [{ code: 'receipts-differ', job_name: null, message }];
    }
  }
  return [];
}

async function checkReceiptRoute(settings: Settings, job: Job, list: RouteList): Promise<Mismatch[]> {
  if (list.receipts === null) return [];
  const fault = await readReceipt(settings, job, randomId(), {}).then(
    ({ state }) =>
      state !== 'none' && `${guardUrlOf(settings, job)} says ${state} of a key that was never sent`,
    (error: GuardError) => error.message,
  );
  if (!fault) return [];
  return [
    {
      code: 'receipt-unreadable',
      job_name: null,
      message: `${fault}; so a call that times out would stay unknown`,
    },
  ];
}

/** A path that no API has must be refused by the guard itself. */
async function checkCallRoute(settings: Settings, job: Job): Promise<Mismatch[]> {
  const url = `${guardUrlOf(settings, job)}/call`;
  const fault = await exchange({
    url: new URL(`${url}/verify-${randomId()}`),
    method: 'GET',
    headers: { ...tokenHeaderOf(settings), [HEADERS.key]: randomId() },
    timeout: 10 * SECOND,
    maxBytes: 64 * 1024,
  }).then(({ status, headers, body }) => {
    if (headers[HEADERS.guard] === undefined) return `HTTP ${status} without ${HEADERS.guard}`;
    const code = readRefusal(body)?.errorCode ?? headers[HEADERS.error];
    return code !== CODES.noRoute && `HTTP ${status} without ${CODES.noRoute}`;
  }, messageOf);
  if (!fault) return [];
  const message = `the guard does not serve calls under ${url}, so no job could pass: an unknown route got ${fault}`;
  return [{ code: 'call-unserved', job_name: null, message }];
}

function randomId(): string {
  return randomBytes(32).toString('hex');
}

function checkJob(settings: Settings, job: Job, list: RouteList): Mismatch[] {
  const route = routeOf(settings, job, list);
  const name = describeRoute(job, settings);
  if (!route) {
    const message = `${job.name}: ${name} is not a guarded route, so the job is not called; add the route to the router, or set guarded: false`;
    return [{ code: 'unguarded', job_name: job.name, message }];
  }
  if (route.destructive === job.destructive) return [];
  const does = job.destructive ? 'manifest' : 'API';
  const doesNot = job.destructive ? 'API' : 'manifest';
  const message = `${job.name}: the ${does} calls ${name} destructive, and the ${doesNot} does not; set \`destructive\` to the same value in both`;
  return [{ code: 'destructive-differs', job_name: job.name, message }];
}

/** The guard's side of docs/guard-protocol.md. */
import type { IncomingMessage, ServerResponse } from 'node:http';
import {
  CODES,
  DEFAULT_GUARD_PATH,
  HEADERS,
  type RouteList,
  WIRE_ID,
  WIRE_VERSION,
} from '../http/guard-wire.ts';
import { MINUTE } from '../time/duration.ts';
import type { Access } from './access.ts';
import { admit, type Context } from './context.ts';
import { receiptsFailure, report } from './failure.ts';
import type { CronRouter, CronRoutes, RouterOptions } from './options.ts';
import { expectsOtherReceipts } from './receipts/receipts.ts';
import { refuse, sendJson } from './replies.ts';
import { isUnder, type Route, readRoutes } from './routes.ts';
import { readReceipt, serveCall } from './serve.ts';

/** Express takes the path that a router is mounted at out of `url`. */
interface Mounted {
  baseUrl?: string;
  originalUrl?: string;
}

const LANE = /^[0-9a-f]{1,64}$/;

export function createRouter<Request extends IncomingMessage & Mounted, Response extends ServerResponse>(
  context: Context,
  given: CronRoutes<Request, Response>,
  { path: ownPath = DEFAULT_GUARD_PATH }: RouterOptions = {},
): CronRouter<Request, Response> {
  const { options, receipts } = context;
  const routes = readRoutes(given, ownPath);
  let nextExpiry = 0;

  const listRoutes = async ({ baseUrl = '' }: Request): Promise<RouteList> => ({
    version: WIRE_VERSION,
    routes: [...routes.values()].map(({ method, path, destructive }) => ({
      method,
      path: baseUrl + path,
      destructive,
    })),
    receipts: (await receipts?.read(''))?.id ?? null,
  });

  /** `target` is the job's own path and query. */
  const call = (request: Request, response: Response, access: Access, target: string) => {
    const { baseUrl = '', method } = request;
    const url = target.slice(baseUrl.length);
    const route = target.startsWith(baseUrl) && routes.get(`${method} ${pathOf(url)}`);
    if (!route) return refuse(response, 404, CODES.noRoute);
    const asked = readHeaders(request, receipts !== undefined);
    if (!asked) return refuse(response, 400, CODES.invalid);
    const { lane, ...start } = asked;
    if (!receipts && expectsOtherReceipts(start, null)) return refuse(response, 409, CODES.changed);

    request.url = url;
    if (request.originalUrl !== undefined) request.originalUrl = target;
    const locks = [lockOfRoute(route), ...(lane === undefined ? [] : [`lane ${lane}`])];
    return serveCall(context, { ...route, request, response, access, locks, start: receipts && start });
  };

  const serveOwn = async (request: Request, response: Response, rest: string) => {
    response.setHeader(HEADERS.guard, String(WIRE_VERSION));
    const access = admit(context, request, response);
    if (!access) return;
    if (rest.startsWith('/call/')) return call(request, response, access, rest.slice('/call'.length));

    const [match, key] = /^(?:\/receipts\/(.*))?$/.exec(pathOf(rest)) ?? [];
    if (request.method !== 'GET' || match === undefined) return refuse(response, 404, CODES.noRoute);
    if (key !== undefined && !WIRE_ID.test(key)) return refuse(response, 400, CODES.invalid);
    response.setHeader('cache-control', 'no-store');
    try {
      if (key === undefined) sendJson(response, 200, await listRoutes(request));
      else {
        const found = receipts && (await readReceipt(context, receipts, key));
        sendJson(response, 200, { receipts: found?.id ?? null, state: 'none', ...found?.receipt });
      }
      // Every round of a lane asks for the list, so the guard needs no timer of its own.
      if (Date.now() < nextExpiry) return;
      nextExpiry = Date.now() + MINUTE;
      await receipts?.expire();
    } catch (cause) {
      if (!response.writableEnded) refuse(response, 503, CODES.unavailable);
      report(options, request, receiptsFailure(cause));
    }
  };

  // It returns no promise, which Fastify would take for the end of its hook.
  return (request, response, next = () => refuse(response, 404, CODES.noRoute)) => {
    const { url = '', method } = request;
    if (isUnder(ownPath, pathOf(url))) return void serveOwn(request, response, url.slice(ownPath.length));
    const route = routes.get(`${method} ${pathOf(url)}`);
    if (!route) return void next();
    // A call at the route's own path leaves no receipt, since its caller never asks for a rerun.
    const access = admit(context, request, response);
    if (access) void serveCall(context, { ...route, request, response, access, locks: [lockOfRoute(route)] });
  };
}

/** Undefined if a header has the wrong form. Node joins a repeated header with commas, so that is refused too. */
function readHeaders({ headers }: IncomingMessage, needsKey: boolean) {
  const header = (name: string) => headers[name] as string | undefined;
  const key = header(HEADERS.key);
  const receipts = header(HEADERS.receipts);
  const rerun = header(HEADERS.rerun);
  const lane = header(HEADERS.lane);
  const areIds = [key, receipts, rerun].every((id) => id === undefined || WIRE_ID.test(id));
  const isValid = areIds && (lane === undefined || LANE.test(lane)) && (key !== undefined || !needsKey);
  return isValid ? { key: key ?? '', receipts, rerun, lane } : undefined;
}

function lockOfRoute({ method, path }: Route<never, never>): string {
  return `route ${method} ${path}`;
}

function pathOf(url: string): string {
  return url.split('?', 1)[0] ?? '';
}

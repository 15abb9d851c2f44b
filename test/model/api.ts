/**
 * An API with a guard, written from docs/guard-protocol.md, and the network before it. A call that starts a handler
 * gets a `handler`: `running`, and then `passed`, `failed` or `abandoned`.
 */
import { DeadlineError, NotSentError } from '../../src/http/exchange.ts';
import { textOf } from './schedule.ts';
import { JOBS } from './story.ts';

const ROUTES = JOBS.map((key) => ({ method: 'GET', path: `/${key}`, destructive: false }));
const STATUSES = { passed: 200, failed: 500 };

export function createApi(log) {
  const receipts = new Map();
  const running = new Set();
  const delayed = [];
  let receiptsId = 1;

  /** Undefined when the handler has started, and there is no reply yet. */
  function arrive(call, fault) {
    const { isGuarded, headers } = call;
    const earlier = isGuarded ? receipts.get(call.key) : undefined;
    const rerun = headers['x-dispatch-rerun'];
    if (isGuarded && headers['x-dispatch-receipts'] !== `r${receiptsId}`)
      return refusal(409, 'CRON_RECEIPTS_CHANGED');
    if (earlier && (!rerun || earlier.reruns.includes(rerun))) return replay(earlier);
    const lane = headers['x-dispatch-lane'];
    const isInTheWay = (other) => other.job === call.job || other.headers['x-dispatch-lane'] === lane;
    if (isGuarded && [...running].some(isInTheWay)) return skip('already-running');
    if (fault === 'maintenance') return landed(fault, skip('maintenance'));
    call.handler = 'running';
    call.reruns = [...(earlier?.reruns ?? []), rerun];
    running.add(call);
    if (isGuarded) receipts.set(call.key, call);
  }

  function end(call, handler) {
    if (running.delete(call)) Object.assign(call, { handler, endedAt: call.process.host.readClock() });
  }

  function landed(fault, value) {
    log.faults.push(fault);
    return value;
  }

  function failOnTheWay(fault, url) {
    if (fault === 'refused') throw landed(fault, new NotSentError(`no connection to ${url}`));
    if (fault === 'dropped') throw landed(fault, new DeadlineError(`no reply from ${url}`));
  }

  return {
    /** Answers a request for the list of routes, or for a receipt. */
    answer(url, fault) {
      const [, key] = url.pathname.split('/receipts/');
      if (key) log.askedInVainAt.set(key, log.latestClock());
      failOnTheWay(fault, url);
      const id = `r${receiptsId}`;
      if (!key) {
        const routes = fault === 'unrouted' ? landed(fault, ROUTES.slice(2)) : ROUTES;
        return reply(200, { receipts: id, version: 1, routes });
      }
      if (fault === 'slow' || fault === 'delayed') throw landed(fault, new DeadlineError('no reply'));
      if (fault === 'reply lost' || fault === 'API died') throw landed(fault, new Error('reset'));
      const { handler = 'none', endedAt, headers } = receipts.get(key) ?? {};
      if (handler !== 'running') log.askedInVainAt.delete(key);
      const ending = handler in STATUSES && {
        http_status: STATUSES[handler],
        error_code: handler === 'failed' ? 'E_MODEL' : null,
        finished_at: textOf(endedAt),
        claimed_at: headers['x-dispatch-claimed-at'],
      };
      return reply(200, { receipts: id, state: handler, ...ending });
    },

    /** A call leaves. This gives the function that brings its reply. Either may throw. */
    send(call, fault) {
      failOnTheWay(fault, call.url);
      if (fault === 'delayed') {
        // Without a guard, nothing is promised of a request that arrives after its sender has given up.
        if (call.isGuarded) delayed.push(call);
        throw landed(fault, new DeadlineError('no reply'));
      }
      const answer = arrive(call, fault);
      return () => {
        if (answer) return answer;
        if (fault === 'slow') throw landed(fault, new DeadlineError('no reply'));
        end(call, { 'handler failed': 'failed', 'API died': 'abandoned' }[fault] ?? 'passed');
        if (fault === 'reply lost' || fault === 'API died') throw landed(fault, new Error('reset'));
        if (call.handler === 'passed') return reply(200, { ok: true });
        // A careless API quotes the request, secrets and all.
        return landed(fault, refusal(500, `${call.url} ${call.headers['x-cron-token']}`));
      };
    },

    /** Handlers that nobody waits for end, and delayed requests arrive. */
    catchUp(awaited) {
      for (const call of running) if (!awaited.has(call)) end(call, 'passed');
      for (const call of delayed.splice(0)) {
        call.isLate = true;
        if (!arrive(call)) end(call, 'passed');
      }
    },

    forgetReceipts() {
      if (receipts.size > 0) landed('receipts forgotten');
      receipts.clear();
      receiptsId++;
    },
  };
}

function replay({ handler }) {
  if (handler === 'running') return skip('already-running');
  if (handler === 'abandoned') return refusal(409, 'CRON_RUN_ABANDONED');
  const headers = { 'x-dispatch-receipt': 'replay' };
  return handler === 'passed' ? reply(200, { ok: true }, headers) : refusal(500, 'E_MODEL', headers);
}

function skip(word) {
  return reply(200, { ok: true }, { 'x-dev-cron-result': word });
}

function refusal(status, code, headers) {
  return reply(status, { ok: false, error: { error_code: code } }, headers);
}

function reply(status, body, headers) {
  return { status, headers: { 'x-dispatch-guard': '1', ...headers }, body: JSON.stringify(body) };
}

/** An API with a guard, written from docs/guard-protocol.md, and the network before it. It notes what really ran. */
import { DeadlineError, NotSentError } from '../../src/http/exchange.ts';
import { JOBS, textOf } from './jobs.ts';

const ROUTES = JOBS.map((key) => ({ method: 'GET', path: `/${key}`, destructive: false }));
const STATUSES = { passed: 200, failed: 500 };

/** `onFault` hears of each fault that met a request. */
export function createApi(onFault) {
  let [receipts, receiptsId] = [new Map(), 1];
  const [running, delayed] = [new Set(), []];

  /** Undefined when the handler has started, and there is no reply yet. */
  function arrive(call, fault) {
    const { isGuarded, headers } = call;
    const earlier = isGuarded ? receipts.get(call.key) : undefined;
    const rerun = headers['x-dispatch-rerun'];
    if (isGuarded && headers['x-dispatch-receipts'] !== `r${receiptsId}`)
      return refusal(409, 'CRON_RECEIPTS_CHANGED');
    if (earlier && (!rerun || earlier.reruns.includes(rerun))) return repeat(earlier);
    const lane = headers['x-dispatch-lane'];
    const isInTheWay = (other) => other.job === call.job || other.headers['x-dispatch-lane'] === lane;
    if (isGuarded && [...running].some(isInTheWay)) return skip('already-running');
    if (fault === 'maintenance') return landed(fault, skip('maintenance'));
    running.add(Object.assign(call, { state: 'running', reruns: [...(earlier?.reruns ?? []), rerun] }));
    if (isGuarded) receipts.set(call.key, call);
  }
  function end(call, state) {
    if (running.delete(call)) Object.assign(call, { state, endedAt: call.clock() });
  }
  function landed(fault, value) {
    onFault(fault);
    return value;
  }
  function failOnTheWay(fault, url) {
    if (fault === 'refused') throw landed(fault, new NotSentError(`no connection to ${url}`));
    if (fault === 'dropped') throw landed(fault, new DeadlineError(`no reply from ${url}`));
  }

  return {
    /** For the list of routes, or for a receipt. */
    answer(url, fault) {
      failOnTheWay(fault, url);
      const [, key] = url.pathname.split('/receipts/');
      const id = { receipts: `r${receiptsId}` };
      if (!key) {
        const routes = fault === 'unrouted' ? landed(fault, ROUTES.slice(4)) : ROUTES;
        return reply(200, { version: 1, routes, ...id });
      }
      const { state = 'none', endedAt = 0 } = receipts.get(key) ?? {};
      const ended = state in STATUSES && { http_status: STATUSES[state], finished_at: textOf(endedAt) };
      return reply(200, { ...id, state, ...ended, error_code: state === 'failed' ? 'E_MODEL' : null });
    },
    /** A request leaves. This gives the function that brings its reply. Either may throw. */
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
        if (fault === 'reply lost' || call.state === 'abandoned') throw landed(fault, new Error('reset'));
        // A careless API quotes the request, secrets and all.
        const quoted = `${call.url} ${call.headers['x-cron-token']}`;
        return call.state === 'passed' ? reply(200, { ok: true }) : landed(fault, refusal(500, quoted));
      };
    },
    /** Delayed requests arrive, and handlers that nobody waits for end. */
    catchUp() {
      for (const call of running) if (!call.isAwaited()) end(call, 'passed');
      for (const call of delayed.splice(0))
        if (!arrive(Object.assign(call, { isLate: true }))) end(call, 'passed');
    },
    forgetReceipts() {
      if (receipts.size > 0) onFault('receipts forgotten');
      [receipts, receiptsId] = [new Map(), receiptsId + 1];
    },
  };
}

function repeat({ state }) {
  if (state === 'running') return skip('already-running');
  if (state === 'abandoned') return refusal(409, 'CRON_RUN_ABANDONED');
  const replay = { 'x-dispatch-receipt': 'replay' };
  return state === 'passed' ? reply(200, { ok: true }, replay) : refusal(500, 'E_MODEL', replay);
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

/** What docs/guard-protocol.md demands, as checks over the wire. They share no code with any guard. */
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { COMMIT, EXIT, HOLD, MARK, newId, openSession, RESULT, ROUTES, returns, throws } from './session.ts';

/** What a guard may do without. A check that needs one of these names it. */
export const PARTS = ['kept-since', 'claimed-at', 'conflicts', 'result', 'async', 'atomic'];

const { equal, deepEqual, match, ok } = assert;
const FAILED = '500 CRON_HANDLER_FAILED';
const BUSY = '200 already-running';
const ATOMIC = { route: ROUTES.atomic };

export const CHECKS = [];

/** `run` gets a session and a new key. */
function check(name, needs, run) {
  CHECKS.push({ name, needs, run });
}

export async function runCheck({ run }, target) {
  const guard = await openSession(target);
  try {
    await run(guard, newId(), target);
  } finally {
    guard.close();
  }
}

/** A check that `needs` `exit` ends a worker, so it is last. */
export function checksFor({ without = [], mayExit = false }) {
  return CHECKS.filter(({ needs }) =>
    needs.every((part) => (part === 'exit' ? mayExit : !without.includes(part))),
  );
}

function has(found, expected) {
  deepEqual(Object.fromEntries(Object.keys(expected).map((name) => [name, found[name]])), expected);
}

check('the list has each route, and every worker has the same receipts', [], async (guard) => {
  const { version, routes, receipts } = await guard.list();
  equal(version, 1);
  match(receipts, /^[\w-]{1,64}$/);
  for (const path of [ROUTES.plain, ROUTES.other, ROUTES.destructive]) {
    const listed = routes.find((route) => route.path === path);
    has(listed ?? {}, { method: 'POST', path, destructive: path === ROUTES.destructive });
  }
  for (let count = 0; count < 3; count++) has(await guard.receipt(newId()), { receipts, state: 'none' });
});

check('a wrong token and a forwarded request are refused', [], async (guard, key, { token, tokenHeader }) => {
  const name = tokenHeader ?? 'x-dev-cron-token';
  const strangers = [
    ...[undefined, '', `${token}x`, token.slice(0, -1), 'é'.repeat(token.length)].map((wrong) => ({
      [name]: wrong,
    })),
    { forwarded: 'for=127.0.0.1' },
    { via: '1.1 proxy' },
    { 'x-forwarded-for': '127.0.0.1' },
    { 'x-forwarded-host': 'localhost' },
    { 'x-real-ip': '127.0.0.1' },
  ];
  for (const headers of strangers) {
    const replies = [guard.send('', { headers }), guard.send(`/receipts/${key}`, { headers })];
    for (const { brief } of await Promise.all([...replies, guard.call(key, { headers }).reply]))
      match(brief, /^403 CRON_(DEVELOPMENT_)?ACCESS_DENIED/);
  }
  deepEqual([guard.starts(key), await guard.state(key)], [0, 'none']);
});

check('a malformed request starts nothing', [], async (guard, key) => {
  const json = { 'content-type': 'application/json' };
  const malformed = [
    { headers: { 'idempotency-key': undefined } },
    { headers: { 'idempotency-key': 'k'.repeat(65) } },
    { headers: { 'idempotency-key': "a' OR ''='" } },
    { dispatch: { lane: 'LANE' } },
    { dispatch: { rerun: 'a b' } },
    { dispatch: { receipts: 'a.b' } },
    { dispatch: { 'request-hash': 'a/b' } },
    { dispatch: { 'claimed-at': 'yesterday' } },
    { dispatch: { 'scheduled-at': '2027-13-45T00:00:00Z' } },
    { headers: json, body: '{"dry_run": tru' },
    { headers: json, body: JSON.stringify('x'.repeat(1024 * 1024 - 1)) },
  ];
  for (const options of malformed) {
    const answer = await guard.answer(key, options);
    equal(answer, '400 CRON_REQUEST_INVALID', `${JSON.stringify(options).slice(0, 90)} got ${answer}`);
  }
  match((await guard.send('/receipts/a.b')).brief, /^400 CRON_REQUEST_INVALID/);
  deepEqual([guard.starts(key), await guard.state(key)], [0, 'none']);
});

check('an unknown route, a forbidden one and other receipts start nothing', [], async (guard, key) => {
  equal(await guard.answer(key, { route: '/conformance/absent' }), '404 CRON_ROUTE_UNKNOWN');
  equal(await guard.answer(key, { method: 'PUT' }), '404 CRON_ROUTE_UNKNOWN');
  equal((await guard.call(key, { method: 'HEAD' }).reply).headers['x-dispatch-error'], 'CRON_ROUTE_UNKNOWN');
  match(
    await guard.answer(key, { route: ROUTES.destructive }),
    /^403 CRON_(DEVELOPMENT_)?DESTRUCTIVE_DISABLED$/,
  );
  equal(await guard.answer(key, { dispatch: { receipts: 'other' } }), '409 CRON_RECEIPTS_CHANGED');
  deepEqual([guard.starts(key), await guard.state(key)], [0, 'none']);
  equal(await guard.answer(key, { dispatch: { receipts: (await guard.list()).receipts } }), '200');
});

check('a handler is told its run, its query and its body', [], async (guard, key) => {
  const [start, end] = ['2027-01-22T09:00:00+09:00', '2027-01-25T09:00:00+09:00'];
  const body = { dry_run: true, note: '급여' };
  const call = guard.call(key, {
    route: ROUTES.other,
    query: `&tenant=${encodeURIComponent('서울 & a+b')}&empty=`,
    headers: { 'content-type': 'application/json; charset=utf-8' },
    body: JSON.stringify(body),
    dispatch: {
      job: encodeURIComponent('급여 100%'),
      'run-id': key,
      trigger: 'backfill',
      attempt: '2',
      'scheduled-at': end,
      'period-start': start,
      'period-end': end,
    },
  });
  equal((await call.reply).brief, '200');
  has(call.told, { job: '급여 100%', id: key, trigger: 'backfill', attempt: 2, body });
  has(call.told.params, { tenant: '서울 & a+b', empty: '' });
  const { slot, period } = call.told;
  deepEqual([slot, period.start, period.end].map(Date.parse), [end, start, end].map(Date.parse));
});

check('a form is parsed, and another body is text', [], async (guard) => {
  for (const [type, body] of [
    ['application/x-www-form-urlencoded', { a: 'b c' }],
    ['text/plain', 'a=b+c'],
  ]) {
    const call = guard.call(newId(), { headers: { 'content-type': type }, body: 'a=b+c' });
    await call.reply;
    deepEqual(call.told?.body, body);
  }
});

check('a key that has passed is replayed, whoever asks', [], async (guard, key) => {
  has((await guard.call(key).reply).body, { ok: true, result: RESULT });
  const receipt = await guard.receipt(key);
  has(receipt, { state: 'passed', http_status: 200, error_code: null });
  ok(
    Math.abs(Date.parse(receipt.finished_at) - Date.now()) < 60_000,
    'finished_at is not the time of its end',
  );
  for (const trigger of ['schedule', 'manual', 'backfill'])
    equal(await guard.answer(key, { dispatch: { trigger } }), '200 replay');
  equal(guard.starts(key), 1);
});

check('so is a key that has failed', [], async (guard, key) => {
  equal(await guard.answer(key, { steps: [throws('no')] }), FAILED);
  has(await guard.receipt(key), { state: 'failed', http_status: 500, error_code: 'CRON_HANDLER_FAILED' });
  deepEqual([await guard.answer(key), guard.starts(key)], [`${FAILED} replay`, 1]);
});

check('a reply that says "ok": false has failed, though its status is 200', [], async (guard, key) => {
  const steps = [returns({ ok: false, error: { error_code: 'LEDGER_LOCKED' } })];
  equal(await guard.answer(key, { steps }), '200 LEDGER_LOCKED');
  has(await guard.receipt(key), { state: 'failed', http_status: 200, error_code: 'LEDGER_LOCKED' });
  equal(await guard.answer(key), '200 LEDGER_LOCKED replay');
});

check('each rerun starts an ended key once, in whatever order they come', [], async (guard, key) => {
  await guard.answer(key, { steps: [throws('no')] });
  const answers = [];
  for (const rerun of ['a', 'a', 'b', 'a', undefined])
    answers.push(await guard.answer(key, { dispatch: { rerun } }));
  deepEqual(answers, ['200', '200 replay', '200', '200 replay', '200 replay']);
  equal(guard.starts(key), 3);
});

check('a lane and a job each have one handler at a time', [], async (guard, key) => {
  const [lane, ended, other] = [newId(), newId(), newId()];
  await guard.answer(ended);
  const first = await guard.call(key, { steps: [HOLD], dispatch: { lane } }).held();
  // Twice, so that the worker with the handler is asked, and another.
  for (const worker of [0, 1]) {
    equal(await guard.answer(other, { worker, route: ROUTES.other, dispatch: { lane } }), BUSY);
    equal(await guard.answer(other, { worker, dispatch: { job: key, lane: newId() } }), BUSY);
    equal(await guard.answer(other, { worker, dispatch: { job: undefined } }), BUSY);
    equal(await guard.answer(key, { worker, dispatch: { rerun: 'a' } }), BUSY);
    equal(await guard.answer(ended, { worker, dispatch: { lane } }), '200 replay');
    equal(
      await guard.answer(newId(), { worker, dispatch: { lane: newId() } }),
      '200',
      'two jobs may share a route',
    );
  }
  deepEqual([guard.starts(other), await guard.state(other)], [0, 'none']);
  await first.release();
  equal(await guard.answer(other, { dispatch: { job: key, lane } }), '200');
});

check('rule 1: a key that arrives many times at once starts once', [], async (guard) => {
  for (let round = 0; round < 3; round++) {
    const key = newId();
    // Under different names, so that only the key keeps them apart.
    await Promise.all(Array.from({ length: 6 }, () => guard.answer(key, { dispatch: { job: newId() } })));
    equal(guard.starts(key), 1, `the key started ${guard.starts(key)} times`);
  }
});

check('rule 1: the receipt says running before the handler starts', [], async (guard, key) => {
  const call = await guard.call(key, { steps: [HOLD] }).held();
  deepEqual(await Promise.all([guard.state(key), guard.state(key)]), ['running', 'running']);
  await call.release();
});

check('rule 2: a handler goes on, and keeps its lane, when its caller hangs up', [], async (guard, key) => {
  const dispatch = { lane: newId() };
  const call = await guard.call(key, { steps: [HOLD], dispatch }).held();
  call.hangUp();
  // Nothing tells when the guard has noticed.
  await sleep(200);
  for (const worker of [0, 1]) equal(await guard.answer(newId(), { worker, dispatch }), BUSY);
  equal(await guard.state(key), 'running');
  call.release();
  equal((await guard.ended(key)).state, 'passed');
});

check('rule 3: the outcome is written before the reply is sent', [], async (guard) => {
  for (const state of ['passed', 'failed', 'passed', 'failed']) {
    const key = newId();
    await guard.answer(key, { steps: state === 'failed' ? [throws('no')] : [] });
    equal(await guard.state(key), state);
  }
});

check('kept_since is older than a new receipt', ['kept-since'], async (guard, key) => {
  const claimedAt = new Date().toISOString();
  await guard.answer(key, { dispatch: { 'claimed-at': claimedAt } });
  for (const { kept_since } of [await guard.list(), await guard.receipt(key), await guard.receipt(newId())])
    ok(Date.parse(kept_since) <= Date.parse(claimedAt), `kept_since is ${kept_since}`);
});

check('an ended receipt names the claim of the call that ran', ['claimed-at'], async (guard, key) => {
  // The dispatcher's clock is set back between the two.
  const first = '2027-01-25T09:00:01.204Z';
  const second = '2027-01-25T08:30:00.007Z';
  const claimOf = async (dispatch) => {
    await guard.answer(key, { dispatch });
    return Date.parse((await guard.receipt(key)).claimed_at);
  };
  equal(await claimOf({ 'claimed-at': first }), Date.parse(first));
  equal(await claimOf({ 'claimed-at': second }), Date.parse(first), 'a replay changes no receipt');
  equal(await claimOf({ 'claimed-at': second, rerun: 'a' }), Date.parse(second));
});

check('a receipt names its job, and another job cannot take it', ['conflicts'], async (guard, key) => {
  const own = { 'request-hash': 'first', 'run-id': key };
  const edited = { ...own, 'request-hash': 'second' };
  const named = { route: `POST ${ROUTES.plain}`, request_hash: 'first', run_id: key };
  const first = await guard.call(key, { steps: [HOLD], dispatch: own }).held();
  has(await guard.receipt(key), named);
  equal(await guard.answer(key, { route: ROUTES.other }), '409 CRON_KEY_CONFLICT');
  await first.release();
  has(await guard.receipt(key), named);
  for (const dispatch of [edited, { ...edited, rerun: 'a', 'run-id': newId() }])
    equal(await guard.answer(key, { dispatch }), '409 CRON_KEY_CONFLICT');
  equal(await guard.answer(key), '200 replay');
  equal(await guard.answer(key, { route: ROUTES.other, dispatch: { ...edited, rerun: 'a' } }), '200');
  has(await guard.receipt(key), { route: `POST ${ROUTES.other}`, request_hash: 'second' });
});

check("a receipt keeps a result's first 16 numbers, and nothing else", ['result'], async (guard, key) => {
  const numbers = Array.from({ length: 17 }, (_, index) => [`n${index}`, index - 0.5]);
  const value = { name: 'Kim', done: true, list: [1], ...Object.fromEntries(numbers) };
  const kept = Object.fromEntries(numbers.slice(0, 16));
  await guard.answer(key, { steps: [returns(value)] });
  has(await guard.receipt(key), { result: kept, error_message: null });
  has((await guard.call(key).reply).body, { ok: true, result: kept });
  await guard.answer(key, { steps: [returns(null)], dispatch: { rerun: 'a' } });
  has(await guard.receipt(key), { state: 'passed', result: null });
});

check(
  "a receipt keeps an error's first 300 characters, whatever they are",
  ['result'],
  async (guard, key) => {
    const message = `'; -- \\ "%s" \0 ${'잠'.repeat(400)}`;
    const { body } = await guard.call(key, { steps: [throws(message)] }).reply;
    equal(body.error.message.slice(0, 300), message.slice(0, 300));
    has(await guard.receipt(key), { state: 'failed', error_message: message.slice(0, 300) });
    equal((await guard.call(key).reply).body.error.message, message.slice(0, 300));
  },
);

check(
  'respond-async is answered with 202, and the outcome goes to the receipt',
  ['async'],
  async (guard, key) => {
    const headers = { prefer: 'respond-async' };
    const call = guard.call(key, { steps: [HOLD], headers });
    const reply = await call.reply;
    deepEqual([reply.brief, reply.headers['preference-applied']], ['202', 'respond-async']);
    equal(await guard.state(key), 'running');
    equal(await guard.answer(key, { headers }), BUSY);
    equal(await guard.answer(newId(), { headers, dispatch: { job: key } }), BUSY);
    await call.release();
    has(await guard.ended(key), { state: 'passed', http_status: 200 });

    const failing = newId();
    equal(await guard.answer(failing, { steps: [throws('no')], headers }), '202');
    has(await guard.ended(failing), { state: 'failed', http_status: 500 });
  },
);

check('a committed mark is final, and only --again reruns it', ['atomic'], async (guard, key) => {
  const steps = [MARK, COMMIT];
  const call = await guard.call(key, { ...ATOMIC, steps: [MARK, HOLD, COMMIT] }).held();
  deepEqual([await guard.state(key), await guard.answer(key, ATOMIC)], ['running', BUSY]);
  equal((await call.release()).brief, '200');
  has(await guard.receipt(key), { state: 'passed', committed: true, result: RESULT, undone: undefined });
  equal(await guard.answer(key, { ...ATOMIC, steps, dispatch: { rerun: 'a' } }), '200 replay');
  const again = { ...ATOMIC, steps, dispatch: { rerun: 'b', again: 'true' } };
  deepEqual([await guard.answer(key, again), await guard.answer(key, again)], ['200', '200 replay']);
  equal(guard.starts(key), 2);
});

check('nothing that is thrown after the commit undoes it', ['atomic'], async (guard, key) => {
  equal(await guard.answer(key, { ...ATOMIC, steps: [MARK, COMMIT, throws('late')] }), '200 replay');
  has(await guard.receipt(key), { state: 'passed', committed: true, result: undefined });
});

check('an atomic handler that commits no mark has failed, and can be rerun', ['atomic'], async (guard) => {
  for (const steps of [[], [MARK], [MARK, throws('no')]]) {
    const key = newId();
    deepEqual([await guard.answer(key, { ...ATOMIC, steps }), await guard.state(key)], [FAILED, 'failed']);
    equal(await guard.answer(key, { ...ATOMIC, steps: [MARK, COMMIT], dispatch: { rerun: 'a' } }), '200');
  }
});

check('a worker that dies leaves no false receipt', ['exit'], async (guard, key, { without = [] }) => {
  const { receipts } = await guard.list();
  const [unmarked, uncommitted, committed, rerun] = [newId(), newId(), newId(), newId()];
  const hasAtomic = !without.includes('atomic');
  const hold = (each, steps, dispatch) =>
    guard.call(each, { ...ATOMIC, worker: 0, steps: [...steps, HOLD], dispatch }).held();
  if (hasAtomic) {
    await guard.answer(rerun, ATOMIC);
    await hold(rerun, [MARK], { rerun: 'a' });
    await hold(unmarked, []);
    await hold(uncommitted, [MARK]);
    await hold(committed, [MARK, COMMIT]);
  }
  const lane = newId();
  await assert.rejects(guard.answer(key, { worker: 0, steps: [EXIT], dispatch: { lane } }));

  const found = await guard.ended(key);
  // Receipts in memory die with their process.
  if (found.receipts !== receipts && !hasAtomic) return equal(found.state, 'none');
  has(found, { receipts, state: 'abandoned' });
  equal(await guard.answer(key, { worker: 1 }), '409 CRON_RUN_ABANDONED');
  equal(await guard.answer(key, { worker: 1, dispatch: { lane, rerun: 'a' } }), '200');
  if (!hasAtomic) return;

  const resend = { ...ATOMIC, worker: 1, steps: [MARK, COMMIT] };
  has(await guard.ended(committed), { state: 'passed', committed: true, result: undefined });
  equal(await guard.answer(committed, resend), '200 replay');
  for (const each of [unmarked, uncommitted]) {
    has(await guard.ended(each), { state: 'none', undone: 1 });
    equal(await guard.answer(each, resend), '200');
    has(await guard.ended(each), { state: 'passed', undone: 1 });
  }
  has(await guard.ended(rerun), { state: 'failed', undone: 1 });
  equal(await guard.answer(rerun, resend), `${FAILED} replay`);
  equal(await guard.answer(rerun, { ...resend, dispatch: { rerun: 'a' } }), '200');
});

"""What the conformance suite cannot cause over the wire. Each `Api` stands for one worker."""

import asyncio
import io
import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from unittest.mock import patch

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.rows import dict_row

from cron_dispatch_guard import Guard, MarkError
from cron_dispatch_guard.receipts import Receipts
from cron_dispatch_guard.testing import run_job

URL = os.environ["DATABASE_URL"]
TOKEN = "cron-token-0123456789abcdef0123456789abcdef"
FAILED = "500 CRON_HANDLER_FAILED"
UNKNOWN = "503 CRON_OUTCOME_UNKNOWN without x-dispatch-guard"
BUSY = "200 already-running"
DAY = 86_400_000

logging.getLogger("cron_dispatch_guard").addHandler(logging.NullHandler())


class Api:
    def __init__(self, handler, *, atomic=False, **options):
        self.guard = Guard(**{"receipts": URL, "env": {"DEV_CRON_TOKEN": TOKEN}, **options})
        self.job = self.guard.job("POST /job", atomic=atomic)(handler)

    def send(self, method, path, environ):
        def start_response(status, headers):
            self.status = status[:3]
            self.headers = dict(headers)

        request = {
            "REQUEST_METHOD": method,
            "PATH_INFO": f"/_dispatch{path}",
            "REMOTE_ADDR": "127.0.0.1",
            "HTTP_X_DEV_CRON_TOKEN": TOKEN,
            "wsgi.input": io.BytesIO(),
        }
        [content] = self.guard.wsgi(None)({**request, **environ}, start_response)
        self.body = json.loads(content)
        return self.body

    def call(self, key="key", environ=None, **dispatch):
        headers = {f"HTTP_X_DISPATCH_{name.upper()}": value for name, value in dispatch.items()}
        self.send("POST", "/call/job", {"HTTP_IDEMPOTENCY_KEY": key, **headers, **(environ or {})})
        words = [self.headers.get(name) for name in ("x-dev-cron-result", "x-dispatch-receipt")]
        mark = None if "x-dispatch-guard" in self.headers else "without x-dispatch-guard"
        return " ".join(filter(None, [self.status, self.headers.get("x-dispatch-error"), *words, mark]))

    def receipt(self, key="key"):
        return self.send("GET", f"/receipts/{key}", {})


class Gate:
    """Holds a handler until the test has looked at it."""

    def __init__(self):
        self.reached = threading.Event()
        self.opened = threading.Event()

    def wait(self, _run=None):
        self.reached.set()
        assert self.opened.wait(20)


def insert_and_mark(run):
    with psycopg.connect(URL, row_factory=dict_row) as connection:
        connection.execute("INSERT INTO work VALUES (1)")
        run.mark_done(connection)


class GuardTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.database = cls.enterClassContext(psycopg.connect(URL, autocommit=True))
        cls.threads = cls.enterClassContext(ThreadPoolExecutor())

    def setUp(self):
        self.database.execute("DROP TABLE IF EXISTS cron_receipts, work; CREATE TABLE work (n int)")

    def rows(self):
        return self.database.execute("SELECT count(*) FROM work").fetchone()[0]

    def hold(self, api, gate, **options):
        """Starts a call, and gives a function that lets it end and gives its answer."""
        answer = self.threads.submit(api.call, **options)
        self.addCleanup(gate.opened.set)
        self.assertTrue(gate.reached.wait(20))
        return lambda: gate.opened.set() or answer.result()

    def cut_guards_off(self):
        """Each backend is waited for, so its locks are free afterwards."""
        of_guards = "FROM pg_stat_activity WHERE application_name = 'cron-dispatch-guard'"
        self.database.execute(f"SELECT pg_terminate_backend(pid, 5000) {of_guards}")

    def test_a_handler_that_loses_its_connection_still_excludes_others_here_and_ends_its_receipt(self):
        gate = Gate()
        api = Api(gate.wait)
        finish = self.hold(api, gate)
        self.cut_guards_off()
        self.assertEqual([api.receipt()["state"], api.call("other")], ["running", BUSY])
        self.assertEqual(Api(print).receipt()["state"], "abandoned")
        self.assertEqual([finish(), api.receipt()["state"]], ["200", "passed"])

    def test_its_late_end_does_not_speak_for_a_rerun(self):
        gate = Gate()
        finish = self.hold(Api(gate.wait), gate)
        self.cut_guards_off()
        other = Api(lambda _: sys.exit("no"))
        self.assertEqual([other.call(rerun="a"), finish()], [FAILED, "200"])
        self.assertEqual(other.receipt()["error_message"], "no")

    def test_an_atomic_attempt_that_has_lost_its_key_commits_nothing_though_it_swallows_the_error(self):
        gate = Gate()

        def stubborn(run):
            with psycopg.connect(URL) as connection:
                connection.execute("INSERT INTO work VALUES (1)")
                gate.wait()
                with suppress(MarkError):
                    run.mark_done(connection)

        finish = self.hold(Api(stubborn, atomic=True), gate)
        self.cut_guards_off()
        other = Api(insert_and_mark, atomic=True)
        self.assertEqual([other.receipt()["state"], other.call()], ["none", "200"])
        self.assertEqual([finish(), self.rows(), other.receipt()["state"]], [UNKNOWN, 1, "passed"])

    def test_a_key_is_not_taken_from_an_attempt_whose_mark_is_open(self):
        gate = Gate()

        def slow_to_commit(run):
            with psycopg.connect(URL) as connection:
                run.mark_done(connection)
                gate.wait()
            return {"n": 1}

        finish = self.hold(Api(slow_to_commit, atomic=True), gate)
        self.cut_guards_off()
        other = Api(insert_and_mark, atomic=True)
        self.assertEqual([other.receipt()["state"], other.call()], ["running", BUSY])
        self.assertEqual([finish(), other.receipt()["result"]], ["200", {"n": 1}])

    def test_a_handler_may_retry_a_transaction_that_was_rolled_back_and_no_other(self):
        def retrying(run):
            with psycopg.connect(URL) as connection:
                run.mark_done(connection)
                connection.rollback()
            insert_and_mark(run)
            insert_and_mark(run)

        self.assertEqual([Api(retrying, atomic=True).call(), self.rows()], ["200 replay", 1])

    def test_a_mark_that_cannot_be_atomic_says_why(self):
        def marking(**options):
            def handler(run):
                with psycopg.connect(URL, **options) as connection:
                    run.mark_done(connection)

            return handler

        for index, (api, message) in enumerate(
            [
                (Api(marking(autocommit=True), atomic=True), "found no transaction"),
                (Api(marking(options="-c search_path=pg_catalog"), atomic=True), "has no cron_receipts"),
                (Api(lambda run: run.mark_done(URL), atomic=True), "psycopg 3 connection, found str"),
                (Api(marking()), "atomic=True"),
            ]
        ):
            self.assertEqual(api.call(f"key{index}"), FAILED)
            self.assertIn(message, api.body["error"]["message"])

    def test_if_the_last_write_fails_the_reply_is_sent_unless_it_depends_on_a_mark(self):
        def drop_receipts(_run):
            self.database.execute("DROP TABLE cron_receipts")

        self.assertEqual(
            [Api(drop_receipts).call(), Api(drop_receipts, atomic=True).call()], ["200", UNKNOWN]
        )

    def test_a_start_whose_answer_is_lost_is_taken_back(self):
        begin = Receipts.begin

        def begin_and_lose_answer(receipts, *rows):
            begin(receipts, *rows)
            self.cut_guards_off()
            receipts.find("")

        api = Api(lambda _: None)
        for rerun in [{}, {"rerun": "a"}]:
            before = api.receipt()
            with patch.object(Receipts, "begin", begin_and_lose_answer):
                self.assertEqual(api.call(**rerun), "503 CRON_RECEIPTS_UNAVAILABLE")
            self.assertEqual([api.receipt(), api.call(**rerun)], [before, "200"])

        withdraw = Receipts.withdraw
        failures = [psycopg.OperationalError("the server is still down")]

        def withdraw_later(*arguments):
            if failures:
                raise failures.pop()
            return withdraw(*arguments)

        with patch.multiple(Receipts, begin=begin_and_lose_answer, withdraw=withdraw_later):
            api.call("other")
            end = time.monotonic() + 20
            while api.receipt("other")["state"] != "none" and time.monotonic() < end:
                time.sleep(0.25)
        self.assertEqual(api.call("other"), "200")

    def test_no_handler_starts_without_receipts_that_can_be_written(self):
        for change, logged in [
            ({"password": "wrong-sesame"}, "password authentication failed"),
            (conninfo_to_dict(os.environ["TRANSACTION_POOL_URL"]), "shares its sessions"),
            ({"options": "-c default_transaction_read_only=on"}, "read-only"),
            ({"options": "-c search_path=information_schema"}, "CREATE TABLE IF NOT EXISTS cron_receipts"),
        ]:
            api = Api(self.fail, receipts=make_conninfo(URL, **change))
            with self.assertLogs("cron_dispatch_guard") as log:
                self.assertEqual(api.call(), "503 CRON_RECEIPTS_UNAVAILABLE")
            self.assertIn(logged, log.output[0])
            self.assertNotIn("sesame", log.output[0])

    def test_the_guard_may_have_a_session_pool_and_its_handler_a_transaction_pool(self):
        def pooled(run):
            with psycopg.connect(os.environ["TRANSACTION_POOL_URL"]) as connection:
                run.mark_done(connection)

        self.assertEqual(Api(pooled, atomic=True, receipts=os.environ["SESSION_POOL_URL"]).call(), "200")

    def test_the_id_changes_when_the_table_is_emptied(self):
        api = Api(print)
        ids = [api.receipt()["receipts"], Api(print).receipt()["receipts"]]
        self.database.execute("TRUNCATE cron_receipts")
        self.assertEqual([ids[0], api.call(receipts=ids[0])], [ids[1], "409 CRON_RECEIPTS_CHANGED"])

    def test_kept_since_rises_past_what_expires_and_an_open_receipt_stays(self):
        api = Api(lambda _: sys.exit("a \0 and half of a pair, \ud83d"))
        claimed_at = datetime.now(UTC).replace(microsecond=0) + timedelta(hours=1)
        api.call("old", claimed_at=claimed_at.isoformat())
        self.database.execute("UPDATE cron_receipts SET stamp = stamp - %s WHERE stamp > 0", [8 * DAY])
        self.database.execute("""INSERT INTO cron_receipts VALUES
            ('lost', 'v', 1, 'running', '{}'), ('open', 'v', 1, 'failed', '{"open":"started"}')""")
        api.call("new")
        api.send("GET", "", {})
        states = [api.receipt(key)["state"] for key in ("old", "new", "lost", "open")]
        self.assertEqual(states, ["none", "failed", "abandoned", "failed"])
        expected = claimed_at - timedelta(days=8) + timedelta(milliseconds=1)
        self.assertEqual(datetime.fromisoformat(api.body["kept_since"]), expected)

    def test_drain_waits_for_a_handler_that_was_answered_with_202(self):
        gate = Gate()
        api = Api(gate.wait)
        self.assertEqual(api.call(environ={"HTTP_PREFER": "wait=1, respond-async"}, job="a"), "202")
        drained = self.threads.submit(api.guard.drain)
        self.assertRaises(TimeoutError, drained.result, 0.1)
        self.assertEqual(api.call("other", job="b"), BUSY)
        gate.opened.set()
        drained.result()
        self.assertEqual([api.receipt()["state"], api.receipt("other")["state"]], ["passed", "none"])

    def test_under_wsgi_a_handler_keeps_thread_pools_while_its_process_exits(self):
        program = """
import asyncio, time
from test_guard import Api
async def handler(_run):
    for _ in range(2):
        await asyncio.to_thread(time.sleep, 0.1)
Api(handler).call(environ={"HTTP_PREFER": "respond-async"})"""
        subprocess.run([sys.executable, "-c", program], check=True)
        self.assertEqual(Api(print).receipt()["state"], "passed")

    def test_under_asgi_a_handler_has_the_servers_loop_and_ends_before_the_shutdown(self):
        events = []

        async def handler(_run):
            await asyncio.sleep(0.1)
            events.append(asyncio.get_running_loop())

        async def app(_scope, receive, _send):
            events.append((await receive())["type"])

        async def serve():
            guarded = Api(handler).guard.asgi(app)
            headers = {"x-dev-cron-token": TOKEN, "idempotency-key": "key", "prefer": "respond-async"}
            scope = {
                "type": "http",
                "method": "POST",
                "root_path": "/api",
                "path": "/api/_dispatch/call/job",
                "query_string": b"",
                "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
                "client": ("::1", 1),
            }
            await guarded(scope, lambda: asyncio.sleep(0, {"type": "http.request"}), asyncio.Queue().put)
            await guarded({"type": "lifespan"}, lambda: asyncio.sleep(0, {"type": "lifespan.shutdown"}), None)
            self.assertEqual(events, [asyncio.get_running_loop(), "lifespan.shutdown"])

        asyncio.run(serve())

    def test_the_signal_is_set_at_the_deadline(self):
        api = Api(lambda run: {"set": int(run.signal.wait(float(run.body)))})
        for key, deadline, wait in [
            ("soon", timedelta(seconds=0.05), b"20"),
            ("late", timedelta(days=10**6), b".1"),
        ]:
            body = {"wsgi.input": io.BytesIO(wait), "wsgi.input_terminated": True}
            api.call(key, body, deadline=(datetime.now(UTC) + deadline).isoformat())
            self.assertEqual(api.body["result"]["set"], key == "soon")

    def test_a_peer_off_loopback_and_half_a_body_start_nothing(self):
        api = Api(self.fail)
        for peer in ["192.0.2.1", "::ffff:192.0.2.1", "127.0.0.1.example", ""]:
            self.assertEqual(api.call(environ={"REMOTE_ADDR": peer}), "403 CRON_DEVELOPMENT_ACCESS_DENIED")
        half = {"CONTENT_LENGTH": "9", "wsgi.input": io.BytesIO(b"dry")}
        self.assertEqual(api.call(environ=half), "400 CRON_REQUEST_INVALID")
        self.assertEqual(api.call(lane="LANE"), "400 CRON_REQUEST_INVALID")
        self.assertEqual(api.body["error"]["message"], "the header x-dispatch-lane is malformed")

    def test_the_env_file_is_read_for_each_request(self):
        file = self.enterContext(tempfile.NamedTemporaryFile("w", buffering=1))
        api = Api(lambda run: {"sent": int(run.external_delivery_allowed)}, env_file=file.name)
        self.assertEqual([api.call("a"), api.body["result"]], ["200", {"sent": 0}])
        file.write("DEV_CRON_EXTERNAL_DELIVERY_ENABLED=true\n")
        self.assertEqual([api.call("b"), api.body["result"]], ["200", {"sent": 1}])
        for value in ["false", "maybe"]:
            file.write(f"DEV_CRON_ENABLED={value}\n")
            self.assertEqual(api.call("c"), "403 CRON_DEVELOPMENT_ACCESS_DENIED")

    def test_a_result_may_hold_what_a_query_gives(self):
        api = Api(
            lambda _: {"sum": Decimal("10.5"), "day": date(2027, 1, 25), "mean": float("nan"), "big": 10**400}
        )
        self.assertEqual([api.call(), api.receipt()["result"]], ["200", {"sum": 10.5}])

    def test_run_job_needs_no_receipts_and_misses_a_mark(self):
        self.assertEqual([run_job(Api(insert_and_mark, atomic=True).job), self.rows()], [None, 1])
        adding = Api(lambda run: {"ok": True, "result": {"sum": int(run.params["a"]) + run.body}}).job
        self.assertEqual(run_job(adding, params={"a": "1"}, body=2), {"sum": 3})
        self.assertRaises(MarkError, run_job, Api(lambda _: None, atomic=True).job)

    def test_a_failure_that_is_returned_does_not_pass(self):
        for handler, message in [
            (lambda _: ({"error": "no"}, 500), "a dict or None, found tuple"),
            (lambda _: (yield), "found generator"),
            (lambda _: {"ok": False}, 'returned "ok": False'),
            (lambda _: {"ok": False, "error": {"message": "locked"}}, "^locked$"),
        ]:
            self.assertRaisesRegex(Exception, message, run_job, Api(handler).job)

"""A guard for an API of one Python process, written from docs/guard-protocol.md with the standard library.

    def sweep(request):
        return 200, {"ok": True}

    guard = Guard(token, "receipts.db", {"GET /cron/sweep": sweep})
    ThreadingHTTPServer(("127.0.0.1", 3000), guard.request_handler()).serve_forever()

A handler gets a Request, and returns a status and a JSON value. The request's header x-dispatch-trigger says who
asked: "schedule" for a tick, and "manual" or "backfill" for a person.

This guard has no fence, and reads no env file. It lists the destructive routes, and leaves it to the dispatcher to
obey the destructive flag.
"""

import hmac
import ipaddress
import json
import re
import sqlite3
import threading
import traceback
import uuid
from collections import namedtuple
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler

Request = namedtuple("Request", "method target headers body")
Reply = namedtuple("Reply", "status body headers", defaults=[{}])

PATH = "/_dispatch"
ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
LANE = re.compile(r"[0-9a-f]{1,64}")
FORWARDING = re.compile(r"forwarded|via|x-forwarded(-.*)?|x-real-ip|x-client-ip|true-client-ip|cf-connecting-ip")
ALREADY_RUNNING = Reply(200, {"ok": True}, {"x-dev-cron-result": "already-running"})


class Guard:
    def __init__(self, token, receipts_file, routes, destructive=(), token_header="x-dev-cron-token"):
        self.token = token.encode()
        self.token_header = token_header
        self.routes = routes
        self.destructive = destructive
        self.lock = threading.Lock()  # Protects the database and `busy`.
        self.busy = set()  # The lanes and routes that have a handler running.
        self.db = sqlite3.connect(receipts_file, isolation_level=None, check_same_thread=False)
        self.db.row_factory = sqlite3.Row
        self.db.executescript(f"""
            CREATE TABLE IF NOT EXISTS identity AS SELECT '{uuid.uuid4()}' AS id;
            CREATE TABLE IF NOT EXISTS receipts (
                key TEXT PRIMARY KEY, state TEXT, reruns TEXT, http_status INT, error_code TEXT, changed_at TEXT);
            -- Whatever was running died with the process before this one.
            UPDATE receipts SET state = 'abandoned' WHERE state = 'running';
        """)
        self.id = self.db.execute("SELECT id FROM identity").fetchone()["id"]

    def request_handler(self):
        guard = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                if guard.admits(self.client_address[0], self.headers):
                    body = self.rfile.read(int(self.headers.get("content-length", 0)))
                    reply = guard.answer(Request(self.command, self.path, self.headers, body))
                else:
                    reply = refusal(403, "CRON_ACCESS_DENIED")
                content = json.dumps(reply.body).encode()
                self.send_response(reply.status)
                common = {"x-dispatch-guard": 1, "content-type": "application/json", "content-length": len(content)}
                for name, value in {**common, **reply.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(content)

            do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = serve

        return Handler

    def admits(self, peer, headers):
        return (
            hmac.compare_digest(headers.get(self.token_header, "").encode(), self.token)
            and ipaddress.ip_address(peer).is_loopback
            and not any(FORWARDING.fullmatch(name.lower()) for name in headers)
        )

    def answer(self, request):
        path = request.target.split("?")[0]
        try:
            if path.startswith(f"{PATH}/call/"):
                return self.call(request._replace(target=request.target.removeprefix(f"{PATH}/call")))
            if request.method == "GET" and path == PATH:
                return self.list_routes()
            if request.method == "GET" and path.startswith(f"{PATH}/receipts/"):
                return self.show_receipt(path.removeprefix(f"{PATH}/receipts/"))
        except sqlite3.Error:
            traceback.print_exc()
            return refusal(503, "CRON_RECEIPTS_UNAVAILABLE")
        return refusal(404, "CRON_ROUTE_UNKNOWN")

    def list_routes(self):
        with self.lock:
            self.db.execute("DELETE FROM receipts WHERE changed_at < ?", [now(timedelta(days=-7))])
        routes = [
            dict(zip(["method", "path"], route.split()), destructive=route in self.destructive)
            for route in self.routes
        ]
        return Reply(200, {"version": 1, "routes": routes, "receipts": self.id})

    def show_receipt(self, key):
        if not ID.fullmatch(key):
            return refusal(400, "CRON_REQUEST_INVALID")
        with self.lock:
            row = self.find(key)
        receipt = {"receipts": self.id, "state": row["state"] if row else "none"}
        if receipt["state"] in ("passed", "failed"):
            receipt.update(http_status=row["http_status"], error_code=row["error_code"], finished_at=row["changed_at"])
        return Reply(200, receipt)

    def call(self, request):
        route = f"{request.method} {request.target.split('?')[0]}"
        key = request.headers.get("idempotency-key", "")
        lane = request.headers.get("x-dispatch-lane")
        receipts = request.headers.get("x-dispatch-receipts")
        rerun = request.headers.get("x-dispatch-rerun")
        if route not in self.routes:
            return refusal(404, "CRON_ROUTE_UNKNOWN")
        forms = [(key, ID), (lane, LANE), (receipts, ID), (rerun, ID)]
        if any(value is not None and not form.fullmatch(value) for value, form in forms):
            return refusal(400, "CRON_REQUEST_INVALID")
        if receipts not in (None, self.id):
            return refusal(409, "CRON_RECEIPTS_CHANGED")

        names = {route, lane or route}
        with self.lock:
            row = self.find(key)
            reruns = row["reruns"].split() if row else []
            if row and (row["state"] == "running" or rerun is None or rerun in reruns):
                return answer_repeated_key(row)
            if names & self.busy:
                return ALREADY_RUNNING
            # The receipt is on the disk before the handler starts.
            started = [key, " ".join([*reruns, rerun or ""]), now()]
            self.db.execute("REPLACE INTO receipts VALUES (?, 'running', ?, NULL, NULL, ?)", started)
            self.busy |= names

        reply, code = run(self.routes[route], request)
        with self.lock:
            self.busy -= names
            self.end(key, reply.status, code)
        return reply

    def find(self, key):
        return self.db.execute("SELECT * FROM receipts WHERE key = ?", [key]).fetchone()

    def end(self, key, status, code):
        state = "passed" if 200 <= status < 300 and code is None else "failed"
        sql = "UPDATE receipts SET state = ?, http_status = ?, error_code = ?, changed_at = ? WHERE key = ?"
        try:
            self.db.execute(sql, [state, status, code, now(), key])
        except sqlite3.Error:
            # The handler has run, so its reply must still be sent.
            traceback.print_exc()


def run(handler, request):
    """The handler's reply, and the `error_code` of its receipt."""
    try:
        reply = Reply(*handler(request))
        is_refusal = isinstance(reply.body, dict) and reply.body.get("ok") is False
        error = reply.body.get("error") if is_refusal else None
        code = error.get("error_code", "") if isinstance(error, dict) else ""
        return reply, str(code) if is_refusal else None
    except Exception:
        traceback.print_exc()
        return refusal(500, "CRON_HANDLER_FAILED"), "CRON_HANDLER_FAILED"


def answer_repeated_key(row):
    if row["state"] == "running":
        return ALREADY_RUNNING
    if row["state"] == "abandoned":
        return refusal(409, "CRON_RUN_ABANDONED")
    body = {} if row["error_code"] is None else {"ok": False, "error": {"error_code": row["error_code"]}}
    return Reply(row["http_status"], body, {"x-dispatch-receipt": "replay"})


def refusal(status, code):
    return Reply(status, {"ok": False, "error": {"error_code": code}}, {"x-dispatch-error": code})


def now(shift=timedelta()):
    return (datetime.now(timezone.utc) + shift).isoformat(timespec="milliseconds")

"""The guard's side of its protocol, for any kind of server."""

import hmac
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from urllib.parse import unquote

import psycopg

from . import wire
from .attempt import Attempt, logger
from .call import Call, read_call
from .connection import open_receipts
from .job import Job, Loop
from .running import Running
from .settings import Settings, SettingsError
from .wire import InvalidRequestError, Reply, Request, refusal

LOOPBACK = re.compile(r"::1|(::ffff:)?127(\.\d+){3}")
# A proxy on the same host makes every outside caller look like loopback, and these headers reveal the proxy.
FORWARDING = re.compile(
    r"forwarded|via|x-forwarded(-.*)?|x-real-ip|x-client-ip|true-client-ip|cf-connecting-ip"
)
SECONDS_BETWEEN_EXPIRIES = 60

Send = Callable[[Reply], None]


class Router:
    def __init__(self, path: str, conninfo: str, read_settings: Callable[[], Settings]) -> None:
        self.running = Running()
        self._path = path
        self._conninfo = conninfo
        self._read_settings = read_settings
        self._code_prefix = read_settings().code_prefix
        # By method and decoded path.
        self._jobs: dict[tuple[str, str], Job] = {}
        self._next_expiry = 0.0

    def add(self, job: Job) -> None:
        path = unquote(job.path)
        if self.serves(path):
            raise ValueError(f"guard.job: {job.route} lies under the guard's own path, {self._path}")
        if (job.method, path) in self._jobs:
            raise ValueError(f"guard.job: {job.route} is given twice")
        self._jobs[job.method, path] = job

    def serves(self, path: str) -> bool:
        return f"{path}/".startswith(f"{self._path}/")

    def admit(self, request: Request) -> Settings | Reply:
        """It comes before the body is read, so a stranger costs no memory, thread or connection."""
        denied = refusal(403, f"{self._code_prefix}ACCESS_DENIED")
        try:
            settings = self._read_settings()
        except SettingsError as error:
            logger.error("The cron settings cannot be read, so no call is let in: %s", error)
            return denied
        token = request.headers.get(settings.token_header, "")
        has_token = hmac.compare_digest(token.encode(), settings.token.encode())
        is_direct = LOOPBACK.fullmatch(request.peer) and not any(map(FORWARDING.fullmatch, request.headers))
        return settings if has_token and is_direct and settings.is_enabled else denied

    def serve(self, request: Request, body: bytes, settings: Settings, loop: Loop | None) -> Future[Reply]:
        """The work has a thread of its own, so it goes on after a 202, and when the caller hangs up."""
        future: Future[Reply] = Future()
        future.set_running_or_notify_cancel()

        def send(reply: Reply) -> None:
            if not future.done():
                future.set_result(reply)

        def work() -> None:
            try:
                send(self._answer(request, body, settings, loop, send))
            except InvalidRequestError as error:
                send(wire.invalid(str(error)))
            except psycopg.Error:
                logger.exception("The receipts are unavailable, so no handler starts")
                send(wire.UNAVAILABLE)
            finally:
                # After any other error, only the receipt can say whether the handler ran.
                send(wire.OUTCOME_UNKNOWN)

        # Python waits for a thread that is no daemon before it exits.
        threading.Thread(target=work, name="cron-dispatch-guard", daemon=False).start()
        return future

    def _answer(
        self, request: Request, body: bytes, settings: Settings, loop: Loop | None, send: Send
    ) -> Reply:
        rest = request.path.removeprefix(self._path)
        if request.method == "GET" and rest == "":
            return self._list()
        if request.method == "GET" and rest.startswith("/receipts/"):
            return self._receipt(rest.removeprefix("/receipts/"))
        job = (
            self._jobs.get((request.method, rest.removeprefix("/call")))
            if rest.startswith("/call/")
            else None
        )
        if job is None:
            return wire.NO_ROUTE
        if job.is_destructive and not settings.allows_destructive(request.headers.get("x-dispatch-trigger")):
            return refusal(403, f"{settings.code_prefix}DESTRUCTIVE_DISABLED")
        return self._call(read_call(job, request, body, settings), loop, send)

    def _list(self) -> Reply:
        with open_receipts(self._conninfo) as receipts:
            lookup = receipts.find("")
            # Each round of a lane asks for the list, so the guard needs no timer.
            if time.monotonic() >= self._next_expiry:
                self._next_expiry = time.monotonic() + SECONDS_BETWEEN_EXPIRIES
                try:
                    receipts.expire()
                except psycopg.Error:
                    logger.exception("Old receipts cannot be deleted")
        routes = [
            {"method": job.method, "path": job.path, "destructive": job.is_destructive}
            for job in self._jobs.values()
        ]
        return Reply(
            200,
            {"version": 1, "routes": routes, "receipts": lookup.receipts_id, "kept_since": lookup.kept_since},
        )

    def _receipt(self, key: str) -> Reply:
        if not wire.ID.fullmatch(key):
            return wire.invalid("the key is malformed")
        with open_receipts(self._conninfo) as receipts:
            lookup = receipts.find(key, is_running_here=self.running.has_started(key))
        return Reply(200, {"receipts": lookup.receipts_id, "kept_since": lookup.kept_since, **lookup.receipt})

    def _call(self, call: Call, loop: Loop | None, send: Send) -> Reply:
        if self.running.is_draining:
            return wire.ALREADY_RUNNING
        locks = call.locks()
        with open_receipts(self._conninfo) as receipts:
            is_free_here = self.running.take(locks)
            try:
                is_free = is_free_here and receipts.take_locks(locks)
                lookup = receipts.find(call.key, is_running_here=self.running.has_started(call.key))
                # A key that has run says so, whatever else is running.
                if reply := call.answer_from(lookup):
                    return reply
                attempt = Attempt(call, lookup, loop, self._conninfo)
                if not is_free or not attempt.begin(receipts):
                    return wire.ALREADY_RUNNING
                self.running.start(call.key)
                if call.is_async:
                    send(wire.ACCEPTED)
                return attempt.run(receipts)
            finally:
                if is_free_here:
                    receipts.free_locks()
                    self.running.free(call.key, locks)

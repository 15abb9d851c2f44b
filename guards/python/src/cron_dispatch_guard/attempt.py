"""One start of a handler: writes `running`, runs the handler and writes its outcome, in that order."""

import logging
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import psycopg

from . import wire
from .call import Call
from .connection import open_receipts
from .job import NO_COMMITTED_MARK, Loop, Outcome, ReturnedFailureError, ended, failed, passed
from .mark import Mark
from .receipts import Lookup, Receipts, Row
from .wire import Json, Reply, format_time, stamp_of

logger = logging.getLogger("cron_dispatch_guard")

# One a second, which outlasts a restart or a failover of the database.
WITHDRAWAL_TRIES = 600


class Attempt:
    def __init__(self, call: Call, lookup: Lookup, loop: Loop | None, conninfo: str) -> None:
        """`conninfo` is for when the call's own connection is lost."""
        self._conninfo = conninfo
        self._call = call
        self._loop = loop
        self._lookup = lookup
        before = lookup.row
        identity = {"route": call.job.route, "request_hash": call.request_hash, "run_id": call.run.id}
        # What each later receipt of this attempt has.
        self._details: Json = {**identity, "reruns": lookup.reruns + ([call.rerun] if call.rerun else [])}
        if "undone" in before.details:
            self._details["undone"] = before.details["undone"]
        if call.claimed_at:
            self._details["claimed_at"] = format_time(call.claimed_at)

        if call.job.is_atomic:
            # The earlier receipt is kept, since it is true again if this attempt dies.
            started = before.changed_to(before.state, {**before.details, **identity, "open": "started"})
        else:
            started = before.changed_to("running", self._details)
        stamp = max(before.stamp, stamp_of(datetime.now(UTC)), stamp_of(call.claimed_at or wire.EPOCH))
        self._started = replace(started, stamp=stamp)
        self._mark = Mark(self._started, lambda: self._row_of(_committed(), open="marked"))

    def begin(self, receipts: Receipts) -> bool:
        """False if the key or the ID has changed since the lookup."""
        try:
            return receipts.begin(self._lookup, self._started)
        except psycopg.Error:
            self._withdraw(WITHDRAWAL_TRIES)
            raise

    def _withdraw(self, tries_left: int) -> None:
        """The handler has not started, but a receipt that says `running` would read as abandoned."""
        with suppress(psycopg.Error), open_receipts(self._conninfo) as reopened:
            if reopened.withdraw(self._lookup.row, self._started):
                return
        if tries_left > 1:
            later = threading.Timer(1, self._withdraw, [tries_left - 1])
            later.daemon = True
            later.start()

    def run(self, receipts: Receipts) -> Reply:
        """Call it once `begin` has given True."""
        outcome = self._run_handler()
        end = self._end_atomic if self._call.job.is_atomic else self._end
        try:
            try:
                return end(receipts, outcome)
            except psycopg.Error:
                with open_receipts(self._conninfo) as reopened:
                    return end(reopened, outcome)
        except psycopg.Error:
            logger.exception("The receipt of %s cannot be written", self._call.job.route)
            return wire.OUTCOME_UNKNOWN if self._call.job.is_atomic else outcome.reply

    def _run_handler(self) -> Outcome:
        job = self._call.job
        run = replace(self._call.run, _write_mark=self._mark.write if job.is_atomic else None)
        alarm = None
        if run.deadline:
            left = (run.deadline - datetime.now(UTC)).total_seconds()
            alarm = threading.Timer(min(left, threading.TIMEOUT_MAX), run.signal.set)
            alarm.start()
        try:
            return passed(job.call(run, self._loop))
        except ReturnedFailureError as error:
            return error.outcome
        except BaseException as error:  # sys.exit() and a cancelled task end a handler too.
            logger.exception("The handler of %s failed", job.route)
            return failed(str(error) or type(error).__name__)
        finally:
            if alarm:
                alarm.cancel()

    def _end(self, receipts: Receipts, outcome: Outcome) -> Reply:
        # This changes nothing if the handler looked abandoned, and a rerun has taken the key.
        receipts.update(self._started, self._row_of(outcome.receipt))
        return outcome.reply

    def _end_atomic(self, receipts: Receipts, outcome: Outcome) -> Reply:
        """Only the table knows whether the mark is committed. A COMMIT that raised may still have worked."""
        self._mark.roll_back_if_open(receipts, self._loop)
        has_returned = outcome.receipt["state"] == "passed"
        # This write waits for a COMMIT that is on its way.
        failure = failed(NO_COMMITTED_MARK) if has_returned else outcome
        if receipts.update(self._started, self._row_of(failure.receipt)):
            if has_returned:
                logger.error("The handler of %s failed: %s", self._call.job.route, NO_COMMITTED_MARK)
            return failure.reply

        receipt = {**outcome.receipt, "committed": True} if has_returned else _committed()
        if any(receipts.update(marked, self._row_of(receipt)) for marked in self._mark.rows):
            return outcome.reply if has_returned else wire.replay(receipt)
        return wire.OUTCOME_UNKNOWN

    def _row_of(self, receipt: Json, **more: str) -> Row:
        details = {**self._details, **receipt, **more}
        return self._started.changed_to(details.pop("state"), details)


def _committed() -> Json:
    return {**ended("passed", 200), "committed": True}

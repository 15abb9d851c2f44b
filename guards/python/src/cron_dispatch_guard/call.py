"""A request to start a handler, and the rules by which its key's receipt answers it instead."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import parse_qsl, unquote

from . import wire
from .job import Job
from .receipts import Lock, Lookup, lock_of_key
from .run import Period, Run
from .settings import Settings
from .wire import InvalidRequestError, Reply, Request

ATTEMPT = re.compile(r"[1-9][0-9]{0,8}")
JSON_TYPE = re.compile(r"application/([\w.-]+\+)?json")
RESPOND_ASYNC = re.compile(r"(^|,)\s*respond-async\s*($|[,;])", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Call:
    job: Job
    run: Run
    key: str
    lane: str | None
    receipts_id: str | None
    request_hash: str | None
    claimed_at: datetime | None
    rerun: str | None
    is_again: bool
    is_async: bool

    def locks(self) -> list[Lock]:
        """A call with no job's name could be of any job on its route, so it takes the route for itself."""
        name = self.run.job
        locks = [lock_of_key(self.key), Lock(f"route {self.job.route}", is_shared=name is not None)]
        if name is not None:
            locks.append(Lock(f"job {self.job.route} {name}"))
        if self.lane is not None:
            locks.append(Lock(f"lane {self.lane}"))
        return locks

    def answer_from(self, lookup: Lookup) -> Reply | None:
        """None if the receipt lets the handler start."""
        receipt = lookup.receipt
        if self.receipts_id not in (None, lookup.receipts_id):
            return wire.CHANGED
        if receipt["state"] == "none":
            return None
        if self._is_of_another_job(receipt):
            return wire.CONFLICT
        if receipt["state"] == "running":
            return wire.ALREADY_RUNNING
        is_new_rerun = self.rerun is not None and self.rerun not in lookup.reruns
        if is_new_rerun and (self.is_again or not receipt.get("committed")):
            return None
        return wire.ABANDONED if receipt["state"] == "abandoned" else wire.replay(receipt)

    def _is_of_another_job(self, receipt: wire.Json) -> bool:
        # A job may be edited between a run and its rerun.
        if self.rerun is not None and self.run.id is not None and self.run.id == receipt.get("run_id"):
            return False
        hashes = {self.request_hash, receipt.get("request_hash")} - {None}
        return receipt.get("route") not in (None, self.job.route) or len(hashes) > 1


def read_call(job: Job, request: Request, body: bytes, settings: Settings) -> Call:
    key = request.id("idempotency-key")
    if key is None:
        raise InvalidRequestError("it has no Idempotency-Key")
    return Call(
        job=job,
        run=_read_run(request, body, settings),
        key=key,
        lane=request.id("x-dispatch-lane", wire.LANE),
        receipts_id=request.id("x-dispatch-receipts"),
        request_hash=request.id("x-dispatch-request-hash"),
        claimed_at=request.time("x-dispatch-claimed-at"),
        rerun=request.id("x-dispatch-rerun"),
        is_again=request.headers.get("x-dispatch-again") == "true",
        is_async=RESPOND_ASYNC.search(request.headers.get("prefer", "")) is not None,
    )


def _read_run(request: Request, body: bytes, settings: Settings) -> Run:
    name = request.headers.get("x-dispatch-job")
    start = request.time("x-dispatch-period-start")
    end = request.time("x-dispatch-period-end")
    return Run(
        job=unquote(name) if name else None,
        id=request.id("x-dispatch-run-id"),
        trigger=request.headers.get("x-dispatch-trigger", "schedule"),
        attempt=int(request.id("x-dispatch-attempt", ATTEMPT) or 1),
        slot=request.time("x-dispatch-scheduled-at"),
        period=Period(start, end) if start and end else None,
        params=dict(parse_qsl(request.query, keep_blank_values=True)),
        body=_read_body(request, body),
        deadline=request.time("x-dispatch-deadline"),
        external_delivery_allowed=settings.external_delivery_allowed,
    )


def _read_body(request: Request, body: bytes) -> Any:
    if len(body) > wire.MAX_BODY:
        raise InvalidRequestError(f"its body is longer than {wire.MAX_BODY} bytes")
    if not body:
        return None
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    try:
        if media_type == "application/x-www-form-urlencoded":
            return dict(parse_qsl(body.decode(), keep_blank_values=True))
        return json.loads(body) if JSON_TYPE.fullmatch(media_type) else body.decode()
    except (ValueError, RecursionError):
        raise InvalidRequestError("its body is not UTF-8, or is not the JSON that it is said to be") from None

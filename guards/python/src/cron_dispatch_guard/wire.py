"""What a dispatcher and a guard say to each other, in version 1 of the guard's protocol."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
LANE = re.compile(r"[0-9a-f]{1,64}")
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
MAX_BODY = 1024 * 1024

Json = dict[str, Any]


class InvalidRequestError(ValueError):
    """A header or the body has the wrong form. The message is sent, so it never quotes either."""


@dataclass(frozen=True, repr=False)
class Request:
    method: str
    path: str  # Decoded, and without the query.
    query: str
    headers: Mapping[str, str]  # By their names in lower case.
    peer: str

    def id(self, header: str, form: re.Pattern[str] = ID) -> str | None:
        value = self.headers.get(header)
        if value is not None and not form.fullmatch(value):
            raise InvalidRequestError(f"the header {header} is malformed")
        return value

    def time(self, header: str) -> datetime | None:
        if header not in self.headers:
            return None
        try:
            time = datetime.fromisoformat(self.headers[header])
        except ValueError:
            raise InvalidRequestError(f"the header {header} is malformed") from None
        if time.tzinfo is None:
            raise InvalidRequestError(f"the header {header} is malformed")
        return time


@dataclass(frozen=True)
class Reply:
    status: int
    body: Json
    headers: Mapping[str, str] = field(default_factory=dict)
    is_from_guard: bool = True

    def encode(self, method: str) -> tuple[list[tuple[str, str]], bytes]:
        content = json.dumps(self.body, separators=(",", ":")).encode()
        headers = {
            "content-type": "application/json",
            "content-length": str(len(content)),
            "cache-control": "no-store",
            **self.headers,
        }
        if self.is_from_guard:
            headers["x-dispatch-guard"] = "1"
        return list(headers.items()), b"" if method == "HEAD" else content


def refusal(status: int, code: str, message: str | None = None, *, is_from_guard: bool = True) -> Reply:
    error = {"error_code": code} if message is None else {"error_code": code, "message": message}
    body = {"ok": False, "error": error}
    return Reply(status, body, {"x-dispatch-error": code}, is_from_guard)


def invalid(why: str) -> Reply:
    return refusal(400, "CRON_REQUEST_INVALID", why)


NO_ROUTE = refusal(404, "CRON_ROUTE_UNKNOWN")
CHANGED = refusal(409, "CRON_RECEIPTS_CHANGED")
CONFLICT = refusal(
    409,
    "CRON_KEY_CONFLICT",
    "the guard has a receipt of another job under this key; "
    "give each manifest that shares the guard its own `name`",
)
ABANDONED = refusal(409, "CRON_RUN_ABANDONED")
UNAVAILABLE = refusal(503, "CRON_RECEIPTS_UNAVAILABLE")
# Without the guard's header, the dispatcher takes a reply for lost, and asks for the receipt.
OUTCOME_UNKNOWN = refusal(503, "CRON_OUTCOME_UNKNOWN", is_from_guard=False)
ALREADY_RUNNING = Reply(200, {"ok": True}, {"x-dev-cron-result": "already-running"})
ACCEPTED = Reply(202, {"ok": True}, {"preference-applied": "respond-async"})


def replay(receipt: Json) -> Reply:
    body: Json = {"ok": True} if receipt["state"] == "passed" else {}
    if receipt.get("error_code") is not None:
        body = {"ok": False, "error": {"error_code": receipt["error_code"]}}
    if receipt.get("error_message") is not None:
        body.setdefault("error", {})["message"] = receipt["error_message"]
    if "result" in receipt:
        body["result"] = receipt["result"]
    return Reply(receipt["http_status"], body, {"x-dispatch-receipt": "replay"})


def stamp_of(time: datetime) -> int:
    return (time - EPOCH) // MILLISECOND


def format_time(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")

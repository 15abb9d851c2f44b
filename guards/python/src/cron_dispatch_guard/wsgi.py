"""The router as WSGI middleware."""

import concurrent.futures.thread  # noqa: F401 (its exit hook must be older than ours, to run after it)
import threading
from collections.abc import Iterable
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from .router import Router
from .wire import MAX_BODY, Reply, Request, invalid


def wrap_wsgi(router: Router, app: WSGIApplication) -> WSGIApplication:
    # WSGI has no shutdown event. A hook of `atexit` would come too late: thread pools are closed by then,
    # and a handler that uses one would fail.
    threading._register_atexit(router.running.drain)  # type: ignore[attr-defined]

    def guarded(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if not router.serves(_path_of(environ)):
            return app(environ, start_response)
        request = _request_of(environ)
        reply = _serve(router, request, environ)
        headers, content = reply.encode(request.method)
        start_response(f"{reply.status} {HTTPStatus(reply.status).phrase}", headers)
        return [content]

    return guarded


def _serve(router: Router, request: Request, environ: WSGIEnvironment) -> Reply:
    admitted = router.admit(request)
    if isinstance(admitted, Reply):
        return admitted
    body = _read_body(environ)
    if body is None:
        return invalid("its body broke off")
    return router.serve(request, body, admitted, None).result()


def _read_body(environ: WSGIEnvironment) -> bytes | None:
    """It stops once the body is too long. None if the caller hung up before the end."""
    length = environ.get("CONTENT_LENGTH", "")
    is_chunked = not length and environ.get("wsgi.input_terminated")
    if length and not length.isdecimal():
        return None
    wanted = MAX_BODY + 1 if is_chunked else min(int(length or 0), MAX_BODY + 1)
    body = bytearray()
    while len(body) < wanted and (part := environ["wsgi.input"].read(wanted - len(body))):
        body += part
    return bytes(body) if is_chunked or len(body) == wanted else None


def _path_of(environ: WSGIEnvironment) -> str:
    """WSGI gives the bytes of the decoded path as Latin-1."""
    path: str = environ.get("PATH_INFO", "")
    return path.encode("latin-1", "replace").decode(errors="replace")


def _request_of(environ: WSGIEnvironment) -> Request:
    headers = {
        name.removeprefix("HTTP_").lower().replace("_", "-"): value
        for name, value in environ.items()
        if name.startswith("HTTP_") or name == "CONTENT_TYPE"
    }
    return Request(
        method=environ["REQUEST_METHOD"],
        path=_path_of(environ),
        query=environ.get("QUERY_STRING", ""),
        headers=headers,
        peer=environ.get("REMOTE_ADDR", ""),
    )

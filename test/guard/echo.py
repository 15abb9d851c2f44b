"""An API behind the example guard, whose one handler answers with the trigger and the slot that it was given."""

import json
import sys
from http.server import ThreadingHTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2] / "examples"))
from guard import Guard


def echo(request):
    return 200, f"{request.headers['x-dispatch-trigger']} {request.headers['x-dispatch-scheduled-at']}"


settings = json.loads(sys.argv[1])
guard = Guard(settings["token"], ":memory:", {"GET /wipe": echo}, ["GET /wipe"])
server = ThreadingHTTPServer(("127.0.0.1", 0), guard.request_handler())
print(server.server_port, flush=True)
server.serve_forever()

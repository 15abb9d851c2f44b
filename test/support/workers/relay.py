"""An API behind the example guard. Its handlers leave their work to the test's own server."""

import json
import sys
from http.client import HTTPConnection
from http.server import ThreadingHTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[3] / "examples"))
from guard import Guard

settings = json.loads(sys.argv[1])


def relay(request):
    connection = HTTPConnection(settings["work"].removeprefix("http://"))
    connection.request("GET", request.target)
    answer = connection.getresponse()
    return answer.status, json.loads(answer.read() or "{}")


routes = dict.fromkeys(settings["routes"], relay)
guard = Guard(settings["token"], settings["receipts"], routes, settings["destructive"])
server = ThreadingHTTPServer(("127.0.0.1", 0), guard.request_handler())
print(server.server_port, flush=True)
server.serve_forever()

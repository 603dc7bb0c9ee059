"""The HTTP server. Each request opens a new loopback connection, and reports the server's peak memory."""

import json
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

from benchmarks.serve import start_server
from benchmarks.width.case import TINY, Case, make_cases
from benchmarks.width.commands import Process


def read_process_status(server, output=""):
    return Process(None, Path(f"/proc/{server.process_id}/status").read_text(), output)


def send_request(server, path, body=None):
    """Send a GET request, or a POST request if there is a `body`."""
    connection = HTTPConnection(server.url.removeprefix("http://").rstrip("/"))
    headers = {"Content-Type": "application/json", "Connection": "close"}
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    response = connection.getresponse()
    content = response.read().decode()
    assert response.status == 200, content
    return read_process_status(server, content)


def start_and_stop_server(model):
    with start_server(model) as server:
        return read_process_status(server)


TITLE = "The HTTP server"
CASES = [
    Case("`twomode serve`, start and stop", start_and_stop_server, size_divisor=10),
    *make_cases(
        {
            "`GET /recommendations`": lambda server, user: send_request(
                server, f"/recommendations?user={user}"
            ),
            "`POST /recommendations`": lambda server, basket: send_request(
                server, "/recommendations", {"items": basket, "reasons": True}
            ),
            "`GET /similar-items`": lambda server, basket: send_request(
                server, f"/similar-items?item={basket[0]}"
            ),
            "`POST /similar-items`": lambda server, basket: send_request(
                server, "/similar-items", {"item": basket[0], "exclude": basket}
            ),
        }
    ),
    *(
        Case(f"`GET {path}`", partial(send_request, path=path), max_size=TINY, input_names=["server"])
        for path in ("/health", "/ready", "/metrics", "/openapi.json")
    ),
]

"""Follow docs/production.md with a real server on loopback."""

import json
import re
import shlex
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from importlib.resources import files
from pathlib import Path

import pytest

pytest.importorskip("adbc_driver_sqlite")
pytest.importorskip("uvicorn")

PAGE = Path(__file__).parent.parent / "docs" / "production.md"
EXECUTABLE = Path(sys.executable).with_name("twomode")


def run_commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        subprocess.run([EXECUTABLE, *shlex.split(line)[1:]], check=True)


def fetch_response(port, route):
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        try:
            connection.request("GET", route)
        except ConnectionRefusedError:
            return None, None
        response = connection.getresponse()
        return response.status, json.load(response)


def wait_until(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_server_reloads_the_nightly_update(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(files("twomode.datasets") / "shoppers.csv", "visits.csv")
    setup, fit, serve, update = re.findall(r"^```\w+\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    known_route, new_route = re.findall(r"'localhost:8000(.*)'", serve)
    exec(setup, {})
    run_commands(fit)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    arguments = re.search(r"\$ twomode (.*) &", serve)[1].replace("8000", str(port)).split()
    with subprocess.Popen([EXECUTABLE, *arguments]) as server:
        try:
            wait_until(lambda: server.poll() is not None or fetch_response(port, known_route)[0] == 200)
            assert fetch_response(port, new_route)[0] == 404
            run_commands(update)
            wait_until(lambda: fetch_response(port, new_route)[0] != 404)
            status, body = fetch_response(port, new_route)
        finally:
            server.terminate()
    with closing(sqlite3.connect("shop.db")) as connection:
        rows = connection.execute("SELECT item FROM recommendations WHERE user = 'Zoe' ORDER BY rank LIMIT 3")
        expected = [item for (item,) in rows]
    assert (status, len(expected)) == (200, 3)
    assert [entry["item"] for entry in body["items"]] == expected

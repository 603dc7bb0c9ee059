"""Access control, privacy, reloading and health."""

import logging
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import twomode as tm
from twomode.errors import InputError, MissingExtraError
from twomode.serving import serve_model, server, store

TOKEN = "0123456789abcdef-test"
USER_PATH = "/recommendations?user=Ava"


def wait_until(predicate, timeout=60):
    deadline = time.monotonic() + timeout
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example"])
def test_other_addresses_are_refused_before_binding(monkeypatch, model_path, host):
    monkeypatch.setattr(server, "_bind_socket", lambda *_: pytest.fail("The address was not refused."))
    with pytest.raises(InputError, match="not a loopback address"):
        serve_model(model_path, host)
    server.check_address(host, has_token=True)


def test_host_header_must_be_loopback(client):
    for host, expected in {
        "localhost:1": 200,
        "[::1]:1": 200,
        "shop.example": 400,
        "localhost.example": 400,
    }.items():
        assert client.get(USER_PATH, headers={"Host": host}).status_code == expected, host


@pytest.mark.parametrize("source", ["environment", "file"])
def test_token_is_required(start_server, recommender, monkeypatch, tmp_path, caplog, source):
    caplog.set_level(logging.DEBUG, "twomode")
    (token_file := tmp_path / "token").write_text(f"\ufeff{TOKEN}\r\n")
    if source == "environment":
        monkeypatch.setenv("TWOMODE_TOKEN", TOKEN)
    client = start_server(recommender, token_file if source == "file" else None)
    for path in (USER_PATH, "/similar-items?item=Bookstores", "/metrics"):
        assert client.get(path).status_code == 401
        for header in (f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer é".encode()):
            assert client.get(path, headers={"Authorization": header}).status_code == 401
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": "shop.example"}
        assert client.get(path, headers=headers).status_code == 200
    assert client.get("/health").status_code == client.get("/ready").status_code == 200
    assert "bearer" in client.get("/openapi.json").text
    assert "Ready" in caplog.text and TOKEN not in caplog.text


@pytest.mark.parametrize("token", ["", "s3cret"])
def test_short_token_is_refused_and_not_printed(monkeypatch, model_path, token):
    monkeypatch.setenv("TWOMODE_TOKEN", token)
    with pytest.raises(InputError, match="at least 16") as error:
        serve_model(model_path, port=0)
    assert "s3cret" not in str(error.value)


def test_startup_errors_name_the_cause(monkeypatch, model_path):
    with pytest.raises(InputError, match="no model file"):
        serve_model(model_path, port=0)
    with socket.create_server(("127.0.0.1", 0)) as listener, pytest.raises(InputError, match="Cannot listen"):
        serve_model(model_path, port=listener.getsockname()[1])
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(MissingExtraError, match=r"\[serve\]"):
        serve_model(model_path, port=0)


def test_logs_and_metrics_hold_no_request_values(recwarn, client, caplog, monkeypatch):
    caplog.set_level(logging.INFO, "uvicorn")
    marker = "private"
    for query in (f"user={marker}", f"items={marker}", f"user=Ava&exclude={marker}&where=floor={marker}"):
        client.get(f"/recommendations?{query}")
    client.get(f"/{marker}")
    monkeypatch.setattr(tm.Recommender, "recommend_list", lambda _, user, **__: {}[user])
    assert client.get(USER_PATH).status_code == 500
    metrics = client.get("/metrics").text
    assert 'twomode_requests_total{route="/recommendations",status="200"} 2.0' in metrics
    assert 'twomode_requests_total{route="other",status="404"} 1.0' in metrics
    # pytest adds its handler even to the access logger, whose records otherwise go nowhere.
    assert not logging.getLogger("uvicorn.access").propagate
    log = "".join(text for name, _, text in caplog.record_tuples if name not in ("httpx", "uvicorn.access"))
    output = metrics + log + "".join(str(warning.message) for warning in recwarn)
    assert "KeyError" in log and marker not in output and "Ava" not in output


def test_slow_request_stalls_neither_health_nor_other_requests(client, monkeypatch):
    started, released = threading.Event(), threading.Event()

    def block_for_one_user(_, user, **__):
        if user == "Ava":
            started.set()
            assert released.wait(60)
        return []

    monkeypatch.setattr(tm.Recommender, "recommend_list", block_for_one_user)
    with ThreadPoolExecutor(1) as executor:
        slow_response = executor.submit(client.get, USER_PATH)
        assert started.wait(60)
        assert (
            client.get("/health").status_code == client.get("/recommendations?user=Alex").status_code == 200
        )
        released.set()
        assert slow_response.result().status_code == 200


def test_reload_fails_no_request_and_ignores_a_damaged_file(
    start_server, recommender, model_path, monkeypatch
):
    monkeypatch.setattr(store, "_POLL_SECONDS", 0.01)
    client, replacement = start_server(recommender), tm.Recommender(recommender.graph, "popular")
    old_list, new_list = (r.recommend_list("Ava") for r in (recommender, replacement))
    assert old_list != new_list

    def get_list():
        entries = client.get(USER_PATH).raise_for_status().json()["items"]
        assert entries in (old_list, new_list)
        return entries

    replacement.save(model_path)
    wait_until(lambda: get_list() == new_list)
    model_path.write_bytes(model_path.read_bytes()[:500])
    wait_until(lambda: get_list() == new_list and client.get("/ready").json()["model"] == "stale")
    model_path.unlink()
    assert get_list() == new_list
    recommender.save(model_path)
    wait_until(lambda: get_list() == old_list and client.get("/ready").json()["model"] == "current")
    wait_until(lambda: 'twomode_model_reloads_total{result="success"} 2.0' in client.get("/metrics").text)

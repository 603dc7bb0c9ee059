"""`twomode serve`. tests/serving tests the running server."""

import pytest

from twomode.serving import server


def test_refusal_of_an_address_names_the_flags(run_cli, monkeypatch):
    monkeypatch.delenv("TWOMODE_TOKEN", raising=False)
    monkeypatch.setattr(server, "_bind_socket", lambda *_: pytest.fail("The address was not refused."))
    result = run_cli("serve shop.twomode --host 0.0.0.0")
    assert result.exit_code == 1
    assert "--host 0.0.0.0 is not a loopback address" in result.stderr and "--token-file" in result.stderr


def test_missing_token_file_is_an_error(run_cli):
    result = run_cli("serve shop.twomode --port 0 --token-file token.txt")
    assert result.exit_code == 1 and "token.txt: No such file" in result.stderr

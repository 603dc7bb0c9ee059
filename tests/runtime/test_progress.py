"""The progress bar writes only to standard error, and only on request outside a terminal."""

import pytest

from twomode.runtime import progress_bar


@pytest.mark.parametrize("terminal", ["xterm", "dumb"])
def test_requested_bar_shows_its_label_literally(capsys, monkeypatch, terminal):
    monkeypatch.setenv("TERM", terminal)
    with progress_bar("[/bold] {x}", 4, show=True) as advance:
        print("result")
        advance(4)
    output, errors = capsys.readouterr()
    assert output == "result\n"
    assert "[/bold] {x}" in errors
    assert "100%" in errors


def test_bar_is_hidden_outside_a_terminal(capsys):
    with progress_bar("Scoring", 4) as advance:
        advance(4)
    assert capsys.readouterr() == ("", "")


def test_importing_ipykernel_does_not_show_the_bar(capsys, monkeypatch):
    pytest.importorskip("ipykernel.kernelapp")
    monkeypatch.setattr("twomode.runtime.progress._DELAY_SECONDS", 0)
    with progress_bar("Scoring", 4) as advance:
        advance(4)
    assert capsys.readouterr() == ("", "")

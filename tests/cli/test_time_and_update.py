"""The time steps, and `twomode update`."""

import subprocess
import sys
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import twomode as tm

HEADER = "day,user,item,quantity\n"
OLD = "13/01/2024,Ava,tea,2\n14/01/2024,Ava,jam,1\n14/01/2024,Quentin,tea,1\n15/01/2024,Quentin,rare,1\n"
NEW = "01/02/2024,Cy,tea,1\n02/02/2024,Cy,jam,4\n02/02/2024,Banned,oil,4\n"
OPTIONS = "--time day --weight quantity --drop-nodes user=drop.txt --min-degree item=2 --half-life 7d"


@pytest.fixture(autouse=True)
def write_inputs(run_cli):
    Path("old.csv").write_text(HEADER + OLD)
    Path("new.csv").write_text(HEADER + NEW)
    Path("drop.txt").write_text("Banned\nAva\n")


def test_time_steps_apply_in_order(run_cli):
    def get_weights(steps):
        run_cli(f"convert old.csv --time day {steps} -o out.csv")
        return tm.read("out.csv").to_pandas()["weight"].tolist()

    assert get_weights("--until 2024-01-14 --half-life 1d") == [1]
    assert get_weights("--half-life 1d --until 2024-01-14") == [0.25]
    assert "Period: 2024-01-14 to 2024-01-15" in run_cli("info old.csv --time day --since 2024-01-14").stdout
    assert "--time COLUMN" in run_cli("info old.csv --since 2024-01-14").stderr
    assert "--dayfirst or --monthfirst" in run_cli("info new.csv --time day").stderr


@pytest.mark.parametrize("method", ["item", "popular"])
def test_update_equals_a_refit(run_cli, method):
    run_cli(f"recommend old.csv {OPTIONS} --method {method} --save a")
    run_cli(f"recommend old.csv new.csv {OPTIONS} --method {method} --save b")
    assert run_cli("update a new.csv").exit_code == 0
    updated, refitted = map(tm.Recommender.load, "ab")
    assert_frame_equal(updated.graph.to_pandas(), refitted.graph.to_pandas())
    assert_frame_equal(updated.recommend(exclude_seen=False), refitted.recommend(exclude_seen=False))

    content, repeated = Path("a").read_bytes(), run_cli("update a new.csv")
    assert repeated.exit_code and "--on-repeat skip" in repeated.stderr and Path("a").read_bytes() == content
    assert "Skipped new.csv" in run_cli("update a new.csv --on-repeat skip").stderr


@pytest.mark.parametrize(
    "steps", ["", "--min-degree user=3", "--merge-nodes user=people.csv", "--select-nodes user=Quentin"]
)
def test_removal_leaves_no_trace(run_cli, steps):
    Path("people.csv").write_text("old,new\nQuentin,Person7\n")
    run_cli(f"recommend old.csv new.csv --time day --method item {steps} --save a")
    assert b"Quentin" in Path("a").read_bytes()
    assert run_cli("update a --remove-user", "Person7" if "merge" in steps else "Quentin").exit_code == 0
    assert not any(text in Path("a").read_bytes() for text in (b"Quentin", b"Person7", b"rare"))


def test_invalid_updates_change_nothing(run_cli):
    run_cli("recommend visits.csv --save a")
    content = Path("a").read_bytes()
    for line, message in [
        ("update a", "Give a FILE"),
        ("update a --remove-user Avaa", "Did you mean"),
        ("update a new.csv", "no column 'customer'"),
        ("update a visits.csv", "already added"),
        ("update absent visits.csv", "no model file"),
        ("update visits.csv a", "not a twomode model"),
    ]:
        result = run_cli(line)
        assert result.exit_code and message in result.stderr
    assert Path("a").read_bytes() == content


def test_killed_and_concurrent_updates_lose_nothing(run_cli):
    run_cli("recommend visits.csv --save a")
    content = Path("a").read_bytes()
    update = "import sys, twomode as tm; tm.update_model('a', [(sys.argv[1], 'Bookstores')])"
    kill_before_rename = "import os; os.fsync = lambda _: os.kill(os.getpid(), 9); "
    assert subprocess.run([sys.executable, "-c", kill_before_rename + update, "Lost"]).returncode == -9
    assert Path("a").read_bytes() == content and list(Path().glob(".partial-*"))

    # Each refit is slowed, so that without the lock both processes would start from the same file.
    slow_refit = (
        "import time; from twomode.recommender import updates; refit = updates.refit_model; "
        "updates.refit_model = lambda *arguments: time.sleep(0.5) or refit(*arguments); "
    )
    processes = [subprocess.Popen([sys.executable, "-c", slow_refit + update, user]) for user in ("P", "Q")]
    assert [process.wait() for process in processes] == [0, 0]
    assert {"P", "Q"} <= set(tm.Recommender.load("a").graph.ids("left"))
    assert not list(Path().glob(".partial-*"))

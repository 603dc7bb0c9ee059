"""`twomode explain` and `twomode similar`."""

import io
import sys

import pandas as pd
import pytest

import twomode as tm


@pytest.fixture
def run_command(run_cli, monkeypatch):
    visits = tm.datasets.shoppers().to_pandas()
    visits.loc[len(visits)] = ["Hermit", "Caves", 1]
    visits.to_csv("visits.csv", index=False)

    def run_command(line, is_terminal=False, file="visits.csv"):
        monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
        return run_cli(f"{line} {file} --onto left --weight weight")

    return run_command


def test_explain_on_a_terminal(run_command):
    exit_code, stdout, _ = run_command("explain --pair Ava Sophia -m affinity -n 2", is_terminal=True)
    assert (exit_code, stdout.split()[-1]) == (0, "1.43333")
    assert "Bookstores" in stdout
    assert "1 more row" in stdout


def test_explain_in_a_pipe(run_command):
    exit_code, stdout, stderr = run_command("explain --pair Ava Sophia -m k*sum(w_v) --param k=2")
    assert (exit_code, stderr.split()[-1]) == (0, "30")
    assert stdout.splitlines()[:2] == ["u,v,z,w_u,w_v,deg_z,weight", "Ava,Sophia,Coffee Shops,7.0,7.0,5,30.0"]


def test_similar_ranks_by_each_measure(run_command):
    exit_code, stdout, _ = run_command("similar --node Ava -m jaccard -m affinity -n 2")
    table = pd.read_csv(io.StringIO(stdout))
    assert (exit_code, table["target"].tolist(), table["affinity rank"].tolist()) == (
        0,
        ["Sophia", "Alex"],
        [1, 2],
    )


def test_explain_reports_no_common_neighbors(run_command):
    assert "nothing in common" in run_command("explain --pair Ava Hermit")[2]
    assert "nothing in common" in run_command("explain --pair Ava Hermit", is_terminal=True)[1]
    assert "No other customer shares a neighbor" in run_command("similar --node Hermit")[2]


@pytest.mark.parametrize("line", ["explain --pair Ava Sofia", "similar --node Sofia"])
def test_unknown_id_gets_a_suggestion(run_command, line):
    exit_code, stdout, stderr = run_command(line)
    assert (exit_code, stdout) == (1, "")
    assert "Did you mean 'Sophia'" in stderr


def test_integer_ids_are_resolved_from_text(run_command):
    pd.DataFrame({"user": [1, 2], "item": [7, 7], "weight": [1, 1]}).to_parquet("typed.parquet")
    assert run_command("explain --pair 1 2", file="typed.parquet")[1].splitlines()[1] == "1,2,7,1.0,1.0,2,1.0"
    assert run_command("similar --node 1 -m count", file="typed.parquet")[1].splitlines()[1] == "2,1.0,1"

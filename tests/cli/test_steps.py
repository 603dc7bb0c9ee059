"""Input options and the steps after reading, through real commands."""

import io

import pandas as pd
import pytest

FILES = {
    "trade.csv": "country,item,value\nfr,wine,70\nfr,oil,5\nde,wine,5\nde,oil,70\nit,wine,60\nit,oil,10\n",
    "sales.csv": "user,item,kind,weight\na,t1,tea,2\na,t2,tea,3\nb,t1,tea,1\nb,j1,jam,4\nc,j1,jam,0\n",
    "papers.csv": "paper,authors\np1,Ann; Bo\np2,ANN; Cy\n",
    "synonyms.csv": "variant,item\nt2,t1\n",
    "users.txt": "a\nc\nnobody\n",
}


@pytest.fixture
def run_command(run_cli, tmp_path):
    """Run a command line beside `FILES`, and return its result."""
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return run_cli


def parse_edges(output):
    return " ".join(f"{u}-{v}={weight:g}" for u, v, weight, *_ in pd.read_csv(io.StringIO(output)).values)


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("--reweight rca --min-edge-weight 1", "fr-it=1"),
        ("--min-edge-weight 1 --reweight rca", "de-fr=1 de-it=1 fr-it=1"),
        ("--min-edge-weight 10 --reweight rca --min-edge-weight 1", "fr-it=1"),
    ],
)
def test_steps_apply_in_the_order_typed(run_command, steps, expected):
    _, output, _ = run_command(f"project trade.csv --weight value {steps} --onto country -m proximity")
    assert parse_edges(output) == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("sales.csv --no-weight --select-nodes item=j1", "b-j1=1 c-j1=1"),
        ("sales.csv --select-nodes item=j1 --select-nodes item=t2", "a-t2=3 b-j1=4 c-j1=0"),
        ("sales.csv --select-nodes user=users.txt", "a-t1=2 a-t2=3 c-j1=0"),
        ("sales.csv --drop-nodes user=users.txt --swap-sides", "j1-b=4 t1-b=1"),
        ("sales.csv --swap-sides --drop-nodes left=t1", "j1-b=4 j1-c=0 t2-a=3"),
        ("sales.csv --right-attributes kind --merge-nodes item=kind --min-edge-weight 4", "a-tea=5 b-jam=4"),
        ("sales.csv --merge-nodes item=synonyms.csv", "a-t1=5 b-j1=4 b-t1=1 c-j1=0"),
        ("papers.csv --explode ; --select-nodes authors=Bo", "p1-Bo=1"),
        ("papers.csv --explode authors=; --select-nodes authors=Bo", "p1-Bo=1"),
        ("papers.csv --no-explode --select-nodes paper=p1", "p1-Ann; Bo=1"),
    ],
)
def test_convert_prints_the_transformed_graph(run_command, arguments, expected):
    exit_code, output, stderr = run_command(f"convert {arguments}")
    assert exit_code == 0, stderr
    assert parse_edges(output) == expected


def test_ignore_case_joins_spellings(run_command):
    assert "2 paper x 3 authors" in run_command("info papers.csv --explode ; --ignore-case")[2]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.graphml", "out.net"])
def test_converted_file_reads_back(run_command, name):
    assert run_command(f"convert sales.csv -o {name}")[0] == 0
    zero_pair = " c-j1=0" if name in ("out.csv", "out.parquet") else ""  # a graph file has only edges
    assert parse_edges(run_command(f"convert {name}")[1]) == f"a-t1=2 a-t2=3 b-j1=4 b-t1=1{zero_pair}"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("trade.csv --reweight rca", "--weight value"),
        ("trade.csv --weight value --no-weight", "--weight cannot be combined with --no-weight"),
        ("papers.csv --explode ; --explode |", "A repeated --explode takes COLUMN=TEXT"),
        ("sales.csv --min-edge-weight nan", "--min-edge-weight must be a finite number"),
        ("sales.csv --select-nodes a", "takes a side and an id or a file"),
        ("sales.csv --select-nodes item=t9", "no item 't9'"),
        ("sales.csv --drop-nodes item=users.txt", "No line of users.txt"),
        ("sales.csv --merge-nodes item=kind", "--right-attributes"),
        ("sales.csv --merge-nodes item=synonyms.csv -o synonyms.csv", "input"),
    ],
)
def test_invalid_steps_report_the_cause(run_command, arguments, message):
    exit_code, output, stderr = run_command(f"convert {arguments}")
    assert (exit_code, output) == (1, "")
    assert message in stderr


def test_test_set_gets_merges_but_not_thresholds_on_new_weights(run_command, tmp_path):
    (tmp_path / "later.csv").write_text("user,item,kind,weight\na,j2,jam,0.1\na,j3,jam,0.1\n")
    steps = "--right-attributes kind --merge-nodes item=kind --reweight share --min-edge-weight 0.5"
    exit_code, _, stderr = run_command(f"evaluate sales.csv --test later.csv {steps}")
    assert exit_code == 0, stderr
    assert "Training on 2 edges, and testing the top 20 on 1." in stderr


def test_world_trade_proximity_matches_the_published_edge_count(run_command, data):
    steps = "--weight 3 --reweight rca --min-edge-weight 1"
    line = f"project {data}/world_trade/exports.csv {steps} --onto right -m proximity -o out.parquet"
    assert "304,681" in run_command(line)[2]


@pytest.mark.parametrize(("relation", "expected"), [("1", "a-x=1"), ("no", "a-y=1")])
def test_relation_option_reaches_the_reader(run_command, tmp_path, relation, expected):
    vertices = '*Network votes\n*Vertices 3 1\n1 "a"\n2 "x"\n3 "y"\n'
    (tmp_path / "votes.net").write_text(vertices + '*Edges :1 "yes"\n1 2\n*Edges :2 "no"\n1 3\n')
    assert parse_edges(run_command(f"convert votes.net --network 1 --relation {relation}")[1]) == expected

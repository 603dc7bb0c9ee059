"""`twomode backbone`."""

import io

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import twomode as tm


@pytest.fixture
def run_backbone(run_cli):
    return lambda options: run_cli(f"backbone visits.csv --onto customer {options}")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--model hypergeometric --signed", {"model": "hypergeometric", "signed": True}),
        ("--model fdsm --trials 50 --seed 3", {"model": "fdsm", "trials": 50, "seed": 3}),
        (
            "--model disparity -m shared**a --param a=2",
            {"model": "disparity", "measure": "shared**a", "params": {"a": 2}},
        ),
    ],
)
def test_backbone_equals_the_library_result(run_backbone, flags, options):
    exit_code, stdout, stderr = run_backbone(f"--alpha 0.4 --correction none {flags}")
    expected = tm.backbone(tm.read("visits.csv"), "customer", alpha=0.4, correction="none", **options)
    assert exit_code == 0 and expected.n_edges and expected.describe() in stderr
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(stdout)), expected.to_pandas(), check_dtype=False)


def test_graph_file_contains_p_values(run_backbone):
    assert run_backbone("--model hypergeometric --correction none -o kept.graphml")[0] == 0
    network = nx.read_graphml("kept.graphml")
    assert len(network) == 10
    assert np.isclose(min(p for *_, p in network.edges(data="p_value")), 1 / 30)


def test_empty_backbone_prints_a_header_and_one_explanation(run_backbone):
    exit_code, stdout, stderr = run_backbone("")
    assert exit_code == 0 and stdout.strip() == "source,target,weight,p_value,q_value"
    assert stderr.count("The smallest p-value") == 1


def test_too_few_trials_is_an_error(run_backbone):
    exit_code, stdout, stderr = run_backbone("--model fdsm --correction holm --trials 100")
    assert (exit_code, stdout) == (1, "") and "at least 899 trials" in stderr


def test_output_cannot_overwrite_the_input(run_backbone):
    assert run_backbone("-o visits.csv")[0] == 1
    with pytest.raises(tm.InputError, match="it is an input"):
        tm.backbone(tm.read("visits.csv"), "customer", alpha=1).write("visits.csv")

"""The search for settings."""

import pytest
from pandas.testing import assert_frame_equal

import twomode as tm

GRAPH = tm.datasets.random(200, 80, 2_000, weighted=True)


@pytest.mark.parametrize("method", ["item", "user", "multihop", "popular"])
def test_tune_does_not_lower_the_metric_and_refits_on_all_edges(method):
    r = tm.tune(GRAPH, method, n=5, metric="recall", seed=2)
    train, validation = tm.split(GRAPH, 0.1, seed=2)
    tuned, baseline = (
        tm.evaluate(model, validation, n=5)["recall"]
        for model in (tm.Recommender(train, **r.settings), tm.Recommender(train, method))
    )
    assert baseline <= tuned <= r.trials["recall"].max() + 1e-12
    assert r.graph is GRAPH and len(r.trials) > 1
    assert_frame_equal(r.recommend(), tm.Recommender(GRAPH, **r.settings).recommend())


def test_tune_requires_a_significant_gain():
    # Random edges follow popularity alone, so the less it is discounted, the better.
    g = tm.datasets.random(1_000, 200, 12_000)
    assert tm.tune(g, measure="rp3beta", top_k=50, params={"alpha": 1}).settings["params"]["beta"] < 0.5
    # Here there is nothing to find.
    g = tm.datasets.random(300, 200, 6_000, skew=0)
    r = tm.tune(g, measure="cosine")
    assert r.settings["top_k"] == 200 and len(r.trials) > 1


def test_seed_determines_the_search():
    assert_frame_equal(*(tm.tune(GRAPH, sample=30, seed=1).trials for _ in range(2)))


def test_given_settings_stay_fixed():
    r = tm.tune(GRAPH, top_k=None, params={"beta": 0.33}, weighting="log")
    assert (r.settings["top_k"], r.settings["params"]["beta"], r.settings["weighting"]) == (None, 0.33, "log")
    assert list(r.trials.columns[:3]) == ["shrink", "alpha", "recall"]


def test_tune_accepts_a_custom_grid():
    # Random edges follow popularity alone, so the less it is discounted, the better.
    r = tm.tune(GRAPH, measure="shared / deg_v ** p", params={"p": 1}, grid={"p": [3, 0, 2]})
    assert r.settings["params"] == {"p": 0} and sorted(r.trials["p"]) == [0, 2, 3]
    assert tm.tune(GRAPH, grid={"measure": ["lift", "count"]}).settings["measure"] == "count"


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"grid": {"topk": [1]}}, "Did you mean 'top_k'"),
        ({"grid": {"top_k": 5}}, "list of values"),
        ({"metric": "auc"}, "metric must be one of"),
        ({"colour": 1}, "has no colour"),
        ({"validation": 2.5}, "between 0 and 1"),
    ],
)
def test_tune_rejects_invalid_arguments(keywords, message):
    with pytest.raises(tm.InputError, match=message):
        tm.tune(GRAPH, **keywords)


def test_tune_rejects_too_few_edges():
    with pytest.raises(tm.InputError, match="too few edges"):
        tm.tune(tm.Bipartite.from_edges([("a", "x")]))


def test_tune_accepts_an_explicit_validation_split():
    earlier, later = tm.split(GRAPH, 0.5, seed=9)
    r = tm.tune(GRAPH, validation=(earlier, later), grid={"top_k": [3]})
    assert r.trials["ndcg"][0] == pytest.approx(tm.evaluate(tm.Recommender(earlier, top_k=3), later)["ndcg"])


def test_tune_rejects_a_three_part_validation():
    g = tm.datasets.shoppers()
    with pytest.raises(tm.InputError, match="a share, or two graphs"):
        tm.tune(g, validation=tm.split(g, validation=0.3))

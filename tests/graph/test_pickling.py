"""Every result pickles and deep-copies after use, at a size where id lookups keep caches."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import twomode as tm
from twomode.graph import get_side

USER, ITEM = "u000", "i000"


def lookup_graph(graph):
    return (
        graph.select_nodes("user", USER).to_pandas(),
        graph.positive.degrees("item"),
        get_side(graph, "item").nodes.find_indices([ITEM]),
    )


def lookup_neighbors(result):
    return result.neighbors(USER), result.to_pandas()


def lookup_recommendations(model):
    return model.recommend(USER), model.recommend_for([ITEM]), model.explain(USER, "i005")


CASES = {
    "graph": (lambda graph: graph, lookup_graph),
    "projection": (lambda graph: tm.project(graph, "user", "jaccard", via=True), lookup_neighbors),
    "function": (lambda graph: tm.project(graph, "user", lambda pair: pair.shared), lookup_neighbors),
    "backbone": (lambda graph: tm.backbone(graph, "user", correction="none"), lookup_neighbors),
    "estimate": (lambda graph: tm.estimate(graph, "user"), lambda result: [str(result)]),
    "explanation": (lambda graph: tm.explain(graph, USER, "u001", "user"), lambda result: [str(result)]),
    "embedding": (
        lambda graph: tm.embed(graph, "user", dim=4),
        lambda result: [result.similar(USER), result.other.vector(ITEM)],
    ),
    "walks": (lambda graph: tm.walks(graph, walk_length=3), lambda result: [next(iter(result))]),
    "tuned": (lambda graph: tm.tune(graph, method="popular"), lambda model: [model.recommend(USER)]),
    **{
        method: (lambda graph, method=method: tm.Recommender(graph, method=method), lookup_recommendations)
        for method in ("item", "user", "multihop", "popular")
    },
}


@pytest.mark.parametrize("name", CASES)
def test_result_survives_pickle_and_deepcopy(name):
    users, offsets = np.divmod(np.arange(1_800), 3)
    table = pd.DataFrame(
        {
            "user": [f"u{user:03}" for user in users],
            "item": [f"i{item:03}" for item in (users + offsets) % 600],
        }
    )
    build, lookup = CASES[name]
    result = build(tm.read(table))
    expected = list(map(str, lookup(result)))
    for clone in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert list(map(str, lookup(clone))) == expected

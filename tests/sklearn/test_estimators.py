import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import DBSCAN
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from twomode.sklearn import BipartiteEmbedder, NeighborsTransformer

RNG = np.random.default_rng(0)
LABELS = np.arange(200) % 2
SAMPLES = (RNG.random((200, 60)) < np.where(LABELS[:, None] == np.arange(60) % 2, 0.4, 0.03)) * RNG.random(
    (200, 60)
)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", [BipartiteEmbedder(), NeighborsTransformer()], ids=repr)
def test_estimator_passes_the_checks_of_scikit_learn(estimator):
    statuses = {check["check_name"]: check["status"] for check in check_estimator(estimator)}
    assert statuses["check_transformer_general"] == "passed"


@pytest.mark.parametrize(("measure", "metric"), [("weighted_cosine", "cosine"), ("jaccard", "jaccard")])
def test_distances_equal_scipy(measure, metric):
    train, test = SAMPLES[:150], SAMPLES[150:]
    graph = NeighborsTransformer(4, measure=measure).fit(train).transform(test)
    expected = cdist(test, train, metric) if metric == "cosine" else cdist(test > 0, train > 0, metric)
    np.testing.assert_allclose(graph.data.reshape(50, 5), np.sort(expected)[:, :5], atol=1e-12)
    np.testing.assert_allclose(graph.data, expected[np.repeat(np.arange(50), 5), graph.indices], atol=1e-12)


def test_short_rows_are_padded_with_distinct_samples():
    graph = NeighborsTransformer(2, measure="newman").fit(np.eye(4)).transform([[0, 1, 0, 0], [0, 0, 0, 0]])
    assert graph.indices.tolist() == [1, 0, 2, 0, 1, 2]
    assert graph.data.tolist() == [0.5, 1, 1, 1, 1, 1]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "steps",
    [
        (BipartiteEmbedder(8), LogisticRegression()),
        (NeighborsTransformer(measure="sum(min(w_u, w_v))"), KNeighborsClassifier(metric="precomputed")),
    ],
)
def test_pipeline_classifies_unseen_samples(steps):
    assert make_pipeline(*steps).fit(SAMPLES[:150], LABELS[:150]).score(SAMPLES[150:], LABELS[150:]) > 0.95


def test_dbscan_on_the_graph_equals_dbscan_on_cosine_distances():
    expected = DBSCAN(0.4, min_samples=3, metric="cosine").fit_predict(SAMPLES)
    pipeline = make_pipeline(NeighborsTransformer(30), DBSCAN(0.4, min_samples=3, metric="precomputed"))
    assert expected.max() >= 1
    np.testing.assert_array_equal(pipeline.fit_predict(SAMPLES), expected)

"""The hybrid method on generated shops, where the right ranking is known."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm
from twomode.recommender.models.hybrid import features
from twomode.recommender.models.hybrid.recency import Recency, has_user_clocks
from twomode.recommender.models.hybrid.signals import LowRankSignal
from twomode.recommender.models.hybrid.validation import split_for_validation


def read_rows(rows):
    return tm.read(rows, left="user", right="item", time="time")


def generate_orders(user_count=400, item_count=300):
    """Grocery orders, numbered for each user. The staples come from the user's segment, and drift."""
    rng, rows = np.random.default_rng(0), []
    for user in range(user_count):
        segment = np.arange(user % 5, item_count, 5)
        staples = rng.choice(segment, 8)
        for order in range(1, rng.integers(5, 20)):
            staples = np.where(rng.random(8) < 0.15, rng.choice(segment, 8), staples)
            items = {*staples[rng.random(8) < 0.6], rng.integers(item_count)}
            rows += [(user, item, order) for item in items]
    return pd.DataFrame(rows, columns=["user", "item", "time"])


def generate_releases():
    """Views of films that are popular for about two weeks after their release."""
    rng = np.random.default_rng(0)
    days = rng.uniform(0, 300, 8_000)
    films = ((days - rng.exponential(10, len(days))) // 2).astype(int)
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    rows = pd.DataFrame({"user": rng.integers(500, size=len(days)), "item": films, "time": dates})
    return rows.drop_duplicates(["user", "item"])


@pytest.fixture(scope="module")
def orders():
    rows = generate_orders()
    is_last = rows["time"] == rows.groupby("user")["time"].transform("max")
    return read_rows(rows[~is_last]), read_rows(rows[is_last])


@pytest.fixture(scope="module", params=["filter", "stored filter and low rank"])
def r(request, orders):
    if request.param == "filter":
        return tm.Recommender(orders[0])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(features, "_MAX_REQUEST_COST", 0)
        return tm.Recommender(orders[0], params={"rank": 8})


def test_hybrid_beats_item_knn_and_buy_again_on_numbered_orders(r, orders):
    train, test = orders
    buy_again = train.to_pandas().sort_values("weight", ascending=False, kind="stable")[["user", "item"]]
    buy_again["rank"] = buy_again.groupby("user").cumcount() + 1
    hybrid, *baselines = (
        tm.evaluate(model, test, n=10, exclude_seen=False, **keywords)["ndcg"]
        for model, keywords in [(r, {}), (tm.Recommender(train, "item"), {}), (buy_again, {"train": train})]
    )
    assert hybrid > 1.1 * max(baselines)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_single_requests_equal_the_batch(r, backend):
    table = r.recommend(range(20))
    with tm.config_context(backend=backend):
        entries = pd.DataFrame([entry for user in range(20) for entry in r.recommend_list(user)])
    assert entries["item"].tolist() == table["item"].tolist()
    assert entries["score"].tolist() == pytest.approx(table["score"].tolist(), rel=1e-6)


def test_contributions_sum_to_fitted_scores(r):
    for row in pd.concat([r.recommend([3, 4], 3), r.recommend([3, 4], 3, exclude_seen=False)]).itertuples():
        assert r.explain(row.user, row.item)["contribution"].sum() == pytest.approx(row.score, rel=1e-5)
    for row in r.recommend_for({5: 3, 10: 1}, 4, exclude_seen=False).itertuples():
        total = r.explain_for({5: 3, 10: 1}, row.item)["contribution"].sum()
        assert total == pytest.approx(row.score, rel=1e-5)


def test_reasons_count_purchases_and_name_the_largest_contributor(r, orders):
    counts = orders[0].to_pandas().set_index(["user", "item"])["weight"]
    top = r.recommend(7, 1, exclude_seen=False, reasons=True).iloc[0]
    assert top["reason"] == f"bought {counts[7, top['item']]:.0f} times"
    assert top["reason"] in r.explain(7, top["item"])["reason"].tolist()
    table = r.recommend(range(4), 4, reasons=True)
    assert table["reason"].notna().all()
    for row in table.dropna(subset="because").itertuples():
        assert row.because == r.explain(row.user, row.item)["item"].dropna().iloc[0]


def test_fitted_model_is_deterministic_and_survives_saving(orders, tmp_path):
    r = tm.Recommender(orders[0], threads=1)
    expected = r.recommend(exclude_seen=False)
    r.save(tmp_path / "model")
    for other in (
        tm.Recommender(orders[0], **r.settings, threads=3),
        tm.Recommender.load(tmp_path / "model"),
    ):
        assert_frame_equal(other.recommend(exclude_seen=False), expected, check_exact=True)
    assert_frame_equal(r.recommend(0, exclude_seen=False), expected[:10], rtol=1e-12)


def test_hybrid_follows_recent_popularity():
    train, test = tm.split(read_rows(generate_releases()), test=0.03)
    r = tm.Recommender(train)
    hybrid, item = (tm.evaluate(model, test, n=10)["ndcg"] for model in (r, tm.Recommender(train, "item")))
    assert hybrid > 3 * item
    assert set(r.recommend_for([], reasons=True)["reason"]) == {"popular this week"}


def test_validation_holds_out_each_users_last_order(orders):
    assert has_user_clocks(orders[0].events) and not has_user_clocks(read_rows(generate_releases()).events)
    events = orders[0].events
    rows = pd.DataFrame({"user": events.left_indices, "item": events.right_indices, "time": events.times})
    last_order = rows[rows["user"] == 0].query("time == time.max()")
    train, _, targets, _ = split_for_validation(orders[0])
    assert targets.slice_rows(0, 1).indices.tolist() == sorted(last_order["item"])
    assert train.events.times[train.events.left_indices == 0].max() == last_order["time"].iloc[0] - 1


@pytest.mark.parametrize("times", ["constant", "one for each user"])
def test_degenerate_times_fall_back_to_random_validation(times):
    rows = generate_orders(200).assign(time=lambda rows: 1 if times == "constant" else rows["user"])
    assert len(tm.Recommender(read_rows(rows)).recommend(n=5)) == 200 * 5


def test_low_rank_signal_matches_a_dense_svd():
    g = tm.datasets.random(40, 30, 400)
    a = g.to_scipy().toarray()
    scales = np.sqrt(a.sum(0).clip(1))
    vectors = np.linalg.svd(a / np.sqrt(a.sum(1, keepdims=True).clip(1)) / scales)[2][:5]
    expected = a / scales @ vectors.T @ vectors * scales
    assert np.allclose(LowRankSignal(g, 5, 1).compute_scores(g.biadjacency), expected, atol=1e-4)


def test_tune_enables_more_hops_and_keeps_fixed_params():
    r = tm.tune(tm.datasets.random(60, 40, 600), "hybrid", params={"rank": 4})
    assert r.settings["params"] == {"hops": 8, "rank": 4} and len(r.trials) == 1


@pytest.mark.parametrize(
    ("params", "message"), [({"hop": 1}, "Did you mean 'hops'"), ({"rank": 1.5}, "rank must be an integer")]
)
def test_invalid_params_raise(params, message):
    with pytest.raises(tm.InputError, match=message):
        tm.Recommender(tm.datasets.toy(), "hybrid", params=params)


def test_a_partial_return_does_not_count_as_a_recent_purchase():
    rows = {"user": ["a"] * 4, "item": list("xyxz"), "quantity": [3, 2, -1, 1], "day": [0, 0, 9, 9]}
    g = tm.read(rows, left="user", right="item", weight="quantity", time="day")
    recency = Recency(g, "log")
    for values in (
        recency.decay_confidence(0.25, by_user=False).values,
        recency.compute_purchase_rates(0.25),
    ):
        assert values[0] == pytest.approx(values[1])

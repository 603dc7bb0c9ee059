"""Models beside their baselines, for known and new users."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import twomode as tm

pytestmark = pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")

ROWS = [
    *((user, "classic", 0) for user in "abc"),
    *(("a", "milk", day) for day in (1, 2, 3)),
    *(("a", "jam", 50), ("d", "trend", 99), ("e", "trend", 100)),
    *(("a", "milk", 200), ("b", "trend", 200), ("newcomer", "trend", 200)),
]
SALES = tm.read(pd.DataFrame(ROWS, columns=["user", "item", "day"]), time="day")


def get_recalls(**keywords):
    table = tm.compare_recommenders(SALES, n=1, cutoff=200, methods=(), **keywords)
    return table.set_index(["method", "users"])["recall"].to_dict()


def test_baselines_for_new_items():
    expected = {("popular", "known"): 1, ("recent popular", "known"): 1, ("cold start", "new"): 1}
    assert get_recalls() == expected


def test_baselines_with_repeats():
    assert get_recalls(exclude_seen=False) == {
        ("popular", "known"): 0,
        ("recent popular", "known"): 0.5,
        ("buy again", "known"): 0.5,
        ("cold start", "new"): 1,
    }


@pytest.mark.parametrize(("user", "expected"), [("newcomer", 0), ("somebody else", 1)])
def test_a_table_gets_the_cold_start_only_where_it_has_no_list(user, expected):
    table = pd.DataFrame({"user": ["b", user], "item": ["trend", "jam"]})
    recalls = get_recalls(others={"vendor": table})
    assert (recalls["vendor", "known"], recalls["vendor", "new"]) == (1, expected)


def test_other_systems_need_a_fixed_split():
    with pytest.raises(tm.InputError, match="may have trained on"):
        tm.compare_recommenders(SALES, others={"vendor": pd.DataFrame()})
    with pytest.raises(tm.InputError, match="fitted on another graph"):
        tm.compare_recommenders(SALES, cutoff=200, others={"all rows": tm.Recommender(SALES, "popular")})


def test_intervals_match_scipy():
    train, test = tm.split(tm.datasets.random(80, 30, 600))
    lists = tm.Recommender(train, "item").recommend(n=5).groupby("user")["item"].agg(set)
    relevant = test.to_pandas().groupby("left")["right"].agg(set)
    recalls = [len(items & lists[user]) / len(items) for user, items in relevant.items()]
    row = tm.compare_recommenders(train, test, n=5, methods="item").iloc[0]
    assert row["user_count"] == len(recalls)
    expected = stats.ttest_1samp(recalls, 0).confidence_interval()
    np.testing.assert_allclose([row["recall_low"], row["recall_high"]], expected)


def test_the_transform_sees_only_training_rows():
    periods = []

    def record_period(train):
        periods.append(train.period)
        return train

    tm.compare_recommenders(SALES, cutoff=200, methods=["popular"], transform=record_period, tune=True)
    assert periods == [(0, 100), (0, 99)]

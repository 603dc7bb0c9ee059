"""`twomode evaluate` with times, and with another system's recommendations."""

import io

import pandas as pd
import pytest

import twomode as tm

pytestmark = pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")


@pytest.fixture
def sales(run_cli):
    rows = tm.datasets.random(20, 30, 300).to_pandas().iloc[:, :2].sample(frac=1, random_state=0)
    rows.assign(day=range(300)).to_csv("sales.csv", index=False)
    return tm.read("sales.csv", time="day")


def run_evaluate(run_cli, arguments):
    exit_code, stdout, stderr = run_cli(f"evaluate sales.csv --time day --method item -n 5 {arguments}")
    assert exit_code == 0, stderr
    return pd.read_csv(io.StringIO(stdout))


def test_windows_precede_the_split_and_decay_follows_it(run_cli, sales):
    table = run_evaluate(run_cli, "--half-life 50 --min-degree right=3 --until 250")
    train, test = tm.split(sales.select_window(end=250))
    model = tm.Recommender(train.decay_weights(50).filter("right", min_degree=3), "item")
    assert table.loc[0, "recall":"coverage"].to_dict() == pytest.approx(tm.evaluate(model, test, 5))


def test_recommendations_file_is_scored_beside_the_models(run_cli, sales):
    tm.Recommender(sales.select_window(end=240), "item").recommend(n=5).to_csv("lists.csv", index=False)
    table = run_evaluate(run_cli, "--cutoff 240 --recommendations lists.csv").set_index("method")
    assert table.index.tolist() == ["lists.csv", "item", "popular", "recent popular"]
    assert table.loc["lists.csv", "ndcg"] == table.loc["item", "ndcg"] > 0


@pytest.mark.filterwarnings("default::twomode.TwomodeWarning")
def test_saved_model_reports_test_rows_that_it_was_fitted_on(run_cli, sales):
    def evaluate_from(day):
        pd.read_csv("sales.csv")[day:].to_csv("later.csv", index=False)
        return run_cli("evaluate --model shop.twomode --test later.csv --include-seen")

    run_cli("recommend sales.csv --time day --until 200 --method item --save shop.twomode")
    assert (result := evaluate_from(200)).exit_code == 0 and "also" not in result.stderr
    assert (result := evaluate_from(190)).exit_code == 0 and "10 of 110 test rows are also" in result.stderr
    assert (result := evaluate_from(50)).exit_code == 1 and "150 of 250 test rows are also" in result.stderr
    run_cli("recommend sales.csv --save shop.twomode")
    assert "Every test edge is also a training edge" in evaluate_from(200).stderr


def test_tuning_a_hybrid_claims_no_gain_without_a_comparison(run_cli, sales):
    stderr = run_cli("recommend sales.csv --time day --method hybrid --weighting binary --tune -n 1").stderr
    assert "sets hops=8" in stderr and "no other settings" in stderr and "found better" not in stderr


@pytest.mark.parametrize("row", ["me,jam,many,3", "me,jam,1,soon"])
def test_invalid_value_in_a_saved_models_test_column_is_an_error(run_cli, tmp_path, row):
    (tmp_path / "old.csv").write_text("user,item,n,day\nme,tea,1,1\nann,tea,2,1\nann,jam,1,2\n")
    (tmp_path / "new.csv").write_text(f"user,item,n,day\nann,nuts,-1,3\n{row}\n")
    run_cli("recommend old.csv --weight n --time day --method item --save shop.twomode")
    result = run_cli("evaluate --model shop.twomode --test new.csv")
    assert result.exit_code == 1 and ("many" if "many" in row else "soon") in result.stderr

"""`twomode recommend` and `twomode evaluate`."""

import io

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import twomode as tm
from twomode.model_selection.ground_truth import build_ground_truth


@pytest.fixture
def run_command(run_cli):
    """Run a command line beside the example files. Return its table, or None, and its standard error."""
    sales = tm.datasets.random(60, 30, 500, weighted=True).to_pandas().sample(frac=1, random_state=0)
    sales = sales.assign(day=pd.date_range("2024-01-01", periods=500))
    sales.to_csv("sales.csv", index=False)
    sales.to_parquet("sales.parquet")

    def run_command(line, *arguments, expected_exit_code=0):
        exit_code, stdout, stderr = run_cli(line, *arguments)
        assert exit_code == expected_exit_code, stderr
        return pd.read_csv(io.StringIO(stdout)) if stdout else None, stderr

    return run_command


def approximate_metrics(table, row=0):
    return pytest.approx(table.loc[row, "recall":"coverage"].to_dict())


def test_recommend_defaults_to_all_users(run_command):
    assert_frame_equal(
        run_command("recommend visits.csv")[0], tm.Recommender(tm.read("visits.csv")).recommend()
    )


def test_every_model_option_reaches_the_model(run_command):
    table, _ = run_command(
        "recommend visits.csv --weight weight --user Mason --user Ava -n 2 --method user --measure rp3beta "
        "--param beta=0.1 --top-k all --min-shared 2 --weighting log --include-seen --no-normalize"
    )
    recommender = tm.Recommender(
        tm.datasets.shoppers(),
        "user",
        "rp3beta",
        params={"beta": 0.1},
        top_k=None,
        min_shared=2,
        normalize=False,
        weighting="log",
    )
    assert_frame_equal(table, recommender.recommend(["Mason", "Ava"], 2, exclude_seen=False))


def test_basket_warns_about_an_unknown_item(run_command):
    table, stderr = run_command("recommend visits.csv --basket Bookstores --basket Bokstores --fallback")
    assert_frame_equal(
        table, tm.Recommender(tm.read("visits.csv")).recommend_for("Bookstores", fallback=True)
    )
    assert "'Bokstores'" in stderr


def test_typed_ids_and_candidates(run_command, tmp_path):
    (tmp_path / "stock.txt").write_text("3\n17\n21\n")
    table, _ = run_command("recommend sales.parquet --user 7 --candidates stock.txt --include-seen")
    assert set(table["user"]) == {7} and set(table["item"]) == {3, 17, 21}


@pytest.mark.parametrize("query", ["--user Ava", "--basket Bookstores --basket Clothing"])
def test_save_serve_and_explain(run_command, query):
    assert run_command("recommend visits.csv --save shop.twomode")[0] is None
    served, _ = run_command(f"recommend --model shop.twomode {query}")
    assert_frame_equal(served, run_command(f"recommend visits.csv {query}")[0])
    reasons, _ = run_command(f"recommend --model shop.twomode {query} --why", served["item"][0])
    assert reasons["contribution"].sum() == pytest.approx(served["score"][0])


def test_tune_equals_the_library_result(run_command):
    table, stderr = run_command("recommend sales.parquet --tune -n 5 --seed 3")
    recommender = tm.tune(tm.read("sales.parquet"), n=5, seed=3)
    assert_frame_equal(table, recommender.recommend(n=5))
    assert recommender.description in stderr


def test_evaluate_compares_measures_with_popularity(run_command):
    table, _ = run_command("evaluate sales.csv -n 5 --seed 4 --test 0.3")
    assert list(table["measure"].fillna(table["method"])) == ["default", "cosine", "jaccard", "popular"]
    train, test = tm.split("sales.csv", 0.3, seed=4)
    assert tm.evaluate(tm.Recommender(train, measure="jaccard"), test, 5) == approximate_metrics(table, 2)


def test_each_model_takes_the_options_that_it_has(run_command):
    table, _ = run_command(
        "evaluate sales.csv --method user --method multihop -m cosine -m rp3beta --param beta=0.3 -k 7"
    )
    assert list(table["method"]) == ["user", "user", "multihop", "popular"]
    assert list(table["settings"][:2]) == ["top_k=7", "alpha=1, beta=0.3, top_k=7"]
    assert "beta=0.3" in table["settings"][2]


def test_test_file_does_not_leak_into_tuning(run_command):
    train, test = tm.split("sales.csv")
    train.to_pandas().to_csv("train.csv", index=False)
    test.to_pandas().to_csv("test.csv", index=False)
    table, _ = run_command("evaluate train.csv --test test.csv --method item --tune -n 5")
    assert tm.evaluate(tm.tune(tm.read("train.csv"), n=5), test, 5) == approximate_metrics(table)


@pytest.mark.filterwarnings("ignore::twomode.TwomodeWarning")
@pytest.mark.parametrize("by_time", [{}, {"time": "day", "cutoff": "2025-01-01"}])
def test_reweighting_does_not_see_the_test_edges(run_command, by_time):
    flags = [f"--{name}={value}" for name, value in by_time.items()]
    table, _ = run_command(
        "evaluate sales.csv --weight weight --reweight tfidf --weighting raw -m dot -n 5", *flags
    )
    train, test = tm.split("sales.csv", weight="weight", **by_time)
    recommender = tm.Recommender(train.reweight("tfidf"), measure="dot", weighting="raw")
    assert tm.evaluate(recommender, test, 5) == approximate_metrics(table)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("recommend", "Name a file"),
        ("recommend visits.csv --user Sofia", "Did you mean 'Sophia'"),
        ("recommend visits.csv --user Ava --basket Bookstores", "--user cannot be combined with --basket"),
        ("recommend visits.csv --why Bookstores", "add one --user"),
        ("recommend visits.csv --top-k many", "integer or all"),
        ("recommend visits.csv --save visits.csv", "is an input"),
        ("recommend visits.csv --save out.csv -o out.csv", "same file"),
        ("recommend --model visits.csv", "not a twomode model"),
        ("recommend --model m --measure cosine", "already fitted"),
        ("recommend --model m --basket tea jam", "--basket A --basket B"),
        ("recommend visits.csv --model user", "--method user?"),
        ("evaluate visits.csv --model multihop", "--method multihop?"),
        ("evaluate", "Name a file"),
        ("evaluate --model m", "--test FILE"),
        ("evaluate visits.csv --model m --test sales.csv", "reads no FILE"),
        ("evaluate --model m --test sales.csv -k 5", "already fitted"),
        ("evaluate --model visits.csv --test sales.csv", "not a twomode model"),
        ("evaluate --model visits.csv --test sales.csv -o visits.csv", "is an input"),
        ("evaluate visits.csv --test 1.5", "between 0 and 1"),
        ("evaluate visits.csv --test visits.csv", "Every test edge"),
        ("evaluate visits.csv --test sales.csv -o sales.csv", "is an input"),
        (
            "evaluate sales.csv --test sales.csv --time day --cutoff 2024-02-01",
            "cannot be combined with --cutoff",
        ),
        ("evaluate visits.csv --param gamma=1", "'gamma'"),
        ("evaluate visits.csv --method multihop -m cosine", "'measure'"),
    ],
)
def test_invalid_arguments_report_the_cause(run_command, line, message):
    assert message in run_command(line, expected_exit_code=1)[1]


def test_weight_option_affects_the_ranking(run_command, tmp_path):
    rows = "user,item,n\nme,tea,1\nme,beer,20\na,tea,1\na,cake,1\nb,beer,1\nb,nuts,1\n"
    (tmp_path / "bar.csv").write_text(rows)
    assert list(run_command("recommend bar.csv --user me")[0]["item"]) == ["cake", "nuts"]
    table, stderr = run_command("recommend bar.csv --user me --weight n --reasons")
    assert list(table["item"]) == ["nuts", "cake"] and list(table["because"]) == ["beer", "tea"]
    assert "Note" not in stderr
    assert "--weighting log" in run_command("recommend bar.csv --weight n --method user")[1]


@pytest.fixture
def validations(monkeypatch):
    """The training graph, the validation graph and `exclude_seen` of each call to `tm.tune`."""
    calls = []

    def record_call(*arguments, **keywords):
        calls.append(arguments)
        return build_ground_truth(*arguments, **keywords)

    monkeypatch.setattr("twomode.model_selection.tuning.build_ground_truth", record_call)
    return calls


@pytest.mark.parametrize(("command", "rows"), [("evaluate --method item", 400), ("recommend", 500)])
def test_tuning_by_time_validates_on_the_latest_training_rows(run_command, validations, command, rows):
    run_command(f"{command} sales.csv --time day --tune --include-seen")
    sales, split_index = pd.read_csv("sales.csv", dtype=str), rows * 9 // 10
    [(train, validation, exclude_seen)] = validations
    for graph, part in ((train, sales[:split_index]), (validation, sales[split_index:rows])):
        assert_frame_equal(graph.to_pandas(), tm.read(part).to_pandas())
    assert not exclude_seen


@pytest.mark.parametrize("columns", [["user", "item"], ["weight", "item", "user"]])
@pytest.mark.parametrize("settings", [{}, {"method": "multihop"}, {"measure": lambda pair: pair.shared}])
def test_evaluate_a_saved_model(run_command, settings, columns):
    sales = pd.read_parquet("sales.parquet").set_axis(["user", "item", "weight", "day"], axis=1)
    train, test = tm.split(sales)  # its ids are numbers, and a CSV's are text
    recommender = tm.Recommender(train, **settings)
    recommender.save("m.twomode")
    test.to_pandas().assign(weight=1)[columns].to_csv("test.csv", index=False)
    table, _ = run_command("evaluate --model m.twomode --test test.csv -n 5")
    assert list(table["method"]) == [recommender.settings["method"], "popular"] and table["recall"].all()
    assert tm.evaluate(recommender, test, 5) == approximate_metrics(table)
    assert tm.evaluate(tm.Recommender(train, "popular"), test, 5) == approximate_metrics(table, 1)


def test_test_file_may_have_other_column_names(run_command):
    train, test = tm.split("visits.csv")
    tm.Recommender(train).save("m.twomode")
    test.to_pandas().iloc[:, :2].set_axis(["who", "where"], axis=1).to_csv("test.csv", index=False)
    assert tm.evaluate(tm.Recommender(train), test) == approximate_metrics(
        run_command("evaluate --model m.twomode --test test.csv")[0]
    )


def test_evaluate_among_candidates(run_command, tmp_path):
    (tmp_path / "stock.txt").write_text("3\n17\n21\n")
    train, test = tm.split("sales.parquet")
    table, _ = run_command("evaluate sales.parquet --candidates stock.txt")
    assert tm.evaluate(tm.Recommender(train), test, candidates=[3, 17, 21]) == approximate_metrics(table)


def test_basket_of_only_unknown_items_gives_an_empty_table(run_command):
    table, stderr = run_command("recommend visits.csv --basket Nowhere")
    assert table.empty and "'Nowhere'" in stderr


def test_test_fraction_can_be_a_percentage(run_command):
    assert_frame_equal(
        run_command("evaluate sales.csv --test 25%")[0], run_command("evaluate sales.csv --test 0.25")[0]
    )


def test_saved_model_as_input_file_suggests_the_model_option(run_command):
    run_command("recommend visits.csv --save shop.twomode")
    assert "--model shop.twomode" in run_command("recommend shop.twomode --user Ava", expected_exit_code=1)[1]


def test_tuning_reports_the_outcome_of_each_model(run_command):
    stderr = run_command("evaluate visits.csv --tune -m cosine -m jaccard")[1]
    trials = len(tm.tune(tm.split(tm.read("visits.csv"))[0], measure="cosine").trials)
    assert f"Tuning item (cosine) tried {trials} sets of settings, and none beat the first" in stderr
    assert stderr.count("Tuning") == 2


def test_save_does_not_replace_a_data_file(run_command, tmp_path):
    content = (tmp_path / "sales.csv").read_bytes()
    _, messages = run_command("recommend --save sales.csv visits.csv", expected_exit_code=1)
    assert "not a twomode model" in messages
    assert "Read " not in messages
    assert (tmp_path / "sales.csv").read_bytes() == content


def test_saved_model_is_evaluated_with_its_weight_column(run_command, tmp_path):
    (tmp_path / "old.csv").write_text("user,item,n\nme,tea,1\nann,tea,2\nann,jam,1\nbo,nuts,3\n")
    (tmp_path / "new.csv").write_text("user,item,n\nme,jam,1\nme,nuts,-1\n")
    run_command("recommend old.csv --weight n --save weighted.twomode")
    command = "evaluate --model weighted.twomode --test new.csv"
    assert run_command(command)[0]["recall"][0] == 1  # the returned item is not relevant
    assert run_command(f"{command} --no-weight")[0]["recall"][0] == 0.5

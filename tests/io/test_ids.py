"""Cells as ids: lists, letter case, numbers written as floats, and unusual types."""

import json
from collections import Counter
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import twomode as tm
from twomode.io import arrays
from twomode.io.arrays import concatenate_columns

pytestmark = pytest.mark.filterwarnings("error")

NAMES = ["Ames, A.", "Bell, B.", "Cole, C.", "Dunn, D.", "Éluard, P.", "Fox, F."]


def make_table(cells):
    return pd.DataFrame({"paper": [f"p{index}" for index in range(len(cells))], "cell": cells})


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(
    ("encode", "explode"), [(list, None), ("; ".join, ";"), ("|".join, "|"), (repr, ","), (json.dumps, ",")]
)
def test_explode_equals_a_nested_loop(save_file, get_edge_weights, seed, encode, explode):
    rng = np.random.default_rng(seed)
    rows = [
        (f"p{rng.integers(9)}", rng.choice(NAMES, rng.integers(4)).tolist(), int(rng.integers(1, 9)))
        for _ in range(20)
    ]
    expected = Counter()
    for paper, authors, weight in rows:
        for author in authors:
            expected[paper, author] += weight
    frame = pd.DataFrame([(p, encode(a), w) for p, a, w in rows], columns=["paper", "authors", "weight"])
    source = save_file(frame.to_csv(index=False)) if explode else frame
    assert get_edge_weights(tm.read(source, explode=explode)) == expected


@pytest.mark.parametrize(
    ("cells", "delimiter"),
    [
        (["Ames A.; Bell B.; Cole C.", "Dunn D.; Eden E."], ";"),
        (["Ames, A; Bell, B", "Ames, A; Cole, C"], ";"),
        (["Ames; Bell", "Ames; Cole; Dunn", "Eden", "Fox", "Gray", "Hall"], ";"),
        (["Action|Comedy", "Comedy", "Drama", "Action", "War"], "|"),
        (["Ames A., Bell B., Cole C.", "Bell B., Ames A.", "Dunn D."], ","),
        (["{rye,oil}", "{oil}"], ","),
        (["['rye', 'oil']", "['oil', 'fig']"], ","),
    ],
)
def test_list_cells_need_explode(cells, delimiter):
    with pytest.raises(tm.InputError, match=f"'cell' lists several ids.*explode='[{delimiter}]'"):
        tm.read(make_table(cells))
    assert tm.read(make_table(cells), explode=False).n_edges == len(cells)
    assert tm.read(make_table(cells), explode=delimiter).n_edges > len(cells)


@pytest.mark.parametrize(
    "cells",
    [
        [*NAMES, "Ames", "King, M. L., Jr."],
        ["Austin, TX, USA", "Dallas, TX, USA", "Lyon, France", "France"],
        ["US|NY", "US|CA", "FR|75"],
        ["Bees; a review", "Bees", "Wasps", "Ants"],
        ["Home | Shop", "Cart | Shop"],
        ["[0, 5]", "[5, 10]"],
        ["1,200", "7,5", "1,200,000"],
    ],
)
def test_punctuation_is_not_a_list(cells):
    assert sorted(tm.read(make_table(cells)).ids("cell")) == sorted(cells)


def test_explode_both_sides_and_count_rows(get_edge_weights):
    graph = tm.read({"author": ["Ames;Bell;", " ; "], "keyword": ["bee;fly", "ant"]}, explode=";")
    assert set(get_edge_weights(graph)) == {
        (author, word) for author in ("Ames", "Bell") for word in ("bee", "fly")
    }
    assert graph.account.startswith("Read 2 rows")
    assert "blank id" in graph.account


def test_explode_by_column(get_edge_weights):
    frame = {"title": ["Bees; a review"], "genres": ["Drama|War"]}
    assert list(tm.read(frame, explode={"genres": "|"}).ids("title")) == ["Bees; a review"]
    assert tm.read(frame, explode={"left": ";", "genres": "|"}).n_edges == 4
    with pytest.raises(tm.InputError, match="no side 'genre'"):
        tm.read(frame, explode={"genre": "|"})


def test_rare_delimiter_in_the_other_column_is_punctuation():
    frame = {"title": ["Bees; a review", *(f"Title {n}" for n in range(9))], "authors": ["Ames; Bell"] * 10}
    with pytest.warns(tm.TwomodeWarning, match="Kept the cells of 'title' whole"):
        assert tm.read(frame, explode=";").shape == (10, 2)


def test_explode_repeats_extra_columns():
    frame = {"paper": ["p", "q"], "authors": [["a", "b"], ["b"]], "year": [2020, 2021]}
    assert list(tm.read(frame, time="year").events.times) == [2020, 2020, 2021]


@pytest.mark.parametrize("cell", [{"id": 1}, [{"id": 1}], [[1]]])
def test_records_are_not_ids(cell):
    with pytest.raises(tm.InputError, match="'cell' holds records"):
        tm.read(pa.table({"paper": ["p"], "cell": [cell]}))


@pytest.mark.parametrize("options", [{"explode": ""}, {"explode": True}, {"weight": True}])
def test_error_names_invalid_option(options):
    with pytest.raises(tm.InputError, match=f"{next(iter(options))} must be"):
        tm.read(make_table(["a"]), **options)


def test_case_variants_are_reported_and_can_be_merged():
    frame = make_table(["FOOD WEB", "food web", "food web", "Straße", "STRASSE"])
    with pytest.warns(tm.TwomodeWarning, match="'FOOD WEB' and 'food web'.*ignore_case=True"):
        assert tm.read(frame).shape == (5, 4)
    topics = pd.DataFrame({"term": ["Food Web"], "topic": ["ecology"]})
    graph = tm.read(frame, ignore_case=True, right_attributes=topics)
    assert graph.degrees("cell").to_dict() == {"STRASSE": 2, "food web": 3}
    assert graph.attributes("cell").loc["food web", "topic"] == "ecology"


@pytest.mark.parametrize("seed", range(10))
def test_ignore_case_equals_reading_lowercase(get_edge_weights, seed):
    cells = np.random.default_rng(seed).choice(list("abABéÉ"), (40, 2, 2))
    frame = pd.DataFrame([list(map("".join, row)) for row in cells], columns=["user", "item"])
    graph = tm.read(frame, ignore_case=True)
    assert graph.ids("user").is_monotonic_increasing
    lowered = {
        (user.lower(), item.lower()): weight for (user, item), weight in get_edge_weights(graph).items()
    }
    assert lowered == get_edge_weights(tm.read(frame.map(str.lower)))


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (["11.0", "", "12.0"], ["11", "13"], ["11", "12", "13"]),
        (["11", "guest"], ["11.0", "guest"], ["11", "guest"]),
        (["11.0"], ["11.0", "12.0"], ["11.0", "12.0"]),
        (["1.0", "1.5"], ["1"], ["1", "1.0", "1.5"]),
        (["1.0"], ["1.0", "1.5", "2"], ["1.0", "1.5", "2"]),
    ],
)
def test_float_ids_across_files(save_file, first, second, expected):
    texts = ["user,item\n" + "".join(f"{cell},x\n" for cell in cells) for cells in (first, second)]
    paths = [save_file(text, f"{index}.csv") for index, text in enumerate(texts)]
    assert list(tm.read(paths).ids("user")) == expected


def test_float_ids_across_typed_sources(save_file):
    floats, integers = ({"user": ids, "item": ["x", "x"]} for ids in ([1e15, np.nan], [10**15, 7]))
    assert list(tm.read([floats, integers]).ids("user")) == [7, 10**15]
    assert list(tm.read([floats, save_file(f"user,item\n{10**15}.0,y\n")]).ids("user")) == [str(10**15)]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([Decimal("1.5"), Decimal(7)], pa.decimal32(4, 1)), [Decimal("1.5"), 7]),
        (pa.array([Decimal("1.5"), Decimal(7)], pa.decimal64(12, 1)), [Decimal("1.5"), 7]),
        (pa.array([b"ann", "zoë".encode()]), ["ann", "zoë"]),
        (pa.array([b"ab", b"\xff\x00"], pa.binary(2)), ["6162", "ff00"]),
        (pa.array([b"ab", b"\xff"]).dictionary_encode(), ["6162", "ff"]),
        (pa.array(np.array([1.5, 2], np.float16)), [1.5, 2]),
    ],
)
def test_unusual_id_types(column, expected):
    assert list(tm.read(pa.table({"user": column, "item": ["x", "x"]})).ids("user")) == expected


def test_large_text_columns_get_64_bit_offsets(monkeypatch):
    monkeypatch.setattr(arrays, "_MAX_STRING_BYTES", 10)
    assert concatenate_columns([pa.array(["abcdefgh"])] * 2).type == pa.large_string()


def test_escaped_formulas_are_restored_only_from_text(save_file):
    frame = make_table(["'=1+1", "'tis"])
    assert list(tm.read(save_file(frame.to_csv(index=False))).ids("cell")) == ["'tis", "=1+1"]
    assert list(tm.read(frame).ids("cell")) == ["'=1+1", "'tis"]


def test_unsupported_type_is_an_input_error():
    frame = pa.table({"user": ["a"], "item": ["x"], "size": np.ones(1, np.float16)})
    with pytest.raises(tm.InputError, match=r"unsupported type.*halffloat"):
        tm.read(frame, right_attributes="size")


@pytest.mark.parametrize("encode, explode", [("; ".join, ";"), (list, None)])
def test_parallel_attribute_lists_are_paired_by_index(encode, explode):
    papers = {
        "id": [encode(ids) for ids in (["1", "2"], ["2", "", "3"], [], ["4"], ["5", "6", "1"])],
        "paper": ["e1", "e2", "e3", "e4", "e5"],
        "name": [encode(names) for names in (["Al", "Bo"], ["Bo", "Anon", "Cy"], [], ["Di"], ["Ed", "Al"])],
    }
    with pytest.warns(tm.TwomodeWarning, match="Ignored 'name' in 1 row"):
        graph = tm.read(papers, explode=explode, left_attributes="name")
    assert graph.attributes("id")["name"].dropna().to_dict() == {"1": "Al", "2": "Bo", "3": "Cy", "4": "Di"}


def test_comma_separated_names_are_paired_with_semicolon_terminated_ids():
    papers = {
        "id": ["1;2;", "2;3;4;", "5;"],
        "paper": ["e1", "e2", "e3"],
        "name": ["Al A., Bo B.", "Bo B., Cy C., Di D.", "Ed E."],
        "city": ["Oslo, Norway"] * 3,
    }
    attributes = tm.read(papers, explode=";", left_attributes=["name", "city"]).attributes("id")
    assert attributes["name"].tolist() == ["Al A.", "Bo B.", "Cy C.", "Di D.", "Ed E."]
    assert set(attributes["city"]) == {"Oslo, Norway"}


def test_comma_inside_a_name_does_not_shift_the_names():
    papers = {
        "id": ["1;2;", "2;3;4;", "5;6;"],
        "paper": ["e1", "e2", "e3"],
        "name": ["Al A., Bo B.", "Bo B., Cy C., Di D.", "Ed E., Jr., Flo F."],
    }
    with pytest.warns(tm.TwomodeWarning, match="Ignored 'name' in 1 row"):
        names = tm.read(papers, explode=";", left_attributes="name").attributes("id")["name"]
    assert names.dropna().to_dict() == {"1": "Al A.", "2": "Bo B.", "3": "Cy C.", "4": "Di D."}


def test_attributes_that_are_not_parallel_lists_stay_whole():
    papers = {"id": ["1; 2", "3; 4"], "paper": ["e1", "e2"], "title": ["A; b", "C; d"], "lab": ["X", "Y"]}
    graph = tm.read(papers, explode=";", left_attributes="lab", right_attributes="title")
    assert graph.attributes("id")["lab"].tolist() == ["X", "X", "Y", "Y"]
    assert graph.attributes("paper")["title"].tolist() == ["A; b", "C; d"]


@pytest.mark.parametrize(
    "placeholder", ["[No author id available]", "[No author name available]", "[Anonymous]"]
)
def test_placeholder_for_a_missing_author_is_a_blank_id(placeholder):
    papers = {"paper": ["p1", "p2", "p3"], "authors": ["Ames; [Bell]", placeholder, f" {placeholder};"]}
    graph = tm.read(papers, explode=";")
    assert list(graph.ids("authors")) == ["Ames", "[Bell]"]
    assert "skipped 2 rows with a blank id" in graph.account


def test_account_reports_the_split_lists_of_all_sources_once():
    sources = [
        {"paper": ["p1"], "authors": ["Ames; Bell"]},
        {"paper": ["p2"], "authors": ["Ames; Bell; Cole"]},
    ]
    assert tm.read(sources, explode=";").account.endswith("5 edges; split lists into 5 pairs.")

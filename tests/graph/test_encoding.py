"""All ways of encoding ids agree with plain Python."""

from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import twomode as tm
from twomode.graph import encoding, packed_ids
from twomode.interop import to_numpy
from twomode.io.edges.ids import encode_ids


@pytest.mark.parametrize("threshold", [0, 1_000])
@pytest.mark.parametrize("dtype", [pa.string(), pa.large_string()])
@given(
    prefix=st.sampled_from(["", "é", "customer_number_"]),
    suffixes=st.lists(st.lists(st.none() | st.text("ab7é \0", max_size=3) | st.text("ab", max_size=12))),
    outliers=st.lists(st.text("cé", max_size=12), max_size=1),
)
def test_string_codes_index_the_sorted_ids(threshold, dtype, prefix, suffixes, outliers):
    chunks = [*([suffix and prefix + suffix for suffix in chunk] for chunk in suffixes), outliers]
    column = pa.chunked_array([pa.array(["cut", *chunk], dtype)[1:] for chunk in chunks], dtype)
    with (
        mock.patch.multiple(
            encoding, _HASHING_THRESHOLD=threshold, _PACKED_SORT_THRESHOLD=threshold, CACHE_BATCH_SIZE=3
        ),
        mock.patch.multiple(packed_ids, _PROBE_ROWS=1),
    ):
        index, codes, _ = encode_ids([column])
    cleaned = [(cell or "").strip() for chunk in chunks for cell in chunk]
    distinct = sorted(set(cleaned) - {""})
    assert index.tolist() == distinct
    assert list(codes) == [distinct.index(cell) if cell else -1 for cell in cleaned]


@pytest.mark.parametrize(
    ("texts", "fits"),
    [
        (["12345678", "", "7"], True),
        (["customer_0012345", None, "", "customer_9"], True),
        (["é1234567", "è1234567"], True),
        (["123456789", "223456789"], False),
        (["123456789", "1"], False),
        (["a", "a\0"], False),
    ],
)
def test_short_ids_pack_and_unpack(texts, fits):
    prefix = packed_ids.find_common_prefix(pa.chunked_array([texts]))
    assert (prefix is not None) == fits
    if fits:
        words = packed_ids.pack_ids(pa.array(texts), len(prefix))
        assert packed_ids.unpack_ids(words, prefix).to_pylist() == texts


@pytest.mark.parametrize("prefix", ["", "customer_"])
def test_empty_string_is_an_id_in_a_large_column(prefix, monkeypatch):
    monkeypatch.setattr(encoding, "_HASHING_THRESHOLD", 0)
    ids = ["", f"{prefix}1", f"{prefix}22"]
    index, codes = encoding.encode(pd.Series([*ids, None] * 3, dtype="str"))
    assert (index.tolist(), codes.tolist()) == (ids, [0, 1, 2, -1] * 3)


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint64])
@given(data=st.data())
def test_integer_codes_index_the_sorted_ids(dtype, data):
    limits = np.iinfo(dtype)
    numbers = data.draw(st.lists(st.integers(0, 3) | st.integers(limits.min, limits.max), min_size=1))
    column = pa.array(np.array(numbers, dtype))
    with mock.patch.multiple(encoding, _HASHING_THRESHOLD=0, CACHE_BATCH_SIZE=3):
        index, codes = encoding.encode_arrow(pa.chunked_array([column[:2], column[2:]]))
    assert (list(index), list(index[codes])) == (sorted(set(numbers)), numbers)


@pytest.mark.parametrize(
    "pattern", ["{}", "customer_{}", "{0}-{0}-{0}@example.org", "{1}_long_and_alike_{0}"]
)
def test_large_column_round_trips(pattern):
    texts = [pattern.format(n, n % 3) for n in np.random.default_rng(0).integers(40_000, size=70_000)]
    index, codes = encoding.encode(texts)
    assert (index.tolist(), index[codes].tolist()) == (sorted(set(texts)), texts)


def test_read_normalizes_unused_duplicate_and_null_categories():
    users = pa.DictionaryArray.from_arrays([4, None, 1, 2, 3, 5], ["unused", "b", " b", None, "a", "b"])
    coded = pa.table({"user": users, "item": range(6)})
    graph = tm.read(coded)
    assert list(graph.ids("user")) == ["a", "b"]
    assert graph.to_pandas()[["user", "item"]].to_numpy().tolist() == [["a", 0], ["b", 2], ["b", 3], ["b", 5]]
    other = pa.table({"user": pa.array(["c", "a"]).dictionary_encode(), "item": [0, 0]})
    plain = pa.table({"user": ["b"], "item": [9]})
    assert tm.read([coded, plain, other]).degrees("user").to_dict() == {"a": 1, "b": 4, "c": 1}


@pytest.mark.parametrize("dtype", [pa.string(), pa.large_string()])
@given(
    st.lists(
        st.sampled_from(["", "a", "é" * 9]) | st.text("ab", max_size=3).map(f"{'x' * 8}{{}}{'y' * 30}".format)
    )
)
def test_long_ids_with_equal_fingerprints_stay_distinct(dtype, ids):
    ids = ["z" * 20, *ids]
    column = pa.chunked_array([pa.array(["cut", *ids[:3]], dtype)[1:], pa.array(ids[3:], dtype)])
    with mock.patch.multiple(
        encoding,
        _HASHING_THRESHOLD=0,
        CACHE_BATCH_SIZE=4,
        has_distinct_fingerprints=lambda _: True,
        find_common_prefix=lambda _: None,
    ):
        values, codes = encoding.encode_arrow(column)
    assert (values.to_pylist(), values.take(codes).to_pylist()) == (sorted(set(ids)), ids)


@pytest.mark.parametrize("dtype", ["bool", "int32", "uint64", "float32", "float64"])
@pytest.mark.parametrize("chunks", [[], [[]], [[1, 0, 1]], [[0, 1], [], [1]], [[1, None]]])
def test_to_numpy_equals_asarray(chunks, dtype):
    column = pa.chunked_array([pa.array([0, *chunk]).cast(dtype)[1:] for chunk in chunks], dtype)
    np.testing.assert_array_equal(to_numpy(column), np.asarray(column), strict=True)

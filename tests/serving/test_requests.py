"""The server's lists equal the library's, and invalid requests get a 4xx."""

import datetime

import pytest

import twomode as tm

BASKET = ["Bookstores", "Coffee Shops"]


def list_entries(table):
    assert len(table)
    return table[["item", "score"]].to_dict("records")


def test_lists_equal_those_of_the_library(client, recommender):
    expected = {"items": list_entries(recommender.recommend("Ava", n=3))}
    assert client.get("/recommendations?user=Ava&n=3").json() == expected
    assert client.post("/recommendations", json={"user": "Ava", "n": 3}).json() == expected
    expected = {"items": list_entries(recommender.recommend_for(BASKET, exclude_seen=False))}
    assert client.get("/recommendations", params={"items": BASKET, "exclude_seen": False}).json() == expected
    weights = dict(zip(BASKET, [9, 1], strict=True))
    expected = {"items": list_entries(recommender.recommend_for(weights)), "unknown_items": ["Toys"]}
    assert client.post("/recommendations", json={"items": weights | {"Toys": 1}}).json() == expected
    expected = {"items": list_entries(recommender.find_similar_items("Bookstores"))}
    assert client.get("/similar-items?item=Bookstores").json() == expected
    assert client.post("/similar-items", json={"item": "Bookstores"}).json() == expected


def test_rules_and_reasons_apply_in_urls_and_bodies(client, recommender):
    common = {"user": "Ava", "exclude": ["Electronics"], "exclude_seen": False, "reasons": True}
    rules = {"where": {"floor": [1, 2], "price": {"<=": 80}}, "max_per": {"floor": 1}}
    expected = {"items": recommender.recommend_list(**common, **rules)}
    assert len(expected["items"]) == 2 and expected["items"][0]["reason"]
    assert client.post("/recommendations", json=common | rules).json() == expected
    query = common | {"where": ["floor=1", "floor=2", "price<=80"], "max_per": "floor=1"}
    assert client.get("/recommendations", params=query).json() == expected
    assert client.post("/recommendations", json={"user": "Ava", "candidates": []}).json() == {"items": []}
    assert client.get("/recommendations?user=Ava&candidates=Toys").json()["items"] == []


def test_unknown_ids_get_the_fallback_or_a_404_without_suggestions(client, recommender):
    response = client.get("/recommendations?user=Av")
    assert response.status_code == 404 and "Ava" not in response.text
    assert client.get("/similar-items?item=Toys").status_code == 404
    expected = recommender.recommend_list("Av", fallback=True)
    assert client.get("/recommendations?user=Av&fallback=true").json() == {"items": expected}
    assert client.get("/similar-items?item=Toys&fallback=true").json()["items"] == expected


@pytest.mark.parametrize(
    ("ids", "text", "expected"),
    [
        ([0, 1, 2], "0", 1),
        ([0.0, 1.0, 2.0], "0", 1.0),
        (["7.0", "8.0", "9.0"], "7", "8.0"),
        (["007", "7", "x"], "007", "7"),
        (["é/ &?", "<b>", "x"], "e\u0301/ &?", "<b>"),
        ([datetime.date(2024, 1, day) for day in (1, 2, 3)], "2024-01-01", "2024-01-02"),
    ],
)
def test_ids_of_any_type_are_found_by_their_text(start_server, ids, text, expected):
    a, b, c = ids
    client = start_server(tm.Recommender(tm.Bipartite.from_edges([(a, a), (b, a), (b, b), (c, c)])))
    for parameter in ("user", "items"):
        [entry] = client.get("/recommendations", params={parameter: text}).json()["items"]
        assert entry["item"] == expected and type(entry["item"]) is type(expected)
    assert len(client.post("/similar-items", json={"item": expected}).json()["items"]) == 1


def test_invalid_requests_name_the_parameter(client):
    queries = {
        "": "user",
        "user=Ava&items=Bookstores": "items",
        "user=Ava&n=0": "n:",
        "user=Ava&n=1001": "1000",
        "user=Ava&exclud=Bookstores": "exclud",
        "user=Ava&user=Alex": "user",
        "user=Ava&where=floor": "where",
        "user=Ava&where=flor=1": "floor",
        "user=Ava&where=price<cheap": "price",
        "user=Ava&max_per=floor=0": "max_per",
    }
    for query, expected in queries.items():
        response = client.get(f"/recommendations?{query}")
        assert response.status_code == 422 and expected in response.json()["detail"], query
    bodies = [
        "{",
        "[]",
        '{"items": {"Bookstores": NaN}}',
        '{"items": [[1]]}',
        '{"user": "Ava", "\\ud800": 1}',
        '{"items": ["\\ud800"]}',
        '{"user": "Ava", "where": {"price": {"~": 1}}}',
    ]
    for body in bodies:
        response = client.post("/recommendations", content=body, headers={"Content-Type": "application/json"})
        assert response.status_code == 422, body


def test_large_bodies_are_refused_with_or_without_a_length(client):
    assert client.post("/recommendations", json={"items": ["x" * 2**20]}).status_code == 413
    assert client.post("/recommendations", content=iter([b" " * 2**19] * 3)).status_code == 413


def test_objects_with_many_keys_are_refused_before_their_entries_are_validated(client):
    entries = {str(index): [[]] for index in range(33)}
    for body in (entries, {"where": entries}, {"max_per": entries}, {"where": {"price": entries}}):
        response = client.post("/recommendations", json={"user": "Ava"} | body)
        assert response.status_code == 422
        assert "at most 32 keys" in response.json()["detail"]


def test_no_page_loads_third_party_scripts(client):
    assert client.get("/docs").status_code == client.get("/redoc").status_code == 404


def test_openapi_schema_describes_the_routes(client):
    operation = client.get("/", follow_redirects=True).json()["paths"]["/recommendations"]["get"]
    assert {"user", "n", "where"} <= {parameter["name"] for parameter in operation["parameters"]}

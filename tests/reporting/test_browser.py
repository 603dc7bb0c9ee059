"""The page in headless Chromium. Every test also checks that it logs no error and makes no request."""

import io
import shutil

import pandas as pd
import pytest

import twomode as tm

pytestmark = pytest.mark.extras

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
DESKTOP_CONTEXT = {
    "viewport": {"width": 1280, "height": 900},
    "permissions": ["clipboard-read", "clipboard-write"],
}
PHONE_CONTEXT = {"viewport": {"width": 360, "height": 700}, "has_touch": True}


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = shutil.which("chromium")
    assert executable, "These tests need `chromium` on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)


@pytest.fixture
def open_report(browser, tmp_path):
    errors, requests, pages = [], [], []

    def open_page(g, fragment="", context=DESKTOP_CONTEXT, **options):
        path = tm.report(g, tmp_path / "report.html", **options)
        pages.append(page := browser.new_page(**context))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri() + fragment)
        page.wait_for_selector("#content h2")
        return page

    yield open_page
    for page in pages:
        page.close()
    assert errors == []
    assert set(requests) == {(tmp_path / "report.html").as_uri()}


def search_node(page, text):
    page.fill("#search", text)
    page.keyboard.press("Enter")


def get_heading(page):
    return page.locator("#content h2").first.text_content()


def wait_for_heading(page, text):
    page.locator("#content h2").get_by_text(text).first.wait_for()


def download_table(page, selector):
    with page.expect_download() as download:
        page.locator(selector).get_by_text("Download").last.click()
    return pd.read_csv(download.value.path())


def get_canvas_center(page):
    box = page.locator("#canvas").bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def read_canvas(page):
    return page.evaluate("""async () => {
        await new Promise(requestAnimationFrame);
        return document.getElementById("canvas").toDataURL();
    }""")


def test_overview_opens_groups_and_members(open_report):
    g = tm.datasets.shoppers()
    page, communities = open_report(g), tm.detect_communities(g)
    assert get_heading(page) == "What is in this data?" and page.is_hidden("#map")
    assert "degree" not in page.inner_text("main")
    links = page.locator("[aria-label=Groups] a")
    assert links.all_text_contents() == [
        f"{i + 1}. {name}" for i, name in enumerate(communities.get_summary()["name"])
    ]
    links.first.click()
    wait_for_heading(page, "Group 1.")
    labels = communities.get_labels("customer")
    assert set(page.locator("[aria-label='Group 1 customer'] a").all_text_contents()) == set(
        labels.index[labels == 0]
    )


def test_node_lists_download_with_scores_and_reasons(open_report):
    g = tm.datasets.shoppers()
    page = open_report(g, "#customer=Ava")
    assert page.title() == "Ava · customer and store"
    table, expected = download_table(page, "#recommended"), tm.Recommender(g).recommend("Ava", reasons=True)
    assert table[["store", "Reason"]].to_numpy().tolist() == expected[["item", "reason"]].to_numpy().tolist()
    assert list(table["Score"]) == pytest.approx(list(expected["score"]), rel=1e-3)
    assert download_table(page, "#similar").iloc[0].tolist() == [
        "Sophia",
        0.75,
        "3 shared, such as Bookstores and Coffee Shops",
    ]
    assert len(download_table(page, "#history")) == g.degrees("customer")["Ava"]


@pytest.mark.parametrize(
    "measure", ["newman", "weighted_cosine", "weighted_jaccard", "rp3beta", "sum(w_v / strength_z)"]
)
def test_contributions_match_explain(open_report, measure):
    g = tm.Bipartite.from_edges(
        [*tm.datasets.shoppers().to_pandas().itertuples(index=False), ("Zed", "Clothing", -2)]
    )
    page = open_report(g, "#left=Ava", measures=measure)
    target = page.locator("#similar a").first.text_content()
    page.locator("#similar summary").first.click()
    table, expected = (
        download_table(page, "#similar td details"),
        tm.explain(g, "Ava", target, "left", measure).table,
    )
    terms = expected.set_index("z").iloc[:, 4 if "strength_z" in expected else 3]
    assert dict(table[["right", "Share of the score"]].to_numpy()) == pytest.approx(
        (terms / terms.sum()).to_dict()
    )


def test_links_hold_ids_and_report_unknown_ones(open_report):
    g = tm.Bipartite.from_edges([("17850.0", "a=b/c"), ("17852.0", "a=b/c")], left="the id", right="item")
    page = open_report(g, "#the%20id=17850")
    assert get_heading(page) == "the id 17850"
    page.click("#history a")
    wait_for_heading(page, "a=b/c")
    assert page.url.endswith("#item=a%3Db%2Fc")
    page.click("nav >> text=Explore the id")
    wait_for_heading(page, "the id 17850")
    page.go_back()
    page.reload()
    wait_for_heading(page, "a=b/c")
    page.evaluate("location.hash = 'the id=17851'")
    assert page.text_content("[role=alert]") == "This report has no the id with the id “17851”."


def test_search_ranks_counts_and_normalizes(open_report):
    g = tm.Bipartite.from_edges([(f"u{user}", f"p{item}") for item in range(12) for user in range(item + 1)])
    names = {f"p{item}": f"HEART T-LIGHT no{item}" for item in range(10)} | {"p10": "Crème", "p11": "Crème"}
    page = open_report(g.with_attributes("right", {"name": names, "origin": {"p3": "Øresund"}}))
    page.fill("#search", "tlight, heart")
    assert page.text_content("#search-status") == "10 matches"
    page.click("#matches >> text=Show all")
    assert page.locator("#content td a").all_text_contents() == [
        names[f"p{item}"] for item in range(9, -1, -1)
    ]
    for query, expected in [("creme", "Crème (p11)"), ("oresund", names["p3"]), ("p1", names["p1"])]:
        search_node(page, query)
        assert get_heading(page) == expected
    page.fill("#search", "nothing")
    assert page.text_content("#search-status") == "No match"


def test_map_follows_selection_and_leaves_wheel_to_page(open_report):
    g = tm.datasets.shoppers().with_attributes("customer", {"tier": {"Ava": "gold", "Emma": "silver"}})
    page = open_report(g, "#customer=Ava")
    assert page.text_content("#map-title") == "Around Ava"
    page.select_option("#map-color", "tier")
    assert page.locator("#legend li").all_text_contents() == ["gold", "silver", "Other or none"]
    initial = read_canvas(page)
    page.mouse.move(*get_canvas_center(page))
    assert "tier: gold" in page.text_content("#tooltip")
    page.click("#zoom-in")
    assert read_canvas(page) != initial
    page.click("#zoom-reset")
    assert read_canvas(page) == initial
    page.select_option("#measure", index=2)
    assert "newman" in page.text_content("#map-note")
    page.press("#canvas", "n")
    assert get_heading(page) == "Alex" and page.input_value("#map-color") == "tier"
    page.mouse.move(*get_canvas_center(page))
    page.mouse.wheel(0, 200)
    page.wait_for_function("() => scrollY > 0")


def test_measure_is_two_tabs_from_node(open_report):
    page = open_report(tm.datasets.shoppers())
    page.keyboard.press("Tab")
    page.keyboard.type("ava")
    for key in ("Enter", "Tab", "Tab", "End"):
        page.keyboard.press(key)
    assert page.locator("#similar table").get_attribute("aria-label") == "Similar to Ava by weighted_cosine"


def test_layout_fits_phone(open_report):
    edges = [*tm.datasets.shoppers().to_pandas().itertuples(index=False), ("Ava", "W" * 300, 1)]
    page = open_report(tm.Bipartite.from_edges(edges, left="a_long_column_name" * 3), context=PHONE_CONTEXT)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click("nav >> text=Explore right")
    page.wait_for_selector("#canvas")
    assert "pan-y" in page.eval_on_selector("#canvas", "canvas => getComputedStyle(canvas).touchAction")
    search_node(page, "Ava")
    page.locator("#canvas").tap()
    assert 0 <= page.locator("#content h2").bounding_box()["y"] < 350
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_text_stays_text_in_page_and_exports(open_report):
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@x"]
    names = ["</script><b>x", "$title &amp; ${a}", "__proto__", '"><i onclick=x>', "Zoë, 50%", *formulas]
    table = pd.DataFrame({"=<b>who": names, "<b>what": "</style><b>", "<b>kind": "<b>k"})
    page = open_report(tm.read(table, left_attributes=["<b>kind"]), color="<b>kind", title="</title><b>t")
    assert page.title() == page.text_content("h1") == "</title><b>t"
    for name in names:
        search_node(page, name)
        assert get_heading(page) == name
    assert page.text_content("#legend") == "<b>k" and page.locator("b, [onclick]").count() == 0
    search_node(page, "</style><b>")
    exported = download_table(page, "#history")
    assert set(exported["'=<b>who"]) == {f"'{name}" if name in formulas else name for name in names}
    page.click("#history >> text=Copy")
    page.wait_for_selector("text=Copied all 9")
    assert pd.read_csv(io.StringIO(page.evaluate("navigator.clipboard.readText()")), sep="\t").equals(
        exported
    )


def test_items_only_report_has_groups_and_items(open_report):
    page = open_report(tm.datasets.shoppers(), items_only=True)
    assert page.locator("nav a").all_text_contents() == ["Overview", "Explore store"]
    page.locator("[aria-label=Groups] a").first.click()
    wait_for_heading(page, "Group 1.")
    search_node(page, "Clothing")
    assert "of its 8 customer" in page.inner_text("#recommended") and not page.locator("#history").count()


@pytest.mark.filterwarnings("ignore:The report has similar nodes")
def test_truncated_report_states_limit_and_opens_each_node(open_report):
    page = open_report(tm.datasets.random(300, 200, 900), max_nodes=12, measures=["confidence", "newman"])
    assert "12 most active of 300 left and the 12 most active of 200 right" in page.inner_text("#limit")
    page.click("nav >> text=Explore left")
    headings = set()
    for _ in range(12):
        page.press("#canvas", "n")
        headings.add(get_heading(page))
    assert len(headings) == 12
    page.locator("#similar a").last.click()
    page.wait_for_selector("text=only for the 12 most active left")


def test_online_retail(open_report, data, tmp_path):
    source = data / "online_retail/transactions.csv.gz"
    g = tm.read(source, left="CustomerID", right="StockCode", right_attributes=["Description"])
    page = open_report(g, "#CustomerID=17850")
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    page.click("#history >> text=Show all")
    assert page.locator("#history a").count() == len(g.to_pandas().query("CustomerID == '17850.0'")) > 10
    page.fill("#search", "heart")
    match_count = int(page.text_content("#search-status").split()[0])
    page.click("#matches >> text=Show all")
    page.wait_for_selector(f"text={match_count} of {match_count}")
    search_node(page, "heart")
    assert get_heading(page) == "WHITE HANGING HEART T-LIGHT HOLDER"

"""The report's size and speed. Needs Playwright, and chromium on the PATH."""

import argparse
import shutil
import statistics
import tempfile
import warnings
from pathlib import Path

from playwright.sync_api import sync_playwright

import twomode as tm
from benchmarks.graphs import get_data_path
from benchmarks.harness import format_duration, measure_best_time, print_header, print_row

CHROMIUM_FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]

# A task that an animation frame schedules runs after that frame is rendered.
OPEN_SCRIPT = """new MutationObserver((_, observer) => {
    if (!document.querySelector("#content h2")) return;
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(() => (window.openTime = performance.now() / 1000)));
}).observe(document, {childList: true, subtree: true})"""

INTERACTION_SCRIPT = """async query => {
    const find = selector => document.querySelector(selector), times = {};
    const waitForFrame = () => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
    const change = (selector, property, value, type = "change") => {
        find(selector)[property] = value;
        find(selector).dispatchEvent(new Event(type));
    };
    const followLink = selector => {
        find(selector).click();
        dispatchEvent(new Event("hashchange"));
    };
    const actions = {
        "open a group": () => followLink("[aria-label=Groups] a"),
        "open the first map": () => followLink("nav a:nth-child(2)"),
        "open the second map": () => followLink("nav a:nth-child(3)"),
        "zoom": () => find("#zoom-in").click(),
        "recolor": () => change("#map-color", "selectedIndex", 1),
        "open the top node": () => followLink("#content td a"),
        "change the measure": () => change("#measure", "selectedIndex", 2),
        "list shared neighbors": () => find("#similar summary").click(),
        "show more history": () => find("#history button").click(),
        "show the whole map": () => change("#map-mode", "value", "all"),
        "search": () => change("#search", "value", query, "input"),
        "show all matches": () => find("#matches li:last-child").click(),
        "return to the overview": () => followLink("nav a"),
    };
    for (const [name, action] of Object.entries(actions)) {
        await new Promise(resolve => setTimeout(resolve, 150));
        const start = performance.now();
        action();
        await waitForFrame();
        times[name] = (performance.now() - start) / 1000;
    }
    return times;
}"""


def load_graph(name):
    if name == "random":
        return tm.datasets.random(50_000, 5_000, 400_000)
    return tm.read(
        get_data_path("online_retail/transactions.csv.gz"),
        left={"customers": "CustomerID", "invoices": "InvoiceNo"}[name],
        right="StockCode",
        weight="Quantity",
        time="InvoiceDate",
        right_attributes=["Description"],
    )


def benchmark_report(browser, name, path):
    g = load_graph(name)
    write_time, _ = measure_best_time(lambda: tm.report(g, path), repeats=2, budget=4)
    page = browser.new_page()
    page.add_init_script(OPEN_SCRIPT)
    page.goto(path.as_uri())
    open_time = page.wait_for_function("() => window.openTime").json_value()
    page.wait_for_timeout(500)  # the search index is built after the first frame
    times = page.evaluate(INTERACTION_SCRIPT, "12" if name == "random" else "heart")
    slowest = max(times, key=times.get)
    print_row(
        g.summary,
        f"{path.stat().st_size / 1e6:.1f} MB",
        *map(format_duration, (write_time, open_time, statistics.median(times.values()))),
        f"{format_duration(times[slowest])} ({slowest})",
    )
    page.close()


def main():
    names = ["customers", "invoices", "random"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", choices=names)
    graphs = parser.parse_args().graphs or names
    warnings.simplefilter("ignore", tm.TwomodeWarning)
    print_header("Graph", "Page", "Write", "Open", "Median interaction", "Slowest interaction")
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for name in graphs:
            benchmark_report(browser, name, Path(directory) / f"{name}.html")


if __name__ == "__main__":
    main()

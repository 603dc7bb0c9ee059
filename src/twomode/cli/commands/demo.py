"""`twomode demo`."""

import click

import twomode as tm
from twomode.cli.click_classes import Command
lazy from twomode.display import format_text_table
lazy from twomode.formula import MEASURES

_MEASURE_DESCRIPTIONS = {
    "count": "The stores that they share. It barely tells people apart.",
    "newman": "Stores that everyone visits count for less.",
    "jaccard": "People who go everywhere count for less. How often they go is ignored.",
    "affinity": "Visits, store popularity and customer breadth together.",
}


@click.command(cls=Command)
def demo() -> None:
    """Who is like Ava? A first projection, measure by measure, on a built-in example."""
    shoppers = tm.datasets.shoppers()
    print(f"The shoppers example: {shoppers.summary}. Who is like Ava?")
    for measure, description in _MEASURE_DESCRIPTIONS.items():
        neighbors = tm.project(shoppers, "customer", measure).neighbors("Ava")
        nearest = neighbors["target"][neighbors["weight"] == neighbors["weight"].max()]
        print(f"\n{measure} = {MEASURES[measure].formula}\n  {description}\n  Nearest: {', '.join(nearest)}")
    print(f"\n{format_text_table(tm.compare(shoppers, 'Ava', 'customer', list(_MEASURE_DESCRIPTIONS)))}")
    print(
        "\nNext, the three nearest for everyone, and a page to explore:\n"
        "  twomode project example:shoppers --onto customer --measure jaccard --top-k 3\n"
        "  twomode report example:shoppers -o report.html"
    )

"""`twomode measures`."""

import csv
import sys
from pathlib import Path

import click

import twomode as tm
from twomode.cli import options
from twomode.cli.click_classes import Command
from twomode.cli.output import emit_table
lazy from twomode.formula import MEASURES, parse_formula


@click.command(cls=Command)
@options.add_output()
def measures(output: Path | None) -> None:
    """List the built-in measures and their formulas."""
    if output is not None:
        emit_table(tm.measures(), output)
        return
    # The rows of `tm.measures()`, without the time that importing pandas takes.
    rows = [
        (
            name,
            measure.formula,
            ", ".join(f"{key}={value:g}" for key, value in measure.defaults.items()),
            not parse_formula(name).symmetric,
            measure.meaning,
        )
        for name, measure in MEASURES.items()
    ]
    if not sys.stdout.isatty():
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["name", "formula", "params", "directed", "meaning"])
        writer.writerows((*row[:3], str(row[3]).lower(), row[4]) for row in rows)
        return
    # Two lines for each measure, because a table would truncate the formulas.
    for name, formula, defaults, is_directed, meaning in rows:
        details = "; ".join(filter(None, [meaning, "directed" * is_directed, defaults]))
        print(f"{name:<21}{formula}\n{'':<23}{details}")
    print('\nOr write your own from the same words: --measure "shared / sqrt(deg_v)"')

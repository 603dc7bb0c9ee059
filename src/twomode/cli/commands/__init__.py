'''One module for each command. A module defines a Click command of its own name, and nothing registers it.

This file, saved here as degrees.py, is the whole of `twomode degrees`::

    from pathlib import Path

    import click

    from twomode.cli import options
    from twomode.cli.click_classes import Command
    from twomode.cli.input_options import add_input_options
    from twomode.cli.output import emit_table
    from twomode.cli.source import Source
    lazy from twomode.graph import get_side

    @click.command(cls=Command)
    @options.add_onto(required=False, default="left")
    @click.option("--descending", is_flag=True, help="List the highest degree first.")
    @options.add_output()
    @add_input_options()
    def degrees(source: Source, onto: str, descending: bool, output: Path | None) -> None:
        """List each node's number of neighbors."""
        source.check_output(output)
        graph = source.load_graph()
        nodes = get_side(graph, onto).nodes
        table = graph.degrees(onto).sort_values(ascending=not descending).reset_index()
        emit_table(table, output, nodes={nodes.name: nodes})

`--help` imports every module here, so import anything heavy with `lazy`. An underscore in a module's name is
a hyphen in the command's name. A command parses options and prints; its logic belongs in the library.

Shared options
--------------
Each decorator takes the keywords of `click.option` as overrides, such as `default`, `required` and `help`.

============================  ========================================================================
Decorator in `options`        Parameters of the callback
============================  ========================================================================
add_onto                      onto: str (required)
add_measure, add_measures     measure: str | None; measures: tuple[str, ...] (repeatable)
add_params                    params: dict[str, float] | None (from `--param NAME=VALUE`)
add_top_k, add_n              top_k: int | None; n: int | None
add_min_weight                min_weight: float | None
add_min_shared                min_shared: int (default 1)
add_seed, add_threads         seed: int (default 0); threads: int | None
add_output                    output: Path | None (for `emit_table`)
add_network_output            output: Path | None (for `emit_network`)
add_color, add_label          color: str | None; label: str | None
add_title                     title: str | None
add_significance_options      alpha, correction, family, signed and trials, each None by default. This
                              group takes no overrides.
============================  ========================================================================

`add_input_options()` goes last. It adds FILE... and the input options, and passes them as one `Source`.
`options.drop_unset(...)` removes the None values from keywords, so that the library's defaults apply.

Help sections and error messages
--------------------------------
`click.option(..., cls=Option, section="Model")` lists an option under its own heading in `--help`.

A library error shows a keyword as the flag of the option with that name, so `top_k` reads `--top-k`. Where
the names differ, list the library's: `click.option("--backbone", cls=Option, keywords=["model"])`. Where a
keyword means another flag in just one call, put that call in `with override_flags(keyword="--flag")`.
'''

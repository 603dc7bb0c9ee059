"""A command's input: the files, the options for reading them, and the steps to apply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from twomode.cli.output import is_network_file, print_message
from twomode.cli.steps import Step, apply_steps, apply_test_steps
from twomode.errors import InputError
from twomode.runtime import check_count
lazy from twomode import io
lazy from twomode.graph import Bipartite


@dataclass(frozen=True)
class Source:
    """Describes a graph to read. Nothing is read before `load_graph`.

    Attributes
    ----------
    files
        Paths, globs, example names, or "-" for standard input.
    read_options
        The keywords of `tm.read` that the user gave.
    steps
        The transformations to apply after reading, in command-line order.
    """

    files: list[str]
    read_options: Mapping[str, Any]
    steps: Sequence[Step]

    @property
    def encoding(self) -> str | None:
        """The encoding of the input, which also applies to files of ids."""
        return self.read_options.get("encoding")

    def has_step(self, *names: str) -> bool:
        """Return whether any step has one of the `names`."""
        return any(step.name in names for step in self.steps)

    def replace_read_options(self, **read_options: object) -> Self:
        """Return a copy in which these keywords of `tm.read` have other values."""
        return replace(self, read_options={**self.read_options, **read_options})

    def check_output(
        self,
        output: Path | None,
        suffixes: Sequence[str] | None = None,
        other_inputs: Sequence[str | Path | None] = (),
    ) -> None:
        """Reject an `output` that is an input or is not writable. `suffixes` defaults to those of tables."""
        if output is not None:
            patterns = [*self.files, *filter(None, other_inputs)]
            for name in ("left_attributes", "right_attributes"):
                patterns += self.read_options.get(name, ())
            patterns += [file for step in self.steps for file in step.files]
            inputs = [path for pattern in patterns for path in io.list_input_files(pattern)]
            io.check_output_path(output, io.TABLE_SUFFIXES if suffixes is None else suffixes, inputs)

    def check_network_output(self, output: Path | None, n: int | None) -> None:
        """Reject an `output` or an `n` that `emit_network` would not accept."""
        check_count("n", n)
        self.check_output(output, (*io.TABLE_SUFFIXES, *io.NETWORK_SUFFIXES))
        if n is not None and is_network_file(output):
            raise InputError(
                f"-n cannot be combined with the graph file {output}. Omit -n, or write a table."
            )

    def load_graph(self) -> Bipartite:
        """Read the graph, report its size on standard error, and apply the steps."""
        return self.transform_graph(self._read_graph())

    def load_test_graph(self, file: str) -> Bipartite:
        """Read a test set with the same input options, and apply the steps that hold for a test set."""
        test_source = replace(self, files=[file])
        if not io.is_database(file):
            test_source = test_source.replace_read_options(table=None, query=None)
        elif file in self.files:
            raise InputError("The test set is the input database, so it would have the same rows.")
        if all(step.files for step in self.steps if step.name == "merge_nodes"):  # no step reads attributes
            test_source = test_source.replace_read_options(left_attributes=None, right_attributes=None)
        return apply_test_steps(test_source._read_graph(), self.steps, self.encoding)

    def transform_graph(self, graph: Bipartite) -> Bipartite:
        """Apply the steps, and report the new size if it changed."""
        transformed = apply_steps(graph, self.steps, self.encoding)
        if transformed.summary != graph.summary:
            print_message(f"After filters: {transformed.summary}.")
        return transformed

    def transform_split(self, train: Bipartite, test: Bipartite) -> tuple[Bipartite, Bipartite]:
        """Apply the steps to a training set, and those that hold for a test set to `test`."""
        return self.transform_graph(train), apply_test_steps(test, self.steps, self.encoding)

    def _read_graph(self) -> Bipartite:
        for argument in self.files[1:]:
            if io.is_connection_string(argument):
                continue
            if not (Path(argument).suffix or argument.startswith("example:") or io.expand_glob(argument)):
                raise InputError(
                    f"There is no file {argument}. If it belongs to an option, quote a value that has "
                    "spaces, and repeat the option for each value."
                )
        graph = io.read(self.files, **self.read_options)
        print_message(graph.account)
        return graph

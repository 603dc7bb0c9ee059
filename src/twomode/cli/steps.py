"""The options that transform a graph after reading, applied in command-line order."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

lazy import pandas as pd

from twomode.cli.click_classes import override_flags
from twomode.errors import InputError, UnknownIdError
from twomode.runtime import check_choice, check_number, emit_warning, format_option
lazy from twomode import io
lazy from twomode.graph import SCHEMES, Bipartite, Nodes, get_side

_DEGREE_FILTERS = ("min_degree", "max_degree")
_REWEIGHTINGS = ("reweight", "half_life")
_SELECTIONS = ("select_nodes", "drop_nodes")
_SYNTAX = {
    **dict.fromkeys(_DEGREE_FILTERS, "a side and an integer, such as right=5"),
    **dict.fromkeys(_SELECTIONS, "a side and an id or a file, such as right=ids.txt"),
    "merge_nodes": "a side and an attribute or a file, such as right=category",
}


@dataclass(frozen=True)
class Step:
    """One transformation: the option's name, its side if it takes one, and its values."""

    name: str
    side: str
    values: tuple[str, ...]

    @property
    def files(self) -> list[str]:
        """The values that name input files."""
        can_read = self.name in (*_SELECTIONS, "merge_nodes")
        return [value for value in self.values if can_read and is_file_name(value)]


def parse_steps(option_order: Iterable[str], values: Mapping[str, Sequence[object]]) -> tuple[Step, ...]:
    """Validate the steps. `values` lists each option's occurrences, and `option_order` interleaves them."""
    remaining = {name: iter(occurrences) for name, occurrences in values.items()}
    steps: list[Step] = []
    for name in option_order:
        if name in remaining:
            step = _parse_step(name, str(next(remaining[name])))
            # Adjacent selections on one side form a union; applied in turn they would select no node.
            if name in _SELECTIONS and steps and (steps[-1].name, steps[-1].side) == (name, step.side):
                step = Step(name, step.side, steps.pop().values + step.values)
            steps.append(step)
    return tuple(steps)


def _parse_step(name: str, text: str) -> Step:
    if name == "reweight":
        check_choice(name, text, SCHEMES)
    elif name == "min_edge_weight":
        check_number(name, float(text))
    if name not in _SYNTAX:
        return Step(name, "", (text,))
    side, _, value = text.rpartition("=") if name in _DEGREE_FILTERS else text.partition("=")
    if not (side and value) or (name in _DEGREE_FILTERS and not value.strip().isdecimal()):
        raise InputError(f"{format_option(name)} takes {_SYNTAX[name]}, got {text!r}.")
    return Step(name, side, (value,))


def split_at_reweight(steps: Sequence[Step]) -> tuple[Sequence[Step], Sequence[Step]]:
    """Return the steps before the first reweighting, and the remaining steps."""
    index = next((index for index, step in enumerate(steps) if step.name in _REWEIGHTINGS), len(steps))
    return steps[:index], steps[index:]


def apply_steps(graph: Bipartite, steps: Iterable[Step], encoding: str | None) -> Bipartite:
    """Apply every step in order. `encoding` is that of the files that the steps name."""
    for step in steps:
        graph = _apply_step(graph, step, encoding, is_test=False)
    return graph


def apply_test_steps(graph: Bipartite, steps: Sequence[Step], encoding: str | None) -> Bipartite:
    """Apply the steps that also hold for a test set: those on ids, and thresholds on the input's weights."""
    before, after = split_at_reweight(steps)
    for step in (*before, *(step for step in after if step.name not in (*_REWEIGHTINGS, "min_edge_weight"))):
        if step.name not in (*_DEGREE_FILTERS, "since", "until"):
            with suppress(UnknownIdError):  # a test set may contain no id of a mapping
                graph = _apply_step(graph, step, encoding, is_test=True)
    return graph


def _apply_step(graph: Bipartite, step: Step, encoding: str | None, is_test: bool) -> Bipartite:
    value = step.values[0]
    if step.side:
        get_side(graph, step.side, step.name)  # so that an unknown side's error names this step's flag
    match step.name:
        case "min_edge_weight":
            with override_flags(min_weight="--min-edge-weight"):  # --min-weight filters a projection
                return graph.filter(min_weight=float(value))
        case "min_degree":
            return graph.filter(step.side, min_degree=int(value))
        case "max_degree":
            return graph.filter(step.side, max_degree=int(value))
        case "reweight":
            return graph.reweight(value)
        case "since":
            with override_flags(start="--since"):
                return graph.select_window(start=value)
        case "until":
            with override_flags(end="--until"):
                return graph.select_window(end=value)
        case "half_life":
            return graph.decay_weights(value)
        case "swap_sides":
            return graph.swap_sides()
        case "merge_nodes":
            nodes = get_side(graph, step.side).nodes
            mapping = io.read_node_table(nodes, value, encoding=encoding) if step.files else value
            return graph.merge_nodes(step.side, mapping)
        case _:
            nodes = get_side(graph, step.side).nodes
            ids = [node for text in step.values for node in resolve_id_text(nodes, text, encoding, is_test)]
            return graph.select_nodes(step.side, ids, invert=step.name == "drop_nodes", ignore_unknown=True)


def is_file_name(text: str) -> bool:
    """Whether `text` names a file. An existing path needs an extension, so that it cannot shadow an id."""
    path = Path(text)
    return text.lower().endswith((".txt", *io.TABLE_SUFFIXES)) or bool(path.suffix and path.is_file())


def resolve_id_text(nodes: Nodes, text: str, encoding: str | None, is_test: bool) -> list[object]:
    """Return the id that `text` names, or the ids in the file that it names, which an update may need."""
    node = nodes.resolve_text(text)
    if nodes.find_indices([node])[0] >= 0 or not is_file_name(text):
        if not is_test:
            nodes.get_index(node)  # raises for an unknown id
        return [node]
    known, unknown = read_ids(text, nodes, encoding)
    if len(unknown) and not is_test:
        if not len(known):
            raise InputError(
                f"No line of {text} is a {nodes.name}: it has {unknown[0]!r}, and the graph has "
                f"{nodes.ids[:1].tolist()}. The file must list one id on each line."
            )
        emit_warning(
            f"Ignored {len(unknown):,} of the ids in {text}, such as {unknown[0]!r}: not a {nodes.name}."
        )
    return [*known.tolist(), *unknown.tolist()]


def read_ids(path: str, nodes: Nodes, encoding: str | None) -> tuple[pd.Index, pd.Index]:
    """Read one id from each line. Return the known ids, in the type of `nodes.ids`, and the unknown ids."""
    ids = io.read(path, layout="baskets", sep="\t", encoding=encoding, explode=False).ids("right")
    indices = nodes.match_indices(ids)
    return nodes.ids.take(indices[indices >= 0]), ids[indices < 0]

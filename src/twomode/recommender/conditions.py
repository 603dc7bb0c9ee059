"""Evaluate `where` and `max_per` on the items' attributes."""

import operator
from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from twomode.errors import InputError
from twomode.graph import Nodes, to_id_list
from twomode.runtime import Bools, Ints, choose_wording, emit_warning, format_option, suggest_matches

type Where = Mapping[str, object]

_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_OPERATORS = ("=", "!=", *_COMPARISONS)


class Condition(NamedTuple):
    """One test of an attribute. With "=" and "!=", `values` are alternatives."""

    attribute: str
    operator: str
    values: tuple[Hashable, ...]


def parse_conditions(where: Where) -> tuple[Condition, ...]:
    """Convert `{attribute: value, values or {operator: value}}` to conditions, all of which must hold."""
    if not isinstance(where, Mapping):
        raise InputError(f"where must map attributes to values, as in {{'aisle': [4, 7]}}, got {where!r}.")
    conditions = []
    for attribute, tests in where.items():
        for name, operand in tests.items() if isinstance(tests, Mapping) else [("=", tests)]:
            values = tuple(to_id_list(operand))
            if name not in _OPERATORS:
                raise InputError(f"An operator of where must be one of {' '.join(_OPERATORS)}, got {name!r}.")
            if not all(map(pd.api.types.is_scalar, values)) or (name in _COMPARISONS and len(values) != 1):
                raise InputError(f"where cannot test {attribute} {name} {operand!r}. Use plain values.")
            conditions.append(Condition(attribute, name, values))
    return tuple(conditions)


def encode_attribute(items: Nodes, attribute: str, parameter: str) -> tuple[Ints, pd.Index]:
    """Return each item's index among the attribute's distinct values (-1 if missing), and those values."""
    names = [] if items.attributes is None else list(items.attributes.columns)
    if items.attributes is None or attribute not in names:
        hint = choose_wording("tm.read(right_attributes=...)", "--right-attributes")
        raise InputError(
            f"{format_option(parameter)} names {attribute!r}, which is not an attribute of {items.name}."
            + (suggest_matches(attribute, names) or f" Its attributes are: {', '.join(names) or 'none'}.")
            + ("" if names else f" Add them with {hint}.")
        )
    try:
        codes, values = pd.factorize(items.attributes[attribute])
    except TypeError:
        raise InputError(
            f"{format_option(parameter)} needs one value for each item, but {attribute!r} holds lists."
        ) from None
    return codes, pd.Index(values.tolist())


def evaluate_condition(condition: Condition, codes: Ints, values: pd.Index) -> Bools:
    """Return the mask of the items that pass. An item without a value passes only "!="."""
    if condition.operator in _COMPARISONS:
        passes = _compare_values(condition, values)
    else:
        passes = np.zeros(len(values), np.bool_)
        for operand in condition.values:
            matches = _match_value(values, operand)
            if not matches.any():
                suggestion = suggest_matches(str(operand), values.astype(str)[:500].tolist())
                emit_warning(f"No item has the {condition.attribute} {operand!r}.{suggestion}")
            passes |= matches
    mask: Bools = np.append(passes, False)[codes]
    return ~mask if condition.operator == "!=" else mask


def _match_value(values: pd.Index, operand: Hashable) -> Bools:
    """Compare in the attribute's type, because a command line or a URL gives every operand as text."""
    if values.dtype.kind == "b":
        operand = {"true": True, "false": False}.get(str(operand).casefold(), operand)
    if values.dtype.kind in "biuf":
        operand = pd.to_numeric(operand, errors="coerce") if isinstance(operand, str) else operand
    elif values.dtype == "str" and isinstance(operand, bool):
        values, operand = values.str.casefold(), str(operand).casefold()
    elif values.dtype.kind != "M":
        values, operand = values.astype(str), str(operand).strip()
    return np.asarray(values == operand)


def _compare_values(condition: Condition, values: pd.Index) -> Bools:
    """Compare as numbers if the operand is one, and otherwise as ISO 8601 dates."""
    operand, compare = str(condition.values[0]), _COMPARISONS[condition.operator]
    try:
        if values.dtype.kind != "M" and not pd.isna(number := pd.to_numeric(operand, errors="coerce")):
            return np.asarray(compare(pd.to_numeric(values.to_series()), number))
        if values.dtype.kind not in "biuf":
            dates = pd.to_datetime(values, format="ISO8601")
            return np.asarray(compare(dates, pd.Timestamp(operand, tz=dates.tz)))
    except TypeError, ValueError:
        pass
    raise InputError(
        f"{format_option('where')} cannot test {condition.attribute} {condition.operator} {operand}: both "
        f"must be numbers or ISO 8601 dates, and the attribute has values such as {values[:3].tolist()}."
    )

"""All cases by group, and the public interfaces that they must cover."""

import re

from benchmarks.width import (
    analyze,
    commands,
    draw,
    endpoints,
    export,
    graph,
    project,
    read,
    recommend,
    structure,
    times,
)
from docs.make_reference import is_called_by_users, iterate_public_objects
from twomode.cli.app import group
from twomode.serving.app import create_app

GROUPS = {
    module.__name__.rpartition(".")[2]: module
    for module in (
        read,
        graph,
        times,
        project,
        export,
        recommend,
        analyze,
        structure,
        draw,
        commands,
        endpoints,
    )
}
# The variables that stand for a class in the cases' names.
CLASS_NAMES = {
    "b": "Backbone",
    "c": "Communities",
    "e": "Embedding",
    "g": "Bipartite",
    "p": "Projection",
    "r": "Recommender",
}
EXCLUDED_INTERFACES = {
    *("spark.project", "spark.project_files", "spark.recommend"),  # benchmarks/spark.py measures these
    "GET /",  # a redirect
}


def list_interfaces():
    """Return the name of every public callable, command and HTTP endpoint."""
    routes = create_app(store=None, metrics=None, executor=None, token=None, hosts=[]).routes
    return {
        *(name.removeprefix("tm.") for name, value in iterate_public_objects() if is_called_by_users(value)),
        *(f"twomode {name}" for name in group.list_commands(None)),
        *(f"{method} {route.path}" for route in routes for method in route.methods - {"HEAD"}),
    }


def list_covered_interfaces():
    names = " ".join(case.name for module in GROUPS.values() for case in module.CASES)
    return {
        re.sub(r"^\w(?=\.)", lambda variable: CLASS_NAMES[variable[0]], span)
        for span in re.findall("`(.+?)`", names)
    }

"""Generate reference.md from the public docstrings, and commands.md from the command line's help."""

import inspect
import textwrap
from annotationlib import Format
from functools import cached_property
from pathlib import Path

import click
import griffe

import twomode as tm
from twomode.cli.app import group

NOTICE = "`python docs/make_reference.py` generates this page."
# Instances of the other classes come from functions, so their constructors are not public.
CONSTRUCTIBLE_CLASSES = ("Recommender", "BipartiteEmbedder", "NeighborsTransformer")
# Submodules that also export internal names, with their public ones.
PUBLIC_NAMES = {"io": ["join_attributes"]}


def iterate_public_objects():
    """Yield the qualified name and the object of each public function, class and member."""
    for name in [*tm.__all__, "sklearn"]:  # which `import *` must not need
        value = getattr(tm, name)
        if inspect.ismodule(value):
            names = PUBLIC_NAMES.get(name, value.__all__)
            exports = {f"tm.{name}.{inner}": getattr(value, inner) for inner in names}
        else:
            exports = {f"tm.{name}": value}
        for qualified_name, export in exports.items():
            if inspect.isfunction(export) or inspect.isclass(export):
                yield qualified_name, export
            if inspect.isclass(export):
                yield from iterate_members(export)


def iterate_members(cls):
    for name in sorted(vars(cls)):
        member = getattr(cls, name)
        is_documented = isinstance(member, property | cached_property) and member.__doc__
        if not name.startswith("_") and (inspect.isroutine(member) or is_documented):
            yield f"{cls.__name__}.{name}", member


def is_called_by_users(value):
    if inspect.isclass(value):
        return value.__name__ in CONSTRUCTIBLE_CLASSES
    return callable(value)


def get_parameters(function):
    return [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function, annotation_format=Format.STRING).parameters.values()
        if parameter.name != "self"
    ]


def parse_docstring(value):
    return griffe.Docstring(inspect.getdoc(value) or "").parse("numpy", warnings=False)


def join_lines(text):
    return " ".join(text.split())


def format_section(section):
    """Return one docstring section as Markdown. Examples are left to `help`."""
    match section.kind.value:
        case "text":
            return section.value
        case "admonition":
            return f"**{section.title}.** {join_lines(section.value.contents)}"
        case "examples":
            return ""
    items = []
    for item in section.value:
        name = getattr(item, "name", "")
        annotation = f"*{item.annotation}*" if item.annotation else ""
        label = " ".join(filter(None, [name and f"`{name}`", annotation]))
        items.append(f"- {label}: {join_lines(item.description)}".removesuffix(": "))
    return f"**{section.kind.value.capitalize()}**\n\n" + "\n".join(items)


def format_object(name, value):
    blocks = [f"{'##' if name.startswith('tm.') else '###'} {name}"]
    if is_called_by_users(value):
        call = f"{name}{inspect.Signature(get_parameters(value))}"
        blocks.append(f"```text\n{textwrap.fill(call, 100, subsequent_indent='    ')}\n```")
    return "\n\n".join(filter(None, [*blocks, *map(format_section, parse_docstring(value))]))


def build_python_reference():
    introduction = (
        "# Python reference\n\nThis page lists every public function and class of `import twomode as tm`. "
        f"`help(tm.project)` shows the same text with an example. {NOTICE}"
    )
    return "\n\n".join([introduction, *(format_object(*item) for item in iterate_public_objects())]) + "\n"


def format_options(records):
    cells = [[text.replace("|", r"\|") for text in record] for record in records]
    rows = [f"| `{flags}` | {join_lines(meaning)} |" for flags, meaning in cells]
    return "\n".join(["| Option | Meaning |", "| --- | --- |", *rows]) if rows else ""


def build_command_reference():
    context = click.Context(group)
    commands = {name: group.get_command(context, name) for name in group.list_commands(context)}
    records = {
        name: [
            option.get_help_record(context) for option in command.params if isinstance(option, click.Option)
        ]
        for name, command in commands.items()
    }
    input_records = [record for record in records["info"] if record in records["project"]]
    blocks = [
        f"# Command reference\n\n`twomode COMMAND --help` shows the same text. {NOTICE}",
        "## Input options\n\nEvery command that takes `FILE...` has these options.",
        format_options(input_records),
    ]
    for name, command in commands.items():
        arguments = [one.make_metavar(context) for one in command.params if isinstance(one, click.Argument)]
        blocks += [
            " ".join(["## twomode", name, *arguments]),
            join_lines(command.help.split("\n\n")[0]),
            format_options(record for record in records[name] if record not in input_records),
        ]
    return "\n\n".join(filter(None, blocks)) + "\n"


PAGE_BUILDERS = {"reference.md": build_python_reference, "commands.md": build_command_reference}

if __name__ == "__main__":
    for file_name, build_page in PAGE_BUILDERS.items():
        Path(__file__).with_name(file_name).write_text(build_page(), encoding="utf-8")

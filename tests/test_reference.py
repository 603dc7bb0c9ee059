"""Every public callable is documented, and the generated pages are current."""

import inspect
from annotationlib import Format
from pathlib import Path

import pytest

from docs.make_reference import (
    PAGE_BUILDERS,
    get_parameters,
    is_called_by_users,
    iterate_public_objects,
    parse_docstring,
)

CALLABLES = {name: value for name, value in iterate_public_objects() if is_called_by_users(value)}


@pytest.mark.parametrize("name", CALLABLES)
def test_docstring_has_parameters_returns_and_example(name):
    value = CALLABLES[name]
    sections = {section.kind.value: section.value for section in parse_docstring(value)}
    documented = {parameter.name.lstrip("*") for parameter in sections.get("parameters", [])}
    assert documented == {parameter.name for parameter in get_parameters(value)}
    assert "examples" in sections
    if not inspect.isclass(value):
        annotation = inspect.signature(value, annotation_format=Format.STRING).return_annotation
        assert annotation == "None" or sections.keys() & {"returns", "yields"}


@pytest.mark.parametrize("file_name", PAGE_BUILDERS)
def test_generated_page_is_current(file_name):
    page = Path(__file__).parent.parent / "docs" / file_name
    assert page.read_text(encoding="utf-8") == PAGE_BUILDERS[file_name](), "Run python docs/make_reference.py"

"""The benchmark of all interfaces has a case for each of them."""

from benchmarks.width import catalog


def test_every_public_interface_has_a_case():
    assert catalog.list_interfaces() - catalog.list_covered_interfaces() == catalog.EXCLUDED_INTERFACES


def test_case_names_are_unique():
    names = [case.name for module in catalog.GROUPS.values() for case in module.CASES]
    assert len(names) == len(set(names))

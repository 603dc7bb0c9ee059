"""SVG output is well-formed XML."""

from xml.etree import ElementTree

import twomode as tm


def test_noncharacters_in_labels_are_escaped(tmp_path):
    graph = tm.Bipartite.from_edges([("a\ufffe", "x"), ("b\uffff\x01--", "x")])
    tm.plot.save(tm.plot.bipartite(graph), tmp_path / "out.svg")
    assert ElementTree.parse(tmp_path / "out.svg").getroot().tag.endswith("svg")
    assert "a\\ufffe" in (tmp_path / "out.svg").read_text()

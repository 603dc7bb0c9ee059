"""The tour runs from top to bottom, draws its pictures, and reaches the worked examples' values."""

import json
from pathlib import Path

import pytest

TOUR = Path(__file__).parent.parent / "examples" / "tour.ipynb"


def test_the_tour_is_stored_without_outputs():
    cells = json.loads(TOUR.read_text(encoding="utf-8"))["cells"]
    assert cells and not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


@pytest.mark.extras
def test_the_tour_runs(tmp_path, monkeypatch, expected):
    import nbformat
    from nbclient import NotebookClient

    monkeypatch.delenv("MPLBACKEND", raising=False)  # the kernel then draws inline, as it does for a reader
    tour = nbformat.read(TOUR, as_version=4)
    tour.cells.append(
        nbformat.v4.new_code_cell('print(recommended[["user", "item"]].to_json(orient="values"))')
    )
    NotebookClient(tour, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in tour.cells for output in cell.get("outputs", ())]
    shown = [output.get("data", {}) for output in outputs]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert sum("image/png" in one for one in shown) == sum("tm.plot." in cell.source for cell in tour.cells)
    pages = "".join(one.get("text/html", "") for one in shown)
    assert f"= {expected['shoppers']['from_Ava']['affinity']['Sophia']:.6g}" in pages
    assert f"= {expected['shoppers']['to_Ava']['affinity']['Sophia']:.6g}" in pages
    assert json.loads(outputs[-1].text) == expected["toy"]["recommended"]

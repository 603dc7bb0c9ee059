"""The columns that `twomode convert` writes."""

from pathlib import Path

import pytest


@pytest.mark.parametrize("output", ["-", "out.csv"])
@pytest.mark.parametrize(("steps", "expected"), [("", "Quantity"), ("--reweight log", "weight")])
def test_weight_column_keeps_its_name_unless_its_values_change(run_cli, output, steps, expected):
    Path("sales.csv").write_text("user,item,Quantity\na,x,2\nb,x,3\n")
    exit_code, text, stderr = run_cli(f"convert sales.csv --weight Quantity {steps} -o {output}")
    assert exit_code == 0, stderr
    assert (text or Path(output).read_text()).splitlines()[0] == f"user,item,{expected}"


def test_standard_output_has_the_same_table_as_a_file(run_cli):
    rows = "user,item,n,day,kind\na,x,2.5,2024-01-01,tea\na,x,1.5,2024-01-03,tea\nb,y,3.5,2024-01-02,jam\n"
    Path("sales.csv").write_text(rows)
    command = "convert sales.csv --weight n --time day --right-attributes kind"
    run_cli(f"{command} -o out.csv")
    assert run_cli(command).stdout == Path("out.csv").read_text() == rows

"""`twomode plot`."""

import re

import pytest


def read_svg_texts(path):
    return set(re.findall("<!-- (.*?) -->", path.read_text()))


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ("", "Bookstores"),
        ("--color community", "community"),
        ("--onto customer", "customer network by jaccard"),
        ("--onto store -m rp3beta --param alpha=0.5 --top-k 2 --no-labels --title Stores", "Stores"),
        ("--onto customer --focus Ava -m count", "Neighbors of Ava by count"),
        ("--onto customer --backbone disparity --alpha 0.4 --correction none", "Ava"),
        ("--onto customer --backbone fdsm --trials 50 --signed --family sharing --alpha 1", "Ava"),
        ("--kind heatmap --weight weight", "customer by store"),
        ("--kind heatmap --onto store -m cosine", "store network by cosine"),
        ("--kind scores", "Recommendation scores"),
        ("--kind embedding --onto customer", "customer embedding"),
        ("--kind embedding --onto customer -m affinity", "Ava"),
    ],
)
def test_each_kind_draws_its_text(run_cli, tmp_path, options, text):
    exit_code, _, stderr = run_cli(f"plot visits.csv {options} -o a.svg")
    assert not exit_code and "Wrote a.svg" in stderr
    assert text in read_svg_texts(tmp_path / "a.svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--kind netwrok", "Did you mean 'network'"),
        ("--kind embedding", "requires --onto"),
        ("--focus Ava", "--focus requires --onto"),
        ("--kind heatmap --color party", "--color does not apply"),
        ("--onto customer --alpha 0.1", "requires --backbone"),
        ("--onto customer --signed", "--signed requires --backbone"),
        ("--onto customer --backbone sdsm --trials 9", "runs no trials"),
        ("--onto customer --backbone disparity --signed", "no signed form"),
        ("--onto customer --backbone sdsm --top-k 3", "does not apply to a backbone"),
        ("--onto customer --color party", "--left-attributes"),
        ("--onto customer --focus Avva", "Did you mean 'Ava'"),
        ("--dpi 100000", "at most 1200"),
        ("-o a.gif", ".png, .svg, .pdf"),
    ],
)
def test_invalid_option_is_reported_and_preserves_the_output(run_cli, tmp_path, options, message):
    (tmp_path / "a.png").write_text("before")
    output = [] if options.startswith("-o ") else ["-o", "a.png"]
    exit_code, _, stderr = run_cli(f"plot visits.csv {options}", *output)
    assert exit_code == 1 and message in stderr
    assert (tmp_path / "a.png").read_text() == "before"


def test_senate_backbone_has_a_party_legend(run_cli, tmp_path, data):
    directory = data / "senate108"
    options = ["--onto", "senator", "--backbone", "sdsm", "--color", "party", "-o", "a.svg"]
    exit_code, *_ = run_cli(
        "plot", directory / "edges.csv", "--left-attributes", directory / "senators.csv", *options
    )
    assert not exit_code and {"party", "D", "R", "I"} <= read_svg_texts(tmp_path / "a.svg")

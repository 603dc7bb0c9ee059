"""Format measurements as the tables of docs/benchmarks/width.md."""

from pathlib import Path
from statistics import median

from benchmarks.harness import format_duration
from benchmarks.width.case import SIZES, TINY, USUAL
from benchmarks.width.catalog import GROUPS

PATH = Path(__file__).parents[2] / "docs/benchmarks/width.md"
COLUMNS = (
    *("Case", "Baseline", "Usual edges", "Tiny", "Usual", "Tenfold"),
    *("Time grows (baseline)", "Tenfold memory", "Memory grows"),
)
_FIRST_GENERATED_HEADING = "## Summary"
_MIN_MEMORY_BYTES = 4e6  # below this, growth in memory is the allocator's noise


def compute_speedup(record):
    """Return the baseline's time over twomode's, as printed, or None without a baseline."""
    return round(record["peer_time"] / record["time"], 1) if "peer_time" in record else None


def format_timing(record):
    speedup = compute_speedup(record)
    return format_duration(record["time"]) + ("" if speedup is None else f" ({speedup:,}x)")


def format_growth(usual, tenfold):
    peer_growth = f" ({tenfold['peer_time'] / usual['peer_time']:.0f}x)" if "peer_time" in tenfold else ""
    return [
        f"{tenfold['time'] / usual['time']:.0f}x{peer_growth}",
        f"{max(tenfold['memory'], 0) / 1e6:,.0f} MB",
        f"{tenfold['memory'] / usual['memory']:.1f}x" if usual["memory"] > _MIN_MEMORY_BYTES else "",
    ]


def format_row(case, results):
    _, usual, tenfold = records = [results.get((case.name, size)) for size in SIZES]
    return [
        case.name,
        case.peer_name,
        f"{case.get_edge_count(USUAL):,}" if case.max_size > TINY else "",
        *(format_timing(record) if record else "" for record in records),
        *(format_growth(usual, tenfold) if usual and tenfold else ["", "", ""]),
    ]


def format_table(columns, rows):
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (columns, ["---"] * len(columns), *rows))


def format_summary(cases, results):
    rows = []
    for size in SIZES:
        records = [results[case.name, size] for case in cases if (case.name, size) in results]
        if speedups := [compute_speedup(record) for record in records if "peer_time" in record]:
            not_slower_count = sum(speedup >= 1 for speedup in speedups)
            rows.append([size, len(records), len(speedups), not_slower_count, f"{median(speedups):.1f}x"])
    return format_table(["Size", "Cases", "With a baseline", "At 1.0x or more", "Median ratio"], rows)


def is_slower_than_baseline(case, results):
    speedups = (compute_speedup(results.get((case.name, size), {})) for size in ("usual", "tenfold"))
    return any(speedup is not None and speedup < 1 for speedup in speedups)


def write_page(results):
    """Replace the page from its summary on. The text before that is kept."""
    cases = [case for module in GROUPS.values() for case in module.CASES]
    slower_rows = [format_row(case, results)[:6] for case in cases if is_slower_than_baseline(case, results)]
    blocks = [
        PATH.read_text().partition(_FIRST_GENERATED_HEADING)[0] + _FIRST_GENERATED_HEADING,
        format_summary(cases, results),
        "## Where twomode is behind",
        "These cases are slower than their baseline on the usual or the tenfold input.",
        format_table(COLUMNS[:6], slower_rows),
    ]
    for module in GROUPS.values():
        rows = [format_row(case, results) for case in module.CASES]
        blocks += [f"## {module.TITLE}", format_table(COLUMNS, rows)]
    PATH.write_text("\n\n".join(blocks) + "\n")

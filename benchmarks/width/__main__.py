"""Every public function, command and endpoint on a tiny, a usual and a tenfold input. Linux only."""

import argparse
import json
import re
import sys
import tempfile
import traceback
import warnings
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import twomode as tm
from benchmarks.harness import print_header, print_row
from benchmarks.width import page
from benchmarks.width.case import SIZES, TINY
from benchmarks.width.catalog import GROUPS
from benchmarks.width.inputs import Inputs
from benchmarks.width.measurement import bind_inputs, measure_case


def parse_arguments():
    parser = argparse.ArgumentParser("python -m benchmarks.width", description=__doc__)
    parser.add_argument("groups", nargs="*", choices=GROUPS, help="Default: all.")
    parser.add_argument("--cases", default="", help="A regular expression that selects cases by name.")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--results", type=Path, default=Path("build/width.jsonl"), help="Appended to.")
    parser.add_argument("--resume", action="store_true", help="Skip what the results file already holds.")
    parser.add_argument("--write-page", action="store_true", help=f"Regenerate {page.PATH.name}'s tables.")
    return parser.parse_args()


def read_results(path):
    """Return the latest measurement of each case name and size name."""
    records = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    return {(record["case"], record["size"]): record for record in records}


def run_cases(options, results, exit_stack):
    """Measure the selected cases into `results` and the results file. Return the names of those that fail."""

    @cache
    def get_inputs(edge_count):
        return Inputs(edge_count, Path(exit_stack.enter_context(tempfile.TemporaryDirectory())), exit_stack)

    def run_case(case, size_names):
        if not case.runs_in_subprocess:
            for function in bind_inputs(case, TINY, get_inputs(TINY)):
                function()  # excludes imports from the timing
        for size_name in size_names:
            size = SIZES[size_name]
            measurement = measure_case(case, size, get_inputs(case.get_edge_count(size)))
            results[case.name, size_name] = record = {"case": case.name, "size": size_name, **measurement}
            print(json.dumps(record), file=results_file, flush=True)
        print_row(*page.format_row(case, results))

    options.results.parent.mkdir(parents=True, exist_ok=True)
    results_file, failed_names = exit_stack.enter_context(options.results.open("a")), []
    print_header(*page.COLUMNS)
    for case in (case for name in options.groups or GROUPS for case in GROUPS[name].CASES):
        size_names = [
            name
            for name in options.sizes
            if SIZES[name] <= case.max_size and not (options.resume and (case.name, name) in results)
        ]
        if size_names and re.search(options.cases, case.name):
            try:
                run_case(case, size_names)
            except Exception:  # one failure must not discard a long run
                print(f"{case.name} failed:", file=sys.stderr)
                traceback.print_exc(limit=-2)
                failed_names.append(case.name)
    return failed_names


def main():
    options = parse_arguments()
    results = read_results(options.results)
    warnings.simplefilter("ignore")
    tm.compile_kernels()  # otherwise a case's backend would depend on the cases before it
    with ExitStack() as exit_stack:
        failed_names = run_cases(options, results, exit_stack)
    if options.write_page:
        page.write_page(results)
    if failed_names:
        sys.exit(f"Failed cases: {'; '.join(failed_names)}")


if __name__ == "__main__":
    main()

"""The command line under signals, closed standard streams and exhausted memory."""

import os
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and a shell")

SIGNAL_WHILE_WRITING = """
import os, signal, sys
from twomode.cli import group, main
from twomode.io import open_atomically
number = signal.Signals[sys.argv[1]]
signal.signal(number, getattr(signal, sys.argv[2]))

@group.command()
def write():
    with open_atomically("out.csv") as file:
        file.write(b"data")
        signal.raise_signal(number)

main(["write"])
"""


@pytest.mark.parametrize(
    ("name", "handler", "expected_exit_code", "expected_files"),
    [
        ("SIGHUP", "SIG_DFL", 128 + 1, []),
        ("SIGTERM", "SIG_DFL", 128 + signal.SIGTERM, []),
        ("SIGINT", "default_int_handler", 128 + signal.SIGINT, []),
        ("SIGHUP", "SIG_IGN", 0, ["out.csv"]),  # as under nohup
    ],
)
def test_signal_leaves_no_partial_file(tmp_path, name, handler, expected_exit_code, expected_files):
    result = subprocess.run([sys.executable, "-c", SIGNAL_WHILE_WRITING, name, handler], cwd=tmp_path)
    assert (result.returncode, [path.name for path in tmp_path.iterdir()]) == (
        expected_exit_code,
        expected_files,
    )


@pytest.mark.parametrize("argument", ["measures", "--help", "--version"])
def test_closed_stdout_is_an_error_without_a_traceback(argument):
    result = subprocess.run(
        ["sh", "-c", f'exec "$0" -m twomode {argument} >&-', sys.executable], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (
        1,
        "Error: Cannot write to standard output: it is closed.\n",
    )


@pytest.mark.parametrize(
    ("failing_function", "expected", "unexpected"),
    [
        ("pyarrow.csv.read_csv", "fewer files or rows", "--top-k"),
        ("twomode.cli.commands.project.compute_projection", "--top-k", "fewer files"),
    ],
)
def test_out_of_memory_advice_fits_the_step(run_cli, monkeypatch, failing_function, expected, unexpected):
    def raise_memory_error(*args, **kwargs):
        raise MemoryError

    monkeypatch.setattr(failing_function, raise_memory_error)
    result = run_cli("project visits.csv --onto left -o out.graphml")
    message = result.stderr.splitlines()[-1]
    assert result.exit_code == 1 and expected in message and unexpected not in message


INFINITE_OUTPUT = """
import pyarrow as pa
from twomode.cli import group, main, options
from twomode.cli.output import emit_table

@group.command()
@options.add_output()
def infinite(output):
    batch = pa.record_batch({"n": range(1000)})

    def generate_batches():
        print("started", flush=True)
        while True:
            yield batch

    emit_table(pa.RecordBatchReader.from_batches(batch.schema, generate_batches()), output)

main()
"""


def start_process(*args):
    return subprocess.Popen(
        [sys.executable, "-c", INFINITE_OUTPUT, "infinite", *args],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
    )


def test_broken_pipe_exits_without_a_message():
    with start_process() as process:
        process.stdout.read(10_000)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_preserves_the_existing_file(tmp_path, number):
    output = tmp_path / "out.csv"
    output.write_text("old")
    with start_process("-o", output) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert (process.stderr.read().strip(), process.wait()) == (b"", 128 + number)
    assert (output.read_text(), list(tmp_path.iterdir())) == ("old", [output])


def run_in_shell(arguments, directory, **streams):
    command = f'exec "$0" -m twomode project example:toy --onto left {arguments}'
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run(["sh", "-c", command, sys.executable], cwd=directory, text=True, **streams)


def test_messages_never_reach_standard_output(tmp_path):
    assert run_in_shell("-o out.csv >&- 2>&-", tmp_path).returncode == 0
    expected = (tmp_path / "out.csv").read_text()
    assert expected.startswith("source,target,weight\n")
    result = run_in_shell("2>&-", tmp_path)
    assert (result.returncode, result.stdout) == (0, expected)
    reader, writer = os.pipe()
    os.close(reader)
    result = run_in_shell("", tmp_path, stderr=writer)
    os.close(writer)
    assert (result.returncode, result.stdout) == (0, expected)


def test_closed_standard_output_is_an_error(tmp_path):
    result = run_in_shell(">&-", tmp_path)
    assert result.returncode == 1
    assert result.stderr.endswith("Error: Cannot write to standard output: it is closed.\n")

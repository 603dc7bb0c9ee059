"""A SparkSession for the command line, which reports Spark's failures as twomode errors."""

import os
import re
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

lazy from py4j.protocol import Py4JError
lazy from pyspark.errors import PySparkException
lazy from pyspark.sql import SparkSession

from twomode.errors import InputError, MissingExtraError, TwomodeError
from twomode.runtime import import_extra

_MASTER = re.compile(r"local(\[.+\])?|local-cluster\[.+\]|yarn|(spark|k8s)://.+")
_JAVA_ADVICE = (
    "Spark needs Java 17 or later. Install it (on Debian or Ubuntu: apt install default-jre-headless), "
    "and put it on PATH or point JAVA_HOME at it."
)
_LOCAL_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": False,
    "spark.master.rest.enabled": False,
}


@contextmanager
def open_session(master: str) -> Iterator[SparkSession]:
    """Yield the active session, or else a new one that is stopped on exit."""
    if not _MASTER.fullmatch(master):
        raise InputError(
            f"--spark {master!r} is not a Spark master. "
            "Use 'local[*]', yarn, spark://HOST:PORT or k8s://HOST:PORT."
        )
    active = import_extra("pyspark.sql", "spark").SparkSession.getActiveSession()
    spark = active or _start_session(master)
    try:
        with warnings.catch_warnings(), _translate_errors():
            warnings.filterwarnings("ignore", category=FutureWarning, module="pyspark")
            yield spark
    finally:
        if active is None:
            spark.stop()


def _start_session(master: str) -> SparkSession:
    java_home = os.environ.get("JAVA_HOME")
    if not shutil.which("java", path=(java_home and str(Path(java_home, "bin"))) or None):
        location = f"in JAVA_HOME ({java_home})" if java_home else "on PATH"
        raise MissingExtraError(f"There is no java {location}. {_JAVA_ADVICE}")
    settings = {"spark.ui.showConsoleProgress": sys.stderr.isatty(), "spark.log.level": "OFF"}
    if master.startswith("local"):
        settings |= _LOCAL_SETTINGS
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # workers must import twomode
    try:
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return SparkSession.builder.master(master).appName("twomode").config(map=settings).getOrCreate()
    except Exception as error:
        raise TwomodeError(
            f"Spark did not start on {master}: {_extract_cause(error)} Check the master. {_JAVA_ADVICE}"
        ) from error


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (PySparkException, Py4JError) as error:
        text = str(error)
        if twomode_error := re.search(r"twomode\.errors\.\w+: (.*)", text):
            raise InputError(twomode_error[1]) from error
        if re.search("No module named '(twomode|numba|pyarrow|pandas|scipy|numpy)", text):
            raise MissingExtraError(
                f"The executors cannot import twomode ({_extract_cause(error)}). Install it in their Python, "
                "and name that Python in PYSPARK_PYTHON."
            ) from error
        if malformed := re.findall(r"Malformed (?:CSV record|records are detected)[^:\n]*: (.{1,300})", text):
            raise InputError(
                f"Cannot read the line with {malformed[-1].rstrip('.')}. Every line needs as many fields as "
                "the first, and on Spark no cell can hold a line break. Correct it, or use Parquet."
            ) from error
        raise TwomodeError(f"Spark failed: {_extract_cause(error)}") from error


def _extract_cause(error: Exception) -> str:
    """Return the innermost cause in a Java or worker stack trace."""
    text = str(error).strip()
    causes = re.findall(r"^(?:Caused by: |: )?[\w.$]+(?:Exception|Error): (.+)", text, re.MULTILINE)
    return (causes[-1] if causes else text.partition("\n")[0])[:500]

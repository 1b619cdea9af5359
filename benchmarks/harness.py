"""What the benchmarks share: fresh processes to measure in, command-line options, and tables of results."""

import argparse
import contextlib
import importlib
import multiprocessing
import os
import pkgutil
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

ADAPTER_PACKAGES = ("foundation", "staged")


class CommandRun(NamedTuple):
    """What a command cost, and what it wrote to standard output."""

    seconds: float
    peak_mb: float
    output: bytes


def argument_parser(description):
    """Make a parser whose help keeps the description's line breaks."""
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


def comma_separated(text):
    """Read an option such as "a,b" as a list. An empty text is an empty list."""
    return [word for word in text.split(",") if word]


def import_learners(package_name="tabatlas.learners"):
    """Import tabatlas's own learners, which it otherwise loads on first use, so that a timed fit includes no imports.

    The adapters for other makers' packages are left out.
    """
    package = importlib.import_module(package_name)
    for module in pkgutil.iter_modules(package.__path__):
        if module.name in ADAPTER_PACKAGES:
            continue
        name = f"{package_name}.{module.name}"
        with contextlib.suppress(ImportError):
            importlib.import_module(name)
            if module.ispkg:
                import_learners(name)


def isolated(function, *arguments):
    """Call a function in a fresh process, and return its result."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(usage=None):
    """Return the peak memory of this process, or of the one whose resource usage is given."""
    if usage is None:
        usage = resource.getrusage(resource.RUSAGE_SELF)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * bytes_per_unit / 2**20


def run_command(*arguments):
    """Run one `tabatlas` command. If it fails, end the benchmark with its messages."""
    command = [sys.executable, "-m", "tabatlas", *arguments]
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as messages:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=messages)
        _, status, usage = os.wait4(process.pid, 0)  # Unlike `process.wait`, this reports the memory used.
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            messages.seek(0)
            sys.exit(messages.read().decode())
        output.seek(0)
        return CommandRun(seconds, peak_megabytes(usage), output.read())


def print_markdown(header, rows):
    """Print a Markdown table. If `rows` is a generator, each row appears as soon as it is ready."""
    _print_row(header)
    _print_row(["---"] * len(header))
    for row in rows:
        _print_row(row)
    print()


def _print_row(cells):
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)

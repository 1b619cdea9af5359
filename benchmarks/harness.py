"""What the benchmarks share: a fresh process for each measurement, its peak memory, and tables of results."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import chain


def isolated(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes(usage=None):
    return (usage or resource.getrusage(resource.RUSAGE_SELF)).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def run_command(*arguments):
    """The seconds, peak megabytes and standard output of one `tabatlas` command."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as messages:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "tabatlas", *arguments], stdout=output, stderr=messages)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        for stream in output, messages:
            stream.seek(0)
        if process.returncode:
            sys.exit(messages.read().decode())
        return seconds, peak_megabytes(usage), output.read()


def print_markdown(header, rows):
    for cells in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()

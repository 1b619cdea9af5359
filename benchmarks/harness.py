"""What the benchmarks share: a fresh process for each measurement, its peak memory, and tables of results."""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import chain


def isolated(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def print_markdown(header, rows):
    for cells in chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, cells)), "|", flush=True)
    print()

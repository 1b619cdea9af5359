"""The cores and memory that this process may use, inside a container too."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from pathlib import Path

import psutil
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from tabatlas.core.errors import AtlasError

CUT_BY_MEMORY = "cut short for lack of memory"
"""What the leaderboard says of a learner that read fewer rows than planned, to fit in memory."""

# Limit, usage, statistics and the statistic for reclaimable cache, in cgroups v2 and v1.
_CGROUPS = (
    ("memory.max", "memory.current", "memory.stat", "inactive_file"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat", "total_inactive_file"),
)
_USABLE_SHARE = 0.8

_blas_lock = threading.RLock()
_thread_pools = cache(ThreadpoolController)


def thread_count(n_jobs: int | None) -> int:
    """All physical cores for None or -1; other negatives count back from there, as in scikit-learn."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise AtlasError(f"n_jobs={n_jobs!r} is not a number of threads. Use a whole number, or None for all cores.")
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, cpu_count(only_physical_cores=True) + 1 + (n_jobs or -1))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """NumPy and SciPy each bring a BLAS. On small matrices, their two sets of threads only hinder each other."""
    with _blas_lock, _thread_pools().limit(limits=1, user_api="blas"):
        yield


def free_memory(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Bytes that can still be taken before the system swaps or the container is killed."""
    free = int(psutil.virtual_memory().available)
    for limit, usage, statistics, reclaimable in _CGROUPS:
        try:
            counters = dict(line.split() for line in (cgroup / statistics).read_text().splitlines())
            room = int((cgroup / limit).read_text()) - int((cgroup / usage).read_text())
        except (OSError, ValueError):  # No such cgroup, or its limit is "max".
            continue
        free = min(free, room + int(counters.get(reclaimable, 0)))
    return free


def usable_memory(free: int | None = None) -> int:
    """The bytes that one piece of work may take of the `free` ones, by default the system's."""
    return int(_USABLE_SHARE * (free_memory() if free is None else free))


def memory_shortage(needed: int) -> str | None:
    """Why work that needs this many bytes should not start, or None if there is room for it."""
    if needed <= usable_memory():
        return None
    return f"it needs about {needed / 2**30:.1f} GB of memory, more than is free"

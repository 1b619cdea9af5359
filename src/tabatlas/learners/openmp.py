"""LightGBM beside torch. On macOS each loads an OpenMP runtime, and a parallel region in the second crashes."""

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import lightgbm as lgb
import numpy as np
from lightgbm.basic import _LIB

from tabatlas.learners.tree_text import checked_trees

MACOS = sys.platform == "darwin"
_lock = threading.Lock()


def safe_threads(threads: int) -> int:
    return 1 if MACOS else threads


def quieten_thread() -> None:
    """LightGBM keeps its log level by thread, and prints to standard output from one that has read no settings."""
    lgb.Dataset(np.zeros((1, 1)), params={"verbosity": -1, "num_threads": 1}).construct()


def trees_to_text(booster: lgb.Booster, rounds: int | None = None) -> bytes:
    with _capped():
        return booster.model_to_string(num_iteration=rounds).encode()


def trees_from_text(text: bytes, trusted: bool = False) -> lgb.Booster:
    model = text.decode() if trusted else checked_trees(text)
    with _capped():
        return lgb.Booster(model_str=model)


@contextmanager
def _capped() -> Iterator[None]:
    """Reading and writing a model take no thread setting, but obey a cap that only the C interface can set."""
    with _lock:
        before = ctypes.c_int()
        _LIB.LGBM_GetMaxThreads(ctypes.byref(before))
        _LIB.LGBM_SetMaxThreads(1 if MACOS else before.value)
        try:
            yield
        finally:
            _LIB.LGBM_SetMaxThreads(before.value)

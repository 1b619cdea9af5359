"""LightGBM beside torch. On macOS each loads an OpenMP runtime, and a parallel region in the second crashes."""

import sys

import lightgbm as lgb
import numpy as np

from tabatlas.learners.tree_text import checked_trees

MACOS = sys.platform == "darwin"


def safe_threads(threads: int) -> int:
    return 1 if MACOS else threads


def reset_lightgbm() -> None:
    """Make LightGBM quiet and single-threaded, until a call gives it other settings.

    It keeps the log level and the thread count of the last call that set them. Reading and writing a model set
    neither, and a new thread prints to standard output until it has been told not to.
    """
    lgb.Dataset(np.zeros((1, 1)), params={"verbosity": -1, "num_threads": 1}).construct()


def trees_to_text(booster: lgb.Booster, rounds: int | None = None, start: int = 0) -> bytes:
    if MACOS:
        reset_lightgbm()
    return booster.model_to_string(num_iteration=rounds, start_iteration=start).encode()


def trees_from_text(text: bytes, trusted: bool = False) -> lgb.Booster:
    """Text from a model file is not `trusted`, and is checked before LightGBM's parser sees it."""
    model = text.decode() if trusted else checked_trees(text)
    if MACOS:
        reset_lightgbm()
    return lgb.Booster(model_str=model)

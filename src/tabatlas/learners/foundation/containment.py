"""Other makers' packages seed global generators, print and call the hub. Here they run without leaving a trace."""

import logging
import os
import random
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from tabatlas.networks.hardware import torch_threads

_TURN = threading.RLock()
"""What is borrowed belongs to the whole process, so one thread at a time may run a maker's code."""


@contextmanager
def contained(seed: int, threads: int, device: torch.device) -> Iterator[None]:
    """Seeded and quiet, on `threads` threads, with `device` as the current one."""
    gpu = device.type == "cuda"
    with (
        _TURN,
        torch.cuda.device(device) if gpu else nullcontext(),
        _seeded(seed, gpu),
        torch_threads(threads),
        threadpool_limits(threads, "blas"),
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(_Diverted()),
    ):
        yield


@contextmanager
def environment_kept() -> Iterator[None]:
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def hub_setting(name: str) -> Iterator[None]:
    """Turn on a switch of the hub's client, which reads the environment only when it is first imported."""
    from huggingface_hub import constants

    before = getattr(constants, name)
    setattr(constants, name, True)
    try:
        yield
    finally:
        setattr(constants, name, before)


@contextmanager
def _seeded(seed: int, gpu: bool) -> Iterator[None]:
    python = random.getstate()
    numpy = np.random.get_state()  # noqa: NPY002
    gpus = torch.cuda.device_count() if gpu or torch.cuda.is_initialized() else 0  # Nori seeds all, even from the CPU.
    with torch.random.fork_rng(range(gpus)):
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        if gpu:
            torch.manual_seed(seed)
        else:
            torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002


class _Diverted:
    """Standard output that logs what this thread prints, and lets the other threads' words through."""

    def __init__(self) -> None:
        self._stream = sys.stdout
        self._thread = threading.get_ident()
        self._logging = False

    def write(self, text: str) -> int:
        if threading.get_ident() != self._thread or self._logging:  # A log handler may itself print.
            return self._stream.write(text)
        self._logging = True
        try:
            if text.strip():
                logging.getLogger("tabatlas").debug("%s", text)
        finally:
            self._logging = False
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

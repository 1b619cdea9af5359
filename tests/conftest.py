import os

os.environ["HF_HUB_OFFLINE"] = "1"  # No test reaches the real hub, or the weights in a developer's cache.
os.environ["HF_HUB_CACHE"] = os.path.join(os.path.dirname(__file__), "no-hub-cache")  # noqa: PTH118, PTH120
os.environ["LOKY_MAX_CPU_COUNT"] = os.environ["OMP_NUM_THREADS"] = "1"  # pytest-xdist has the other cores.
os.environ["OMP_WAIT_POLICY"] = "passive"  # Where a test asks for two threads, neither spins waiting for a busy core.

import shutil
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from tabatlas.cli import run
from tabatlas.core import progress
from tabatlas.core.runtime import Runtime
from tabatlas.fitting.encoding import encode
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TrainingData, TypedTable
from tabatlas.validation.scheme import ValidationOptions, choose_scheme
from tabatlas.validation.splits import make_validation

settings.register_profile("quick", max_examples=60, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture
def notes():
    """The lines that the library has told the user."""
    said = []
    with progress.listening(lambda event: said.append(event.text) if isinstance(event, progress.Note) else None):
        yield said


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and returns its status, standard output and standard error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capfd.readouterr()
        status = run([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return call


@pytest.fixture(scope="session")
def shops():
    """Makes a shuffled table with an integer id, a label, a number and a date, and its noisy target."""

    def make(rows=300, seed=0):
        rng = np.random.default_rng(seed)
        shop = rng.integers(24, size=rows)
        X = pd.DataFrame(
            {
                "shop_id": np.cumsum(np.arange(24) % 3 + 1)[shop] + 1000,
                "colour": rng.choice(["red", "green", "blue"], rows),
                "price": rng.integers(-32, 32, rows) / 16 + 1 / 32,
                "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(200, size=rows), "D"),
            }
        )
        effect = np.random.default_rng(99).normal(size=24)[shop]
        return X, 10 + effect + (X["colour"] == "red") + X["price"] + rng.normal(0, 0.2, rows)

    return make


@pytest.fixture(scope="module")
def browser():
    found = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not found and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        yield playwright.chromium.launch(executable_path=found, args=quiet)


@pytest.fixture(scope="session")
def problem_of():
    """Makes the `Problem` that a regression on this table gives its learners."""

    def make(X, y, threads=1, checkpoint="bundled", **scheme):
        data = TrainingData.of(X, np.asarray(y, float), np.ones(len(y)), regression=True)
        table = TypedTable.read(data, Schema.infer(X, data.target_numbers))
        validation = make_validation(table, choose_scheme(table, ValidationOptions(**scheme)), seed=0)
        return encode(table, validation, 0, Runtime(threads, "cpu", checkpoint))[1]

    return make


@pytest.fixture
def clock(monkeypatch):
    """Stands in for the clock of a fit. Each reading moves it on by `tick` seconds."""
    fake = SimpleNamespace(now=0.0, tick=0.0)

    def monotonic():
        fake.now += fake.tick
        return fake.now

    for name in "core.deadline", "learners.boosting_rounds", "learners.neural.schedule":
        monkeypatch.setattr(f"tabatlas.{name}.time", SimpleNamespace(monotonic=monotonic))
    return fake

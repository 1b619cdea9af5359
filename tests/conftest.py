import os

os.environ["HF_HUB_OFFLINE"] = "1"  # No test reaches the real hub, or the weights in a developer's cache.
os.environ["HF_HUB_CACHE"] = os.path.join(os.path.dirname(__file__), "no-hub-cache")  # noqa: PTH118, PTH120
os.environ["LOKY_MAX_CPU_COUNT"] = os.environ["OMP_NUM_THREADS"] = "1"  # pytest-xdist has the other cores.

import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from tabatlas.cli import run
from tabatlas.core import progress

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

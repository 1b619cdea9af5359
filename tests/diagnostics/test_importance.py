"""Importance is the same every time, and knows its own error."""

import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tabatlas.core.metrics import METRICS
from tabatlas.core.task import Task
from tabatlas.diagnostics.importance import PermutationTest
from tabatlas.diagnostics.standard_errors import Jackknife
from tabatlas.features.rows import Fields, NumberField, Rows


def on_new_rows(rows, columns=2, seed=0):
    """The model is right but for the noise, and reads only the first column."""
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(rows, columns))
    return PermutationTest(
        model=SimpleNamespace(predict=lambda rows: rows.numbers[:, :1]),
        task=Task(METRICS["rmse"]),
        fields=Fields(tuple(range(columns)), tuple(NumberField(index, "value") for index in range(columns)), ()),
        rows=Rows(numbers, np.zeros((rows, 0), np.int32)),
        y=numbers[:, 0] + rng.normal(size=rows),
        jackknife=Jackknife.of_independent_rows(rows),
    )


def test_the_standard_error_is_the_spread_over_samples():
    first = pd.DataFrame([on_new_rows(200, seed=seed).importance().table().loc[0] for seed in range(100)])
    assert first.importance.mean() == pytest.approx(np.sqrt(3) - 1, rel=0.05)
    assert first.standard_error.mean() == pytest.approx(first.importance.std(), rel=0.25)


@pytest.mark.parametrize(
    ("rows", "columns", "expected"), [(100, 2, (100, 5)), (3000, 10, (1200, 1)), (900, 90, (300, 1))]
)
def test_the_tables_shape_decides_the_rows_and_the_repeats(rows, columns, expected):
    importance = on_new_rows(rows, columns).importance()
    assert (importance.rows, importance.repeats) == expected


def test_only_a_time_limit_lets_the_clock_cut_the_rows_and_it_says_so(monkeypatch, notes):
    test = on_new_rows(1000)
    usual = test.importance().table()
    monkeypatch.setattr("tabatlas.diagnostics.importance.time", SimpleNamespace(monotonic=itertools.count().__next__))
    assert test.importance().table().equals(usual)
    assert test.importance(time_limit=100).table().equals(usual)
    assert notes == []
    assert test.importance(time_limit=2).rows == 300
    assert notes == ["The time limit cut the importance to one shuffle of 300 rows."]

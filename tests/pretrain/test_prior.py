"""The synthetic tables that pretraining learns from."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tabatlas.pretrain.episodes import sample_episode, step_shape
from tabatlas.pretrain.prior.functions import FAMILIES
from tabatlas.pretrain.prior.mechanism import Mechanism
from tabatlas.pretrain.prior.screen import is_learnable, sample_task
from tabatlas.pretrain.recipe import Stage

pytestmark = pytest.mark.filterwarnings("error")
seeds = st.integers(0, 2**31)


@given(seeds, st.integers(1, 40), st.sampled_from([0, 2, 7]))
def test_a_task_is_seeded_and_its_trace_leads_to_its_row(seed, columns, classes):
    task = sample_task(np.random.default_rng(seed), 64, columns, classes)
    again = sample_task(np.random.default_rng(seed), 64, columns, classes)
    np.testing.assert_array_equal(task.x, again.x)
    assert np.isfinite(task.y).all()
    if classes:
        assert set(task.y) <= set(range(classes))
    assert all(parent < child for parent, child in task.edges)
    assert len(task.equations) == len(task.nodes)

    trace = task.trace(5)
    traced_cells = [trace[f"x{column}"][0] for column in range(columns)]
    np.testing.assert_array_equal(traced_cells, task.x[5])
    assert trace["y"][0] == task.y[5]


@pytest.mark.parametrize("family", dict.fromkeys(FAMILIES))
def test_each_family_is_a_function_of_its_inputs(family):
    x = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32) / 2
    values, equation = family(np.random.default_rng(1), np.vstack([x, x]), 2)
    np.testing.assert_allclose(values[:50], values[50:], atol=1e-4)
    assert values.std(0).min() > 0
    assert "{x}" in equation


def test_the_screen_passes_signal_and_stops_noise():
    rng = np.random.default_rng(0)
    tables = rng.normal(size=(40, 192, 3)).astype(np.float32)
    noise_passed = 0
    for x in tables:
        same_sign = (x[:, 0] * x[:, 1] > 0).astype(float)
        assert is_learnable(Mechanism(x, same_sign, levels=[0, 0, 0], classes=2))
        noise = rng.normal(size=192)
        noise_passed += is_learnable(Mechanism(x, noise, levels=[0, 0, 0], classes=0))
    assert noise_passed <= 1


@given(seeds, st.sampled_from([0, 10]))
def test_an_episode_has_its_stages_size_and_is_ready_for_the_network(seed, classes):
    stage = Stage(until=1, rows=(16, 200), columns=(1, 12), cells=1500)
    shape = step_shape(stage, seed, step=seed % 500)
    episode = sample_episode(shape, classes, (seed,))
    assert 16 <= shape.rows <= 200
    assert 1 <= shape.columns <= 12
    assert episode.queries.shape == (shape.tables, shape.rows - shape.context, shape.columns)
    assert all(tensor.isfinite().all() for tensor in episode)
    assert episode.x.dtype == torch.float32
    if classes:
        assert (episode.answers < episode.classes[:, None]).all()

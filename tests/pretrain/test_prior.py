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

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
seeds = st.integers(0, 2**31)


@given(seeds, st.integers(1, 40), st.sampled_from([0, 2, 7]))
def test_a_task_is_seeded_and_its_trace_leads_to_its_row(seed, columns, classes):
    task, again = (sample_task(np.random.default_rng(seed), 64, columns, classes) for _ in range(2))
    np.testing.assert_array_equal(task.x, again.x)
    assert np.isfinite(task.y).all()
    assert not classes or set(task.y) <= set(range(classes))
    assert all(parent < child for parent, child in task.edges)
    assert len(task.equations) == len(task.nodes)
    trace = task.trace(5)
    np.testing.assert_array_equal(
        [trace[name][0] for name in (*(f"x{i}" for i in range(columns)), "y")], [*task.x[5], task.y[5]]
    )


@pytest.mark.parametrize("family", dict.fromkeys(FAMILIES))
def test_each_family_is_a_function_of_its_inputs(family):
    x = np.random.default_rng(0).normal(size=(50, 3)).astype(np.float32) / 2
    values, equation = family(np.random.default_rng(1), np.vstack([x, x]), 2)
    np.testing.assert_allclose(values[:50], values[50:], atol=1e-4)
    assert values.std(0).min() > 0
    assert "{x}" in equation


def test_the_screen_passes_signal_and_stops_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 192, 3)).astype(np.float32)
    assert all(is_learnable(Mechanism(table, (table[:, 0] * table[:, 1] > 0) * 1.0, [0] * 3, 2)) for table in x)
    assert sum(is_learnable(Mechanism(table, rng.normal(size=192), [0] * 3, 0)) for table in x) <= 1


@given(seeds, st.sampled_from([0, 10]))
def test_an_episode_has_its_stages_size_and_is_ready_for_the_network(seed, classes):
    shape = step_shape(Stage(1, (16, 200), (1, 12), 1500), seed, seed % 500)
    episode = sample_episode(shape, classes, (seed,))
    assert 16 <= shape.rows <= 200
    assert 1 <= shape.columns <= 12
    assert episode.queries.shape == (shape.tables, shape.rows - shape.context, shape.columns)
    assert all(part.isfinite().all() for part in episode)
    assert episode.x.dtype == torch.float32
    assert not classes or (episode.answers < episode.classes[:, None]).all()

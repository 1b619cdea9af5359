"""Count the synthetic pretraining tables made in a second on one core, by our prior and by `tabicl`'s.

Our figure includes discarding the tables that cannot be learned, and scaling the others.
"""

import os

# These take effect only if they are set before NumPy and torch are imported.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import time

import numpy as np
import torch
from harness import print_markdown
from tabicl.prior import PriorDataset

from tabatlas.pretrain.episodes import Shape, sample_episode

SECONDS = 4
BATCH = 4
CLASSES = 10
SIZES = [(256, 20), (1024, 100)]


def tables_a_second(draw):
    """Time `draw`, which takes a seed and returns how many tables it made. The first call is not timed."""
    draw(0)
    tables = 0
    started = time.perf_counter()
    while time.perf_counter() - started < SECONDS:
        tables += draw(tables + 1)
    return tables / (time.perf_counter() - started)


def ours(rows, columns):
    def draw(seed):
        width = int(np.random.default_rng(seed).integers(2, columns + 1))
        context_rows = rows * 7 // 10
        episode = sample_episode(Shape(BATCH, rows, context_rows, width), CLASSES, (seed,))
        return len(episode.x)

    return tables_a_second(draw)


def theirs(rows, columns, **options):
    np.random.seed(0)  # noqa: NPY002
    torch.manual_seed(0)
    prior = PriorDataset(batch_size=BATCH, max_features=columns, max_seq_len=rows, n_jobs=1, **options)

    def draw(seed):
        tables = prior.get_batch()[0]
        return len(tables)

    return tables_a_second(draw)


def line(rows, columns):
    speeds = [ours(rows, columns), theirs(rows, columns, prior_type="graph_scm"), theirs(rows, columns)]
    return [rows, f"2 to {columns}", *(f"{speed:,.1f}" for speed in speeds)]


def main():
    header = ["Rows", "Columns", "tabatlas", "tabicl graph_scm (TabICLv2's)", "tabicl mlp_scm (its default)"]
    print_markdown(header, (line(rows, columns) for rows, columns in SIZES))


if __name__ == "__main__":
    main()

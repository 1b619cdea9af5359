"""Tables a second on one core: our prior, with its screen and preprocessing, beside `tabicl`'s priors."""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import time

import numpy as np
import torch
from harness import print_markdown
from tabicl.prior import PriorDataset

from tabatlas.pretrain.episodes import Shape, sample_episode

SECONDS = 4


def rate(draw):
    draw(0)
    start, tables = time.perf_counter(), 0
    while time.perf_counter() - start < SECONDS:
        tables += draw(tables + 1)
    return tables / (time.perf_counter() - start)


def ours(rows, columns):
    def draw(seed):
        width = int(np.random.default_rng(seed).integers(2, columns + 1))
        return len(sample_episode(Shape(4, rows, rows * 7 // 10, width), 10, (seed,)).x)

    return rate(draw)


def theirs(rows, columns, **options):
    np.random.seed(0)  # noqa: NPY002
    torch.manual_seed(0)
    prior = PriorDataset(batch_size=4, max_features=columns, max_seq_len=rows, n_jobs=1, **options)
    return rate(lambda _: len(prior.get_batch()[0]))


if __name__ == "__main__":
    print_markdown(
        ["Rows", "Columns", "tabatlas", "tabicl graph_scm (TabICLv2's)", "tabicl mlp_scm (the constructor's default)"],
        (
            [
                rows,
                f"2 to {columns}",
                *(
                    f"{speed:,.1f}"
                    for speed in (
                        ours(rows, columns),
                        theirs(rows, columns, prior_type="graph_scm"),
                        theirs(rows, columns),
                    )
                ),
            ]
            for rows, columns in ((256, 20), (1024, 100))
        ),
    )

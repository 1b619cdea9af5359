import json
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch

from tabatlas import AtlasError, InContextClassifier
from tabatlas.learners.incontext.checkpoint_files import read_checkpoint
from tabatlas.networks.optimisers import AdamW, Muon
from tabatlas.pretrain.recipe import read_recipe
from tabatlas.pretrain.run import pretrain


def test_a_tiny_model_learns_from_its_context(cli):
    status, out, _ = cli("pretrain", "-o", "run", "--recipe", "tiny")
    assert (status, json.loads(out)["progress"]) == (0, 1)
    rng, model, scores = (np.random.default_rng(0), InContextClassifier("run/weights.safetensors", n_views=1), [])
    for _ in range(30):
        X = rng.normal(size=(100, 2))
        y = X @ rng.normal(size=2) > 0
        scores.append([model.fit(X[:50], labels).score(X[50:], y[50:]) for labels in (y[:50], rng.permutation(y[:50]))])
    true, shuffled = np.mean(scores, 0)
    assert true > 0.75
    assert abs(shuffled - 0.5) < 0.08


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path):
    recipe = replace(read_recipe("tiny"), steps=3)
    (whole,) = pretrain(recipe, tmp_path / "whole")
    assert next(pretrain(recipe, tmp_path / "stopped", save_every=0)).step == 1
    (resumed,) = pretrain(recipe, tmp_path / "stopped", workers=1)
    assert (resumed.step, resumed.tables, resumed.regression) == (3, whole.tables, whole.regression)
    assert len({(tmp_path / run / "weights.safetensors").read_bytes() for run in ("whole", "stopped")}) == 1
    with pytest.raises(AtlasError, match="another size"):
        next(pretrain(read_recipe("gpu"), tmp_path / "stopped"))


def test_a_time_limit_ends_the_run(tmp_path):
    (status,) = pretrain(read_recipe("tiny"), tmp_path, time_limit=1e-9)
    assert (status.step, status.progress) == (1, 1)


def test_two_processes_share_the_work(tmp_path):
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
    ]
    command = [
        *torchrun,
        "-m",
        "tabatlas",
        "pretrain",
        "-o",
        tmp_path / "two",
        "--recipe",
        "tiny",
        "--steps",
        "20",
        "--device",
        "cpu",
    ]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (two,) = (json.loads(line) for line in out.splitlines() if line.startswith("{"))
    (one,) = pretrain(replace(read_recipe("tiny"), steps=20), tmp_path / "one")
    assert two["tables"] == 2 * one.tables
    assert two["classification"] != round(one.classification, 4)  # The other process's gradients count.


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Muon, partial(torch.optim.Muon, momentum=0.9, adjust_lr_fn="match_rms_adamw")),
        (AdamW, partial(torch.optim.AdamW, betas=(0.9, 0.9))),
    ],
)
def test_the_optimisers_agree_with_torchs_own(ours, theirs):
    start, *gradients = torch.randn(4, 24, 40, generator=torch.Generator().manual_seed(0))
    first, second = start.clone().requires_grad_(), start.clone().requires_grad_()
    own, reference = ours([first], 0.9, 0.1), theirs([second], lr=0.1, weight_decay=0.1)
    for gradient in gradients:
        first.grad = second.grad = gradient
        own.step(0.1)
        reference.step()
    torch.testing.assert_close(first, second, atol=0.01, rtol=0)
    assert (first - start).abs().max() > 0.1


def test_a_run_can_start_from_trained_weights(cli):
    cli("pretrain", "-o", "first", "--recipe", "tiny", "--steps", 2)
    assert (
        cli(
            "pretrain",
            "-o",
            "next",
            "--recipe",
            "tiny",
            "--steps",
            1,
            "--seed",
            1,
            "--start-from",
            "first/weights.safetensors",
        )[0]
        == 0
    )
    first, later = (read_checkpoint(Path(run, "weights.safetensors"), run).cls_tokens for run in ("first", "next"))
    assert 0 < (first - later).abs().max() < 0.01

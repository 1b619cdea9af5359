"""Pretraining runs, on the tiny recipe."""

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


@pytest.fixture
def quick_scoring(monkeypatch):
    """Scoring the held-out tables is most of a run of a few steps. Two of them are enough to compare runs."""
    monkeypatch.setattr("tabatlas.pretrain.run._HELD_OUT_EPISODES", 2)


@pytest.mark.slow
def test_a_tiny_model_learns_from_its_context(cli):
    exit_code, output, _ = cli("pretrain", "-o", "run", "--recipe", "tiny")
    assert exit_code == 0
    assert json.loads(output)["progress"] == 1

    rng = np.random.default_rng(0)
    model = InContextClassifier("run/weights.safetensors", n_views=1)
    true_scores = []
    shuffled_scores = []
    for _ in range(30):
        X = rng.normal(size=(100, 2))
        y = X @ rng.normal(size=2) > 0
        true_scores.append(model.fit(X[:50], y[:50]).score(X[50:], y[50:]))
        shuffled_scores.append(model.fit(X[:50], rng.permutation(y[:50])).score(X[50:], y[50:]))
    assert np.mean(true_scores) > 0.75
    assert abs(np.mean(shuffled_scores) - 0.5) < 0.08


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, quick_scoring):
    recipe = replace(read_recipe("tiny"), steps=3)
    (whole,) = pretrain(recipe, tmp_path / "whole")
    stopped = next(pretrain(recipe, tmp_path / "stopped", save_every=0))
    assert stopped.step == 1

    (resumed,) = pretrain(recipe, tmp_path / "stopped", workers=1)
    assert resumed.step == 3
    assert resumed.tables == whole.tables
    assert resumed.regression == whole.regression
    resumed_weights = (tmp_path / "stopped" / "weights.safetensors").read_bytes()
    assert resumed_weights == (tmp_path / "whole" / "weights.safetensors").read_bytes()

    with pytest.raises(AtlasError, match="another size"):
        next(pretrain(read_recipe("gpu"), tmp_path / "stopped"))


def test_a_time_limit_ends_the_run(tmp_path, quick_scoring):
    (status,) = pretrain(read_recipe("tiny"), tmp_path, time_limit=1e-9)
    assert status.step == 1
    assert status.progress == 1


@pytest.mark.slow
def test_two_processes_share_the_work(tmp_path):
    command = [sys.executable, "-m", "torch.distributed.run"]
    command += ["--standalone", "--local-addr", "127.0.0.1", "--nproc-per-node", "2"]
    command += ["-m", "tabatlas", "pretrain", "-o", tmp_path / "two"]
    command += ["--recipe", "tiny", "--steps", "4", "--device", "cpu"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (two,) = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    (one,) = pretrain(replace(read_recipe("tiny"), steps=4), tmp_path / "one")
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
    our_weights = start.clone().requires_grad_()
    their_weights = start.clone().requires_grad_()
    our_optimiser = ours([our_weights], 0.9, weight_decay=0.1)
    their_optimiser = theirs([their_weights], lr=0.1, weight_decay=0.1)
    for gradient in gradients:
        our_weights.grad = gradient
        their_weights.grad = gradient
        our_optimiser.step(0.1)
        their_optimiser.step()
    torch.testing.assert_close(our_weights, their_weights, atol=0.01, rtol=0)
    assert (our_weights - start).abs().max() > 0.1


def test_a_run_can_start_from_trained_weights(cli, quick_scoring):
    cli("pretrain", "-o", "first", "--recipe", "tiny", "--steps", 2)
    options = ["--recipe", "tiny", "--steps", 1, "--seed", 1, "--start-from", "first/weights.safetensors"]
    exit_code, _, _ = cli("pretrain", "-o", "next", *options)
    assert exit_code == 0
    first = read_checkpoint(Path("first/weights.safetensors"), "first")
    later = read_checkpoint(Path("next/weights.safetensors"), "next")
    assert 0 < (first.cls_tokens - later.cls_tokens).abs().max() < 0.01

"""Seconds on a table of 1,000 x 20: the bundled weights alone, and a default fit with weights of the released size."""

import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import isolated, print_markdown
from in_context_speed import random_checkpoint

from tabatlas import AtlasClassifier, InContextClassifier


def measure(model):
    for module in "boosting", "neural.embedding", "incontext.learner":
        import_module(f"tabatlas.learners.{module}")
    X = np.random.default_rng(0).normal(size=(1250, 20))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [-0.5, 0.5])
    start = time.perf_counter()
    model.fit(X[:1000], y[:1000]).predict_proba(X[1000:])
    seconds = time.perf_counter() - start
    learners = model.leaderboard_.dropna(subset="score").model.tolist() if hasattr(model, "leaderboard_") else []
    return type(model).__name__, Path(model.checkpoint).name, f"{seconds:.2f} s", ", ".join(learners)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        isolated(random_checkpoint, large := Path(folder) / "released-size.ckpt")
        models = (
            InContextClassifier("bundled"),
            AtlasClassifier(checkpoint="bundled"),
            AtlasClassifier(checkpoint=large),
        )
        print_markdown(
            ["Estimator", "Weights", "Fit, and predict 250 rows", "Scored"],
            (isolated(measure, model) for model in models),
        )

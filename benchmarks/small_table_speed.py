"""Time a table of 1,000 rows and 20 columns: the in-context model alone, and default fits with two sizes of weights."""

import tempfile
import time
from pathlib import Path

from harness import import_learners, isolated, print_markdown
from in_context_speed import three_classes, write_random_checkpoint

from tabatlas import AtlasClassifier, InContextClassifier

TRAIN_ROWS = 1000
TEST_ROWS = 250
COLUMNS = 20


def measure(model):
    """Return one line of the results."""
    import_learners()
    X, y = three_classes(TRAIN_ROWS + TEST_ROWS, COLUMNS)
    started = time.perf_counter()
    model.fit(X[:TRAIN_ROWS], y[:TRAIN_ROWS])
    model.predict_proba(X[TRAIN_ROWS:])
    seconds = time.perf_counter() - started

    scored = []
    if hasattr(model, "leaderboard_"):
        scored = model.leaderboard_.dropna(subset="score").model.tolist()
    return [type(model).__name__, Path(model.checkpoint).name, f"{seconds:.2f} s", ", ".join(scored)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        large_checkpoint = Path(folder) / "released-size.ckpt"
        isolated(write_random_checkpoint, large_checkpoint)
        models = [
            InContextClassifier("bundled"),
            AtlasClassifier(checkpoint="bundled"),
            AtlasClassifier(checkpoint=large_checkpoint),
        ]
        lines = (isolated(measure, model) for model in models)
        print_markdown(["Estimator", "Weights", f"Fit, and predict {TEST_ROWS} rows", "Scored"], lines)


if __name__ == "__main__":
    main()

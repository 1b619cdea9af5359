"""Time the in-context classifier beside `tabicl`, on one checkpoint and eight views.

    python benchmarks/in_context_speed.py [--checkpoint FILE] [--sizes 1000x20x250,...] [--methods ...]

Without a checkpoint, a random one of the released size is made, since the time does not depend on the values. Each
measurement is one fit and one prediction in a fresh process. It includes loading the weights, but not the imports.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from harness import argument_parser, comma_separated, import_learners, isolated, peak_megabytes, print_markdown

METHODS = {
    "tabatlas": {},
    "tabatlas-float32": {"precision": "float32"},
    "tabicl": {},
    "tabicl-amp": {"use_amp": True},
    "tabicl-cache": {"kv_cache": True},
}
TIMED_ON_ONE_ROW = ("tabatlas", "tabicl-cache")
SIZES = "300x5x75,1000x20x250,1000x100x250,4000x16x1000,10000x20x500"


def write_random_checkpoint(path):
    import torch
    from tabicl._model.tabicl import TabICL

    torch.manual_seed(0)
    config = {"row_rope_interleaved": False, "zero_init": False}
    torch.save({"config": config, "state_dict": TabICL(**config).state_dict()}, path)


def three_classes(rows, columns):
    """Invent a table of numbers whose class depends on the first three columns."""
    X = np.random.default_rng(0).normal(size=(rows, columns))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [-0.5, 0.5])
    return X, y


def make_model(method, checkpoint, device):
    if method.startswith("tabicl"):
        from tabicl import TabICLClassifier

        return TabICLClassifier(model_path=checkpoint, device=device, **METHODS[method])

    from tabatlas import InContextClassifier

    import_learners("tabatlas.learners.incontext")  # This loads torch, as importing tabicl does.
    return InContextClassifier(checkpoint, device=device, **METHODS[method])


def one_row_seconds(model, X):
    """Return the median time that it takes to predict a row by itself."""
    times = []
    for row in X:
        started = time.perf_counter()
        model.predict_proba(row.reshape(1, -1))
        times.append(time.perf_counter() - started)
    return np.median(times)


def measure(method, checkpoint, size, device):
    """Return the seconds, the peak megabytes, and the seconds for one row, which are 0 if they were not measured."""
    rows, columns, queries = map(int, size.split("x"))
    model = make_model(method, checkpoint, device)
    X, y = three_classes(rows + queries, columns)

    started = time.perf_counter()
    model.fit(X[:rows], y[:rows])
    model.predict_proba(X[rows:])
    seconds = time.perf_counter() - started
    peak = peak_megabytes()
    one_row = one_row_seconds(model, X[-21:]) if method in TIMED_ON_ONE_ROW else 0
    return seconds, peak, one_row


def line(size, checkpoint, options):
    """Return each method's medians over the repeats. The methods take turns, so that a busy moment harms all alike."""
    repeats = []
    for _ in range(options.repeats):
        repeats.append([isolated(measure, method, checkpoint, size, options.device) for method in options.methods])
    cells = [size]
    for seconds, peak, one_row in np.median(repeats, axis=0):
        cell = f"{seconds:.2f} s, {peak:,.0f} MB"
        if one_row:
            cell += f"; one row {one_row * 1000:.1f} ms"
        cells.append(cell)
    return cells


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--checkpoint", type=Path, help="a checkpoint in the official layout")
    parser.add_argument("--sizes", type=comma_separated, default=SIZES, help="context rows x columns x queries")
    parser.add_argument("--methods", type=comma_separated, default=list(METHODS))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = options.checkpoint
        if checkpoint is None:
            checkpoint = Path(folder) / "random.ckpt"
            isolated(write_random_checkpoint, checkpoint)
        lines = (line(size, checkpoint, options) for size in options.sizes)
        print_markdown(["Context x columns x queries", *options.methods], lines)


if __name__ == "__main__":
    main()

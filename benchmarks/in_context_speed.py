"""Time the in-context classifier beside `tabicl`, on one checkpoint and eight views.

    python benchmarks/in_context_speed.py [--checkpoint FILE] [--sizes 1000x20x250,...] [--methods ...]

Without a checkpoint, a random one of the released size is made: time does not depend on the values. Each
measurement is one fit and one predict in a fresh process, with the loading of the weights and without imports.
"""

import argparse
import tempfile
import time
from importlib import import_module
from pathlib import Path

import numpy as np
from harness import isolated, peak_megabytes, print_markdown

METHODS = {
    "tabatlas": {},
    "tabatlas-float32": {"precision": "float32"},
    "tabicl": {},
    "tabicl-amp": {"use_amp": True},
    "tabicl-cache": {"kv_cache": True},
}
SIZES = "300x5x75,1000x20x250,1000x100x250,4000x16x1000,10000x20x500"


def random_checkpoint(path):
    import torch
    from tabicl._model.tabicl import TabICL

    torch.manual_seed(0)
    config = {"row_rope_interleaved": False, "zero_init": False}
    torch.save({"config": config, "state_dict": TabICL(**config).state_dict()}, path)


def measure(method, checkpoint, rows, columns, queries, device):
    if method.startswith("tabicl"):
        from tabicl import TabICLClassifier

        model = TabICLClassifier(model_path=checkpoint, device=device, **METHODS[method])
    else:
        from tabatlas import InContextClassifier

        import_module("tabatlas.learners.incontext.learner")  # Loads torch, as importing tabicl does.
        model = InContextClassifier(checkpoint, device=device, **METHODS[method])
    X = np.random.default_rng(0).normal(size=(rows + queries, columns))
    y = np.digitize(X[:, 0] + X[:, 1] * X[:, 2], [-0.5, 0.5])
    start = time.perf_counter()
    model.fit(X[:rows], y[:rows]).predict_proba(X[rows:])
    seconds, peak, single = time.perf_counter() - start, peak_megabytes(), []
    for row in X[-21:] if method in ("tabatlas", "tabicl-cache") else ():
        start = time.perf_counter()
        model.predict_proba(row[None])
        single.append(time.perf_counter() - start)
    return seconds, peak, np.median(single) if single else 0


def row(size, methods, checkpoint, options):
    """The median of the repeats, for which the methods take turns."""
    shape = [int(part) for part in size.split("x")]
    runs = [
        [isolated(measure, method, checkpoint, *shape, options.device) for method in methods]
        for _ in range(options.repeats)
    ]
    cells = (
        f"{seconds:.2f} s, {peak:,.0f} MB" + f"; one row {single * 1000:.1f} ms" * bool(single)
        for seconds, peak, single in np.median(runs, axis=0)
    )
    return [size, *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--checkpoint", type=Path, help="in the official layout")
    parser.add_argument("--sizes", default=SIZES, help="context rows x columns x queries")
    parser.add_argument("--methods", default=",".join(METHODS))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    methods = options.methods.split(",")
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = options.checkpoint or Path(folder) / "random.ckpt"
        if not options.checkpoint:
            isolated(random_checkpoint, checkpoint)
        rows = (row(size, methods, checkpoint, options) for size in options.sizes.split(","))
        print_markdown(["Context x columns x queries", *methods], rows)


if __name__ == "__main__":
    main()

"""How wide category columns should enter the in-context model: its error over CatBoost's, for each treatment.

python benchmarks/wide_categories.py FOLDER [--tables amazon_access,insteval,employee_salaries]
"""

import argparse
import json
from pathlib import Path
from typing import get_args

import numpy as np
from accuracy import load_protocol
from harness import print_markdown

from tabatlas import EntityEncoder
from tabatlas.core.machine import thread_count
from tabatlas.estimators.preparation import Options, prepare
from tabatlas.learners.incontext.inputs import Treatment
from tabatlas.learners.incontext.learner import Context, Settings
from tabatlas.learners.incontext.weights import find_weights
from tabatlas.learners.protocol import Runtime


def error(protocol, split, checkpoint, treatment):
    regression, X, test = split.about["task"] == "regression", split.X_train, split.X_test
    if treatment == "entity vectors":
        encoder = EntityEncoder("regression" if regression else "classification").set_output(transform="pandas")
        X, test = encoder.fit_transform(X, split.y_train), encoder.transform(test)
        leading = [name for name in X if not name.rpartition("_")[2].isdigit() or name.endswith(("_0", "_1"))]
        X, test, treatment = X[leading], test[leading], "codes"
    options, runtime = Options(regression, None, purpose="context"), Runtime(thread_count(None), "auto")
    made = prepare(X, split.y_train.to_numpy(), np.ones(len(X)), options, 0, runtime)
    context = Context.fit(
        made.problem, made.problem.whole.train, find_weights(checkpoint, regression), Settings(4, treatment=treatment)
    )
    return protocol.error(split, made.problem.task.decode(context.predict(made.encoder(test))))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tables", default="amazon_access,insteval,employee_salaries")
    parser.add_argument("--checkpoint", default="bundled")
    options = parser.parse_args()
    protocol, peers = load_protocol(options.folder), json.loads((options.folder / "peers.json").read_text())
    treatments = (*get_args(Treatment), "entity vectors")

    def row(split):
        base = peers[split.about["name"]]["catboost"]["error"]
        return split.about["name"], *(
            f"{error(protocol, split, options.checkpoint, each) / base:.3f}" for each in treatments
        )

    print_markdown(["Table", *treatments], map(row, protocol.splits(options.folder, options.tables.split(","))))

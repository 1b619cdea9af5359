"""Compare the ways in which wide category columns can enter the in-context model.

    python benchmarks/wide_categories.py [--folder DIR] [--tables NAMES]

Each error is shown over that of the default treatment, which is out-of-fold target means.
"""

from typing import get_args

import numpy as np
import protocol
from accuracy import add_table_options, chosen_tables
from harness import argument_parser, print_markdown

from tabatlas import EntityEncoder
from tabatlas.core.machine import thread_count
from tabatlas.core.runtime import Runtime
from tabatlas.fitting.encoding import encode
from tabatlas.learners.incontext.context import Context, ContextSettings
from tabatlas.learners.incontext.inputs import Treatment
from tabatlas.learners.incontext.limits import suited_rows
from tabatlas.learners.incontext.weights import find_weights
from tabatlas.tables.schema import Schema
from tabatlas.tables.training import TrainingData, TypedTable
from tabatlas.validation.scheme import choose_scheme
from tabatlas.validation.splits import make_validation

TREATMENTS = (*get_args(Treatment), "entity vectors")
VIEWS = 4


def as_entity_vectors(split, regression):
    """Return the training and test rows with the two leading axes of each category's map in its place."""
    encoder = EntityEncoder("regression" if regression else "classification").set_output(transform="pandas")
    train = encoder.fit_transform(split.X_train, split.y_train)
    kept = [name for name in train if not name.rpartition("_")[2].isdigit() or name.endswith(("_0", "_1"))]
    return train[kept], encoder.transform(split.X_test)[kept]


def error(split, regression, checkpoint, treatment):
    train, test = split.X_train, split.X_test
    if treatment == "entity vectors":
        train, test = as_entity_vectors(split, regression)
        treatment = "codes"
    data = TrainingData.of(train, split.y_train.to_numpy(), np.ones(len(train)), regression)
    table = TypedTable.read(data, Schema.infer(train, data.target_numbers))
    validation = make_validation(table, choose_scheme(table), seed=0)
    encoder, problem = encode(table, validation, 0, Runtime(thread_count(None), "auto"))
    weights = find_weights(checkpoint, regression)
    settings = ContextSettings(VIEWS, suited_rows(problem, weights.size), treatment=treatment)
    context = Context.fit(problem, validation.all_rows.train, weights, settings)
    return protocol.error(split, problem.task.decode(context.predict(encoder(test))))


def main():
    parser = argument_parser(__doc__)
    add_table_options(parser)
    parser.set_defaults(tables=["wide"])
    parser.add_argument("--checkpoint", default="bundled")
    options = parser.parse_args()
    rows = []
    for table in chosen_tables(options):
        split = protocol.split(table)
        regression = table.about["task"] == "regression"
        errors = {treatment: error(split, regression, options.checkpoint, treatment) for treatment in TREATMENTS}
        rows.append([table.key, *(f"{value / errors['means']:.3f}" for value in errors.values())])
    print_markdown(["Table", *TREATMENTS], rows)


if __name__ == "__main__":
    main()

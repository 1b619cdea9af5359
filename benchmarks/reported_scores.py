"""Set the score that tabatlas reports beside the one that it then gets on test rows, and count its intervals' misses.

    python benchmarks/reported_scores.py                 # The built-in tables of suite.py.
    python benchmarks/reported_scores.py --folder DIR    # Your own tables, laid out as protocol.py describes.

tabatlas is given the training rows and the target, and no hints. Both scores are in the default metric, which is the
root mean squared error or the log loss. The gap is their difference, as a share of the reported score.
"""

import time
from typing import NamedTuple

import numpy as np
import protocol
from accuracy import add_table_options, chosen_tables
from harness import argument_parser, import_learners, print_markdown
from sklearn import metrics

from tabatlas import AtlasClassifier, AtlasRegressor

COVERAGE = 0.9


class Result(NamedTuple):
    """One table's figures. `below` and `above` are the shares of the test rows that the interval missed."""

    key: str
    is_forecast: bool
    reported: float
    standard_error: float
    actual: float
    seconds: float
    below: float = np.nan
    above: float = np.nan

    @property
    def gap(self):
        return self.actual / self.reported - 1


def measure(table, preset):
    split = protocol.split(table)
    is_regression = table.about["task"] == "regression"
    model = (AtlasRegressor if is_regression else AtlasClassifier)(preset=preset, checkpoint="bundled")
    started = time.perf_counter()
    model.fit(split.X_train, split.y_train)
    seconds = time.perf_counter() - started

    blend = model.leaderboard_.iloc[0]
    known = (table.key, model.model_.scheme.is_forecast, blend["score"], blend["standard_error"])
    if not is_regression:
        actual = metrics.log_loss(split.y_test, model.predict_proba(split.X_test), labels=model.classes_)
        return Result(*known, actual, seconds)
    low, predicted, high = model.predict_interval(split.X_test, COVERAGE, with_prediction=True).T
    actual = metrics.root_mean_squared_error(split.y_test, predicted)
    return Result(*known, actual, seconds, np.mean(split.y_test < low), np.mean(split.y_test > high))


def table_row(result):
    misses = "" if np.isnan(result.below) else f"{result.below:.1%}, {result.above:.1%}"
    reported = f"{result.reported:.4g} ± {result.standard_error:.2g}"
    return result.key, reported, f"{result.actual:.4g}", f"{result.gap:+.1%}", misses, f"{result.seconds:.1f} s"


def summary_row(title, results):
    gaps = np.array([result.gap for result in results])
    row = [title, len(results), f"{np.median(np.abs(gaps)):.1%}", f"{gaps.min():+.0%} to {gaps.max():+.0%}"]
    misses = [(result.below, result.above) for result in results if not np.isnan(result.below)]
    if not misses:
        return [*row, "", ""]
    below, above = np.mean(misses, axis=0)
    return [*row, f"{1 - below - above:.1%}", f"{below:.1%}, {above:.1%}"]


def main():
    parser = argument_parser(__doc__)
    add_table_options(parser)
    parser.add_argument("--preset", help="fast, default or best")
    options = parser.parse_args()
    import_learners()

    results = []

    def rows():
        for table in chosen_tables(options):
            results.append(measure(table, options.preset))
            yield table_row(results[-1])

    print_markdown(["Table", "Reported", "On the test rows", "Gap", "Missed below, above", "Fit"], rows())
    groups = {
        "All": results,
        "Forecasts": [result for result in results if result.is_forecast],
        "The others": [result for result in results if not result.is_forecast],
    }
    header = ["Tables", "Fits", "Median gap", "Range of the gaps", "Mean coverage", "Missed below, above"]
    print_markdown(header, (summary_row(title, group) for title, group in groups.items() if group))


if __name__ == "__main__":
    main()

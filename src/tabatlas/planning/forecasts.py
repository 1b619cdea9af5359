"""The settings that differ when validation is by time. Learners themselves never ask whether it is.

Held-out rows that share a few moments share those moments' luck, so their error wanders and stopping needs patience.
"""

from typing import Any

from tabatlas import defaults
from tabatlas.learners.problem import Problem


def forecast_settings(learner: str, problem: Problem, effort: float) -> dict[str, Any]:
    """What to change in the settings that the learner would choose for itself."""
    if learner == "lightgbm":
        return {"patience": defaults.FORECAST_LIGHTGBM_PATIENCE}
    if learner == "embedding":
        return _embedding(problem.n_rows, effort) | _moment_vectors(problem)
    return {}


def _moment_vectors(problem: Problem) -> dict[str, Any]:
    """Where a moment has rows enough to show its luck. Its vector then does much of what dropout is for."""
    moments = problem.validation.moments
    if moments is None or problem.n_rows < defaults.FORECAST_MIN_ROWS_A_MOMENT * (moments.max() + 1):
        return {}
    return {"moment_vectors": True, "dropout": defaults.FORECAST_DROPOUT_BESIDE_MOMENTS}


def _embedding(rows: int, effort: float) -> dict[str, Any]:
    """With rows enough, it is several narrow networks, whose mean cancels what each has made of single days."""
    from tabatlas.learners.neural.setup import usual_batch_size, usual_steps  # Loads torch.

    settings: dict[str, Any] = {
        "patience": defaults.FORECAST_NETWORK_PATIENCE,
        "tolerance": defaults.FORECAST_NETWORK_TOLERANCE,
        "dropout": defaults.FORECAST_NETWORK_DROPOUT,
        "half_life": defaults.FORECAST_HALF_LIFE,
    }
    if rows < defaults.EMBEDDING_SHORT_ROWS:
        return settings
    affords_several = effort >= defaults.FORECAST_SEVERAL_MIN_EFFORT and rows <= defaults.FORECAST_SEVERAL_MAX_ROWS
    networks, steps_factor = defaults.FORECAST_SEVERAL_NETWORKS if affords_several else defaults.FORECAST_ONE_NETWORK
    return settings | {
        "networks": networks,
        "members": defaults.FORECAST_NETWORK_MEMBERS,
        "width": defaults.FORECAST_NETWORK_WIDTH,
        "number_width": defaults.NETWORK_NUMBER_WIDTH,
        "steps": usual_steps(rows, effort * steps_factor),
        "batch_size": usual_batch_size(rows, defaults.FORECAST_MAX_BATCH),
    }

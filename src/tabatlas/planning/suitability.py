"""The tables on which each learner is worth its time in a preset. A learner that the user names is not asked."""

from tabatlas import defaults
from tabatlas.learners.problem import Problem


def always(problem: Problem) -> bool:
    return True


def additive(problem: Problem) -> bool:
    from tabatlas.learners.additive import count_terms

    few_classes = problem.task.outputs <= defaults.PRESET_ADDITIVE_MAX_CLASSES
    return few_classes and count_terms(problem) <= defaults.PRESET_ADDITIVE_MAX_TERMS


def additive_in_a_hurry(problem: Problem) -> bool:
    """With many terms, or a fit for each of many classes, it would take longer than the trees."""
    from tabatlas.learners.additive import count_terms

    return additive(problem) and problem.task.margins * count_terms(problem) <= defaults.PRESET_FAST_ADDITIVE_MAX_TERMS


def kernel(problem: Problem) -> bool:
    few_classes = problem.task.outputs <= defaults.PRESET_KERNEL_MAX_CLASSES
    return few_classes and problem.n_rows <= defaults.PRESET_KERNEL_MAX_ROWS


def tabr(problem: Problem) -> bool:
    """Rows that are alike in their columns say little about a later time, so it does not suit a forecast."""
    fits = defaults.PRESET_NETWORK_MIN_ROWS <= problem.n_rows <= defaults.PRESET_TABR_MAX_ROWS
    return fits and problem.n_inputs <= defaults.PRESET_TABR_MAX_INPUTS and not problem.validation.scheme.is_forecast


def ft_transformer(problem: Problem) -> bool:
    has_rows = problem.n_rows >= defaults.PRESET_NETWORK_MIN_ROWS
    return has_rows and problem.n_inputs <= defaults.PRESET_TRANSFORMER_MAX_INPUTS


def in_context(problem: Problem) -> bool:
    """Small weights, such as the bundled ones, help only on short tables. Large ones help while they are affordable."""
    from tabatlas.learners.incontext.learner import network_size

    if problem.n_rows <= defaults.PRESET_SMALL_WEIGHTS_MAX_ROWS and network_size(problem).is_small:
        return True
    return _suits_large_weights(problem) and not network_size(problem).is_small


def lacks_official_weights(problem: Problem) -> bool:
    """Whether the in-context model is left out only because "auto" could not get the official weights."""
    return problem.runtime.checkpoint == "auto" and _suits_large_weights(problem) and not in_context(problem)


def _suits_large_weights(problem: Problem) -> bool:
    from tabatlas.learners.incontext.limits import validation_seconds
    from tabatlas.networks.incontext.graph import Architecture

    if problem.n_rows > defaults.PRESET_LARGE_WEIGHTS_MAX_ROWS:
        return False
    seconds = validation_seconds(problem, Architecture(), defaults.IN_CONTEXT_VALIDATION_VIEWS, problem.n_rows)
    return seconds <= defaults.PRESET_LARGE_WEIGHTS_MAX_SECONDS

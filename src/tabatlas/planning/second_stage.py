"""Whether a plan's second stage runs. It depends on the scores of the quick learners, and on nothing else."""

from collections.abc import Mapping

from tabatlas import defaults
from tabatlas.learners.entries import ADDITIVE, BASELINE, TREES

QUICK_LEARNERS = (ADDITIVE, TREES)


def columns_interact(errors: Mapping[str, float], rows: int) -> bool:
    """Whether the held-out `errors` of the quick learners and the baseline show more than each column's own effect.

    That is so where the trees clearly beat the additive model. A short table gives trees too few rows to show it, so
    there a strong signal counts as well. Without both of the quick learners there is no telling, and the answer is yes.
    """
    if ADDITIVE not in errors or TREES not in errors:
        return True
    if errors[ADDITIVE] > defaults.SECOND_STAGE_ERROR_RATIO * errors[TREES]:
        return True
    has_strong_signal = min(errors[ADDITIVE], errors[TREES]) < defaults.SECOND_STAGE_STRONG_SIGNAL * errors[BASELINE]
    return has_strong_signal and rows <= defaults.SECOND_STAGE_SHORT_ROWS

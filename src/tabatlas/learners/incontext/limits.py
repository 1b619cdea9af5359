"""How much of a table the in-context network should read, and roughly how long that takes."""

from tabatlas import defaults
from tabatlas.learners.entries import IN_CONTEXT_LIMITS
from tabatlas.learners.incontext.engine import room, state_bytes_per_row
from tabatlas.learners.incontext.inputs import count_columns
from tabatlas.learners.problem import Problem
from tabatlas.networks.hardware import has_bfloat16, resolve_device
from tabatlas.networks.incontext.graph import Architecture


def most_columns(size: Architecture) -> int:
    assert IN_CONTEXT_LIMITS.columns is not None
    return defaults.IN_CONTEXT_SMALL_MAX_COLUMNS if size.is_small else IN_CONTEXT_LIMITS.columns


def suited_rows(problem: Problem, size: Architecture) -> int:
    """The longest context that suits the weights and the device."""
    assert IN_CONTEXT_LIMITS.rows is not None
    if size.is_small:
        return defaults.IN_CONTEXT_SMALL_MAX_ROWS
    if resolve_device(problem.runtime.device).type == "cpu":
        return IN_CONTEXT_LIMITS.rows
    return defaults.IN_CONTEXT_GPU_MAX_ROWS


def rows_in_memory(problem: Problem, size: Architecture) -> int:
    """The longest context that one view has the free memory for."""
    classes = 0 if problem.task.is_regression else problem.task.outputs
    kept = state_bytes_per_row(size, classes, 4)
    working = 4 * (4 * _columns(problem, size) * size.width + 8 * size.row_width)
    return max(room(resolve_device(problem.runtime.device)) // (kept + working), defaults.IN_CONTEXT_MIN_ROWS)


def validation_seconds(problem: Problem, size: Architecture, views: int, rows: int) -> float:
    """The time to answer every split's held-out rows from contexts of at most `rows`, by the count of operations."""
    columns = _columns(problem, size)
    # The last row block updates only the tokens that sum the row up, and so counts as half.
    tokens_a_row = columns * size.column_blocks + (columns + size.cls_tokens) * (size.row_blocks - 0.5)
    for_cells = 24 * tokens_a_row * size.width**2
    operations = 0.0
    for split in problem.splits:
        context = min(len(split.train), rows)
        for_context = size.context_blocks * size.row_width * (16 * size.row_width + 4 * context)
        operations += (context + len(split.valid)) * (for_cells + for_context)
    an_operation = defaults.COST_IN_CONTEXT_SMALL_OPERATION if size.is_small else defaults.COST_IN_CONTEXT_OPERATION
    if not has_bfloat16(resolve_device(problem.runtime.device)):
        an_operation *= defaults.COST_FLOAT32_FACTOR
    return views * (len(problem.splits) * defaults.COST_IN_CONTEXT_VIEW + operations * an_operation)


def _columns(problem: Problem, size: Architecture) -> int:
    return min(count_columns(problem), most_columns(size))

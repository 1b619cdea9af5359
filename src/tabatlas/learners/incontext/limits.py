"""How much of a table the in-context network should read, and roughly how long that takes."""

from tabatlas.learners.incontext.engine import room, state_bytes_per_row
from tabatlas.learners.protocol import Problem
from tabatlas.networks.hardware import has_bfloat16, resolve_device
from tabatlas.networks.incontext.graph import Architecture

FEWEST_ROWS = 100


def most_columns(size: Architecture) -> int:
    return 48 if size.is_small else 500


def _columns(problem: Problem, size: Architecture) -> int:
    fields = problem.fields
    return min(len(fields.numbers) + sum(not field.twin for field in fields.codes), most_columns(size))


def most_rows(problem: Problem, size: Architecture, asked: int | None = None) -> int:
    """As many as were asked for, or as suit the weights and the device; and no more than one view has memory for."""
    device = resolve_device(problem.runtime.device)
    suited = 4096 if size.is_small else 16_384 if device.type == "cpu" else 65_536
    classes = 0 if problem.task.is_regression else problem.task.outputs
    working = 4 * (4 * _columns(problem, size) * size.width + 8 * size.row_width)
    return min(asked or suited, max(room(device) // (state_bytes_per_row(size, classes, 4) + working), FEWEST_ROWS))


def seconds(problem: Problem, size: Architecture, views: int, rows: int) -> float:
    """The time to validate with contexts of at most `rows`, from the count of arithmetic operations."""
    columns, total = _columns(problem, size), 0.0
    cells = columns * size.column_blocks + (columns + size.cls_tokens) * (size.row_blocks - 0.5)
    for split in problem.splits:
        context = min(len(split.train), rows)
        in_context = size.context_blocks * size.row_width * (16 * size.row_width + 4 * context)
        total += (context + len(split.valid)) * (24 * cells * size.width**2 + in_context)
    speed = (2e11 if size.is_small else 4e11) / (1 if has_bfloat16(resolve_device(problem.runtime.device)) else 2)
    return 0.1 + views * total / speed

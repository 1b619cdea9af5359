"""A mechanism is one random structural causal model, together with the table that it produces.

The model is a directed acyclic graph. Each node holds a vector for every row, which is a random function of its
parents' vectors plus noise. Each column of the table is read from a few dimensions of one node, and the remaining
dimensions stay hidden.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tabatlas.pretrain.prior.converters import level_count, to_category, to_number
from tabatlas.pretrain.prior.draws import (
    chance,
    importances,
    log_integer,
    log_uniform,
    normal,
    pick,
    root_noise,
    standardise,
)
from tabatlas.pretrain.prior.functions import FAMILIES, ValuesAndEquation, linear, random_function

TARGET = -1
"""The column number that stands for the target."""

_MAX_NODES = 32
_AGGREGATIONS = {"sum": np.add, "product": np.multiply, "max": np.maximum, "logsumexp": np.logaddexp}


@dataclass(frozen=True)
class Node:
    """A node of the causal graph.

    Attributes:
        parents: The numbers of the earlier nodes that it depends on.
        equation: How it is computed, for display.
        columns: The numbers of the columns that are read from it.
        values: The (rows, dimensions) values that its children see.
    """

    parents: tuple[int, ...]
    equation: str
    columns: tuple[int, ...]
    values: np.ndarray


@dataclass
class Mechanism:
    """A sampled causal graph and its table.

    Attributes:
        x: The (rows, columns) table, with level codes in the category columns.
        y: The target, as class codes or numbers.
        levels: Each column's number of levels, which is 0 for a numeric column.
        classes: The number of classes, which is 0 for regression.
        nodes: The graph's nodes, with parents before their children.
    """

    x: np.ndarray
    y: np.ndarray
    levels: list[int]
    classes: int
    nodes: list[Node] = field(default_factory=list)

    @property
    def edges(self) -> list[tuple[int, int]]:
        """The (parent, child) pairs of node numbers."""
        return [(parent, child) for child, node in enumerate(self.nodes) for parent in node.parents]

    @property
    def equations(self) -> list[str]:
        """Each node's equation, in which node i is called zi."""
        return [f"z{index} = {node.equation}" for index, node in enumerate(self.nodes)]

    def column(self, column: int) -> np.ndarray:
        """Return a writable view of one column, or of the target."""
        return self.y if column == TARGET else self.x[:, column]

    def trace(self, row: int) -> dict[str, list[float]]:
        """Return every value that led to one row, in causal order: each node, then the columns read from it."""
        steps = {}
        for index, node in enumerate(self.nodes):
            steps[f"z{index}"] = node.values[row].tolist()
            for column in node.columns:
                steps[column_name(column)] = [float(self.column(column)[row])]
        return steps


def column_name(column: int) -> str:
    """Return the name that equations and traces give to a column."""
    return "y" if column == TARGET else f"x{column}"


class _Untidiness(NamedTuple):
    """What all of one table's nodes share: how often numeric columns are distorted, and how strong the noise is."""

    distortion_chance: float
    noise_scale: float


def sample_mechanism(rng: Generator, rows: int, columns: int, classes: int) -> Mechanism:
    """Draw a table of the given shape, for regression if `classes` is 0. Its target may be impossible to predict."""
    levels = _sample_levels(rng, rows, columns)
    table = Mechanism(np.empty((rows, columns), np.float32), np.empty(rows, np.float32), levels, classes)
    node_count = log_integer(rng, 1, min(_MAX_NODES, 3 + columns))
    parents_of_node = _sample_graph(rng, node_count)
    node_of_column = _assign_columns(rng, node_count, columns)
    target_node = _assign_target(rng, node_count, node_of_column)
    untidiness = _Untidiness(distortion_chance=rng.random(), noise_scale=log_uniform(rng, 0.01, 0.8))

    # Nodes after the last one that is read from could not affect the table.
    last_node = max(node_of_column)
    if target_node is not None:
        last_node = max(last_node, target_node)
    for node in range(last_node + 1):
        node_columns = [column for column in range(columns) if node_of_column[column] == node]
        if node == target_node:
            node_columns.insert(0, TARGET)
        _add_node(rng, table, parents_of_node[node], node_columns, untidiness)

    if target_node is None:
        _add_target_of_columns(rng, table, untidiness)
    if chance(rng, 0.15):
        _add_missing_values(rng, table)
    return table


def _sample_levels(rng: Generator, rows: int, columns: int) -> list[int]:
    """Draw each column's number of levels, or 0 for a numeric column. Many tables have no categories at all."""
    category_share = max(rng.uniform(-0.7, 0.9), 0)
    return [level_count(rng, rows) if chance(rng, category_share) else 0 for _ in range(columns)]


def _sample_graph(rng: Generator, size: int) -> list[tuple[int, ...]]:
    """Draw each node's parents. The edges' heavy-tailed log-odds give chains, hubs, dense graphs and lone nodes."""
    overall = rng.standard_cauchy()
    as_child = rng.standard_cauchy((size, 1))
    as_parent = rng.standard_cauchy(size)
    log_odds = overall + as_child + as_parent
    has_edge = (rng.logistic(size=(size, size)) < log_odds).tolist()
    parents_of_node = []
    for child in range(size):
        parents = tuple(parent for parent in range(child) if has_edge[child][parent])
        parents_of_node.append(parents)
    return parents_of_node


def _assign_columns(rng: Generator, node_count: int, columns: int) -> list[int]:
    """Choose the node that each column is read from, among a random subset of the nodes."""
    shuffled_nodes = rng.permutation(node_count)
    observed_nodes = shuffled_nodes[: rng.integers(1, node_count + 1)]
    return observed_nodes[rng.integers(len(observed_nodes), size=columns)].tolist()


def _assign_target(rng: Generator, node_count: int, node_of_column: list[int]) -> int | None:
    """Choose the node that the target is read from, or return None if it is to be computed from the columns."""
    if chance(rng, 0.5):
        return None
    if chance(rng, 0.5):
        return pick(rng, node_of_column)
    return pick(rng, range(node_count))


def _add_node(
    rng: Generator, table: Mechanism, parents: tuple[int, ...], columns: list[int], untidiness: _Untidiness
) -> None:
    """Compute a node from its parents, fill in the columns that are read from it, and add it to the graph."""
    level_counts = [table.classes if column == TARGET else table.levels[column] for column in columns]
    # A number is read from one dimension, and a category from up to five.
    column_widths = [log_integer(rng, 1, min(levels, 5)) if levels else 1 for levels in level_counts]
    hidden_width = log_integer(rng, 1, 6) - 1
    width = max(sum(column_widths) + hidden_width, 1)
    z, equation = _node_values(rng, table, parents, width, untidiness.noise_scale)

    start = 0
    for column, levels, column_width in zip(columns, level_counts, column_widths, strict=True):
        dimensions = z[:, start : start + column_width]
        start += column_width
        if levels:
            values = _read_category(rng, dimensions, levels)
        elif column == TARGET:
            values = to_number(rng, dimensions[:, 0], untidiness.distortion_chance / 2)
        else:
            values = to_number(rng, dimensions[:, 0], untidiness.distortion_chance)
        table.column(column)[:] = values
    table.nodes.append(Node(parents, equation, tuple(columns), z * importances(rng, width)))


def _read_category(rng: Generator, dimensions: np.ndarray, levels: int) -> np.ndarray:
    """Return level codes for some of a node's dimensions.

    Often this also overwrites `dimensions` with one point for each level. The node's children then depend on the
    category itself, and not on the values that it was cut from.
    """
    width = dimensions.shape[1]
    codes, centres = to_category(rng, dimensions, levels)
    if chance(rng, 0.6):
        level_points = centres if chance(rng, 0.5) else normal(rng, levels, width)
        dimensions[:] = level_points[codes]
    is_ordinal = width == 1 and chance(rng, 0.4)
    if is_ordinal:
        return codes
    return rng.permutation(levels)[codes]


def _node_values(
    rng: Generator, table: Mechanism, parents: tuple[int, ...], width: int, noise_scale: float
) -> ValuesAndEquation:
    """Compute a node's standardised (rows, width) values."""
    if not parents:
        z, equation = _root_values(rng, len(table.x), width)
        return standardise(z), equation
    if len(parents) in (2, 3) and not chance(rng, 0.6):
        z, equation = _function_of_each_parent(rng, table, parents, width)
    else:
        z, equation = _function_of_all_parents(rng, table, parents, width)
    z = standardise(z)
    if chance(rng, 0.7):
        noise = normal(rng, *z.shape) * (noise_scale * log_uniform(rng, 0.3, 2))
        z = standardise(z + noise)
        equation += " + ε"
    return z, equation


def _root_values(rng: Generator, rows: int, width: int) -> ValuesAndEquation:
    """Draw the values of a node without parents: plain noise, or a random function of noise."""
    if chance(rng, 0.5):
        z, distribution = root_noise(rng, rows, width)
        return z, f"{distribution} noise"
    source_width = log_integer(rng, 2, 12)
    source, distribution = root_noise(rng, rows, source_width)
    family = pick(rng, FAMILIES)
    z, equation = family(rng, standardise(source) * importances(rng, source_width), width)
    noise = normal(rng, *z.shape) * log_uniform(rng, 0.02, 0.7)
    return standardise(z) + noise, equation.format(x=f"{distribution} noise") + " + ε"


def _function_of_all_parents(
    rng: Generator, table: Mechanism, parents: tuple[int, ...], width: int
) -> ValuesAndEquation:
    """Apply one random function to the parents' values side by side."""
    inputs = np.hstack([table.nodes[parent].values for parent in parents]) / math.sqrt(len(parents))
    function = linear if chance(rng, 0.15) else random_function
    z, equation = function(rng, inputs, width)
    names = ", ".join(f"z{parent}" for parent in parents)
    return z, equation.format(x=f"[{names}]")


def _function_of_each_parent(
    rng: Generator, table: Mechanism, parents: tuple[int, ...], width: int
) -> ValuesAndEquation:
    """Apply a separate random function to each parent's values, and aggregate the results."""
    aggregation = pick(rng, tuple(_AGGREGATIONS))
    terms = []
    equations = []
    for parent in parents:
        z, equation = random_function(rng, table.nodes[parent].values, width)
        terms.append(standardise(z))
        equations.append(equation.format(x=f"z{parent}"))
    return _AGGREGATIONS[aggregation].reduce(terms), f"{aggregation}({', '.join(equations)})"


def _add_target_of_columns(rng: Generator, table: Mechanism, untidiness: _Untidiness) -> None:
    """Make the target a noisy function of some of the recorded columns, and add it to the graph as a last node."""
    used_columns, inputs = _target_inputs(rng, table)
    width = log_integer(rng, 1, min(table.classes, 6)) if table.classes > 2 else 1
    z, equation = random_function(rng, inputs, width)
    z = standardise(z)
    if chance(rng, 0.5):
        second_term, second_equation = random_function(rng, inputs, width)
        z = standardise(z + standardise(second_term) * rng.random())
        equation = f"{equation} + {second_equation}"
    z = standardise(z + _target_noise(rng, z))

    if table.classes:
        class_order = rng.permutation(table.classes)
        codes, _ = to_category(rng, z, table.classes)
        table.y[:] = class_order[codes]
    else:
        table.y[:] = to_number(rng, z[:, 0], untidiness.distortion_chance / 2)

    used = set(used_columns.tolist())
    parents = tuple(index for index, node in enumerate(table.nodes) if used.intersection(node.columns))
    names = ", ".join(column_name(column) for column in sorted(used))
    table.nodes.append(Node(parents, equation.format(x=f"[{names}]") + " + ε", (TARGET,), z))


def _target_inputs(rng: Generator, table: Mechanism) -> tuple[np.ndarray, np.ndarray]:
    """Choose the columns that the target depends on. Return their numbers, and their values scaled for a function."""
    x = table.x.copy()
    for column, levels in enumerate(table.levels):
        if levels > 2 and chance(rng, 0.7):  # Each level has its own effect, whatever its code.
            level_effects = normal(rng, levels)
            x[:, column] = level_effects[x[:, column].astype(int)]
    shuffled_columns = rng.permutation(x.shape[1])
    used_share = min(1, rng.uniform(0.15, 1.5))
    used_columns = shuffled_columns[: math.ceil(x.shape[1] * used_share)]
    compressed = np.arcsinh(standardise(x[:, used_columns]) / 2)  # This keeps outliers from dominating.
    return used_columns, standardise(compressed) * importances(rng, len(used_columns))


def _target_noise(rng: Generator, z: np.ndarray) -> np.ndarray:
    """Draw noise for the target. It is usually Gaussian, but may grow with the signal `z` or have heavy tails."""
    noise = normal(rng, *z.shape) * log_uniform(rng, 0.03, 1.3)
    if chance(rng, 0.25):
        log_scale = np.clip(z, -3, 3) if chance(rng, 0.5) else normal(rng, *z.shape)
        noise *= np.exp(log_scale * 0.6)
    return noise


def _add_missing_values(rng: Generator, table: Mechanism) -> None:
    """Blank random cells of the numeric columns. Most columns lose few, and none is expected to lose over half."""
    draws = rng.random(table.x.shape)
    missing_shares = rng.random(table.x.shape[1]) ** 4 * 0.5
    is_numeric = np.array(table.levels) == 0
    table.x[(draws < missing_shares) & is_numeric] = np.nan

"""One random structural causal model, and the table that it produces."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from tabatlas.pretrain.prior.converters import level_count, to_category, to_number
from tabatlas.pretrain.prior.draws import importances, log_integer, log_uniform, normal, pick, points, standardise
from tabatlas.pretrain.prior.functions import FAMILIES, linear

TARGET = -1
"""Stands for the target where column numbers are listed."""

_MERGES = {"sum": np.add, "product": np.multiply, "max": np.maximum, "logsumexp": np.logaddexp}


@dataclass(frozen=True)
class Node:
    """A vector-valued cause. `columns` are read from it; `values` is (rows, dimensions)."""

    parents: tuple[int, ...]
    equation: str
    columns: tuple[int, ...]
    values: np.ndarray


@dataclass
class Mechanism:
    """A sampled causal graph with its rows. `levels` is 0 for a number; `y` holds class codes or numbers."""

    x: np.ndarray
    y: np.ndarray
    levels: list[int]
    classes: int
    nodes: list[Node] = field(default_factory=list)

    @property
    def edges(self) -> list[tuple[int, int]]:
        return [(parent, child) for child, node in enumerate(self.nodes) for parent in node.parents]

    @property
    def equations(self) -> list[str]:
        return [f"z{index} = {node.equation}" for index, node in enumerate(self.nodes)]

    def trace(self, row: int) -> dict[str, list[float]]:
        """Every value that led to one row, in causal order: each node, then the columns read from it."""
        steps = {}
        for index, node in enumerate(self.nodes):
            steps[f"z{index}"] = node.values[row].tolist()
            for column in node.columns:
                name, value = ("y", self.y[row]) if column == TARGET else (f"x{column}", self.x[row, column])
                steps[name] = [float(value)]
        return steps


def sample_mechanism(rng: Generator, rows: int, columns: int, classes: int) -> Mechanism:
    """A table of the given shape, for regression where `classes` is 0. It may be unlearnable."""
    category_share = min(max(rng.uniform(-0.7, 0.9), 0), 1)
    levels = [level_count(rng, rows) if rng.random() < category_share else 0 for _ in range(columns)]
    table = Mechanism(np.empty((rows, columns), np.float32), np.empty(rows, np.float32), levels, classes)
    graph = _graph(rng, log_integer(rng, 1, min(32, 3 + columns)))
    hosts = rng.permutation(len(graph))[: rng.integers(1, len(graph) + 1)]
    homes = hosts[rng.integers(len(hosts), size=columns)].tolist()
    # The target is an effect of the recorded columns, or else sits anywhere: a cause, a sibling or a link.
    target_home = -1 if rng.random() < 0.5 else pick(rng, homes if rng.random() < 0.5 else range(len(graph)))
    messy, noisy = rng.random(), log_uniform(rng, 0.01, 0.8)
    for index, parents in enumerate(graph[: max(*homes, target_home) + 1]):
        read = [column for column, home in enumerate(homes) if home == index]
        _add_node(rng, table, parents, [TARGET] * (index == target_home) + read, messy, noisy)
    if target_home < 0:
        _add_effect(rng, table, messy)
    if rng.random() < 0.15:
        gaps = rng.random((rows, columns)) < rng.random(columns) ** 4 * 0.5
        table.x[gaps & (np.array(levels) == 0)] = np.nan
    return table


def _graph(rng: Generator, size: int) -> list[tuple[int, ...]]:
    """Each node's parents. Heavy-tailed tendencies give chains, hubs, dense graphs and lone nodes alike."""
    odds = rng.standard_cauchy() + rng.standard_cauchy((size, 1)) + rng.standard_cauchy(size)
    edges = (rng.logistic(size=(size, size)) < odds).tolist()
    return [tuple(parent for parent in range(child) if edges[child][parent]) for child in range(size)]


def _add_node(
    rng: Generator, table: Mechanism, parents: tuple[int, ...], read: list[int], messy: float, noisy: float
) -> None:
    """Compute a node from its parents and convert some of its dimensions to the columns in `read`."""
    levels = [table.classes if column == TARGET else table.levels[column] for column in read]
    spans = [log_integer(rng, 1, min(count, 5)) if count else 1 for count in levels]
    width = max(sum(spans) + log_integer(rng, 1, 6) - 1, 1)
    z, equation = _combine(rng, table, parents, width)
    z = standardise(z)
    if parents and rng.random() < 0.7:
        z = standardise(z + normal(rng, *z.shape) * (noisy * log_uniform(rng, 0.3, 2)))
        equation += " + ε"
    start = 0
    for column, count, span in zip(read, levels, spans, strict=True):
        part, start = z[:, start : start + span], start + span
        if count:
            values, centres = to_category(rng, part, count)
            if rng.random() < 0.6:  # Children see the level itself, not the values that it was cut from.
                part[:] = (centres if rng.random() < 0.5 else normal(rng, count, span))[values]
            values = values if span == 1 and rng.random() < 0.4 else rng.permutation(count)[values]
        else:
            values = to_number(rng, part[:, 0], messy * (0.5 if column == TARGET else 1))
        (table.y if column == TARGET else table.x[:, column])[:] = values
    table.nodes.append(Node(parents, equation, tuple(read), z * importances(rng, width)))


def _combine(rng: Generator, table: Mechanism, parents: tuple[int, ...], width: int) -> tuple[np.ndarray, str]:
    """A random function of the parents, taken together or one by one and merged; or of noise, at a root."""
    if not parents:
        if rng.random() < 0.5:
            z, name = points(rng, len(table.x), width)
            return z, f"{name} noise"
        z, name = points(rng, len(table.x), log_integer(rng, 2, 12))
        z, equation = pick(rng, FAMILIES)(rng, standardise(z) * importances(rng, z.shape[1]), width)
        blur = normal(rng, *z.shape) * log_uniform(rng, 0.02, 0.7)
        return standardise(z) + blur, equation.format(x=f"{name} noise") + " + ε"
    inputs = [table.nodes[parent].values for parent in parents]
    if len(parents) not in (2, 3) or rng.random() < 0.6:
        family = linear if rng.random() < 0.15 else pick(rng, FAMILIES)
        z, equation = family(rng, np.hstack(inputs) / math.sqrt(len(inputs)), width)
        return z, equation.format(x="[" + ", ".join(f"z{parent}" for parent in parents) + "]")
    merge, parts = pick(rng, tuple(_MERGES)), [pick(rng, FAMILIES)(rng, x, width) for x in inputs]
    terms = ", ".join(part[1].format(x=f"z{parent}") for part, parent in zip(parts, parents, strict=True))
    return _MERGES[merge].reduce([standardise(part[0]) for part in parts]), f"{merge}({terms})"


def _add_effect(rng: Generator, table: Mechanism, messy: float) -> None:
    """Make the target a noisy function of the recorded columns, some of which do not matter."""
    x = table.x.copy()
    for column, count in enumerate(table.levels):
        if count > 2 and rng.random() < 0.7:
            x[:, column] = normal(rng, count)[x[:, column].astype(int)]
    used = rng.permutation(x.shape[1])[: math.ceil(x.shape[1] * min(1, rng.uniform(0.15, 1.5)))]
    x = standardise(np.arcsinh(standardise(x[:, used]) / 2)) * importances(rng, len(used))
    width = log_integer(rng, 1, min(table.classes, 6)) if table.classes > 2 else 1
    z, equation = pick(rng, FAMILIES)(rng, x, width)
    z = standardise(z)
    if rng.random() < 0.5:
        second, term = pick(rng, FAMILIES)(rng, x, width)
        z, equation = standardise(z + standardise(second) * rng.random()), f"{equation} + {term}"
    noise = normal(rng, *z.shape) * log_uniform(rng, 0.03, 1.3)
    if rng.random() < 0.25:  # Noise that grows with the signal, or that has heavy tails.
        noise *= np.exp((np.clip(z, -3, 3) if rng.random() < 0.5 else normal(rng, *z.shape)) * 0.6)
    z = standardise(z + noise)
    if table.classes:
        table.y[:] = rng.permutation(table.classes)[to_category(rng, z, table.classes)[0]]
    else:
        table.y[:] = to_number(rng, z[:, 0], messy / 2)
    parents = tuple(index for index, node in enumerate(table.nodes) if set(node.columns) & set(used.tolist()))
    argument = "[" + ", ".join(f"x{column}" for column in sorted(used)) + "]"
    table.nodes.append(Node(parents, equation.format(x=argument) + " + ε", (TARGET,), z))

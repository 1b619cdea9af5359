"""The families of random function that a node applies to its parents.

Each family draws one function and applies it. It takes (rows, inputs) values, each row of about unit length. It
returns (rows, outputs) values and an equation to display, in which `{x}` stands for the argument.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from tabatlas.pretrain.prior.draws import log_integer, log_uniform, matrix, normal, pick, standardise

ValuesAndEquation = tuple[np.ndarray, str]

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "tanh": np.tanh,
    "relu": lambda x: np.maximum(x, 0),
    "leaky": lambda x: np.maximum(x, 0.2 * x),
    "silu": lambda x: x * (1 + np.tanh(x / 2)),
    "softplus": lambda x: x + np.sqrt(x * x + 1),
    "clip": lambda x: np.clip(x, -1, 1),
    "abs": np.abs,
    "square": np.square,
    "sin": np.sin,
    "sign": np.sign,
    "round": np.round,
    "bump": lambda x: np.exp(-x * x),
    "exp": lambda x: np.exp(np.minimum(x, 5) / 2),
    "asinh": np.arcsinh,
    "identity": lambda x: x,
}
_ACTIVATION_NAMES = tuple(ACTIVATIONS)

_FOURIER_FEATURES = 64


def linear(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Apply a random matrix."""
    return x @ matrix(rng, x.shape[1], outputs), "W·{x}"


def mlp(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Apply a neural network with random weights and one to three hidden layers."""
    equation = "{x}"
    for _ in range(log_integer(rng, 1, 3)):
        width = log_integer(rng, 3, 32)
        activation = pick(rng, _ACTIVATION_NAMES)
        gain = log_uniform(rng, 0.5, 2.5)
        weights = matrix(rng, x.shape[1], width)
        biases = normal(rng, width) * 0.5
        hidden = ACTIVATIONS[activation]((x @ weights + biases) * gain)
        x = standardise(hidden) / math.sqrt(width)
        equation = f"{activation}(W·{equation} + b)"
    return x @ matrix(rng, x.shape[1], outputs), f"W·{equation}"


def forest(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Sum random oblivious trees, in which all the nodes at one depth make the same split."""
    trees = log_integer(rng, 1, 24)
    depth = log_integer(rng, 1, 5)
    splits = trees * depth
    leaves_per_tree = 2**depth

    # An input is split on with a probability in proportion to its size. Thresholds are the values of random rows.
    cumulative_sizes = np.cumsum(np.abs(x).sum(0))
    split_inputs = np.searchsorted(cumulative_sizes[:-1], rng.random(splits) * cumulative_sizes[-1])
    thresholds = x[rng.integers(len(x), size=splits), split_inputs]
    goes_right = (x[:, split_inputs] > thresholds).reshape(-1, trees, depth)

    # A row's turns in a tree are the binary digits of its leaf's number.
    leaves = goes_right @ (2 ** np.arange(depth))  # (rows, trees)
    leaves += np.arange(trees) * leaves_per_tree
    leaf_values = normal(rng, trees * leaves_per_tree, outputs)
    values = leaf_values.take(leaves.T, axis=0).sum(0)
    return values, f"forest({{x}}; {trees} trees of depth {depth})"


def sample_centres(rng: Generator, x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Choose `count` rows as centres. Return them, and (rows, count) scores that are highest for the nearest centre."""
    centres = x[rng.choice(len(x), count, replace=count > len(x))]
    squared_lengths = (centres * centres).sum(1)
    return centres, x @ centres.T - squared_lengths / 2


def nearest_centre(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Give each row the random value of its nearest centre."""
    count = log_integer(rng, 2, 48)
    centre_values = normal(rng, count, outputs)
    _, scores = sample_centres(rng, x, count)
    return centre_values[scores.argmax(1)], f"lookup({{x}}; {count} centres)"


def soft_clusters(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Average the random values of some centres, weighted by a softmax of their nearness to the row."""
    count = log_integer(rng, 2, 24)
    _, scores = sample_centres(rng, x, count)
    scores = scores * log_uniform(rng, 1, 15)
    weights = np.exp(scores - scores.max(1, keepdims=True))
    centre_values = normal(rng, count, outputs)
    return weights @ centre_values / weights.sum(1, keepdims=True), f"mix({{x}}; {count} clusters)"


def quadratic(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Sum the products of pairs of random linear functions."""
    terms = log_integer(rng, 2, 16)
    factors = x @ matrix(rng, x.shape[1], 2 * terms) + normal(rng, 2 * terms)
    products = factors[:, :terms] * factors[:, terms:]
    return products @ normal(rng, terms, outputs), "quadratic({x})"


def gaussian_process(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Sample a Gaussian process through random Fourier features.

    Frequencies with heavier tails give rougher functions, as a Matérn kernel does.
    """
    length_scale = log_uniform(rng, 0.3, 2.5)
    directions = normal(rng, x.shape[1], _FOURIER_FEATURES)
    magnitudes = np.exp(normal(rng, _FOURIER_FEATURES) * rng.uniform(0, 0.8))
    frequencies = directions * magnitudes / length_scale
    phases = rng.random(_FOURIER_FEATURES, dtype=np.float32) * (2 * math.pi)
    features = np.cos(x @ frequencies + phases)
    return features @ normal(rng, _FOURIER_FEATURES, outputs), f"gp({{x}}; length {length_scale:.2f})"


def additive(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Sum a random curve of each input, which is how many measured tables behave."""
    inputs = x.shape[1]
    z = standardise(x)
    activation = pick(rng, _ACTIVATION_NAMES)
    gain = log_uniform(rng, 0.7, 2)
    bent = ACTIVATIONS[activation](z * gain + normal(rng, inputs))
    nonlinear_part = standardise(bent) * normal(rng, inputs)
    linear_part = z * normal(rng, inputs) * rng.random()
    curves = (nonlinear_part + linear_part) * x.std(0)
    return curves @ matrix(rng, inputs, outputs), f"Σ {activation}({{x}}ᵢ)"


def product(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Multiply two simpler functions, which makes the inputs interact."""
    families = (linear, forest, additive)
    left, left_equation = pick(rng, families)(rng, x, outputs)
    right, right_equation = pick(rng, families)(rng, x, outputs)
    offset = rng.uniform(0, 3)
    values = (standardise(left) + offset) * (standardise(right) + offset)
    return values, f"({left_equation}) × ({right_equation})"


FAMILIES = (
    linear,
    linear,
    mlp,
    mlp,
    forest,
    forest,
    additive,
    additive,
    nearest_centre,
    soft_clusters,
    quadratic,
    gaussian_process,
    gaussian_process,
    product,
)
"""A family that is listed twice is drawn twice as often."""


def random_function(rng: Generator, x: np.ndarray, outputs: int) -> ValuesAndEquation:
    """Apply a function from a family chosen at random."""
    family = pick(rng, FAMILIES)
    return family(rng, x, outputs)

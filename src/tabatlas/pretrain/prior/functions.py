"""The families of random function that a node applies to its parents.

Each takes (rows, inputs) values of about unit length and returns (rows, outputs) values with their equation,
in which `{x}` stands for the argument.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from tabatlas.pretrain.prior.draws import log_integer, log_uniform, matrix, normal, pick, standardise

Applied = tuple[np.ndarray, str]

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


def linear(rng: Generator, x: np.ndarray, outputs: int) -> Applied:
    return x @ matrix(rng, x.shape[1], outputs), "W·{x}"


def mlp(rng: Generator, x: np.ndarray, outputs: int) -> Applied:
    equation = "{x}"
    for _ in range(log_integer(rng, 1, 3)):
        width, name = log_integer(rng, 3, 32), pick(rng, _ACTIVATION_NAMES)
        gain = log_uniform(rng, 0.5, 2.5)
        x = ACTIVATIONS[name]((x @ matrix(rng, x.shape[1], width) + normal(rng, width) * 0.5) * gain)
        x, equation = standardise(x) / math.sqrt(width), f"{name}(W·{equation} + b)"
    return x @ matrix(rng, x.shape[1], outputs), f"W·{equation}"


def forest(rng: Generator, x: np.ndarray, outputs: int) -> Applied:
    """Oblivious trees: all the nodes of a level ask the same question, so a leaf is a binary number."""
    trees, depth = log_integer(rng, 1, 24), log_integer(rng, 1, 5)
    spread = np.cumsum(np.abs(x).sum(0))  # Inputs that vary more are split on more often.
    columns = np.searchsorted(spread[:-1], rng.random(trees * depth) * spread[-1])
    answers = x[:, columns] > x[rng.integers(len(x), size=len(columns)), columns]
    leaves = answers.reshape(-1, trees, depth) @ (1 << np.arange(depth)) + (np.arange(trees) << depth)
    values = normal(rng, trees << depth, outputs).take(leaves.T, axis=0).sum(0)
    return values, f"forest({{x}}; {trees} trees of depth {depth})"


def closeness(rng: Generator, x: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """`count` rows chosen as centres, and a score for each that grows as a row nears it."""
    centres = x[rng.choice(len(x), count, replace=count > len(x))]
    return centres, x @ centres.T - (centres * centres).sum(1) / 2


def nearest_centre(rng: Generator, x: np.ndarray, outputs: int) -> Applied:
    count = log_integer(rng, 2, 48)
    return normal(rng, count, outputs)[closeness(rng, x, count)[1].argmax(1)], f"lookup({{x}}; {count} centres)"


def soft_clusters(rng: Generator, x: np.ndarray, outputs: int) -> Applied:
    count = log_integer(rng, 2, 24)
    scores = closeness(rng, x, count)[1] * log_uniform(rng, 1, 15)
    shares = np.exp(scores - scores.max(1, keepdims=True))
    return shares @ normal(rng, count, outputs) / shares.sum(1, keepdims=True), f"mix({{x}}; {count} clusters)"


def quadratic(rng: Generator, x: np.ndarray, outputs: int) -> Applied:
    terms = log_integer(rng, 2, 16)
    factors = x @ matrix(rng, x.shape[1], 2 * terms) + normal(rng, 2 * terms)
    return (factors[:, :terms] * factors[:, terms:]) @ normal(rng, terms, outputs), "quadratic({x})"


def gaussian_process(rng: Generator, x: np.ndarray, outputs: int) -> Applied:
    """Random Fourier features. Heavy-tailed frequencies give rough functions, as a Matérn kernel does."""
    scale = log_uniform(rng, 0.3, 2.5)
    frequencies = normal(rng, x.shape[1], 64) * np.exp(normal(rng, 64) * rng.uniform(0, 0.8)) / scale
    waves = np.cos(x @ frequencies + rng.random(64, dtype=np.float32) * (2 * math.pi))
    return waves @ normal(rng, 64, outputs), f"gp({{x}}; length {scale:.2f})"


def additive(rng: Generator, x: np.ndarray, outputs: int) -> Applied:
    """A curve of each input, summed: the shape of many measured tables."""
    z, name = standardise(x), pick(rng, _ACTIVATION_NAMES)
    bent = ACTIVATIONS[name](z * log_uniform(rng, 0.7, 2) + normal(rng, x.shape[1]))
    curves = standardise(bent) * normal(rng, x.shape[1]) + z * normal(rng, x.shape[1]) * rng.random()
    return (curves * x.std(0)) @ matrix(rng, x.shape[1], outputs), f"Σ {name}({{x}}ᵢ)"


def product(rng: Generator, x: np.ndarray, outputs: int) -> Applied:
    (a, left), (b, right) = (pick(rng, (linear, forest, additive))(rng, x, outputs) for _ in range(2))
    offset = rng.uniform(0, 3)
    return (standardise(a) + offset) * (standardise(b) + offset), f"({left}) × ({right})"


# A family that is listed twice is drawn twice as often.
FAMILIES = (
    *(linear, linear, mlp, mlp, forest, forest, additive, additive),
    *(nearest_centre, soft_clusters, quadratic, gaussian_process, gaussian_process, product),
)

"""A temperature for the blend's probabilities: averaging models tends to leave them too timid."""

import numpy as np
from scipy.special import softmax

_POWERS = np.geomspace(0.5, 2, 21)
_EVIDENCE = 3.0
"""The gain in summed log-likelihood below which a temperature is put down to luck."""


def sharpen(probabilities: np.ndarray, power: float) -> np.ndarray:
    """Probabilities raised to a power and summed to one again. The order of the classes stays."""
    return probabilities if power == 1 else softmax(power * np.log(probabilities + 1e-300), axis=1)


def fit_power(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    def likelihood(power: float) -> float:
        return float(weights @ np.log(sharpen(probabilities, power)[np.arange(len(y)), y] + 1e-7))

    best = max(_POWERS, key=likelihood)
    return float(best) if likelihood(best) - likelihood(1) > _EVIDENCE else 1.0

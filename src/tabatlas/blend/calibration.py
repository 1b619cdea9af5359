"""A temperature for the blend's probabilities: averaging models tends to leave them too timid."""

import numpy as np
from scipy.special import softmax

from tabatlas import defaults


def sharpen(probabilities: np.ndarray, power: float) -> np.ndarray:
    """Probabilities raised to a power and summed to one again. The order of the classes stays."""
    if power == 1:
        return probabilities
    return softmax(power * np.log(probabilities + 1e-300), axis=1)


def fit_power(probabilities: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The likeliest power, or 1 where its gain could be luck."""

    def log_likelihood(power: float) -> float:
        of_true_class = sharpen(probabilities, power)[np.arange(len(y)), y]
        return float(weights @ np.log(of_true_class + 1e-7))

    best = max(np.geomspace(*defaults.CALIBRATION_POWERS), key=log_likelihood)
    gain = log_likelihood(best) - log_likelihood(1)
    return float(best) if gain > defaults.CALIBRATION_MIN_GAIN else 1.0

"""Three ways to feed a shop id to one plain network, beside tabatlas's default; and what the maps show.

    python benchmarks/encodings_compared.py [--seeds 2] [--parts encodings,toy,maps]

Each table has 16,000 training rows and 4,000 test rows. Errors are mean squared errors, as means over the seeds.
"""

import argparse

import numpy as np
import pandas as pd
from harness import print_markdown

from tabatlas import MLP, AtlasRegressor

TRAIN, TEST = 16_000, 4_000
CATEGORIES = dict.fromkeys(["shop", "weekday"], "category")
METHODS = {
    "Integer code": lambda seed: AtlasRegressor([MLP("integer")], kinds=CATEGORIES, random_state=seed),
    "One-hot": lambda seed: AtlasRegressor([MLP("one-hot")], kinds=CATEGORIES, random_state=seed),
    "One-hot, batch-normalised": lambda seed: AtlasRegressor(
        [MLP("one-hot", normalise_codes=True)], kinds=CATEGORIES, random_state=seed
    ),
    "Embedding": lambda seed: AtlasRegressor([MLP(sizes="pytorch-tabular")], kinds=CATEGORIES, random_state=seed),
    "tabatlas, no hints": lambda seed: AtlasRegressor(checkpoint="bundled", random_state=seed),
}


def sales(shops, seed, ordered=False):
    """Rows, target and each shop's cluster. The noise has a variance of 64, or of 100 in the ordered toy."""
    rng, rows = np.random.default_rng(seed), TRAIN + TEST
    X = pd.DataFrame(
        {
            "shop": rng.integers(shops, size=rows),
            "weekday": rng.integers(7, size=rows),
            "promotion": rng.integers(2, size=rows),
            "temperature": rng.normal(15, 8, rows),
            "spend": rng.exponential(200, rows),
        }
    )
    y = 50 + 40 * (X.weekday > 4) + 25 * X.promotion + 0.8 * X.temperature + 0.05 * X.spend
    clusters, place = rng.permutation(shops) % 10, np.linspace(-1, 1, 10)
    effect = 1.3 * X.shop if ordered else (45 * place + 6 * np.sin(3 * place))[clusters[X.shop]]
    return X, y + effect + rng.normal(0, 10 if ordered else 8, rows), clusters


def squared_error(model, X, y):
    return np.mean(np.square(model.predict(X) - y))


def compare(shops, seeds, ordered=False):
    errors = []
    for seed in seeds:
        X, y, _ = sales(shops, seed, ordered)
        own = [squared_error(make(seed).fit(X[:TRAIN], y[:TRAIN]), X[TRAIN:], y[TRAIN:]) for make in METHODS.values()]
        errors.append([*own, y[TRAIN:].var()])
    return [f"{shops:,}" + ", ordered" * ordered, *(f"{error:,.1f}" for error in np.mean(errors, 0))]


def maps(seeds):
    """The cluster test and the weekdays on 200 shops, and the cold start on 20 more that training never saw."""
    for seed in seeds:
        X, y, clusters = sales(220, seed)
        known = X.shop < 200
        train, cold = X.index[known][:TRAIN], X.index[~known]
        for name in "Embedding", "tabatlas, no hints":
            model = METHODS[name](seed).fit(X.loc[train], y[train])
            hits = sum(clusters[model.neighbours("shop", shop, 1).index[0]] == clusters[shop] for shop in range(200))
            days = model.embeddings("weekday").to_numpy()
            days = days - days.mean(0)
            days /= np.linalg.norm(days, axis=1, keepdims=True)
            blind = METHODS[name](seed)
            blind.set_params(kinds=(blind.kinds or {}) | {"shop": "ignore"}).fit(X.loc[train], y[train])
            ratio = np.sqrt(squared_error(model, X.loc[cold], y[cold]) / squared_error(blind, X.loc[cold], y[cold]))
            yield name, seed, f"{hits} of 200", f"{days[5] @ days[6]:.3f}", f"{days[5] @ days[1]:.3f}", f"{ratio:.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--parts", default="encodings,toy,maps")
    options = parser.parse_args()
    seeds = range(options.seeds)
    cases = [(shops, False) for shops in (50, 200, 500, 5000) if "encodings" in options.parts] + [(50, True)] * (
        "toy" in options.parts
    )
    print_markdown(["Shops", *METHODS, "The mean"], (compare(shops, seeds, ordered) for shops, ordered in cases))
    if "maps" in options.parts:
        print_markdown(
            [
                "Model",
                "Seed",
                "Nearest shop in own cluster",
                "Saturday and Sunday",
                "Saturday and Tuesday",
                "Unseen shops: rmse over no shop column",
            ],
            maps(seeds),
        )

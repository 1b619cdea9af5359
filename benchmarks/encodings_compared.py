"""Compare ways to feed a shop's id to one plain network, beside tabatlas's default, and test the learned vectors.

    python benchmarks/encodings_compared.py [--seeds 2] [--parts encodings,toy,maps]

Each table has 16,000 training rows and 4,000 test rows. Errors are mean squared errors, averaged over the seeds.
"""

import numpy as np
import pandas as pd
from harness import argument_parser, comma_separated, print_markdown

from tabatlas import MLP, AtlasRegressor

TRAIN_ROWS = 16_000
TEST_ROWS = 4_000
KNOWN_SHOPS = 200
UNSEEN_SHOPS = 20
TUESDAY, SATURDAY, SUNDAY = 1, 5, 6

DEFAULT = "tabatlas, no hints"
NETWORKS = {
    "Integer code": MLP("integer"),
    "One-hot": MLP("one-hot"),
    "One-hot, batch-normalised": MLP("one-hot", normalise_codes=True),
    "Embedding": MLP(sizes="pytorch-tabular"),
}
METHODS = [*NETWORKS, DEFAULT]


def make_model(method, seed, ignore_shop=False):
    kinds = {} if method == DEFAULT else {"shop": "category", "weekday": "category"}
    if ignore_shop:
        kinds["shop"] = "ignore"
    if method == DEFAULT:
        return AtlasRegressor(checkpoint="bundled", kinds=kinds or None, random_state=seed)
    return AtlasRegressor([NETWORKS[method]], kinds=kinds, random_state=seed)


def sales(shops, seed, ordered=False):
    """Invent rows, their target, and each shop's cluster.

    A shop's effect is that of its cluster, one of ten. With `ordered`, it grows with the shop's id instead.
    """
    rng = np.random.default_rng(seed)
    rows = TRAIN_ROWS + TEST_ROWS
    X = pd.DataFrame(
        {
            "shop": rng.integers(shops, size=rows),
            "weekday": rng.integers(7, size=rows),
            "promotion": rng.integers(2, size=rows),
            "temperature": rng.normal(15, 8, rows),
            "spend": rng.exponential(200, rows),
        }
    )
    is_weekend = X.weekday >= SATURDAY
    base = 50 + 40 * is_weekend + 25 * X.promotion + 0.8 * X.temperature + 0.05 * X.spend
    clusters = rng.permutation(shops) % 10
    if ordered:
        shop_effect = 1.3 * X.shop
        noise = rng.normal(0, 10, rows)
    else:
        position = np.linspace(-1, 1, 10)
        cluster_effect = 45 * position + 6 * np.sin(3 * position)
        shop_effect = cluster_effect[clusters[X.shop]]
        noise = rng.normal(0, 8, rows)
    return X, base + shop_effect + noise, clusters


def squared_error(model, X, y):
    return np.mean(np.square(model.predict(X) - y))


def compare(shops, seeds, ordered):
    """Return one line of the results: each method's error, and then the error of predicting the mean."""
    errors_by_seed = []
    for seed in seeds:
        X, y, _ = sales(shops, seed, ordered)
        errors = []
        for method in METHODS:
            model = make_model(method, seed).fit(X[:TRAIN_ROWS], y[:TRAIN_ROWS])
            errors.append(squared_error(model, X[TRAIN_ROWS:], y[TRAIN_ROWS:]))
        errors.append(y[TRAIN_ROWS:].var())
        errors_by_seed.append(errors)
    title = f"{shops:,}, ordered" if ordered else f"{shops:,}"
    return [title, *(f"{error:,.1f}" for error in np.mean(errors_by_seed, axis=0))]


def shops_nearest_to_own_cluster(model, clusters):
    count = 0
    for shop in range(KNOWN_SHOPS):
        nearest = model.neighbours("shop", shop, 1).index[0]
        count += clusters[nearest] == clusters[shop]
    return count


def weekday_similarities(model):
    """Return the cosine between every two weekdays' centred vectors."""
    vectors = model.embeddings("weekday").to_numpy()
    vectors = vectors - vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors @ vectors.T


def maps(seeds):
    """Yield lines on what the vectors have learned, and on how shops fare that training never saw."""
    for seed in seeds:
        X, y, clusters = sales(KNOWN_SHOPS + UNSEEN_SHOPS, seed)
        is_known = X.shop < KNOWN_SHOPS
        train = X.index[is_known][:TRAIN_ROWS]
        unseen = X.index[~is_known]
        for method in "Embedding", DEFAULT:
            model = make_model(method, seed).fit(X.loc[train], y[train])
            without_shop = make_model(method, seed, ignore_shop=True).fit(X.loc[train], y[train])
            error = squared_error(model, X.loc[unseen], y[unseen])
            error_without_shop = squared_error(without_shop, X.loc[unseen], y[unseen])
            similarity = weekday_similarities(model)
            yield [
                method,
                seed,
                f"{shops_nearest_to_own_cluster(model, clusters)} of {KNOWN_SHOPS}",
                f"{similarity[SATURDAY, SUNDAY]:.3f}",
                f"{similarity[SATURDAY, TUESDAY]:.3f}",
                f"{np.sqrt(error / error_without_shop):.3f}",
            ]


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--parts", type=comma_separated, default="encodings,toy,maps")
    options = parser.parse_args()
    seeds = range(options.seeds)

    cases = []
    if "encodings" in options.parts:
        cases += [(shops, False) for shops in (50, 200, 500, 5000)]
    if "toy" in options.parts:
        cases.append((50, True))
    lines = (compare(shops, seeds, ordered) for shops, ordered in cases)
    print_markdown(["Shops", *METHODS, "The mean"], lines)

    if "maps" in options.parts:
        header = [
            "Model",
            "Seed",
            "Nearest shop in own cluster",
            "Saturday and Sunday",
            "Saturday and Tuesday",
            "Unseen shops: rmse over no shop column",
        ]
        print_markdown(header, maps(seeds))


if __name__ == "__main__":
    main()

"""An invented chain of shops, in which a shop's number says nothing and its hidden cluster says much."""

import numpy as np
import pandas as pd

NOISE = 40
"""The standard deviation of what no column explains."""


def shop_sales(shops: int, days: int, clusters: int = 10, seed: int = 0) -> pd.DataFrame:
    """One row for each shop and day, in date order. `cluster` is the truth that a model must not be shown."""
    rng = np.random.default_rng(seed)
    day, shop = np.divmod(np.arange(shops * days), shops)
    dates = pd.Timestamp("2025-01-06") + pd.to_timedelta(day, "D")
    cluster = (rng.permutation(shops) % clusters)[shop]
    promotion = rng.random(len(shop)) < 0.3
    temperature = (12 + rng.normal(0, 6, days)[day] + rng.normal(0, 2, len(shop))).round(1)
    level = rng.permutation(np.linspace(500, 1400, clusters))[cluster]
    week = rng.normal(0, 0.12, (clusters, 7))[cluster, dates.day_of_week]
    lift = rng.uniform(0, 0.4, clusters)[cluster] * promotion
    weather = rng.normal(0, 0.12, clusters)[cluster] * np.tanh((temperature - 12) / 6)
    sales = level * np.exp(week + lift + weather) + rng.normal(0, NOISE, len(shop))
    return pd.DataFrame(
        {
            "date": dates,
            "shop": shop + 1001,
            "promotion": np.where(promotion, "yes", "no"),
            "temperature": temperature,
            "cluster": cluster,
            "sales": sales.round(2),
        }
    )

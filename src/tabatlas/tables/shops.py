"""An invented chain of shops, for demonstrations and tests.

Each shop belongs to a hidden cluster that decides how it sells. Its number says nothing about that, so a model has
to learn from the sales which shops are alike.
"""

import numpy as np
import pandas as pd

NOISE = 40
"""The standard deviation of the part of the sales that no column explains."""

_FIRST_DAY = "2025-01-06"
_FIRST_SHOP = 1001
_PROMOTION_SHARE = 0.3
_MEAN_TEMPERATURE = 12
_DAILY_TEMPERATURE_SPREAD = 6
_LOCAL_TEMPERATURE_SPREAD = 2


def shop_sales(shops: int, days: int, clusters: int = 10, seed: int = 0) -> pd.DataFrame:
    """Make one row for each shop and day, in date order. Drop the column `cluster`, the hidden truth, before a fit."""
    rng = np.random.default_rng(seed)
    rows = shops * days
    day, shop = np.divmod(np.arange(rows), shops)
    dates = pd.Timestamp(_FIRST_DAY) + pd.to_timedelta(day, "D")
    cluster = (rng.permutation(shops) % clusters)[shop]
    promotion = rng.random(rows) < _PROMOTION_SHARE
    daily_weather = rng.normal(0, _DAILY_TEMPERATURE_SPREAD, days)[day]
    local_weather = rng.normal(0, _LOCAL_TEMPERATURE_SPREAD, rows)
    temperature = (_MEAN_TEMPERATURE + daily_weather + local_weather).round(1)
    warmth = np.tanh((temperature - _MEAN_TEMPERATURE) / _DAILY_TEMPERATURE_SPREAD)

    # Each cluster has its own level of sales, and its own response to the weekday, to promotions and to warmth.
    base_sales = rng.permutation(np.linspace(500, 1400, clusters))[cluster]
    weekday_effect = rng.normal(0, 0.12, (clusters, 7))[cluster, dates.day_of_week]
    promotion_effect = rng.uniform(0, 0.4, clusters)[cluster] * promotion
    weather_effect = rng.normal(0, 0.12, clusters)[cluster] * warmth
    sales = base_sales * np.exp(weekday_effect + promotion_effect + weather_effect) + rng.normal(0, NOISE, rows)
    return pd.DataFrame(
        {
            "date": dates,
            "shop": shop + _FIRST_SHOP,
            "promotion": np.where(promotion, "yes", "no"),
            "temperature": temperature,
            "cluster": cluster,
            "sales": sales.round(2),
        }
    )

"""Invented orders of any length, written in pieces: customers by the million, products, dates and amounts."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tabatlas.tables.output import write_pieces

NOISE = 1.0


def orders(rows, customers, seed=0):
    """The target is known up to NOISE from the customer, the product, the weekday and two amounts."""
    fixed, rng = np.random.default_rng(1), np.random.default_rng([2, seed])
    taste, appeal = fixed.normal(size=customers), fixed.normal(size=2000)
    customer, product = rng.integers(customers, size=rows), (2000 * rng.random(rows) ** 2).astype(int)
    day, price, discount = rng.integers(730, size=rows), rng.lognormal(3, 0.5, rows).round(2), rng.random(rows).round(3)
    channel = rng.integers(4, size=rows)
    signal = taste[customer] + appeal[product] + (day % 7 > 4) - np.log(price) + 2 * discount * (channel == 1)
    return pd.DataFrame(
        {
            "customer_id": 10_000_000 + customer,
            "product": pd.Series([f"P{i:04}" for i in range(2000)]).take(product).array,
            "channel": pd.Series(["web", "app", "shop", "phone"]).take(channel).array,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "price": price,
            "discount": discount,
            "quantity": rng.integers(1, 9, rows),
            "spend": (signal + rng.normal(0, NOISE, rows)).round(3),
        }
    )


def write_orders(path, rows, customers, seed=0):
    sizes = np.diff([*range(0, rows, 500_000), rows])
    pieces = (orders(size, customers, 1000 * seed + index) for index, size in enumerate(sizes))
    write_pieces((pa.Table.from_pandas(piece) for piece in pieces), path)


def many_columns(rows, columns):
    """A tenth are categories. Twelve columns matter."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("x")
    spend = table.iloc[:, :10].sum(axis=1) / 2 + table.x10 * table.x11 + rng.normal(0, NOISE, rows)
    labels = {name: np.array([*"abcdefgh"])[rng.integers(8, size=rows)] for name in table.columns[-columns // 10 :]}
    return pd.concat([table.drop(columns=list(labels)), pd.DataFrame(labels), spend.rename("spend")], axis=1)

"""Invented tables of any length or width, for size.py."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tabatlas.tables.output import write_pieces

NOISE = 1.0
PRODUCTS = 2000
ROWS_PER_PIECE = 500_000


def orders(rows, customers, seed=0):
    """Invent orders. The spend depends on the customer, the product, the weekday, the price and the discount."""
    same_for_every_seed = np.random.default_rng(1)
    customer_effect = same_for_every_seed.normal(size=customers)
    product_effect = same_for_every_seed.normal(size=PRODUCTS)

    rng = np.random.default_rng([2, seed])
    customer = rng.integers(customers, size=rows)
    product = (PRODUCTS * rng.random(rows) ** 2).astype(int)  # Squaring makes a few products common.
    day = rng.integers(730, size=rows)
    price = rng.lognormal(3, 0.5, rows).round(2)
    discount = rng.random(rows).round(3)
    channel = rng.integers(4, size=rows)

    is_weekend = day % 7 > 4
    is_app = channel == 1
    signal = customer_effect[customer] + product_effect[product] + is_weekend - np.log(price) + 2 * discount * is_app
    product_names = pd.Series([f"P{number:04}" for number in range(PRODUCTS)])
    channel_names = pd.Series(["web", "app", "shop", "phone"])
    return pd.DataFrame(
        {
            "customer_id": 10_000_000 + customer,
            "product": product_names.take(product).array,
            "channel": channel_names.take(channel).array,
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "price": price,
            "discount": discount,
            "quantity": rng.integers(1, 9, rows),
            "spend": (signal + rng.normal(0, NOISE, rows)).round(3),
        }
    )


def write_orders(path, rows, customers, seed=0):
    """Write orders to a CSV or Parquet file in pieces, so that they need not fit in memory."""

    def pieces():
        for index, start in enumerate(range(0, rows, ROWS_PER_PIECE)):
            size = min(ROWS_PER_PIECE, rows - start)
            yield pa.Table.from_pandas(orders(size, customers, 1000 * seed + index))

    write_pieces(pieces(), path)


def many_columns(rows, columns):
    """Invent a table in which only the first twelve columns matter. The last tenth of the columns are categories."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns)).round(3)).add_prefix("x")
    signal = table.iloc[:, :10].sum(axis=1) / 2 + table.x10 * table.x11
    spend = signal + rng.normal(0, NOISE, rows)

    letters = np.array(list("abcdefgh"))
    category_names = table.columns[columns * 9 // 10 :]
    categories = pd.DataFrame({name: letters[rng.integers(len(letters), size=rows)] for name in category_names})
    numbers = table.drop(columns=category_names)
    return pd.concat([numbers, categories, spend.rename("spend")], axis=1)

"""`tabatlas demo`."""

import tempfile
from contextlib import chdir
from pathlib import Path
from typing import Annotated

from typer import Option

from tabatlas.cli.fit import fit
from tabatlas.cli.inspect import inspect
from tabatlas.cli.maps import neighbours
from tabatlas.cli.predict import evaluate, predict
from tabatlas.core.display import say
from tabatlas.core.errors import AtlasError

_HISTORY = Path("shops.csv")
_FUTURE = Path("next_weeks.csv")
_MODEL = Path("shops.atlas")
_FORECAST = Path("forecast.csv")


def demo(
    output: Annotated[
        Path | None, Option("--output", "-o", help="Keep the files, and a report, in this folder.")
    ] = None,
) -> None:
    """Invent a chain of shops, then inspect, fit, predict, evaluate and find a shop's neighbours."""
    from tabatlas.tables.shops import NOISE, shop_sales

    with tempfile.TemporaryDirectory() as scratch:
        folder = output or Path(scratch)
        for name in (_HISTORY, _FUTURE, _MODEL, _FORECAST):
            if (folder / name).exists():
                raise AtlasError(f"{folder / name} exists already. Give -o an empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        sales = shop_sales(shops=200, days=182)
        past = sales["date"] < sales["date"].unique()[-21]
        say("200 shops fall into ten hidden kinds, each with its own week, promotions and taste in weather.")
        with chdir(folder):
            sales[past].drop(columns="cluster").to_csv(_HISTORY, index=False)
            sales[~past].drop(columns="cluster").to_csv(_FUTURE, index=False)
            _announce(f"inspect {_HISTORY} --target sales")
            inspect(_HISTORY, "sales")
            _announce(f"fit {_HISTORY} --target sales --time-limit 10")
            fit(_HISTORY, "sales", time_limit=10, report=output is not None)
            _announce(f"predict {_MODEL} {_FUTURE} -o {_FORECAST}")
            predict(_MODEL, _FUTURE, _FORECAST)
            print(*_FORECAST.read_text().splitlines()[:4], sep="\n", flush=True)
            _announce(f"evaluate {_MODEL} {_FUTURE}")
            evaluate(_MODEL, _FUTURE)
            _announce(f"neighbours {_MODEL} shop 1001")
            neighbours(_MODEL, "shop", "1001")
            kin = sales.loc[sales["cluster"] == sales["cluster"].iloc[0], "shop"].unique()
            say(f"The shops of 1001's hidden kind are {', '.join(map(str, kin[1:]))}.")
    say(f"The sales hold pure noise with an rmse of {NOISE}, which no model can get below.")


def _announce(command: str) -> None:
    say("")
    say(f"$ tabatlas {command}")

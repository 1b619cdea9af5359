"""`tabatlas pretrain`."""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated

from typer import Option

from tabatlas.cli.options import Device


def pretrain(
    output: Annotated[Path, Option("--output", "-o", help="The run's folder. A run that it holds is resumed.")],
    recipe: Annotated[str, Option(help="A built-in recipe (bundled, longer, gpu, tiny) or a TOML file.")] = "bundled",
    steps: Annotated[int | None, Option(min=1, help="Steps in all, in place of the recipe's.")] = None,
    time_limit: Annotated[float | None, Option(min=1, help="Seconds in all. The schedule shrinks to fit.")] = None,
    start_from: Annotated[str | None, Option(help="Begin with these weights: 'bundled' or a path.")] = None,
    device: Device = "auto",
    workers: Annotated[int, Option(min=0, help="Processes that draw tables ahead. A GPU wants several.")] = 0,
    save_every: Annotated[float, Option(min=0, help="Seconds between checkpoints.")] = 300,
    seed: Annotated[int, Option(min=0, help="Seeds the weights and the tables.")] = 0,
) -> None:
    """Pretrain the in-context model on synthetic tables. Prints a line of JSON at each checkpoint."""
    for cache in "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY":  # Read once, when torch loads.
        os.environ.setdefault(cache, "4096")
    from tabatlas.learners.incontext.weights import find_weights
    from tabatlas.pretrain import run
    from tabatlas.pretrain.recipe import read_recipe

    plan = read_recipe(recipe)
    start = None
    if start_from is not None:
        start = find_weights(start_from, regression=not plan.network.classes).read()
    statuses = run.pretrain(
        replace(plan, steps=steps or plan.steps),
        output,
        time_limit=time_limit,
        start=start,
        device=device,
        workers=workers,
        save_every=save_every,
        seed=seed,
    )
    for status in statuses:
        rounded = {key: None if value is None else round(value, 4) for key, value in asdict(status).items()}
        print(json.dumps(rounded), flush=True)

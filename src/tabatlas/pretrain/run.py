"""The loop of a resumable pretraining run, in one process or in several under `torchrun`."""

import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import torch
from torch import distributed
from torch.utils.data import DataLoader, Dataset

from tabatlas.networks.hardware import resolve_device
from tabatlas.networks.incontext.graph import Architecture, InContextNetwork
from tabatlas.pretrain.episodes import Episode, sample_episode, step_shape
from tabatlas.pretrain.recipe import Recipe, Stage
from tabatlas.pretrain.run_files import Status, resume_run, save_run
from tabatlas.pretrain.trainer import Trainer

_HELD_OUT_STAGE = Stage(until=1, rows=(128, 512), columns=(2, 24), cells=10_000)
"""The sizes of the held-out tables. They are the same for every recipe, so that runs can be compared."""

_HELD_OUT_EPISODES = 30

# The first part of an episode's seed, which keeps training tables and held-out tables apart.
_TRAINING_STREAM = 1
_HELD_OUT_STREAM = 2


def pretrain(
    recipe: Recipe,
    folder: Path,
    *,
    time_limit: float | None = None,
    start: InContextNetwork | None = None,
    device: str = "auto",
    workers: int = 0,
    save_every: float = 300,
    seed: int = 0,
) -> Iterator[Status]:
    """Train the in-context network, and yield the status after each save. Only the first process saves and yields.

    Args:
        recipe: What to train, and for how many steps.
        folder: Where to save. A run that it already holds is resumed.
        time_limit: The most seconds for the whole run. If they pass sooner than the steps, the stages and the
            learning rate follow the time instead.
        start: A network to begin from. Its size replaces the recipe's.
        device: "auto", "cpu", "cuda" or "cuda:N".
        workers: How many processes draw tables ahead of the training. With 0, this process draws them.
        save_every: The seconds between saves. The run is also saved at its end.
        seed: The seed of the first weights and of the tables.
    """
    with _process_group(resolve_device(device)) as (rank, process_device):
        network = start
        if network is None:
            network = InContextNetwork(recipe.network).initialise(torch.Generator().manual_seed(seed))
        trainer = Trainer(network, recipe, process_device)
        status = resume_run(trainer, folder)
        status.progress = _progress(status, recipe, time_limit)
        held_out = _held_out_episodes(network.size) if rank == 0 else {}
        batches = _batches(_TrainingEpisodes(network.size, seed, rank), recipe, status, workers)

        last_saved = status.seconds
        finished = False
        while not finished:
            if status.progress < 1:  # A resumed run may be complete already.
                _take_step(trainer, batches, status)
                status.progress = _progress(status, recipe, time_limit)
            finished = status.progress == 1
            save_is_due = finished or status.seconds - last_saved >= save_every
            if rank == 0 and save_is_due:
                _score(trainer, held_out, status)
                save_run(trainer, status, folder)
                last_saved = status.seconds
                yield replace(status)


def _progress(status: Status, recipe: Recipe, time_limit: float | None) -> float:
    """Return the share of the run that is done, by its steps or by its time, whichever is further on."""
    progress = status.step / recipe.steps
    if time_limit:
        progress = max(progress, status.seconds / time_limit)
    return min(progress, 1)


def _tasks(size: Architecture) -> dict[str, int]:
    """Return the tasks that the network has heads for, each with its most classes, which is 0 for regression."""
    tasks = {}
    if size.classes:
        tasks["classification"] = size.classes
    if size.quantiles:
        tasks["regression"] = 0
    return tasks


class _TrainingEpisodes(Dataset[list[Episode]]):
    """Draws a step's episodes, one for each task. They do not depend on earlier steps, so a run can resume."""

    def __init__(self, size: Architecture, seed: int, rank: int) -> None:
        self.tasks = _tasks(size)
        self.seed = seed
        self.rank = rank

    def __getitem__(self, key: tuple[int, Stage]) -> list[Episode]:
        step, stage = key
        shape = step_shape(stage, self.seed, step)
        episodes = []
        for most_classes in self.tasks.values():
            seed = (_TRAINING_STREAM, self.seed, step, self.rank, most_classes)
            episodes.append(sample_episode(shape, most_classes, seed))
        return episodes


def _batches(episodes: _TrainingEpisodes, recipe: Recipe, status: Status, workers: int) -> Iterator[list[Episode]]:
    """Return an endless iterator over the steps' episodes. It reads `status` as it goes, to follow the stages."""
    keys = ((step, recipe.stage_at(status.progress)) for step in itertools.count(status.step))
    # Without a generator of its own, the loader would draw from torch's global one.
    loader = DataLoader(episodes, batch_size=None, sampler=keys, num_workers=workers, generator=torch.Generator())
    return iter(loader)


def _held_out_episodes(size: Architecture) -> dict[str, list[Episode]]:
    """Draw the fixed episodes of each task that the network is scored on."""
    episodes_by_task = {}
    for task, most_classes in _tasks(size).items():
        episodes = []
        for index in range(_HELD_OUT_EPISODES):
            shape = step_shape(_HELD_OUT_STAGE, seed=0, step=index)
            episodes.append(sample_episode(shape, most_classes, seed=(_HELD_OUT_STREAM, index, most_classes)))
        episodes_by_task[task] = episodes
    return episodes_by_task


def _score(trainer: Trainer, held_out: dict[str, list[Episode]], status: Status) -> None:
    """Record the held-out losses in `status`."""
    if "classification" in held_out:
        status.classification = trainer.score(held_out["classification"])
    if "regression" in held_out:
        status.regression = trainer.score(held_out["regression"])


def _take_step(trainer: Trainer, batches: Iterator[list[Episode]], status: Status) -> None:
    """Train on the next batch, and add what that took to `status`."""
    started = time.monotonic()
    cpu_started = time.process_time()
    episodes = next(batches)
    trainer.step(episodes, status.progress, status.step)
    tables: float = sum(len(episode.x) for episode in episodes)
    seconds = time.monotonic() - started
    cpu_seconds = time.process_time() - cpu_started

    if distributed.is_initialized():
        # All the processes count their mean wall time, so that they agree on the progress.
        totals = torch.tensor([tables, seconds, cpu_seconds], device=trainer.device)
        distributed.all_reduce(totals)
        tables, total_seconds, cpu_seconds = totals.tolist()
        seconds = total_seconds / distributed.get_world_size()
    status.step += 1
    status.tables += round(tables)
    status.seconds += seconds
    status.cpu_seconds += cpu_seconds


@contextmanager
def _process_group(device: torch.device) -> Iterator[tuple[int, torch.device]]:
    """Join the other processes that `torchrun` started, if there are any, and yield this one's rank and device."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield 0, device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield distributed.get_rank(), device
    finally:
        distributed.destroy_process_group()

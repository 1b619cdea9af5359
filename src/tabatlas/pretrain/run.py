"""A resumable pretraining run, in one process or in several under `torchrun`."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from itertools import count
from pathlib import Path

import torch
from torch import distributed
from torch.utils.data import DataLoader, Dataset

from tabatlas.core.errors import AtlasError
from tabatlas.learners.incontext.checkpoint_files import write_checkpoint, write_official, write_tensors
from tabatlas.networks.hardware import resolve_device
from tabatlas.networks.incontext.graph import InContextNetwork
from tabatlas.pretrain.episodes import Episode, sample_episode, step_shape
from tabatlas.pretrain.recipe import Recipe, Stage
from tabatlas.pretrain.trainer import Trainer

_HELD_OUT = Stage(until=1, rows=(128, 512), columns=(2, 24), cells=10_000)
_HELD_OUT_EPISODES = 30
_TRAINING_STREAM, _HELD_OUT_STREAM = 1, 2


@dataclass
class Status:
    """How far a run has come, over all its sittings. The scores are held-out losses; lower is better."""

    step: int = 0
    tables: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    progress: float = 0
    classification: float | None = None
    regression: float | None = None


class _Steps(Dataset[list[Episode]]):
    """A step's episodes, one for each head. They depend on the seed and the step alone, so a run can resume."""

    def __init__(self, recipe: Recipe, seed: int, rank: int) -> None:
        self.seed, self.rank, size = seed, rank, recipe.network
        self.tasks = [size.classes] * bool(size.classes) + [0] * bool(size.quantiles)

    def __getitem__(self, key: tuple[int, Stage]) -> list[Episode]:
        step, stage = key
        shape, seed = step_shape(stage, self.seed, step), (_TRAINING_STREAM, self.seed, step, self.rank)
        return [sample_episode(shape, task, (*seed, task)) for task in self.tasks]

    def held_out(self) -> dict[str, list[Episode]]:
        return {
            "classification" if task else "regression": [
                sample_episode(step_shape(_HELD_OUT, 0, index), task, (_HELD_OUT_STREAM, index, task))
                for index in range(_HELD_OUT_EPISODES)
            ]
            for task in self.tasks
        }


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
    """Train to the recipe's last step or for `time_limit` seconds in all, whichever comes first.

    The schedule follows whichever is further on. The first process yields the status at each save. A run
    that `folder` already holds is resumed.
    """
    recipe = replace(recipe, network=start.size) if start else recipe
    with _process_group(resolve_device(device)) as (rank, place):
        network = start or InContextNetwork(recipe.network).initialise(torch.Generator().manual_seed(seed))
        trainer = Trainer(network, recipe, place)
        status, steps = _resume(trainer, folder / "run.pt"), _Steps(recipe, seed, rank)
        held_out, saved_at = steps.held_out() if rank == 0 else {}, status.seconds

        def progress() -> float:
            return max(status.step / recipe.steps, status.seconds / time_limit if time_limit else 0)

        keys = ((step, recipe.stage_at(progress())) for step in count(status.step))
        loader = DataLoader(steps, batch_size=None, sampler=keys, num_workers=workers, generator=torch.Generator())
        batches = iter(loader)
        while True:
            if progress() < 1:
                _advance(trainer, batches, status, progress())
            status.progress = min(progress(), 1)
            if rank == 0 and (status.progress == 1 or status.seconds - saved_at >= save_every):
                for task, episodes in held_out.items():
                    setattr(status, task, trainer.score(episodes))
                _save(trainer, status, folder)
                saved_at = status.seconds
                yield replace(status)
            if status.progress == 1:
                return


def _advance(trainer: Trainer, batches: Iterator[list[Episode]], status: Status, progress: float) -> None:
    """One step. All processes count the same seconds, so that they agree on the schedule."""
    clock, cpu_clock = time.monotonic(), time.process_time()
    episodes = next(batches)
    trainer.step(episodes, progress, status.step)
    spent = [1, sum(len(episode.x) for episode in episodes), time.monotonic() - clock, time.process_time() - cpu_clock]
    if distributed.is_initialized():
        shared = torch.tensor(spent, device=trainer.device)
        distributed.all_reduce(shared)
        spent = shared.tolist()
    processes, tables, seconds, cpu_seconds = spent
    status.step += 1
    status.tables += round(tables)
    status.seconds += seconds / processes
    status.cpu_seconds += cpu_seconds


@contextmanager
def _process_group(device: torch.device) -> Iterator[tuple[int, torch.device]]:
    """This process's rank and device, from the variables that `torchrun` sets."""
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


def _resume(trainer: Trainer, path: Path) -> Status:
    if not path.exists():
        return Status()
    saved = torch.load(path, map_location="cpu", weights_only=True)
    if saved["architecture"] != asdict(trainer.network.size):
        raise AtlasError(f"{path.parent} holds a run of a network of another size. Choose another folder.")
    trainer.restore(saved["trainer"])
    return Status(**saved["status"])


def _save(trainer: Trainer, status: Status, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    network = trainer.average
    state = {"architecture": asdict(network.size), "trainer": trainer.state(), "status": asdict(status)}
    write_tensors(state, folder / "run.pt")
    write_checkpoint(network, folder / "weights.safetensors")
    for name, outputs in ("classifier", network.size.classes), ("regressor", network.size.quantiles):
        if outputs:
            write_official(network, name == "regressor", folder / f"tabicl-{name}.ckpt")

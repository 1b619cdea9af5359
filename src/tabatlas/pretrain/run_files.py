"""The files in a pretraining run's folder.

`run.pt` holds all that is needed to resume. `weights.safetensors` holds the averaged network in our layout, and
`tabicl-classifier.ckpt` and `tabicl-regressor.ckpt` hold it in the official one.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from tabatlas.core.errors import AtlasError
from tabatlas.learners.incontext.checkpoint_files import (
    architecture_state,
    write_checkpoint,
    write_official,
    write_tensors,
)
from tabatlas.pretrain.trainer import Trainer

_RUN_FILE = "run.pt"


@dataclass
class Status:
    """How far a run has come, including what it did before it was resumed.

    Attributes:
        step: The number of steps taken.
        tables: The number of tables learned from, by all the processes together.
        seconds: The wall time spent in steps.
        cpu_seconds: The CPU time spent in steps, by all the processes together.
        progress: The share of the run that is done, from 0 to 1.
        classification: The latest loss on held-out classification tables. Lower is better.
        regression: The latest loss on held-out regression tables.
    """

    step: int = 0
    tables: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    progress: float = 0
    classification: float | None = None
    regression: float | None = None

    def state(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "tables": self.tables,
            "seconds": self.seconds,
            "cpu_seconds": self.cpu_seconds,
            "progress": self.progress,
            "classification": self.classification,
            "regression": self.regression,
        }

    @classmethod
    def restore(cls, state: dict[str, Any]) -> "Status":
        return cls(
            step=state["step"],
            tables=state["tables"],
            seconds=state["seconds"],
            cpu_seconds=state["cpu_seconds"],
            progress=state["progress"],
            classification=state["classification"],
            regression=state["regression"],
        )


def save_run(trainer: Trainer, status: Status, folder: Path) -> None:
    """Write the state to resume from, and the averaged network's weights in both layouts."""
    folder.mkdir(parents=True, exist_ok=True)
    network = trainer.average
    state = {"architecture": architecture_state(network.size), "trainer": trainer.state(), "status": status.state()}
    write_tensors(state, folder / _RUN_FILE)
    write_checkpoint(network, folder / "weights.safetensors")
    if network.size.classes:
        write_official(network, regression=False, path=folder / "tabicl-classifier.ckpt")
    if network.size.quantiles:
        write_official(network, regression=True, path=folder / "tabicl-regressor.ckpt")


def resume_run(trainer: Trainer, folder: Path) -> Status:
    """Load the folder's run into the trainer and return its status. If there is none, return that of a new run."""
    path = folder / _RUN_FILE
    if not path.exists():
        return Status()
    saved = torch.load(path, map_location="cpu", weights_only=True)
    if saved["architecture"] != architecture_state(trainer.network.size):
        raise AtlasError(
            f"{folder} holds a run of a network of another size. "
            "Resume it with the recipe that it was started with, or choose another folder."
        )
    trainer.restore(saved["trainer"])
    return Status.restore(saved["status"])

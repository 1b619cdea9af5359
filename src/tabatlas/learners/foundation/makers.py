"""How each maker's estimator is built from a context. Each package is imported only when it is used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import torch

from tabatlas.learners.foundation.containment import hub_setting
from tabatlas.learners.foundation.cost import Shape
from tabatlas.learners.foundation.weights import fetch_tabpfn, hub_file

Answer = Callable[[np.ndarray], np.ndarray]
"""From a matrix of queries to class probabilities, or to a number for each."""


@dataclass(frozen=True)
class Context:
    """What a maker reads. `y` holds every class from 0 up, or a standardised target. `codes` are columns of `x`."""

    x: np.ndarray
    y: np.ndarray
    codes: list[int]
    median: bool
    seed: int

    @property
    def regression(self) -> bool:
        return self.y.dtype.kind == "f"

    @property
    def centre(self) -> str:
        return "median" if self.median else "mean"


class Maker(NamedTuple):
    """`build` takes the context, the device and whether weights may be downloaded."""

    distribution: str
    build: Callable[[Context, torch.device, bool], Answer]
    shape: Shape


def _tabpfn(name: str, context: Context, device: torch.device, download: bool) -> Answer:
    from tabpfn import TabPFNClassifier, TabPFNRegressor
    from tabpfn.constants import ModelVersion

    # This names the version's own file. The plain constructor follows TABPFN_MODEL_VERSION, or takes the newest.
    model = (TabPFNRegressor if context.regression else TabPFNClassifier).create_default_for_version(
        ModelVersion(name),
        categorical_features_indices=context.codes or None,
        device=str(device),
        ignore_pretraining_limits=True,  # Ours are applied already, and its own would refuse most tables on a CPU.
        inference_precision=torch.float32,
        random_state=context.seed,
    )
    fetch_tabpfn(Path(model.model_path), ModelVersion(name), context.regression, download)
    model.fit(context.x, context.y)
    return partial(model.predict, output_type=context.centre) if context.regression else model.predict_proba


def _tabdpt(context: Context, device: torch.device, download: bool) -> Answer:
    from tabdpt import TabDPTClassifier, TabDPTRegressor
    from tabdpt.bar_distribution import distribution_median

    path = hub_file("Layer6/TabDPT", "tabdpt1_3.safetensors", download)
    kind = TabDPTRegressor if context.regression else TabDPTClassifier
    model = kind(device=device.type, use_flash=False, compile=False, model_weight_path=path, verbose=False)
    model.fit(context.x, context.y)
    if context.median:
        return lambda x: distribution_median(model.predict(x, seed=context.seed, output_type="full"))
    return partial(model.predict if context.regression else model.ensemble_predict_proba, seed=context.seed)


def _mitra(context: Context, device: torch.device, download: bool) -> Answer:
    from autogluon.tabular.models.mitra.sklearn_interface import MitraClassifier, MitraRegressor

    repository = f"autogluon/mitra-{'regressor' if context.regression else 'classifier'}"
    for name in ("config.json", "model.safetensors"):
        hub_file(repository, name, download)
    kind = MitraRegressor if context.regression else MitraClassifier
    model = kind(hf_model=repository, device=device.type, fine_tune=False, seed=context.seed, verbose=False)
    # It insists on rows to validate on, though without fine-tuning they decide nothing.
    few = np.unique(context.y, return_index=True)[1][:10]
    with hub_setting("HF_HUB_OFFLINE"):
        model.fit(context.x, context.y, context.x[few], context.y[few])
    (trainer,) = model.trainers
    if not trainer.model.use_flash_attn:  # Its bfloat16 rounds differently with the size of the batch.
        trainer.cfg.hyperparams["precision"] = "float32"

    def answer(x: np.ndarray) -> np.ndarray:
        trainer.rng.seed(context.seed)  # It shuffles the context at each call.
        return model.predict(x) if context.regression else model.predict_proba(x)

    return answer


def _nori(context: Context, device: torch.device, download: bool) -> Answer:
    from synthefy_nori import NoriRegressor

    # Left to itself, it samples or quantises a large context. Ours has been cut to the memory already.
    policy = {"allow_quantization": False, "allow_subsample": False, "elements_budget": max(3 * context.x.size, 2**21)}
    model = NoriRegressor(hub_file("Synthefy/Nori", "nori.pt", download), device=device, memory_policy=policy)
    return partial(model.fit(context.x, context.y).predict, output_type=context.centre)


def _kumo(context: Context, device: torch.device, download: bool) -> Answer:
    from sdm import TableTensor
    from sdm.models import KumoTabular

    def table(columns: np.ndarray, codes: list[int]) -> TableTensor:
        arrays = {str(i): pa.array(column, from_pandas=True) for i, column in enumerate(columns.T)}
        arrays |= {str(i): arrays[str(i)].cast(pa.int64()) for i in codes}
        kinds = {name: "categorical" if int(name) in codes else "numerical" for name in arrays}
        return TableTensor.from_arrow(pa.table(arrays), kinds, device=device)

    name = f"large/{'regressor' if context.regression else 'classifier'}.pt"
    hub_file("nvidia/Kumo-Tabular", name, download, revision="v1.0.1")
    with hub_setting("HF_HUB_OFFLINE"):  # Otherwise it asks the hub for a small file at every use.
        model = KumoTabular("regression" if context.regression else "classification", "large", device=device)
    x = table(context.x, context.codes)
    y = table(context.y[:, None], [] if context.regression else [0])
    model.fit(x, y, num_estimators=8, generator=torch.Generator(device).manual_seed(context.seed))

    def answer(queries: np.ndarray) -> np.ndarray:
        result = model.predict(table(queries, context.codes))
        values = result.numerical.cpu().numpy()
        if context.regression:  # 999 quantiles.
            return np.median(values, 1) if context.median else values.mean(1)
        return values[:, np.argsort([int(label) for label in result.columns["numerical"]])]

    return answer


MAKERS = {
    "tabpfn-v2": Maker("tabpfn", partial(_tabpfn, "v2"), Shape(8, 12, 192, 2)),
    "tabpfn-2.5": Maker("tabpfn", partial(_tabpfn, "v2.5"), Shape(8, 24, 192, 3)),
    "tabpfn-2.6": Maker("tabpfn", partial(_tabpfn, "v2.6"), Shape(8, 24, 192, 3)),
    "tabpfn-3": Maker("tabpfn", partial(_tabpfn, "v3"), Shape(8, 24, 512)),
    "tabpfn-3.5": Maker("tabpfn", partial(_tabpfn, "v3.5"), Shape(8, 24, 1024)),
    "tabdpt": Maker("tabdpt", _tabdpt, Shape(8, 16, 768)),
    "mitra": Maker("autogluon.tabular", _mitra, Shape(1, 12, 512, 1)),
    "nori": Maker("synthefy-nori", _nori, Shape(8, 12, 128, 1)),
    "kumo-tabular": Maker("structured-data-models", _kumo, Shape(8, 24, 1024, cached=24 * 2 * 128 * 8)),
}

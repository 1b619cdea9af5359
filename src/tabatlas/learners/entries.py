"""What is known of each model without loading it: its tasks, limits, licence and package."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal, NamedTuple

from tabatlas.core.licences import Licence

BASELINE = "average"
ADDITIVE = "additive"
TREES = "lightgbm"

BUNDLED_LICENCE = Licence("Apache-2.0 licence", "https://www.apache.org/licenses/LICENSE-2.0", True)
TABICL_LICENCE = Licence("BSD-3-Clause licence", "https://huggingface.co/jingang/TabICL", True)


class Limits(NamedTuple):
    """The most that a model reads. None is no limit of its own."""

    rows: int | None = None
    columns: int | None = None
    classes: int | None = None


NO_LIMITS = Limits()
KERNEL_LIMITS = Limits(rows=6000)
TABR_LIMITS = Limits(rows=32_768)
IN_CONTEXT_LIMITS = Limits(rows=16_384, columns=500)


class Package(NamedTuple):
    """A module that the core install lacks, and what pip must be given to get it."""

    module: str
    requirement: str


@dataclass(frozen=True)
class Entry:
    """One line of the catalogue.

    Attributes:
        home: The learner's class, as module:class under `tabatlas.learners`. None where there is no adapter.
        licence: That of the pretrained weights. A model that learns from the user's table alone has none.
        package: What must be installed for it, beyond tabatlas.
    """

    name: str
    summary: str
    home: str | None
    tasks: Literal["both", "classification", "regression"] = "both"
    limits: Limits = NO_LIMITS
    licence: Licence | None = None
    package: Package | None = None

    @property
    def installed(self) -> bool:
        """Found without importing it."""
        return self.package is None or find_spec(self.package.module.partition(".")[0]) is not None


# Learners run in this order, the quickest to a usable model first, so that a deadline cuts the slow ones.
OWN = (
    Entry(BASELINE, "Guesses the average", "average:Average"),
    Entry(ADDITIVE, "A curve for each number, an effect for each level", "additive:Additive"),
    Entry(TREES, "Boosted trees, with target statistics", "boosting:Boosting"),
    Entry("kernel", "Kernel ridge regression", "kernel:Kernel", limits=KERNEL_LIMITS),
    Entry(
        "in-context",
        "The TabICLv2 graph, on bundled or official weights",
        "incontext.learner:InContext",
        limits=IN_CONTEXT_LIMITS,
        licence=Licence("Apache-2.0 licence (bundled), BSD-3-Clause licence (official)", TABICL_LICENCE.link, True),
    ),
    Entry("xgboost", "Boosted trees", "staged.xgboost:XGBoost", package=Package("xgboost", "xgboost")),
    Entry("catboost", "Boosted oblivious trees", "staged.catboost:CatBoost", package=Package("catboost", "catboost")),
    Entry("mlp", "The plain fast.ai network", "neural.mlp:MLPLearner"),
    Entry("tabnet", "Stepwise attention to columns", "neural.tabnet:TabNetLearner"),
    Entry("tab-transformer", "Attention between categories", "neural.transformers:TabTransformerLearner"),
    Entry("ft-transformer", "Attention between all columns", "neural.transformers:FTTransformerLearner"),
    Entry("tabr", "A network that retrieves similar rows", "neural.tabr:TabRLearner", limits=TABR_LIMITS),
    Entry("embedding", "Entity embeddings under TabM", "neural.embedding:EmbeddingLearner"),
)

"""The catalogue's entries for other makers' foundation models."""

from tabatlas.core.licences import Licence
from tabatlas.learners.entries import Entry, Limits, Package

_HUB = "https://huggingface.co"
_TABPFN = Package("tabpfn", '"tabpfn>=10.5,<11"')
# AutoGluon declares pandas<2.4, so pip would take away our pandas 3. Mitra runs on either.
_AUTOGLUON = Package(
    "autogluon.tabular",
    'einops einx "huggingface_hub<2" loguru omegaconf requests transformers && pip install --no-deps '
    + " ".join(f"autogluon.{part}==1.6.3" for part in ("common", "core", "features", "tabular")),
)


def _home(class_name: str) -> str:
    return f"foundation.learner:{class_name}"


def _apache(repository: str) -> Licence:
    return Licence("Apache-2.0 licence", f"{_HUB}/{repository}", True)


def _later_tabpfn(version: str, terms: str, limits: Limits) -> Entry:
    link = f"{_HUB}/Prior-Labs/tabpfn_{version.replace('.', '_')}"
    licence = Licence(f"TabPFN-{version} License {terms}", link, False)
    summary = f"Prior Labs' TabPFN-{version}"
    home = _home(f"TabPFN{version.replace('.', '')}")
    return Entry(f"tabpfn-{version}", summary, home, limits=limits, licence=licence, package=_TABPFN)


FOUNDATION: tuple[Entry, ...] = (
    Entry(
        "tabpfn-v2",
        "Prior Labs' TabPFN v2",
        _home("TabPFNv2"),
        limits=Limits(10_000, 500, 10),
        licence=Licence(
            "Prior Labs License",
            f"{_HUB}/Prior-Labs/TabPFN-v2-clf",
            True,
            'If you distribute it, display "Built with PriorLabs-TabPFN". A model that you train on its outputs and '
            'distribute must have a name that begins with "TabPFN".',
        ),
        package=_TABPFN,
    ),
    _later_tabpfn("2.5", "v1.1", Limits(50_000, 2000, 10)),
    _later_tabpfn("2.6", "v1.0", Limits(100_000, 2000, 10)),
    _later_tabpfn("3", "v1.0", Limits(100_000, 2000, 160)),
    _later_tabpfn("3.5", "v1.0", Limits(1_000_000, 20_000, 160)),
    Entry(
        "tabdpt",
        "Layer 6's TabDPT 1.3",
        _home("TabDPT"),
        limits=Limits(100_000, 2500, 160),
        licence=_apache("Layer6/TabDPT"),
        package=Package("tabdpt", '"tabdpt>=1.3.1,<1.4"'),
    ),
    Entry(
        "mitra",
        "AutoGluon's Mitra, not fine-tuned",
        _home("Mitra"),
        limits=Limits(8192, 500, 10),  # Of more rows, it draws another sample for each batch.
        licence=_apache("autogluon/mitra-classifier"),
        package=_AUTOGLUON,
    ),
    Entry(
        "nori",
        "Synthefy's Nori, the 6M base model",
        _home("Nori"),
        tasks="regression",
        limits=Limits(50_000, 256),  # For more columns, it fits a projection on the rows to be predicted.
        licence=_apache("Synthefy/Nori"),
        package=Package("synthefy_nori", '"synthefy-nori>=0.22,<0.23"'),
    ),
    Entry(
        "kumo-tabular",
        "NVIDIA's Kumo Tabular, large",
        _home("KumoTabular"),
        limits=Limits(60_000, 500),
        licence=Licence("OpenMDW-1.1 licence", f"{_HUB}/nvidia/Kumo-Tabular", True),
        package=Package("sdm", '"structured-data-models>=0.4,<0.5"'),
    ),
    Entry(
        "tabfm",
        "Google's TabFM",
        None,
        licence=Licence("TabFM Non-Commercial licence v1.0", f"{_HUB}/google/tabfm-1.0.0-pytorch", False),
    ),
    Entry("lightpfn", "LightPFN", None, limits=Limits(20_000, classes=10), licence=_apache("ueuegio/LightPFN")),
)

"""A maker's weights on this machine. The network is used only for a file that is not here yet."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError

from tabatlas.core.errors import AtlasError
from tabatlas.learners.foundation.containment import environment_kept, hub_setting


def hub_file(repository: str, name: str, download: bool, revision: str | None = None) -> str:
    with suppress(LocalEntryNotFoundError):
        return hf_hub_download(repository, name, revision=revision, local_files_only=True)
    with _downloading(f"{name} of {repository}", download, "Check the connection."):
        return hf_hub_download(repository, name, revision=revision)


def fetch_tabpfn(path: Path, version: Any, regression: bool, download: bool) -> None:
    """By the package's own means, which check that the user has accepted the licence of a version after v2."""
    from tabpfn.model_loading import download_model

    if path.exists():
        return
    remedy = f"Check the connection, or put the file in {path.parent}."
    if version != "v2":
        remedy = f"Accept its licence at https://ux.priorlabs.ai and set TABPFN_TOKEN to your key. {remedy}"
    with _downloading(path.name, download, remedy), environment_kept():
        os.environ["TABPFN_NO_BROWSER"] = "1"  # Otherwise it opens a login page and waits at a prompt.
        which: Any = "regressor" if regression else "classifier"
        outcome = download_model(path, version=version, which=which, model_name=path.name)
        if outcome != "ok":  # It is then a list of errors.
            raise outcome[0]


@contextmanager
def _downloading(what: str, allowed: bool, remedy: str) -> Iterator[None]:
    if not allowed:
        raise AtlasError(
            f"The weights {what} are not here, and the fast preset and time limits under five minutes "
            "start no download."
        )
    if constants.HF_HUB_OFFLINE:  # TabPFN would turn to other hosts.
        raise AtlasError(f"The weights {what} are not here, and HF_HUB_OFFLINE forbids a download.")
    try:
        with hub_setting("HF_HUB_DISABLE_TELEMETRY"):
            yield
    except Exception as error:  # Those of the maker, of the hub's client, of its HTTP library and of the system.
        raise AtlasError(f"The weights {what} could not be downloaded ({type(error).__name__}). {remedy}") from error

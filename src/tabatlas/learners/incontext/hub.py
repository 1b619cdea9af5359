"""The official TabICLv2 weights on the Hugging Face hub."""

import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

from tabatlas.core.errors import AtlasError

REPOSITORY = "jingang/TabICL"
REVISION = "4dcd344ece2c00be9e831fdd35bed57b5ad83e19"

_PROBE_SECONDS = 3


def file_name(regression: bool) -> str:
    return f"tabicl-{'regressor' if regression else 'classifier'}-v2-20260212.ckpt"


def is_available(regression: bool, may_download: bool) -> bool:
    """Whether the file is in the cache, or could be downloaded."""
    return _cached(regression) is not None or (may_download and hub_answers(regression))


def fetch(regression: bool, may_download: bool) -> Path:
    """The file, from the cache if it is there."""
    from huggingface_hub import hf_hub_download

    if path := _cached(regression):
        return path
    if not may_download:
        raise AtlasError(
            "The official TabICLv2 weights are not cached, and the fast preset and time limits under five minutes "
            "start no download. Fit once without either, or use checkpoint='bundled' or a path."
        )
    try:
        return Path(hf_hub_download(REPOSITORY, file_name(regression), revision=REVISION))
    except Exception as error:  # The hub's client raises those of its own, of its HTTP library and of the system.
        raise AtlasError(
            f"The official TabICLv2 weights could not be downloaded from {REPOSITORY} ({type(error).__name__}). "
            "Check the connection, or use checkpoint='bundled' or a path."
        ) from error


@cache
def hub_answers(regression: bool) -> bool:
    """Asked once for a process, and from a thread, because a name look-up on a dead network obeys no timeout."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    url = hf_hub_url(REPOSITORY, file_name(regression), revision=REVISION)
    answered = threading.Event()

    def ask() -> None:
        with suppress(Exception):  # Offline, refused or absent: each means no.
            get_hf_file_metadata(url, timeout=_PROBE_SECONDS)
            answered.set()

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(_PROBE_SECONDS)
    return answered.is_set()


def _cached(regression: bool) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(REPOSITORY, file_name(regression), revision=REVISION)
    return Path(found) if isinstance(found, str) else None

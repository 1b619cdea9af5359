"""The settings of an estimator or a learner as plain data, and back. They are saved under their public names."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from tabatlas.learners.options import OPTIONS, ModelOptions


def plain_setting(value: Any) -> Any:
    """Mappings become pairs, since JSON would turn a column's number into text."""
    if isinstance(value, Mapping):
        return {"pairs": [[key, plain_setting(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [plain_setting(item) for item in value]
    if isinstance(value, ModelOptions):
        return {"options": value.name, "settings": plain_setting(value.chosen())}
    if isinstance(value, np.random.RandomState):  # It has moved on since the fit, so it could not repeat it.
        return None
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value


def restored_setting(value: Any) -> Any:
    if isinstance(value, list):
        return [restored_setting(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "options" in value:
        return OPTIONS[value["options"]](**restored_setting(value["settings"]))
    return {key: restored_setting(item) for key, item in value["pairs"]}

"""The form in which every fitted value is saved."""

from typing import Any

State = dict[str, Any]
"""Plain data: JSON values, NumPy arrays and bytes, nested in lists and dictionaries.

The keys are the file format. A `state` method writes them out one by one, so that renaming a field cannot change it.
"""

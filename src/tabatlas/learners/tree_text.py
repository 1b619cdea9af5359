"""Checking a saved LightGBM model before LightGBM reads it.

LightGBM's parser trusts every length and index in its text format, and a wrong one can crash the process. The text is
a header and then one section for each tree. Both consist of `key=value` lines, and arrays are separated by spaces.
"""

import re

import numpy as np

HEADER_KEYS = ("version", "num_class", "num_tree_per_iteration", "label_index", "max_feature_idx", "objective")
_SPLIT_KEYS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")
CATEGORY_KEYS = ("cat_boundaries", "cat_threshold")
_FLOAT_KEYS = ("leaf_value", "threshold")

_CATEGORICAL_SPLIT_BIT = 1
"""The bit of `decision_type` that marks a split on a set of categories."""


def checked_trees(content: bytes) -> str:
    """Return a model text that holds only what prediction needs, with every length and index checked.

    Raises:
        ValueError: If a value is malformed or out of bounds.
        KeyError: If a line is missing.
    """
    text, _, _ = content.decode("ascii").partition("end of trees")
    header_text, *tree_texts = text.split("\nTree=")
    header = parse_lines(header_text)
    features = int(header["max_feature_idx"]) + 1
    _check_header(header, features, len(tree_texts))

    lines = ["tree"]
    lines += [f"{key}={header[key]}" for key in HEADER_KEYS]
    # LightGBM requires these two lines, but prediction does not use them.
    lines.append("feature_names=" + " ".join(["x"] * features))
    lines.append("feature_infos=" + " ".join(["none"] * features))
    for index, tree_text in enumerate(tree_texts):
        lines += ["", f"Tree={index}"]
        lines += _checked_tree(parse_lines(tree_text), features)
    lines += ["", "end of trees", ""]
    return "\n".join(lines)


def _check_header(header: dict[str, str], features: int, tree_count: int) -> None:
    outputs = int(header["num_class"])
    objective = header["objective"]
    _require(0 < features == len(header["feature_names"].split()), "the number of features is inconsistent")
    _require(0 < outputs <= max(tree_count, 1), "the number of outputs is impossible")
    _require(tree_count % outputs == 0, "the outputs have different numbers of trees")
    _require(outputs == int(header["num_tree_per_iteration"]), "there is not one tree for each output in a round")

    known_objectives = rf"regression(_l1)?|poisson|binary sigmoid:1|multiclass num_class:{outputs}"
    _require(re.fullmatch(known_objectives, objective), "the objective is not one that tabatlas uses")
    _require((outputs > 1) == objective.startswith("multiclass"), "the objective does not suit the number of outputs")


def _checked_tree(tree: dict[str, str], features: int) -> list[str]:
    """Check one tree, and return the lines of it that prediction needs."""
    leaves = int(tree["num_leaves"])
    category_sets = int(tree["num_cat"])
    _require(category_sets >= 0, "a tree has a negative number of category sets")
    keys = ["leaf_value"]
    if leaves > 1:
        keys += _SPLIT_KEYS
    if category_sets > 0:
        keys += CATEGORY_KEYS

    arrays = {}
    for key in keys:
        dtype = np.float64 if key in _FLOAT_KEYS else np.int64
        arrays[key] = np.array(tree[key].split(" "), dtype)
    _require(len(arrays["leaf_value"]) == leaves, "a tree has the wrong number of leaf values")
    if leaves > 1:
        _check_splits(arrays, leaves, features, category_sets)
    if category_sets > 0:
        _check_category_sets(arrays, category_sets)

    lines = [f"num_leaves={leaves}", f"num_cat={category_sets}"]
    lines += [f"{key}={tree[key]}" for key in keys]
    return lines


def _check_splits(arrays: dict[str, np.ndarray], leaves: int, features: int, category_sets: int) -> None:
    splits = leaves - 1
    for key in _SPLIT_KEYS:
        _require(len(arrays[key]) == splits, f"a tree's {key} has the wrong length")
    _require(_all_are_indices(arrays["split_feature"], features), "a split uses a feature that does not exist")

    # A child is the number of a later split, which rules out cycles, or the bitwise complement of a leaf's number.
    children = np.stack([arrays["left_child"], arrays["right_child"]])
    is_later_split = (children > np.arange(splits)) & (children < splits)
    is_leaf = (children < 0) & (~children < leaves)
    _require((is_later_split | is_leaf).all(), "a split leads to neither a later split nor a leaf")

    # The threshold of a categorical split is the number of its category set.
    is_categorical = (arrays["decision_type"] & _CATEGORICAL_SPLIT_BIT) != 0
    set_numbers = arrays["threshold"][is_categorical]
    _require(_all_are_indices(set_numbers, category_sets), "a split uses a category set that does not exist")


def _check_category_sets(arrays: dict[str, np.ndarray], category_sets: int) -> None:
    """Check that `cat_boundaries` cuts `cat_threshold`, which holds all the sets' bits, into consecutive parts."""
    boundaries = arrays["cat_boundaries"]
    _require(len(boundaries) == category_sets + 1, "a tree's cat_boundaries has the wrong length")
    _require((np.diff(boundaries) >= 0).all(), "a tree's category sets are out of order")
    covers_all_bits = boundaries[0] == 0 and boundaries[-1] == len(arrays["cat_threshold"])
    _require(covers_all_bits, "a tree's cat_boundaries does not match its cat_threshold")


def _all_are_indices(values: np.ndarray, length: int) -> bool:
    return bool(((values >= 0) & (values < length)).all())


def parse_lines(text: str) -> dict[str, str]:
    fields = {}
    for line in text.splitlines():
        key, _, value = line.partition("=")
        fields[key] = value
    return fields


def _require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(f"the trees are malformed: {problem}")

"""LightGBM's text format, checked. Its own parser trusts every length and index, and a wrong one ends the process."""

import re

import numpy as np

_OF_SPLITS = ("split_feature", "threshold", "decision_type", "left_child", "right_child")


def checked_trees(content: bytes) -> str:
    """Only what prediction needs, with each part in bounds. Raises ValueError or KeyError otherwise."""
    head, *trees = content.decode("ascii").partition("end of trees")[0].split("\nTree=")
    about = _fields(head)
    features, outputs = int(about["max_feature_idx"]) + 1, int(about["num_class"])
    _require(
        0 < features == len(about["feature_names"].split())
        and 0 < outputs <= max(len(trees), 1)
        and len(trees) % outputs == 0
    )
    _require(
        re.fullmatch(rf"regression(_l1)?|poisson|binary sigmoid:1|multiclass num_class:{outputs}", about["objective"])
    )
    _require(
        outputs == int(about["num_tree_per_iteration"]) and (outputs > 1) == about["objective"].startswith("multi")
    )
    names = "version", "num_class", "num_tree_per_iteration", "label_index", "max_feature_idx", "objective"
    lines = ["tree", *(f"{name}={about[name]}" for name in names)]
    lines += [
        f"{name}={' '.join([cell] * features)}" for name, cell in (("feature_names", "x"), ("feature_infos", "none"))
    ]
    for index, tree in enumerate(trees):
        lines += ["", f"Tree={index}", *_checked_tree(_fields(tree), features)]
    return "\n".join([*lines, "", "end of trees", ""])


def _checked_tree(tree: dict[str, str], features: int) -> list[str]:
    leaves, sets = int(tree["num_leaves"]), int(tree["num_cat"])
    names = ("leaf_value", *_OF_SPLITS * (leaves > 1), *("cat_boundaries", "cat_threshold") * (sets > 0))
    parts = {
        name: np.array(tree[name].split(" "), float if name in ("leaf_value", "threshold") else np.int64)
        for name in names
    }
    _require(len(parts["leaf_value"]) == leaves and sets >= 0)
    if leaves > 1:
        _require(all(len(parts[name]) == leaves - 1 for name in _OF_SPLITS))
        _require(0 <= parts["split_feature"].min() <= parts["split_feature"].max() < features)
        children = np.stack([parts["left_child"], parts["right_child"]])  # A later split, or a leaf as its complement.
        _require(
            (
                ((children > np.arange(leaves - 1)) & (children < leaves - 1)) | ((children < 0) & (~children < leaves))
            ).all()
        )
        chosen = parts["threshold"][parts["decision_type"] & 1 == 1]
        _require(((chosen >= 0) & (chosen < sets)).all())
    if sets:
        bounds = parts["cat_boundaries"]
        _require(
            len(bounds) == sets + 1
            and bounds[0] == 0
            and (np.diff(bounds) >= 0).all()
            and bounds[-1] == len(parts["cat_threshold"])
        )
    return [f"num_leaves={leaves}", f"num_cat={sets}", *(f"{name}={tree[name]}" for name in names)]


def _fields(text: str) -> dict[str, str]:
    return {key: value for key, _, value in (line.partition("=") for line in text.splitlines())}


def _require(condition: object) -> None:
    if not condition:
        raise ValueError("the trees are malformed")

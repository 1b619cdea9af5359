"""Removes the small leaves from LightGBM's trees, and from their text all that prediction does not need.

LightGBM's `min_data_in_leaf` goes by an estimate of a leaf's rows, which unequal weights or hessians make far too
high. The counts that it writes in the text are exact. `tree_text.py` describes that text.
"""

from typing import NamedTuple

from tabatlas.learners.tree_text import CATEGORY_KEYS, HEADER_KEYS, parse_lines

_SPLIT_KEYS = ("split_feature", "threshold", "decision_type")

_Arrays = dict[str, list[str]]


class _Leaf(NamedTuple):
    value: float
    rows: int


class _Split(NamedTuple):
    """`number` is its position in the arrays of the original tree."""

    number: int
    left: "_Leaf | _Split"
    right: "_Leaf | _Split"


def pruned_trees(content: bytes, min_rows: int) -> bytes:
    """The model text with no leaf of fewer than `min_rows` rows, and without the features' extreme values."""
    text, _, _ = content.decode("ascii").partition("end of trees")
    header_text, *tree_texts = text.split("\nTree=")
    header = parse_lines(header_text)
    lines = ["tree", *(f"{key}={header[key]}" for key in HEADER_KEYS)]
    lines.append(f"feature_names={header['feature_names']}")
    lines.append("feature_infos=" + " ".join("none" for _ in header["feature_names"].split()))
    for index, tree_text in enumerate(tree_texts):
        tree = {key: value.split() for key, value in parse_lines(tree_text).items()}
        lines += ["", f"Tree={index}"]
        lines += [f"{key}={' '.join(values)}" for key, values in _pruned_tree(tree, min_rows).items()]
    lines += ["", "end of trees", ""]
    return "\n".join(lines).encode()


def _pruned_tree(tree: _Arrays, min_rows: int) -> _Arrays:
    """The arrays that prediction needs, and the leaves' counts."""
    if tree["num_leaves"] == ["1"]:
        return {key: tree[key] for key in ("num_leaves", "num_cat", "leaf_value", "leaf_count")}
    pruned: _Arrays = {key: [] for key in (*_SPLIT_KEYS, "left_child", "right_child", "leaf_value", "leaf_count")}
    _append(_pruned_node(tree, 0, min_rows), tree, pruned)
    categories = {key: tree[key] for key in CATEGORY_KEYS if key in tree}
    return {"num_leaves": [str(len(pruned["leaf_value"]))], "num_cat": tree["num_cat"]} | pruned | categories


def _pruned_node(tree: _Arrays, number: int, min_rows: int) -> _Leaf | _Split:
    """A small leaf's rows go the way of its sibling. Two small leaves become one."""
    if number < 0:
        return _Leaf(float(tree["leaf_value"][~number]), int(tree["leaf_count"][~number]))
    left = _pruned_node(tree, int(tree["left_child"][number]), min_rows)
    right = _pruned_node(tree, int(tree["right_child"][number]), min_rows)
    small = [node for node in (left, right) if isinstance(node, _Leaf) and node.rows < min_rows]
    if len(small) == 2:
        rows = sum(leaf.rows for leaf in small)
        return _Leaf(sum(leaf.value * leaf.rows for leaf in small) / max(rows, 1), rows)
    if small:
        return right if small[0] is left else left
    return _Split(number, left, right)


def _append(node: _Leaf | _Split, tree: _Arrays, pruned: _Arrays) -> str:
    """Add the node and all below it to the `pruned` arrays, and return the number by which its parent names it."""
    if isinstance(node, _Leaf):
        number = ~len(pruned["leaf_value"])
        pruned["leaf_value"].append(repr(node.value))
        pruned["leaf_count"].append(str(node.rows))
        return str(number)
    number = len(pruned["threshold"])
    for key in _SPLIT_KEYS:
        pruned[key].append(tree[key][node.number])
    pruned["left_child"].append("")
    pruned["right_child"].append("")
    pruned["left_child"][number] = _append(node.left, tree, pruned)
    pruned["right_child"][number] = _append(node.right, tree, pruned)
    return str(number)

"""Translation between our network and the checkpoints of `tabicl`, the official TabICLv2 package.

An official checkpoint is a dictionary with the settings under "config" and the tensors under "state_dict". It has
one head only, for classification or for regression.
"""

import re
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from torch import Tensor

from tabatlas.networks.incontext.graph import Architecture, InContextNetwork

_RELEASED = Architecture()

_REQUIRED_SETTINGS: dict[str, tuple[Any, ...]] = {
    "col_affine": (False,),
    "col_target_aware": (True,),
    "col_feature_group": ("same", True),
    "col_ssmax": ("qassmax-mlp-elementwise", True),
    "icl_ssmax": ("qassmax-mlp-elementwise", True),
    "activation": ("gelu",),
    "norm_first": (True,),
}
"""The official settings that select the TabICLv2 graph, each with the values that mean it. We write the first."""

_RENAMES = (
    (r"^cell\.", "col_embedder.in_linear."),
    (r"^column_blocks\.", "col_embedder.tf_col.blocks."),
    (r"\.inducing$", ".ind_vectors"),
    (r"\.gather\.", ".multihead_attn1."),
    (r"\.spread\.", ".multihead_attn2."),
    (r"^cls_tokens", "row_interactor.cls_tokens"),
    (r"^rotary\.frequencies", "row_interactor.tf_row.rope.freqs"),
    (r"^row_blocks\.", "row_interactor.tf_row.blocks."),
    (r"^row_norm\.", "row_interactor.out_ln."),
    (r"^context_blocks\.", "icl_predictor.tf_icl.blocks."),
    (r"^context_norm\.", "icl_predictor.ln."),
    (r"^\w+_head\.cell_label\.", "col_embedder.y_encoder."),
    (r"^\w+_head\.row_label\.", "icl_predictor.y_encoder."),
    (r"^\w+_head\.decoder\.", "icl_predictor.decoder."),
    (r"\.attention_norm\.", ".norm1."),
    (r"\.mlp_norm\.", ".norm2."),
    (r"\.mlp\.up\.", ".linear1."),
    (r"\.mlp\.down\.", ".linear2."),
    (r"\.(query|key|value)\.", ".attn.in_proj_"),
    (r"\.out\.", ".attn.out_proj."),
    (r"\.scale\.base\.", ".attn.ssmax_layer.base_mlp."),
    (r"\.scale\.gate\.", ".attn.ssmax_layer.query_mlp."),
    (r"\.up\.", ".0."),
    (r"\.down\.", ".2."),
)
"""Substitutions that, applied in order, turn one of our tensor names into the official one."""


def to_official(network: InContextNetwork, regression: bool) -> dict[str, Any]:
    """Return the checkpoint for one of the network's two tasks, as the `tabicl` package loads it."""
    size = replace(network.size, classes=0) if regression else replace(network.size, quantiles=0)
    our_tensors = network.state_dict()
    official_tensors = {}
    for official_name, our_names in _official_names(size).items():
        parts = [our_tensors[name] for name in our_names]
        official_tensors[official_name] = torch.cat(parts).cpu()
    return {"config": _write_config(size), "state_dict": official_tensors}


def from_official(checkpoint: dict[str, Any]) -> tuple[Architecture, dict[str, Tensor]]:
    """Return an official checkpoint's architecture, and its tensors under our names.

    Raises:
        ValueError: If it is not a complete TabICLv2 network.
    """
    size = _read_config(checkpoint["config"])
    official_tensors = checkpoint["state_dict"]
    names = _official_names(size)
    mismatched = sorted(names.keys() ^ official_tensors.keys())
    if mismatched:
        raise ValueError(f"{len(mismatched)} tensors are missing or unexpected, such as {mismatched[0]}")

    our_tensors = {}
    for official_name, our_names in names.items():
        parts = official_tensors[official_name].chunk(len(our_names))
        for name, part in zip(our_names, parts, strict=True):
            our_tensors[name] = part
    return size, our_tensors


def _write_config(size: Architecture) -> dict[str, Any]:
    config: dict[str, Any] = {
        "max_classes": size.classes,
        "num_quantiles": size.quantiles or _RELEASED.quantiles,  # An official classifier states the unused default.
        "embed_dim": size.width,
        "col_feature_group_size": size.group,
        "col_num_blocks": size.column_blocks,
        "col_nhead": size.column_heads,
        "col_num_inds": size.inducing,
        "row_num_blocks": size.row_blocks,
        "row_nhead": size.row_heads,
        "row_num_cls": size.cls_tokens,
        "row_rope_base": size.rope_base,
        "row_rope_interleaved": size.rope_interleaved,
        "icl_num_blocks": size.context_blocks,
        "icl_nhead": size.context_heads,
        "ff_factor": size.expansion,
    }
    for key, accepted in _REQUIRED_SETTINGS.items():
        config[key] = accepted[0]
    config["bias_free_ln"] = not size.norm_bias
    config["dropout"] = 0.0
    return config


def _read_config(config: dict[str, Any]) -> Architecture:
    """Return the architecture that an official config describes. An absent size is that of the released network."""
    for key, accepted in _REQUIRED_SETTINGS.items():
        if key in config and config[key] not in accepted:
            raise ValueError(f"it has {key}={config[key]!r}, and only the TabICLv2 graph is supported")
    classes = config.get("max_classes", _RELEASED.classes)
    quantiles = 0 if classes else config.get("num_quantiles", _RELEASED.quantiles)
    return Architecture(
        classes=classes,
        quantiles=quantiles,
        width=config.get("embed_dim", _RELEASED.width),
        group=config.get("col_feature_group_size", _RELEASED.group),
        column_blocks=config.get("col_num_blocks", _RELEASED.column_blocks),
        column_heads=config.get("col_nhead", _RELEASED.column_heads),
        inducing=config.get("col_num_inds", _RELEASED.inducing),
        row_blocks=config.get("row_num_blocks", _RELEASED.row_blocks),
        row_heads=config.get("row_nhead", _RELEASED.row_heads),
        cls_tokens=config.get("row_num_cls", _RELEASED.cls_tokens),
        rope_base=config.get("row_rope_base", _RELEASED.rope_base),
        rope_interleaved=config.get("row_rope_interleaved", _RELEASED.rope_interleaved),
        context_blocks=config.get("icl_num_blocks", _RELEASED.context_blocks),
        context_heads=config.get("icl_nhead", _RELEASED.context_heads),
        expansion=config.get("ff_factor", _RELEASED.expansion),
        norm_bias=not config.get("bias_free_ln", False),
    )


@cache
def _official_names(size: Architecture) -> dict[str, list[str]]:
    """Map each official tensor's name to the names of ours that it stacks. Query, key and value share one tensor."""
    names: dict[str, list[str]] = {}
    for our_name in InContextNetwork(size).state_dict():
        official_name = our_name
        for pattern, replacement in _RENAMES:
            official_name = re.sub(pattern, replacement, official_name)
        names.setdefault(official_name, []).append(our_name)
    return names

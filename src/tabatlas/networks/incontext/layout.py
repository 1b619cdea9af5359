"""Translation between our parameter names and the layout of the official TabICLv2 checkpoints."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

import torch
from torch import Tensor

from tabatlas.networks.incontext.graph import Architecture, InContextNetwork

_SIZES = {
    "classes": "max_classes",
    "quantiles": "num_quantiles",
    "width": "embed_dim",
    "group": "col_feature_group_size",
    "column_blocks": "col_num_blocks",
    "column_heads": "col_nhead",
    "inducing": "col_num_inds",
    "row_blocks": "row_num_blocks",
    "row_heads": "row_nhead",
    "cls_tokens": "row_num_cls",
    "rope_base": "row_rope_base",
    "rope_interleaved": "row_rope_interleaved",
    "context_blocks": "icl_num_blocks",
    "context_heads": "icl_nhead",
    "expansion": "ff_factor",
}
# Settings that select the v2 graph, each with the spellings that mean it.
_FIXED: dict[str, tuple[Any, ...]] = {
    "col_affine": (False,),
    "col_target_aware": (True,),
    "col_feature_group": ("same", True),
    "col_ssmax": ("qassmax-mlp-elementwise", True),
    "icl_ssmax": ("qassmax-mlp-elementwise", True),
    "activation": ("gelu",),
    "norm_first": (True,),
}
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


@cache
def _official_names(size: Architecture) -> dict[str, list[str]]:
    """Each official tensor's name, with ours that are stacked in it: query, key and value share one."""
    names: dict[str, list[str]] = {}
    for ours in InContextNetwork(size).state_dict():
        theirs = ours
        for pattern, replacement in _RENAMES:
            theirs = re.sub(pattern, replacement, theirs)
        names.setdefault(theirs, []).append(ours)
    return names


def to_official(network: InContextNetwork, regression: bool) -> dict[str, Any]:
    """The checkpoint dictionary of one task, as the `tabicl` package loads it."""
    size = replace(network.size, classes=0) if regression else replace(network.size, quantiles=0)
    config = {theirs: getattr(size, ours) for ours, theirs in _SIZES.items()}
    config |= {key: spellings[0] for key, spellings in _FIXED.items()}
    config |= {"bias_free_ln": not size.norm_bias, "num_quantiles": size.quantiles or 999, "dropout": 0.0}
    ours = network.state_dict()
    tensors = {name: torch.cat([ours[part] for part in parts]).cpu() for name, parts in _official_names(size).items()}
    return {"config": config, "state_dict": tensors}


def from_official(checkpoint: dict[str, Any]) -> tuple[Architecture, dict[str, Tensor]]:
    """Sizes and tensors under our names. Anything but the v2 graph, whole, is a ValueError."""
    config, tensors = checkpoint["config"], checkpoint["state_dict"]
    for key, spellings in _FIXED.items():
        if config.get(key, spellings[0]) not in spellings:
            raise ValueError(f"it has {key}={config[key]!r}, and only the TabICLv2 graph is supported")
    size = Architecture(**{ours: config[theirs] for ours, theirs in _SIZES.items() if theirs in config})
    size = replace(size, quantiles=0 if size.classes else size.quantiles, norm_bias=not config.get("bias_free_ln"))
    names = _official_names(size)
    if odd := sorted(names.keys() ^ tensors.keys()):
        raise ValueError(f"{len(odd)} tensors are missing or unexpected, such as {odd[0]}")
    return size, {
        ours: part
        for name, parts in names.items()
        for ours, part in zip(parts, tensors[name].chunk(len(parts)), strict=True)
    }

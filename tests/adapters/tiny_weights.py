"""Tiny, untrained weights of the makers' own networks, in the files that their packages read."""

import json
from dataclasses import asdict
from importlib.resources import files

import torch
from safetensors.torch import save_file

TABPFN_FILES = {
    "tabpfn-v2": ("tabpfn-v2-classifier-finetuned-zk73skhh.ckpt", "tabpfn-v2-regressor.ckpt"),
    "tabpfn-2.5": ("tabpfn-v2.5-classifier-v2.5_default.ckpt", "tabpfn-v2.5-regressor-v2.5_default.ckpt"),
    "tabpfn-2.6": ("tabpfn-v2.6-classifier-v2.6_default.ckpt", "tabpfn-v2.6-regressor-v2.6_default.ckpt"),
    "tabpfn-3": ("tabpfn-v3-classifier-v3_default.ckpt", "tabpfn-v3-regressor-v3_default.ckpt"),
    "tabpfn-3.5": ("tabpfn-v3.5-20260909.safetensors",) * 2,
}
KUMO_SHAPE = {
    "cell_channels": 16,
    "num_embedding_layers": 1,
    "num_embedding_heads": 2,
    "num_inducing_points": 4,
    "num_frequencies": 4,
    "num_readout_tokens": 1,
    "icl_channels": 16,
    "num_icl_layers": 1,
    "num_icl_heads": 2,
}


def write(name, regression, folder, seed=0):
    """`folder` stands for both the hub's cache and TabPFN's."""
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        if name in TABPFN_FILES:
            _tabpfn(name, regression, folder)
        else:
            {"tabdpt": _tabdpt, "mitra": _mitra, "nori": _nori, "kumo-tabular": _kumo}[name](regression, folder)


def _stirred(network, gain=1):
    """Several makers start layers at zero, and such a network would ignore its input."""
    for parameter in network.parameters():
        if parameter.dim() > 1:
            torch.nn.init.normal_(parameter, std=gain * parameter.shape[-1] ** -0.5)
    return {key: value.clone().contiguous() for key, value in network.state_dict().items()}


def _cached(folder, repository, name, revision="main"):
    home, commit = folder / f"models--{repository.replace('/', '--')}", "0" * 40
    path = home / "snapshots" / commit / name
    path.parent.mkdir(parents=True, exist_ok=True)
    (home / "refs").mkdir(exist_ok=True)
    (home / "refs" / revision).write_text(commit)
    path.unlink(missing_ok=True)  # An earlier one may still be mapped into memory.
    return path


def _tabpfn(name, regression, folder):
    from tabpfn.architectures import ARCHITECTURES
    from tabpfn.architectures.shared.bar_distribution import FullSupportBarDistribution
    from tabpfn.checkpoint import save_as_safetensors
    from tabpfn.constants import ModelVersion
    from tabpfn.inference_config import InferenceConfig

    kind = "tabpfn_v" + name.removeprefix("tabpfn-").removeprefix("v").replace(".", "_")
    config = {"max_num_classes": 0 if regression and name != "tabpfn-3.5" else 10, "num_buckets": 20, "nlayers": 1}
    if name in ("tabpfn-3", "tabpfn-3.5"):
        config |= {"embed_dim": 16, "dist_embed_num_inducing_points": 4, "feat_agg_num_cls_tokens": 1}
        config |= {"dist_embed_num_blocks": 1, "feat_agg_num_blocks": 1, "decoder_head_dim": 8}
        config |= dict.fromkeys(["dist_embed_num_heads", "feat_agg_num_heads", "icl_num_heads", "decoder_num_heads"], 2)
    else:
        config |= {"emsize": 16 if name != "tabpfn-v2" else 192, "nhead": 2}
    state = _stirred(ARCHITECTURES[kind].get_architecture(ARCHITECTURES[kind].parse_config(config)[0]))
    if regression:
        bars = FullSupportBarDistribution(torch.linspace(-3, 3, 21))
        state |= {f"criterion.{key}": value for key, value in bars.state_dict().items()}
    checkpoint = {"architecture_name": kind, "config": config, "state_dict": state}
    if name != "tabpfn-v2":  # The later files carry their own preprocessing. These take that of 2.5.
        settings = InferenceConfig.get_default("regression" if regression else "multiclass", ModelVersion.V2_5)
        checkpoint["inference_config"] = asdict(settings) | {"N_ESTIMATORS": 2}
    path = folder / TABPFN_FILES[name][regression]
    path.unlink(missing_ok=True)
    (save_as_safetensors if path.suffix == ".safetensors" else torch.save)(checkpoint, path)


def _tabdpt(regression, folder):
    from tabdpt.model import TabDPTModel

    shared = {"enc_cell_dim": 8, "nhead": 2, "nlayers": 1, "y_encoder_dim": 8, "num_col_attn_layers": 1}
    shared |= {"regression_bin_count": 20, "regression_bin_min": -3, "regression_bin_max": 3, "n_thinking_rows": 2}
    network = TabDPTModel(0, n_out=10, nhid=16, ninp=16, num_features=16, base_len=16, max_len=1024, **shared)
    model = shared | {"max_num_classes": 10, "ff_dim": 16, "emsize": 16, "max_num_features": 16}
    config = {"model": model | {"min_eval_context": 16, "max_eval_context": 1024}, "training": {"dropout": 0}}
    path = _cached(folder, "Layer6/TabDPT", "tabdpt1_3.safetensors")
    save_file(_stirred(network), path, {"cfg": json.dumps(config | {"env": {}})})


def _mitra(regression, folder):
    from autogluon.tabular.models.mitra._internal.models.tab2d import Tab2D

    config = {"dim": 16, "dim_output": 1 if regression else 10, "n_layers": 1, "n_heads": 2}
    config["task"] = "REGRESSION" if regression else "CLASSIFICATION"
    network = Tab2D(**config, use_pretrained_weights=False, path_to_weights="", device="cpu")
    repository = f"autogluon/mitra-{'regressor' if regression else 'classifier'}"
    _cached(folder, repository, "config.json").write_text(json.dumps(config))
    save_file(_stirred(network), _cached(folder, repository, "model.safetensors"))


def _nori(regression, folder):
    from synthefy_nori.utils.loading import build_model

    config = json.loads((files("synthefy_nori.configs") / "model_base.json").read_text())
    config |= {"nlayers": 1, "nhead": 2, "embed_dim": 16, "hid_dim": 16}
    config["encoder_config_x"] |= {"embedding_size": 16, "mask_embedding_size": 16}
    config["encoder_config_y"] |= {"embedding_size": 16}
    checkpoint = {"model_config": config, "model_state_dict": _stirred(build_model(config))}
    torch.save(checkpoint, _cached(folder, "Synthefy/Nori", "nori.pt"))


def _kumo(regression, folder):
    from sdm.models import KumoTabular

    (network,) = KumoTabular("regression" if regression else "classification", pretrained=False).models.values()
    name = f"large/{'regressor' if regression else 'classifier'}.pt"
    torch.save(_stirred(network, gain=3), _cached(folder, "nvidia/Kumo-Tabular", name, "v1.0.1"))

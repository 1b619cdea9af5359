import functools

import pytest
import torch
from tabicl._model.tabicl import TabICL

SMALL = {"embed_dim": 32, "col_num_blocks": 2, "col_nhead": 2, "col_num_inds": 8, "row_num_blocks": 2, "row_nhead": 4}
SMALL |= {"icl_num_blocks": 2, "icl_nhead": 4, "zero_init": False}


@pytest.fixture(scope="session")
def official(tmp_path_factory):
    """Makes a random checkpoint with the reference package, noisy enough that every tensor matters."""

    @functools.cache
    def make(regression=False, interleaved=False, seed=0):
        config = SMALL | {
            "max_classes": 0 if regression else 10,
            "bias_free_ln": regression,
            "row_rope_interleaved": interleaved,
        }
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            tensors = {
                name: tensor if "freqs" in name else tensor + 0.1 * torch.randn_like(tensor)
                for name, tensor in TabICL(**config).state_dict().items()
            }
        path = tmp_path_factory.mktemp("official") / "random.ckpt"
        torch.save({"config": config, "state_dict": tensors}, path)
        return path

    return make

"""An adapter's files, in the layout that `peft.PeftModel.from_pretrained` loads.

peft warns of any tensor that is not a low-rank weight, so the others go in the file's header.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from catgan.storage import files

ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter_config.json", "adapter_model.safetensors"


class Adapter(nn.Module):
    """The low-rank weights of a base's blocks, and any buffers that the model needs beside them."""

    def __init__(self, config: Mapping[str, Any], prefix: str) -> None:
        """`config` is peft's, and `prefix` turns a weight's name into the name that peft stores."""
        super().__init__()
        self.config, self.prefix = config, prefix

    def write(self, folder: Path, weights: Mapping[str, Tensor]) -> None:
        low_rank = {self.prefix + name: t for name, t in weights.items() if ".lora_" in name}
        buffers = {name: t.tolist() for name, t in weights.items() if ".lora_" not in name}
        files.write_json(folder / ADAPTER_CONFIG, self.config)
        header = {"prefix": self.prefix, "buffers": buffers}
        files.write_tensors(folder / ADAPTER_WEIGHTS, low_rank, header)


def read_adapter(path: Path) -> dict[str, Tensor]:
    """The weights that `Adapter.write` was given."""
    low_rank, header = files.read_tensors(path)
    with files.reading(path):
        weights = {name.removeprefix(header["prefix"]): t for name, t in low_rank.items()}
        for name, values in dict(header["buffers"]).items():
            weights[name] = torch.tensor(values, dtype=torch.float16)
    return weights

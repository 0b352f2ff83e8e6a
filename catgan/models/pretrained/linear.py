"""A base's linear layers, and their products in the form that this processor does fastest."""

import os
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from catgan.errors import one_of


def linear_layers(model: nn.Module) -> Iterator[tuple[str, Any]]:
    for name, layer in model.named_modules():
        if type(layer) is nn.Linear or type(layer).__name__ == "Conv1D":
            yield name, layer


def matrix(layer: Any) -> Tensor:
    """(outputs, inputs). GPT-2's layers store it the other way round."""
    return layer.weight if isinstance(layer, nn.Linear) else layer.weight.T


def _can_pack(device: torch.device) -> bool:
    on_x86 = device.type == "cpu" and torch.cpu.get_capabilities().get("avx2")
    return bool(on_x86) and torch.backends.mkldnn.is_available()


def precision(device: torch.device) -> torch.dtype:
    """bfloat16 on a processor that has it, unless `CATGAN_PRECISION` is `float32`."""
    asked = one_of("CATGAN_PRECISION", os.getenv("CATGAN_PRECISION") or "auto", ("auto", "float32"))
    native = _can_pack(device) and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if native and asked == "auto" else torch.float32


class Product:
    """x Wᵀ + b. On x86, W is laid out for oneDNN once, instead of again in every product."""

    def __init__(self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype) -> None:
        self.dtype, self.packed = dtype, _can_pack(weight.device)
        self.weight = weight.to(dtype).contiguous()
        self.bias = None if bias is None else bias.to(dtype)
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 64)

    def __call__(self, x: Tensor) -> Tensor:
        """`x` and the result are in its own dtype."""
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise.default(
                x, self.weight, self.bias, "none", [], ""
            )
        return nn.functional.linear(x, self.weight, self.bias)

"""A base's linear layers, and their products in the form that this processor does fastest.

A few sentences at a time spend most of their time reading the weights, so smaller ones are faster.
"""

import os
import threading
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.errors import CatGANError, one_of

_LARGEST = 127 * 256
"""The largest input, once it is scaled to fit two signed bytes."""
_MIDDLE = 128 * 256
"""Added to make a scaled input positive, as oneDNN is fast only on unsigned inputs."""
_ROWS = 4
"""Rows come in multiples of this, because oneDNN compiles a kernel for every shape."""


def linear_layers(model: nn.Module) -> Iterator[tuple[str, Any]]:
    for name, layer in model.named_modules():
        if type(layer) is nn.Linear or type(layer).__name__ in ("Conv1D", "FalconLinear"):
            yield name, layer


def matrix(layer: Any) -> Tensor:
    """The layer's weight as (outputs, inputs). GPT-2's layers store it the other way round."""
    return layer.weight if isinstance(layer, nn.Linear) else layer.weight.T


def _has_instructions(device: torch.device, instructions: str) -> bool:
    usable = device.type == "cpu" and torch.backends.mkldnn.is_available()
    usable = usable and hasattr(torch.cpu, "get_capabilities")  # A Space's torch may be older.
    return usable and bool(torch.cpu.get_capabilities().get(instructions))


class FloatProduct:
    """x Wᵀ + b. On x86, W is laid out for oneDNN once, instead of again in every product."""

    precision = "float32"

    def __init__(self, weight: Tensor, bias: Tensor | None, packed: bool | None = None) -> None:
        if packed is None:
            packed = _has_instructions(weight.device, "avx2") and _works(_packed_float)
        self.packed = packed
        self.weight, self.bias = weight.float().contiguous(), bias if bias is None else bias.float()
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 64)

    def __call__(self, x: Tensor) -> Tensor:
        if self.packed:
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, "none", [], "")
        return F.linear(x, self.weight, self.bias)

    def adapted(self, a: Tensor, b: Tensor) -> Callable[[Tensor], Tensor]:
        """The product with W + b a."""
        return lambda x: self(x).add_(F.linear(F.linear(x, a), b))


class Int8Product:
    """Weights in one byte, with a scale for each output. Inputs in two, with one for each row.

    One byte would not do for inputs, a few of which are a thousand times the rest. Sums of integers
    are exact, so a row's result never depends on the rest of its batch, as it would in bfloat16.
    """

    precision = "int8"

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.original, self.bias = weight, bias if bias is None else bias.float()
        scale = weight.abs().amax(1).float().clamp_(min=1e-20) / 127
        quantized = (weight / scale[:, None]).round_().to(torch.int8).contiguous()
        packed = torch.ops.onednn.qlinear_prepack(quantized, None)
        # Both bytes' sums get this, so the joined sum gets it 257 times, which undoes `_MIDDLE`.
        shift = quantized.sum(1) * scale * (-_MIDDLE / 257)
        zeros = torch.zeros(len(scale), dtype=torch.long)
        unscaled, output, no_further_step = (1.0, 0), (1.0, 0, torch.float32), ("none", (), "")
        self._operands = (*unscaled, packed, scale, zeros, shift, *output, *no_further_step)

    def __call__(self, x: Tensor) -> Tensor:
        digits, scale = _as_two_bytes(x)
        sums, rows = torch.ops.onednn.qlinear_pointwise.default(digits, *self._operands), len(scale)
        y = torch.add(sums[rows : 2 * rows], sums[:rows], alpha=256).mul_(scale)
        return (y if self.bias is None else y.add_(self.bias)).view(*x.shape[:-1], -1)

    def adapted(self, a: Tensor, b: Tensor) -> Callable[[Tensor], Tensor]:
        merged = Int8Product(self.original + b @ a, self.bias)
        del merged.original
        return merged


_latest = threading.local()


def _as_two_bytes(x: Tensor) -> tuple[Tensor, Tensor]:
    """The rows' high bytes above their low bytes, and each row's scale.

    Queries, keys and values are made from one input, so the last answer is kept.
    """
    if getattr(_latest, "x", None) is not x:
        flat = x.reshape(-1, x.shape[-1])
        rows, scale = len(flat), flat.abs().amax(1, keepdim=True).div_(_LARGEST).add_(1e-30)
        integers = (flat / scale).add_(_MIDDLE + 0.5).to(torch.int32)
        digits = integers.new_empty(-(-2 * rows // _ROWS) * _ROWS, flat.shape[1], dtype=torch.uint8)
        digits[rows : 2 * rows] = integers
        digits[:rows] = integers.bitwise_right_shift_(8)
        _latest.x, _latest.answer = x, (digits, scale)
    return _latest.answer


Product = type[FloatProduct] | type[Int8Product]
_packed_float = partial(FloatProduct, packed=True)


@cache
def _works(product: Callable[[Tensor, Tensor], Callable[[Tensor], Tensor]]) -> bool:
    """Whether this torch computes a small product rightly.

    oneDNN's operators are private, so any release of torch may drop or change them. If it is
    told to avoid the VNNI instructions, its sums of bytes overflow.
    """
    weight, bias, x = torch.linspace(-1, 1, 64).view(8, 8), torch.ones(8), torch.ones(8, 8).tril()
    try:
        with torch.autocast("cpu", enabled=False):
            return torch.allclose(product(weight, bias)(x), x @ weight.T + bias, atol=0.05)
    except (AttributeError, RuntimeError, TypeError):
        return False


def fastest(device: torch.device) -> Product:
    """int8 where the processor and torch can do it, unless `CATGAN_PRECISION` says otherwise."""
    precisions = ("float32", "int8", "auto")
    precision = one_of("CATGAN_PRECISION", os.getenv("CATGAN_PRECISION") or "auto", precisions)
    if precision == "float32":
        return FloatProduct
    if not _has_instructions(device, "avx512_vnni"):  # Without it, oneDNN's sums of bytes overflow.
        obstacle = "int8 needs a processor with AVX-512 VNNI, and this is not one."
    elif not _works(Int8Product):
        obstacle = f"int8 needs operators of oneDNN that torch {torch.__version__} lacks here."
    else:
        return Int8Product
    if precision == "int8":
        raise CatGANError(obstacle)
    return FloatProduct

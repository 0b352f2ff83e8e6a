"""A base's linear layers, and their products in the form that this processor does fastest.

A few sentences at a time spend most of their time reading the weights, so smaller ones are faster.
"""

import math
import os
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.errors import CatGANError, one_of

_LARGEST = 127
_ROTATED_TOGETHER = 32
_ROWS_IN_CACHE = 64
"""Weights are rounded this many rows at a time, which stay in the processor's cache."""


def linear_layers(model: nn.Module) -> Iterator[tuple[str, Any]]:
    for name, layer in model.named_modules():
        if type(layer) is nn.Linear or type(layer).__name__ in ("Conv1D", "FalconLinear"):
            yield name, layer


def matrix(layer: Any) -> Tensor:
    """The layer's weight as (outputs, inputs). GPT-2's layers store it the other way round."""
    return layer.weight if isinstance(layer, nn.Linear) else layer.weight.T


def _has_avx2(device: torch.device) -> bool:
    return device.type == "cpu" and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


class FloatProduct:
    """x Wᵀ + b. On x86, W is laid out for oneDNN once, instead of again in every product."""

    precision = "float32"

    def __init__(self, weight: Tensor, bias: Tensor | None, packed: bool | None = None) -> None:
        if packed is None:
            packed = _has_avx2(weight.device) and _works(_packed_float)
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
    """Weights and inputs in one byte each, with a scale for each output and for each input row.

    A few inputs are far larger than the rest, and would leave those too few levels. So inputs and
    weights are first turned by the same rotation, which spreads each over many inputs and does
    not change the product (QuaRot, Ashkboos et al. 2024).

    Rounding to a byte can turn an error in the last bit into a whole level. So that a row's result
    is the same in any batch, each sum is in integers, in float64, or taken for that row alone.
    """

    precision = "int8"

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        self.bias = bias if bias is None else bias.float()
        self.rotation = _hadamard(math.gcd(weight.shape[1], _ROTATED_TOGETHER))
        self.packed = self._packed(weight)

    def __call__(self, x: Tensor, low_rank: tuple[object, Tensor] | None = None) -> Tensor:
        rotated = self._rotated(x)
        scales = rotated.abs().amax(-1, keepdim=True).clamp_(min=1e-30)
        y = _byte_product(rotated.div_(scales), self.packed)
        if low_rank:
            packed_a, b_transposed = low_rank
            y += (_byte_product(rotated, packed_a).double() @ b_transposed).float()
        y *= scales
        return y if self.bias is None else y.add_(self.bias)

    def adapted(self, a: Tensor, b: Tensor) -> Callable[[Tensor], Tensor]:
        """The product with W + b a. Every adapter shares the one copy of W."""
        return partial(self, low_rank=(self._packed(a), b.T.double().contiguous()))

    def _rotated(self, x: Tensor) -> Tensor:
        size = self.rotation.shape[0]
        rows = x.reshape(-1, size, x.shape[-1] // size)
        return torch.bmm(self.rotation.expand(rows.shape[0], -1, -1), rows).view(x.shape)

    def _packed(self, weight: Tensor) -> object:
        """The weight, rotated, rounded and laid out for FBGEMM, the library that multiplies it."""
        parts = [_quantized(self._rotated(rows.float())) for rows in weight.split(_ROWS_IN_CACHE)]
        integers, scales = (torch.cat(tensors) for tensors in zip(*parts, strict=True))
        scales /= len(self.rotation)  # It lengthens both inputs and weights by the root of this.
        zeros = torch.zeros(len(scales), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):  # torch has deprecated tensors of this type.
            tensor = torch._make_per_channel_quantized_tensor(integers, scales.double(), zeros, 0)
        return torch.ops.quantized.linear_prepack(tensor, None)


def _hadamard(size: int) -> Tensor:
    """A matrix of ±1 with orthogonal rows. `size` is a power of two."""
    if size == 1:
        return torch.ones(1, 1)
    return torch.kron(torch.tensor([[1, 1], [1, -1]]), _hadamard(size // 2))


def _quantized(weight: Tensor) -> tuple[Tensor, Tensor]:
    """The weights as signed bytes, and each row's scale. It overwrites `weight`.

    Without VNNI, each two neighbouring products are added in 16 bits. An input is at most 255,
    so that cannot overflow if the two weights add up to at most 128, once they are rounded.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    largest = torch.maximum(weight.abs().amax(1), pairs.abs_().amax(1))
    scales = largest.clamp_(min=1e-20) / _LARGEST
    return weight.div_(scales[:, None]).round_().to(torch.int8), scales


def _byte_product(x: Tensor, packed: object) -> Tensor:
    """The product with inputs between -1 and 1, which are rounded to the bytes 1 to 255."""
    product = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
    # `_op` skips a search of the arguments in Python, which takes as long as a small product.
    return product._op(x, 1 / _LARGEST, _LARGEST + 1, packed)


Product = type[FloatProduct] | type[Int8Product]
_packed_float = partial(FloatProduct, packed=True)


@cache
def _works(product: Callable[[Tensor, Tensor], Callable[[Tensor], Tensor]]) -> bool:
    """Whether this torch computes a small product rightly.

    The fast operators are private, so any release of torch may drop or change them.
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
    if not _has_avx2(device):
        obstacle = "int8 needs a processor with AVX2, and this is not one."
    elif not _works(Int8Product):
        obstacle = f"int8 needs operators that torch {torch.__version__} lacks here."
    else:
        return Int8Product
    if precision == "int8":
        raise CatGANError(obstacle)
    return FloatProduct

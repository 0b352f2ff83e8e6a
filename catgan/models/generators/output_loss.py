"""Cross-entropy over a large vocabulary without holding every position's logits."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.data.vocabulary import END

ROWS = 256
"""Positions whose logits exist at once; this many stay in the processor's cache."""


def without_marks(bias: Tensor, endless: bool = False) -> Tensor:
    """An output bias that gives padding, the start mark and the unknown-word mark no chance.

    If `endless`, the end mark has none either.
    """
    marks = END + 1 if endless else END
    return torch.cat([bias.new_full((marks,), -1e4), bias[marks:]])


class _SummedCrossEntropy(torch.autograd.Function):
    """Computes each block's gradients as soon as its logits exist, and then drops the logits."""

    @staticmethod
    def forward(ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, ids: Tensor) -> Tensor:
        total, grad_features = bias.new_zeros(()), []
        grad_weight, grad_bias = torch.zeros_like(weight), torch.zeros_like(bias)
        weight, bias = weight.to(features.dtype), bias.to(features.dtype)
        for block, targets in zip(features.split(ROWS), ids.split(ROWS), strict=True):
            place = (torch.arange(len(block), device=block.device), targets)
            error = F.linear(block, weight, bias).softmax(1)
            total -= error[place].float().clamp_min(1e-30).log().sum()
            error[place] -= 1
            error = error.to(block.dtype)
            grad_features.append(error @ weight)
            grad_weight += error.T @ block
            grad_bias += error.sum(0)
        ctx.save_for_backward(torch.cat(grad_features), grad_weight, grad_bias)
        return total

    @staticmethod
    def backward(ctx: Any, scale: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * scale for gradient in ctx.saved_tensors), None


def shortlist(ids: Tensor, vocabulary: int, common: int) -> tuple[Tensor, Tensor]:
    """A sample of the vocabulary, in order, and the log of each word's chance to be in it.

    Words are numbered from the commonest. The first `common` and those of `ids` are certain;
    word i has the chance common / i.
    """
    probabilities = (common / torch.arange(1, vocabulary + 1, device=ids.device)).clamp(max=1)
    probabilities[ids] = 1
    (words,) = (torch.rand_like(probabilities) < probabilities).nonzero(as_tuple=True)
    return words, probabilities[words].log()


def summed_cross_entropy(
    features: Tensor, weight: Tensor, bias: Tensor, ids: Tensor, common: int = 0
) -> Tensor:
    """`F.cross_entropy(F.linear(features, weight, bias), ids, reduction="sum")`, for training.

    With `common`, the softmax's denominator is an unbiased estimate from a `shortlist`.
    """
    if common:
        words, log_probabilities = shortlist(ids, len(bias), common)
        weight, bias = weight.index_select(0, words), bias[words] - log_probabilities
        ids = torch.searchsorted(words, ids)
    return _SummedCrossEntropy.apply(features, weight, bias, ids)  # type: ignore[no-untyped-call]

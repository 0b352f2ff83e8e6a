"""A convolution's maximum over time, for filters that read only a few numbers each.

Writing every response out takes far longer than computing it, so they are made in pieces that stay
in the processor's cache, and made again for the backward pass.
"""

from typing import Any

import torch
from torch import Tensor, nn

_ROWS = 96


class _Maximum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, windows: Tensor, weight: Tensor) -> Tensor:
        responses = windows.new_empty(_ROWS, windows.shape[1], weight.shape[1])
        maxima = windows.new_empty(len(windows), weight.shape[1])
        for rows, out in zip(windows.split(_ROWS), maxima.split(_ROWS), strict=True):
            torch.amax(torch.matmul(rows, weight, out=responses[: len(rows)]), 1, out=out)
        ctx.save_for_backward(windows, weight, maxima)
        return maxima

    @staticmethod
    def backward(ctx: Any, grad_maxima: Tensor) -> tuple[Tensor, Tensor]:
        windows, weight, maxima = ctx.saved_tensors
        responses = windows.new_empty(_ROWS, windows.shape[1], weight.shape[1])
        grad_windows, grad_weight = torch.empty_like(windows), torch.zeros_like(weight)
        pieces = (t.split(_ROWS) for t in (windows, maxima, grad_maxima, grad_windows))
        for rows, largest, grad, out in zip(*pieces, strict=True):
            won = torch.matmul(rows, weight, out=responses[: len(rows)]).ge_(largest[:, None])
            won *= (grad / won.sum(1).clamp_(min=1))[:, None]  # Ties share, as in `amax`.
            torch.matmul(won, weight.T, out=out)
            grad_weight.addmm_(rows.flatten(0, 1).T, won.flatten(0, 1))
        return grad_windows, grad_weight


def maximum(filters: nn.Linear, windows: Tensor) -> Tensor:
    """`filters(windows).amax(1)`, in float32."""
    inputs = (windows.float().contiguous(), filters.weight.T.contiguous())
    return _Maximum.apply(*inputs) + filters.bias  # type: ignore[no-untyped-call]

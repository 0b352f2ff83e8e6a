"""A Llama block for serving: that of transformers, in four products instead of seven.

A token's result does not depend on the rest of its batch, on padding or on the number of threads,
which `Int8Product` needs of everything between its products.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def fits(config: Any) -> bool:
    return bool(config.model_type == "llama" and config.hidden_act == "silu")


class Block(nn.Module):
    def __init__(self, block: Any, joined: Callable[..., nn.Module]) -> None:
        """`joined` makes one layer of linear layers that have the same input."""
        super().__init__()
        attention, mlp = block.self_attn, block.mlp
        self.index, self.head_size = attention.layer_idx, attention.head_dim
        self.key_heads = attention.config.num_key_value_heads
        self.attention_norm = _norm(block.input_layernorm)
        self.mlp_norm = _norm(block.post_attention_layernorm)
        self.qkv = joined(attention.q_proj, attention.k_proj, attention.v_proj)
        self.output = joined(attention.o_proj)
        self.gate_and_up, self.down = joined(mlp.gate_proj, mlp.up_proj), joined(mlp.down_proj)

    def forward(
        self,
        states: Tensor,
        attention_mask: Tensor | None,
        position_embeddings: tuple[Tensor, Tensor],
        cache: Any,
        **_: object,
    ) -> Tensor:
        heads = self.qkv(self.attention_norm(states)).view(*states.shape[:2], -1, self.head_size)
        queries_and_keys, values = heads.transpose(1, 2).tensor_split([-self.key_heads], 1)
        turned = _rotary(queries_and_keys, *position_embeddings)
        queries, keys = turned.tensor_split([-self.key_heads], 1)
        if cache is not None:
            keys, values = cache.update(keys, values, self.index)
        states = self.output(_attend(queries, keys, values, attention_mask)).add_(states)
        gate, up = self.gate_and_up(self.mlp_norm(states)).chunk(2, 2)
        # SiLU. torch's own rounds differently at the end of each thread's share of a tensor.
        return self.down((gate * up).div_(gate.neg().exp_().add_(1))).add_(states)


def _norm(layer: Any) -> Callable[[Tensor], Tensor]:
    weight = layer.weight.data
    return lambda states: torch.rms_norm(states, weight.shape, weight, layer.variance_epsilon)


def _rotary(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = heads.chunk(2, 3)
    return torch.cat([-second, first], 3).mul_(sin[:, None]).add_(heads * cos[:, None])


def _attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None) -> Tensor:
    """(rows, tokens, width), from (rows, heads, tokens, head size).

    In float64, so that the order of the sums, which padding changes, is lost in the rounding.
    """
    rows, _, tokens, size = queries.shape
    queries, keys, values = queries.double(), keys.double(), values.double()
    if tokens == 1:  # The heads that share their keys are attended to as one head's tokens.
        grouped = queries.reshape(rows, keys.shape[1], -1, size)
        attended = F.scaled_dot_product_attention(grouped, keys, values, mask)
    else:
        attended = F.scaled_dot_product_attention(
            queries, keys, values, mask, is_causal=mask is None, enable_gqa=True
        ).transpose(1, 2)
    return attended.float().reshape(rows, tokens, -1)

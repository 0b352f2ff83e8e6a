"""The last step of a causal language model: from its hidden states to its logits.

We take this step ourselves, so that it covers only the tokens that an adapter may write.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from catgan.errors import CatGANError

_TRIAL_TOKENS = 5
_TOLERANCE = 1e-3
"""The error that is put down to rounding, as a share of the largest logit."""


@dataclass(frozen=True)
class OutputLayer:
    weight: Tensor
    """(tokens, hidden size). A constant factor, as Granite and Cohere have, is multiplied in."""
    bias: Tensor | None
    cap: float | None
    """The limit towards which a tanh squeezes the logits, as in Gemma 2."""

    @classmethod
    def of(
        cls, model: Any, tokens: Tensor | None = None, dtype: torch.dtype | None = None
    ) -> "OutputLayer":
        """The model's layer, for `tokens` alone and in `dtype` if they are given."""
        config, layer = model.config, model.get_output_embeddings()
        scale = getattr(config, "logit_scale", None) or 1
        scale /= getattr(config, "logits_scaling", None) or 1

        def prepared(parameter: Tensor) -> Tensor:
            rows = parameter.data if tokens is None else parameter.data[tokens]
            return (rows if scale == 1 else rows.float() * scale).to(dtype or rows.dtype)

        bias = None if layer.bias is None else prepared(layer.bias)
        return cls(prepared(layer.weight), bias, getattr(config, "final_logit_softcapping", None))

    def __call__(self, states: Tensor) -> Tensor:
        """The logits, in float32."""
        logits = F.linear(states.to(self.weight.dtype), self.weight, self.bias).float()
        return capped(logits, self.cap)


def capped(logits: Tensor, cap: float | None) -> Tensor:
    return (logits / cap).tanh() * cap if cap else logits


@torch.no_grad()
def check_logits(model: Any, name: str) -> None:
    """Refuse a model unless our way of decoding it gives the logits that transformers gives.

    We read the last token apart from the others, through our cache, as decoding does. That also
    exposes a model whose tokens see the ones after them.
    """
    from catgan.models.decoding.key_value_cache import KeyValueCache  # noqa: PLC0415 - slow

    # Such layers read their weights directly, so neither an adapter nor our products reach them.
    if any("Mamba" in type(module).__name__ for module in model.modules()):
        raise CatGANError(f"{name} has state-space layers. A base must be a Transformer.")
    vocabulary = len(model.get_input_embeddings().weight)
    ids = torch.arange(1, _TRIAL_TOKENS + 1)[None] * vocabulary // (_TRIAL_TOKENS + 1)
    refusal = f"{name} cannot be a base:"
    try:
        expected = model(input_ids=ids, use_cache=False).logits
        cache = KeyValueCache(model.config, 1, _TRIAL_TOKENS)
        states = [
            model.base_model(input_ids=part, cache=cache, use_cache=True).last_hidden_state
            for part in (ids[:, :-1], ids[:, -1:])
        ]
        largest_error = (OutputLayer.of(model)(torch.cat(states, 1)) - expected).abs().max()
    except Exception as error:  # A foreign architecture fails in any number of ways.
        reason = str(error).split("\n")[0]
        raise CatGANError(f"{refusal} it does not run a token at a time ({reason}).") from None
    if not largest_error <= _TOLERANCE * expected.abs().max():
        raise CatGANError(
            f"{refusal} run a token at a time, it does not give the logits that transformers "
            "gives. It is not a causal language model, or it has a step that we do not know."
        )

"""The teacher of `rewrite`: a larger language model that is only shown example pairs."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from catgan.device import has_bfloat16
from catgan.errors import CatGANError
from catgan.models.pretrained import base
from catgan.models.rewriters.completion import LineModel
from catgan.models.rewriters.student import rewriting_prompt

_ATTENTION = "catgan-shared-opening"
_PLAIN_ATTENTION = ("llama", "mistral", "qwen2", "qwen3")
"""The architectures whose attention on short texts is what `_attend` computes."""
_SPARE_TOKENS, _LONGEST_INVENTION = 4, 22


class Teacher(LineModel):
    def __init__(self, name: str, device: torch.device) -> None:
        from transformers import AttentionInterface, masking_utils  # noqa: PLC0415 - slow

        model, tokenizer, _ = base.load(base.Base.named(name))
        if model.config.model_type not in _PLAIN_ATTENTION:
            raise CatGANError(f"A teacher must be of the kind {', '.join(_PLAIN_ATTENTION)}.")
        model.to(device, torch.bfloat16 if has_bfloat16(device) else torch.float32)
        AttentionInterface.register(_ATTENTION, _attend)
        masking_utils.AttentionMaskInterface.register(_ATTENTION, masking_utils.eager_mask)
        model.set_attn_implementation(_ATTENTION)
        super().__init__(model, tokenizer, model.get_output_embeddings())

    def flip(
        self,
        texts: Sequence[str],
        target: int,
        styles: Sequence[str],
        examples: Sequence[Sequence[str]],
        example_styles: Sequence[str],
    ) -> list[str | None]:
        """Rewrite each text greedily. An example is one sentence in both `example_styles`."""
        opening = _instruction(example_styles, target)
        for pair in examples:
            prompt = rewriting_prompt(example_styles, pair[1 - target], target)
            opening += f"{prompt} {pair[target]}\n"
        if list(example_styles) != list(styles):
            opening += f"\n{_instruction(styles, target)}"
        prompts = [self.ids(rewriting_prompt(styles, text, target)) for text in texts]
        lines = self.complete_after(opening, prompts, max(map(len, prompts)) + _SPARE_TOKENS)
        return [line and line.strip() for line in lines]

    def invent(self, style: str, examples: Sequence[str], beginnings: Sequence[str]) -> list[str]:
        """Sample a sentence like the examples from each of the beginnings."""
        opening = f"Some {style} things that people wrote:\n" + "\n".join(examples) + "\n"
        endings = self.complete_after(
            opening, list(map(self.ids, beginnings)), _LONGEST_INVENTION, temperature=1
        )
        pairs = zip(beginnings, (ending and ending.strip() for ending in endings), strict=True)
        return [f"{start} {end}" for start, end in pairs if end and end[0].isalnum()]

    @torch.no_grad()
    def complete_after(
        self, opening: str, prompts: Sequence[Sequence[int]], limit: int, temperature: float = 0
    ) -> list[str | None]:
        """`complete`, as if each prompt followed the opening, which is read and held only once."""
        ids = torch.tensor([self.ids(opening, opens=True)], device=self.device)
        cache = self.model.base_model(input_ids=ids, use_cache=True).past_key_values
        return self.complete(prompts, limit, temperature, ids.shape[1], opening=cache)


def _instruction(styles: Sequence[str], target: int) -> str:
    old, new = styles[1 - target], styles[target]
    return (
        f"Rewrite each {old} sentence as a {new} one. Leave nothing {old} in it, keep its "
        "subject, and change as few words as possible.\n\n"
    )


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor,
    scaling: float,
    opening: Any = None,
    **_: Any,
) -> tuple[Tensor, None]:
    """Attention over each row's own keys and those of an `opening` that all rows share.

    A copy of the examples' keys for each row would take longer to read than the model's weights.
    """
    heads = query.shape[1]
    if (group := heads // key.shape[1]) > 1:  # Several heads share each key.
        key, value = key.repeat_interleave(group, 1), value.repeat_interleave(group, 1)
    scores = query @ key.mT * scaling + attention_mask  # (rows, heads, length, keys)
    if opening is None:
        return (scores.softmax(-1) @ value).transpose(1, 2), None
    layer = opening.layers[module.layer_idx]
    shared_key, shared_value = (
        x[0].repeat_interleave(heads // x.shape[1], 0) for x in (layer.keys, layer.values)
    )
    shared_scores = torch.einsum("rhlw,hkw->rhlk", query, shared_key) * scaling
    weights = torch.cat([shared_scores, scores], -1).softmax(-1)
    shared_weights, own_weights = weights.split([shared_key.shape[1], key.shape[2]], -1)
    mixed = torch.einsum("rhlk,hkw->rhlw", shared_weights, shared_value) + own_weights @ value
    return mixed.transpose(1, 2), None

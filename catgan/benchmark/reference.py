"""An adapter in plain transformers and peft, in float32: the baseline for speed and logits."""

from typing import Any

import torch

from catgan.models.pretrained import base
from catgan.models.pretrained_model import PretrainedModel


class Reference:
    def __init__(self, ours: PretrainedModel) -> None:
        import peft  # noqa: PLC0415 - takes seconds

        self.ours, shape = ours.network, ours.manifest.settings["adapter"]
        self.model: Any = base.load(ours.base)[0].float()
        weights = ours.checkpoint.weights()
        weights = {name: tensor for name, tensor in weights.items() if ".lora_" in name}
        config = peft.LoraConfig(
            r=shape["rank"],
            lora_alpha=shape["alpha"],
            target_modules=sorted({key.rsplit(".", 2)[0] for key in weights}),
            fan_in_fan_out=not any(
                isinstance(layer, torch.nn.Linear) for layer in self.model.base_model.modules()
            ),
        )
        tuner = peft.LoraModel(self.model.base_model, config, "default")
        peft.set_peft_model_state_dict(self.model.base_model, weights)
        tuner.merge_and_unload()

    def generate(self, n: int, temperature: float, seed: int, min_p: float) -> list[str]:
        """`n` sentences a category. The adapter is merged into the weights, and costs no time."""
        torch.manual_seed(seed)
        prompts, subwords = self.ours.prompts.repeat_interleave(n, 0), self.ours.subwords
        ids = self.model.generate(
            prompts,
            attention_mask=torch.ones_like(prompts),
            do_sample=True,
            temperature=temperature,
            top_k=0,
            min_p=min_p or None,
            max_new_tokens=self.ours.max_subwords,
            eos_token_id=subwords.end,
            pad_token_id=subwords.end,
        )
        lines = subwords.tokenizer.decode_batch(ids[:, prompts.shape[1] :].tolist())
        return [line.strip() for line in lines]

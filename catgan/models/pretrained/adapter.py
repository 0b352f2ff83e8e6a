"""The generator in training: peft's low-rank adapters (Hu et al. 2022) on a frozen base."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from catgan.data.text.tokens import Tokenizer
from catgan.device import fast_products, has_bfloat16
from catgan.errors import CatGANError
from catgan.models.generators.pretrained import PretrainedGenerator
from catgan.models.pretrained.linear import linear_layers, matrix
from catgan.models.pretrained.output_layer import OutputLayer
from catgan.models.pretrained.subwords import Subwords
from catgan.settings import Count, Fraction, Positive, Share, settings
from catgan.storage.adapter import Adapter

WRITABLE = "writable"
"""In a checkpoint: 1 for each token that the model may write, and 0 for the others."""
BEGINS_TEXT = "begins_text"
"""In a checkpoint: 1 if prompts open with the base's beginning-of-text token. Absent means 0."""


@settings
class LoraSettings:
    rank: Count = 16
    alpha: Positive = 32
    layers: Fraction = 0.67
    """The upper share of the base's blocks that is adapted. Gradients stop below them."""


@settings
class AdapterSettings(LoraSettings):
    closed_below: Share = 0.015
    """The model writes only the training text's tokens if new text would have a smaller share of
    unseen tokens than this."""


def _targets(model: Any, share: float) -> list[str]:
    """The names of the upper blocks' linear layers, except the wide ones, which cost most."""
    count, width = model.config.num_hidden_layers, model.config.hidden_size
    first = count - max(1, round(share * count))
    targets = [
        name
        for name, layer in linear_layers(model.base_model)
        if (block := next(filter(str.isdigit, name.split(".")), None))
        and int(block) >= first
        and len(matrix(layer)) <= width
    ]
    if not targets:
        raise CatGANError("This base model has no linear layers to adapt.")
    return targets


def inject(model: Any, shape: LoraSettings) -> Adapter:
    """Add an adapter to the base. Return a module of just its weights, under peft's names."""
    import peft  # noqa: PLC0415 - takes seconds

    targets = _targets(model, shape.layers)
    body = "" if model.base_model is model else f"{model.base_model_prefix}."
    config: dict[str, Any] = {
        "peft_type": "LORA",
        "task_type": "CAUSAL_LM",
        "base_model_name_or_path": model.name_or_path,
        "revision": model.revision,
        "r": shape.rank,
        "lora_alpha": shape.alpha,
        "target_modules": [body + name for name in targets],
        "fan_in_fan_out": not isinstance(model.base_model.get_submodule(targets[0]), nn.Linear),
    }
    peft.inject_adapter_in_model(peft.LoraConfig(**config), model)
    adapter = Adapter(config, f"base_model.model.{body}")
    for name in targets:
        layer = model.base_model.get_submodule(name)
        layer.cast_input_dtype_enabled = False
        for part in ("lora_A", "lora_B"):
            _attach(adapter, f"{name}.{part}", getattr(layer, part)["default"].float())
    return adapter


class TrainableGenerator(PretrainedGenerator):
    def __init__(
        self,
        model: Any,
        subwords: Subwords,
        categories: Sequence[str],
        tokenizer: Tokenizer,
        writable: Tensor,
        max_subwords: int,
        shape: AdapterSettings,
        bfloat16: bool,
    ) -> None:
        super().__init__(model, subwords, categories, tokenizer, writable, max_subwords)
        self.bfloat16 = bfloat16 and has_bfloat16(self.device)
        dtype = torch.bfloat16 if self.bfloat16 else torch.float32
        model.set_attn_implementation("eager")  # On short lines its backward pass is far faster.
        self._output = OutputLayer.of(model, writable, dtype)
        layers = dict(linear_layers(model.base_model))
        for module in model.base_model.modules():  # Only products are rounded, as in serving.
            for parameter in module.parameters(recurse=False):
                parameter.data = parameter.to(dtype if module in layers.values() else torch.float32)
        self.adapter = inject(model, shape)
        """All that a checkpoint stores."""
        self.adapter.register_buffer(WRITABLE, (self.columns >= 0).float())
        if subwords.beginning:
            self.adapter.register_buffer(BEGINS_TEXT, torch.ones(1))
            self.adapter.register_load_state_dict_pre_hook(self._keep_stored_prompts)  # type: ignore[no-untyped-call]

    def _keep_stored_prompts(
        self, _adapter: nn.Module, weights: dict[str, Tensor], prefix: str, *_: object
    ) -> None:
        """When an adapter that was trained without the beginning-of-text token loads, omit it."""
        self.set_prompts(bool(weights.setdefault(prefix + BEGINS_TEXT, torch.zeros(1))))

    def states(self, ids: Tensor, cache: Any = None) -> Tensor:
        with fast_products(self.device, self.bfloat16):
            return self.model.base_model(
                input_ids=ids, cache=cache, use_cache=cache is not None
            ).last_hidden_state

    def logits(self, states: Tensor) -> Tensor:
        return self._output(states)


def _attach(root: nn.Module, path: str, module: nn.Module) -> None:
    *parents, last = path.split(".")
    for name in parents:
        if not hasattr(root, name):
            root.add_module(name, nn.Module())
        root = root.get_submodule(name)
    root.add_module(last, module)

"""The generator in use. A process holds each base once, and adapters take turns on it."""

import threading
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from catgan.data.text.tokens import Tokenizer
from catgan.models.generators.pretrained import PretrainedGenerator
from catgan.models.pretrained import base
from catgan.models.pretrained.adapter import WRITABLE, AdapterSettings
from catgan.models.pretrained.linear import Product, fastest, linear_layers, matrix
from catgan.models.pretrained.subwords import Subwords

_ADAPTER: ContextVar[Mapping[str, Callable[[Tensor], Tensor]]] = ContextVar("adapter")
_LOADED: dict[tuple[str, torch.device, Product], "SharedBase"] = {}
_LOADING = threading.Lock()


class _SharedLinear(nn.Module):
    """A layer of the base, as changed by whichever adapter this thread is running."""

    def __init__(self, name: str, layer: Any, product: Product) -> None:
        super().__init__()
        self.name, self.shape = name, tuple(matrix(layer).shape)
        self.product = product(matrix(layer).data, layer.bias)

    def forward(self, x: Tensor) -> Tensor:
        return _ADAPTER.get().get(self.name, self.product)(x)


class SharedBase:
    """All that lies between its products is in float32."""

    def __init__(self, wanted: base.Base, device: torch.device, product: Product) -> None:
        model, tokenizer, self.identity = base.load(wanted)
        self.model, self.subwords, self.product = model.to(device), Subwords(tokenizer), product
        head, body = model.get_output_embeddings(), model.base_model
        self.head = product(head.weight.data, head.bias)
        self.layers = {name: _SharedLinear(name, old, product) for name, old in linear_layers(body)}
        for name, layer in self.layers.items():
            body.set_submodule(name, layer)
        model.float()


def shared_base(wanted: base.Base, device: torch.device) -> SharedBase:
    key = (str(wanted.fetch()), device, fastest(device))
    with _LOADING:
        if key not in _LOADED:
            _LOADED[key] = SharedBase(replace(wanted, fingerprint=None), *key[1:])
    wanted.check(_LOADED[key].identity)
    return _LOADED[key]


class ServedGenerator(PretrainedGenerator):
    def __init__(
        self,
        shared: SharedBase,
        weights: Mapping[str, Tensor],
        shape: AdapterSettings,
        categories: Sequence[str],
        tokenizer: Tokenizer,
        max_subwords: int,
    ) -> None:
        """Weights that are not an adapter for this base raise `KeyError` or `ValueError`."""
        if len(weights[WRITABLE]) != shared.subwords.tokenizer.get_vocab_size():
            raise ValueError("its list of tokens has the wrong length")
        writable = weights[WRITABLE].nonzero()[:, 0]
        super().__init__(
            shared.model, shared.subwords, categories, tokenizer, writable, max_subwords
        )
        self.precision, self._layers = shared.product.precision, {}
        for name in {key.rsplit(".", 2)[0] for key in weights if key != WRITABLE}:
            a, b = (weights[f"{name}.lora_{part}.weight"].to(self.device).float() for part in "AB")
            outputs, inputs = shared.layers[name].shape
            if (a.shape, b.shape) != ((shape.rank, inputs), (outputs, shape.rank)):
                raise ValueError(f"{name} has the wrong shape")
            b *= shape.alpha / shape.rank
            self._layers[name] = shared.layers[name].product.adapted(a, b)
        head = self.model.get_output_embeddings()
        self._head, self._cut = shared.head, 2 * len(writable) < len(head.weight)
        if self._cut:
            bias = None if head.bias is None else head.bias[writable]
            self._head = shared.product(head.weight[writable], bias)

    @torch.inference_mode()
    def states(self, ids: Tensor, cache: Any = None) -> Tensor:
        before = _ADAPTER.set(self._layers)
        try:
            return self.model.base_model(
                input_ids=ids, cache=cache, use_cache=cache is not None
            ).last_hidden_state
        finally:
            _ADAPTER.reset(before)

    def logits(self, states: Tensor) -> Tensor:
        logits = self._head(states.contiguous())
        return logits if self._cut else logits[:, self.writable]

"""Running trained adapters. A process holds each base once, and all its adapters share it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from catgan.data.text.tokens import Tokenizer
from catgan.models.generators.pretrained import PretrainedGenerator
from catgan.models.pretrained import base, llama
from catgan.models.pretrained.adapter import BEGINS_TEXT, WRITABLE, AdapterSettings, LoraSettings
from catgan.models.pretrained.linear import Product, fastest, linear_layers, matrix
from catgan.models.pretrained.output_layer import OutputLayer, capped
from catgan.models.pretrained.subwords import Subwords

Layers = Mapping[str, Callable[[Tensor], Tensor]]
"""By name, the products that an adapter has changed."""
Shared = TypeVar("Shared", bound="SharedModel")
_ADAPTER: ContextVar[Layers] = ContextVar("adapter")
_LOADED: dict[tuple[type, str, torch.device, Product], Any] = {}


class _SharedLinear(nn.Module):
    """Layers of the base that have one input, as changed by the adapter that this thread runs.

    Their outputs come side by side.
    """

    weight = None
    """T5 looks at it, to learn what precision the layer wants."""

    def __init__(self, layers: Mapping[str, Any], product: Product) -> None:
        super().__init__()
        self.name = "+".join(layers)
        self.shapes = {name: tuple(matrix(layer).shape) for name, layer in layers.items()}
        weights = [matrix(layer) for layer in layers.values()]
        biases = [layer.bias for layer in layers.values() if layer.bias is not None]
        weight = torch.cat(weights) if len(weights) > 1 else weights[0].data
        self.product = product(weight, torch.cat(biases) if biases else None)

    def forward(self, x: Tensor) -> Tensor:
        return _ADAPTER.get().get(self.name, self.product)(x)


class SharedModel:
    """A base whose linear layers any adapter can change. Its other layers work in float32."""

    kind = base.CAUSAL

    def __init__(self, wanted: base.Base, device: torch.device, product: Product) -> None:
        model, self.tokenizer, self.identity = base.load(wanted, self.kind, float32=True)
        self.model, self.product, body = model.to(device), product, model.base_model
        self.layers: dict[str, _SharedLinear] = {}
        names = {layer: name for name, layer in linear_layers(body)}

        def shared(*layers: nn.Module) -> nn.Module:
            joined = _SharedLinear({names.pop(layer): layer for layer in layers}, product)
            self.layers[joined.name] = joined
            return joined

        if llama.fits(model.config):
            for index, block in enumerate(body.layers):
                body.layers[index] = llama.Block(block, shared)
        for layer, name in list(names.items()):
            body.set_submodule(name, shared(layer))

    def adapted(self, weights: Mapping[str, Tensor], shape: LoraSettings) -> Layers:
        """The products of the layers that an adapter's weights change.

        Weights that are not an adapter for this base raise `KeyError` or `ValueError`.
        """
        products, device = {}, self.model.device
        changed = {key.rsplit(".", 2)[0] for key in weights if "." in key}
        if unknown := changed.difference(*(layer.shapes for layer in self.layers.values())):
            raise KeyError(min(unknown))

        def factors(name: str, outputs: int, inputs: int) -> tuple[Tensor, Tensor]:
            if name not in changed:
                return torch.empty(0, inputs), torch.empty(outputs, 0)
            a, b = (weights[f"{name}.lora_{part}.weight"].cpu().float() for part in "AB")
            if (a.shape, b.shape) != ((shape.rank, inputs), (outputs, shape.rank)):
                raise ValueError(f"{name} has the wrong shape")
            return a, b * (shape.alpha / shape.rank)

        for layer in self.layers.values():
            if changed.intersection(layer.shapes):
                a, b = zip(*(factors(n, *size) for n, size in layer.shapes.items()), strict=True)
                joined = torch.cat(a).to(device), torch.block_diag(*b).to(device)
                products[layer.name] = layer.product.adapted(*joined)
        return products


class SharedBase(SharedModel):
    """A causal language model."""

    def __init__(self, wanted: base.Base, device: torch.device, product: Product) -> None:
        super().__init__(wanted, device, product)
        self.subwords, output = Subwords(self.tokenizer), OutputLayer.of(self.model)
        self.head, self.cap = product(output.weight, output.bias), output.cap
        """The logits of the whole vocabulary are `capped(head(states), cap)`."""


def load_once(kind: type[Shared], wanted: base.Base, device: torch.device) -> Shared:
    """The process's one copy of a base, which is downloaded and loaded on the first call."""
    product = fastest(device)
    key = (kind, str(wanted.ensure_present()), device, product)
    if key not in _LOADED:
        with base.LOADING:
            if key not in _LOADED:
                _LOADED[key] = kind(replace(wanted, fingerprint=None), device, product)
    wanted.check(_LOADED[key].identity)
    return _LOADED[key]


def shared_base(wanted: base.Base, device: torch.device) -> SharedBase:
    return load_once(SharedBase, wanted, device)


@contextmanager
def running(layers: Layers) -> Iterator[None]:
    """In this context, a shared base runs with an adapter's `layers`, for this thread only."""
    before = _ADAPTER.set(layers)
    try:
        yield
    finally:
        _ADAPTER.reset(before)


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
        model, subwords = shared.model, shared.subwords
        if len(weights[WRITABLE]) != subwords.tokenizer.get_vocab_size():
            raise ValueError("its list of tokens has the wrong length")
        writable = weights[WRITABLE].nonzero()[:, 0]
        super().__init__(model, subwords, categories, tokenizer, writable, max_subwords)
        self.set_prompts(bool(weights.get(BEGINS_TEXT, False)))
        self.precision, self._layers = shared.product.precision, shared.adapted(weights, shape)
        self._head, self._cap = shared.head, shared.cap
        # An output layer for the writable tokens alone is worth its memory if they are few.
        self._has_own_head = 2 * len(writable) < len(self.model.get_output_embeddings().weight)
        if self._has_own_head:
            output = OutputLayer.of(self.model, writable)
            self._head = shared.product(output.weight, output.bias)

    @torch.inference_mode()
    def states(self, ids: Tensor, cache: Any = None) -> Tensor:
        with running(self._layers):
            return self.model.base_model(
                input_ids=ids, cache=cache, use_cache=cache is not None
            ).last_hidden_state

    def logits(self, states: Tensor) -> Tensor:
        logits = self._head(states.contiguous())
        return capped(logits if self._has_own_head else logits[:, self.writable], self._cap)

"""CatGAN's CNN discriminator, with RelGAN's multiple representations."""

from collections.abc import Callable
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import PAD
from catgan.models.discriminators import narrow_filters
from catgan.settings import Count, Share, settings


@settings
class DiscriminatorSettings:
    representations: Count = 1
    representation_size: Count = 128
    """The embedding is cut into `representations` slices of this size, each read separately."""
    widths: Annotated[tuple[Count, ...], Field(min_length=1)] = (2, 3, 4, 5)
    filters: Count = 96
    hidden: Count = 100
    dropout: Share = 0.25
    tied_highway: bool = False
    """The highway's gate and transform are one matrix, as in the authors' implementation."""
    told_category: bool = True
    """Departure: the logit has a term for how well the sentence fits its category."""


class Discriminator(nn.Module):
    def __init__(self, settings: DiscriminatorSettings, vocabulary: int, categories: int) -> None:
        super().__init__()
        self.settings = settings
        features = settings.filters * len(settings.widths)
        self.words = nn.Embedding(
            vocabulary, settings.representations * settings.representation_size
        )
        self.filters = nn.ModuleList(
            nn.Linear(width * settings.representation_size, settings.filters)
            for width in settings.widths
        )
        self.gate = nn.Linear(features, features)
        self.transform = None if settings.tied_highway else nn.Linear(features, features)
        self.hidden = nn.Linear(features, settings.hidden)
        self.output = nn.Linear(settings.hidden, 1)
        self.categories = (
            nn.Embedding(categories, settings.hidden) if settings.told_category else None
        )
        for table in (self.words, self.categories):
            if table is not None:
                nn.init.normal_(table.weight, std=0.1)

    def embed(self, ids: Tensor, soft: Tensor | None = None) -> Tensor:
        """Look tokens up. Rows of `soft`, if given, stand in for the tokens `ids[ids != PAD]`."""
        embedded: Tensor = self.words(ids)
        if soft is None:
            return embedded
        return embedded.index_put((ids != PAD,), (soft @ self.words.weight).to(embedded.dtype))

    def forward(self, embedded: Tensor, categories: Tensor) -> Tensor:
        """Logits of being real: (sentences, representations)."""
        if self.settings.representation_size > 1 or embedded.device.type != "cpu":
            return self.plain(embedded, categories)
        return self._logits(self._pooled(embedded, narrow_filters.maximum), categories)

    def plain(self, embedded: Tensor, categories: Tensor) -> Tensor:
        """`forward`, holding every filter's response at every place."""
        return self._logits(self._pooled(embedded, lambda f, x: f(x).amax(1)), categories)

    def _pooled(self, embedded: Tensor, maximum: Callable[[Any, Tensor], Tensor]) -> Tensor:
        settings = self.settings
        embedded = F.pad(embedded, (0, 0, 0, max(0, max(settings.widths) - embedded.shape[1])))
        slices = embedded.unflatten(2, (settings.representations, -1)).transpose(1, 2).flatten(0, 1)
        pooled = [
            maximum(layer, slices.unfold(1, width, 1).transpose(2, 3).flatten(2))
            for width, layer in zip(settings.widths, self.filters, strict=True)
        ]
        return torch.cat(pooled, 1).relu_()

    def _logits(self, features: Tensor, categories: Tensor) -> Tensor:
        settings, count = self.settings, len(categories)
        gate = self.gate(features)
        transformed = gate if self.transform is None else self.transform(features)
        features = features.lerp(
            transformed.relu().type_as(features), gate.sigmoid().type_as(features)
        )
        hidden = self.hidden(F.dropout(features, settings.dropout, self.training))
        hidden = hidden.view(count, settings.representations, -1)
        logits: Tensor = self.output(hidden)[..., 0].float()
        if self.categories is not None:
            logits = logits + (hidden * self.categories(categories)[:, None]).sum(2)
        return logits

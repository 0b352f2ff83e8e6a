"""SeqGAN's CNN: the discriminator, ranker or classifier of every policy-gradient method."""

from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import PAD
from catgan.settings import Count, Share, settings

Counts = Annotated[tuple[Count, ...], Field(min_length=1)]


@settings
class CNNSettings:
    embedding: Count = 64
    widths: Counts = (2, 3, 4, 5)
    filters: Counts = (64,)
    """For each width. The last number also serves any further widths."""
    dropout: Share = 0.25


class TextCNN(nn.Module):
    """Convolutions, the maximum over time, a highway layer, and a linear one if it has `outputs`.

    A window ends on a token and never on padding, so a prefix's features are a running maximum.
    """

    def __init__(self, settings: CNNSettings, vocabulary: int, outputs: int) -> None:
        super().__init__()
        self.settings = settings
        counts = [
            settings.filters[min(index, len(settings.filters) - 1)]
            for index in range(len(settings.widths))
        ]
        self.size, self.widest = sum(counts), max(settings.widths)
        self.embedding = nn.Embedding(vocabulary, settings.embedding, padding_idx=PAD)
        self.embedding.weight.data.mul_(0.1)
        self.filters = nn.ModuleList(
            nn.Linear(width * settings.embedding, count)
            for width, count in zip(settings.widths, counts, strict=True)
        )
        self.gate, self.transform = (nn.Linear(self.size, self.size) for _ in range(2))
        self.output = nn.Linear(self.size, outputs) if outputs else nn.Identity()

    @torch.no_grad()
    def start_from(self, vectors: Tensor) -> None:
        """Make the embedding the principal components of a generator's word vectors."""
        vectors = vectors - vectors.mean(0)
        axes = torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -self.settings.embedding :]
        components = vectors @ axes
        self.embedding.weight[PAD + 1 :, : axes.shape[1]] = components[PAD + 1 :]

    def responses(self, windows: Tensor) -> Tensor:
        """Every filter's response to windows of `widest` tokens. Narrower ones read the end."""
        return self._filtered(self.embedding(windows).flatten(-2))

    def _filtered(self, windows: Tensor) -> Tensor:
        each = [layer(windows[..., -layer.weight.shape[1] :]) for layer in self.filters]  # type: ignore[index]
        return torch.cat(each, -1).relu_()

    def along(self, ids: Tensor, embedded: Tensor | None = None) -> Tensor:
        """(sentences, positions, size): the responses to the window that ends at each token.

        `embedded` stands for the words of a soft sentence.
        """
        if embedded is None:
            windows = F.pad(ids, (self.widest - 1, 0), value=PAD).unfold(1, self.widest, 1)
            return self.responses(windows) * (ids != PAD)[..., None]
        windows = F.pad(embedded, (0, 0, self.widest - 1, 0)).unfold(1, self.widest, 1)
        return self._filtered(windows.transpose(2, 3).flatten(2)) * (ids != PAD)[..., None]

    def forward(self, ids: Tensor, embedded: Tensor | None = None) -> Tensor:
        pooled = self.along(ids, embedded).amax(1)
        mixed = pooled.lerp(self.transform(pooled).relu(), self.gate(pooled).sigmoid())
        return self.output(F.dropout(mixed, self.settings.dropout, self.training)).float()

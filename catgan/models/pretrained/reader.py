"""A frozen pretrained text encoder, whose features a discriminator or a classifier learns from."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from catgan.device import has_bfloat16
from catgan.models.pretrained import base
from catgan.models.pretrained.subwords import batches_by_length

_BATCH_SIZE, _MAX_TOKENS = 32, 128


class TextEncoder:
    def __init__(
        self, name: str, device: torch.device, depth: int = 0, bfloat16: bool = False
    ) -> None:
        """`name` may be a causal language model. A `depth` keeps only that many blocks."""
        model, self.tokenizer, self.identity = base.load(base.Base.named(name), base.ENCODER)
        if depth:
            del base.blocks(model)[depth:]
        dtype = torch.bfloat16 if bfloat16 and has_bfloat16(device) else torch.float32
        self.model, self.device = model.to(device, dtype), device
        self.tokenizer.enable_truncation(_MAX_TOKENS)
        self.size: int = 2 * model.config.hidden_size
        # A causal model uses its first token as an attention sink, so a line break goes first.
        self._opening = "" if self.tokenizer.encode("").ids else "\n"

    def _pooled(self, embedded: Tensor, mask: Tensor) -> Tensor:
        inputs = {"inputs_embeds": embedded, "attention_mask": mask.long(), "use_cache": False}
        layers = self.model(**inputs, output_hidden_states=True).hidden_states
        states, first = torch.cat([layers[len(layers) * 3 // 4], layers[-1]], 2), len(self._opening)
        mask = mask[:, first:, None]
        return (states[:, first:].float() * mask).sum(1) / mask.sum(1).clamp(min=1)

    def _embedded(self, encodings: Sequence[Any]) -> tuple[Tensor, Tensor]:
        ids = pad_sequence([torch.tensor(row.ids) for row in encodings], True, -1).to(self.device)
        return self.model.get_input_embeddings()(ids.clamp(min=0)), ids >= 0

    @torch.no_grad()
    def features(self, texts: Sequence[str]) -> Tensor:
        """Each text's mean state three quarters of the way up, and at the last layer."""
        encodings = self.tokenizer.encode_batch_fast([self._opening + text for text in texts])
        features = torch.zeros(len(texts), self.size, device=self.device)
        for rows in batches_by_length(encodings, _BATCH_SIZE):
            features[rows] = self._pooled(*self._embedded([encodings[row] for row in rows]))
        return features

    def meanings(self, texts: Sequence[str]) -> Tensor:
        """The usual sentence embeddings: the last layer's means, of length one."""
        return F.normalize(self.features(texts)[:, self.size // 2 :])

    def table(self, spellings: Sequence[str]) -> Tensor:
        """For each of another model's tokens, the mean embedding of the pieces that spell it."""
        rows = [row.ids for row in self.tokenizer.encode_batch_fast(list(spellings), False, False)]
        ids = torch.tensor([index for row in rows for index in row], device=self.device)
        starts = torch.tensor([0, *accumulate(map(len, rows))][:-1], device=self.device)
        return F.embedding_bag(ids, self.model.get_input_embeddings().weight, starts)

    def slopes(self, lines: Sequence[Sequence[str]], directions: Tensor) -> tuple[Tensor, Tensor]:
        """The features of `lines`, each a list of another model's tokens, and a gradient for each
        token: that of features · direction with respect to the token's row of `table`.
        """
        encodings = self.tokenizer.encode_batch(["".join([self._opening, *line]) for line in lines])
        features, slopes = torch.zeros_like(directions), [torch.empty(0)] * len(lines)
        for rows in batches_by_length(encodings, _BATCH_SIZE):
            embedded, mask = self._embedded([encodings[row] for row in rows])
            pooled = self._pooled(embedded.requires_grad_(), mask)
            (gradients,) = torch.autograd.grad(pooled, embedded, directions[rows])
            features[rows] = pooled.detach()
            for row, gradient in zip(rows, gradients, strict=True):
                edges = torch.tensor([*accumulate(map(len, [self._opening, *lines[row]]))])[:, None]
                starts, ends = torch.tensor(encodings[row].offsets).T
                shared = (edges[1:].minimum(ends) - edges[:-1].maximum(starts)).clamp(min=0)
                shares = (shared / (ends - starts).clamp(min=1)).to(self.device)
                slopes[row] = shares @ gradient[: len(starts)].float()
        return features, torch.cat(slopes)

"""A base with an adapter, as training and serving both see it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from catgan.data.corpus import Split, labels, sentences
from catgan.data.text.tokens import Tokenizer
from catgan.models.pretrained.subwords import Subwords, as_written, batches_by_length, by_word

ARCHITECTURE = "pretrained"
_SCORED_AT_ONCE = 16


class PretrainedGenerator(ABC):
    """The generator's logits have a column for each of the base's tokens in `writable`."""

    def __init__(
        self,
        model: Any,
        subwords: Subwords,
        categories: Sequence[str],
        tokenizer: Tokenizer,
        writable: Tensor,
        max_subwords: int,
    ) -> None:
        self.model, self.subwords, self.tokenizer = model, subwords, tokenizer
        self.device: torch.device = model.device
        self.categories = categories
        self.set_prompts(begins_text=True)
        self.writable, self.max_subwords = writable, max_subwords
        self.columns = torch.full((subwords.tokenizer.get_vocab_size(),), -1)
        self.columns[writable] = torch.arange(len(writable))
        self.end = int(self.columns[subwords.end])

    def set_prompts(self, begins_text: bool) -> None:
        """Set each category's prompt, with or without the base's beginning-of-text token."""
        self.prompts = torch.tensor(self.subwords.prompts(self.categories, begins_text))

    @abstractmethod
    def states(self, ids: Tensor, cache: Any = None) -> Tensor:
        """The last layer's state after each token. A key-value cache is read and extended."""

    @abstractmethod
    def logits(self, states: Tensor) -> Tensor:
        """The next token's logits in float32, with the shape (states, columns)."""

    @cached_property
    def spellings(self) -> list[str]:
        """The text of each column's token, with any space before it."""
        return self.subwords.alone(self.writable.tolist())

    @cached_property
    def blank(self) -> Tensor:
        """Which columns are white space, the end mark included."""
        return torch.tensor([not token.strip() for token in self.spellings])

    @cached_property
    def continuing(self) -> Tensor:
        """Which columns would lengthen the word before them."""
        return torch.tensor([token[:1].isalnum() for token in self.spellings])

    def nats(self, categories: Tensor, rows: Sequence[Sequence[int]]) -> Tensor:
        """-log p of each row's tokens and its end, all rows joined. An unwritable token has 0."""
        ids = pad_sequence([torch.tensor([*row, self.subwords.end]) for row in rows], True)
        real = torch.arange(ids.shape[1]) <= torch.tensor([len(row) for row in rows])[:, None]
        line = torch.cat([self.prompts[categories.cpu()], ids[:, :-1]], 1)
        states = self.states(line.to(self.device))[:, -ids.shape[1] :][real]
        targets = self.columns[ids[real]].to(self.device)
        return torch.nn.functional.cross_entropy(
            self.logits(states), targets, ignore_index=-1, reduction="none"
        )

    @torch.no_grad()
    def sentence_nll(self, text: Split, limit: int) -> list[tuple[Tensor, Tensor]]:
        """`TextGenerator.score`, by the corpus's words, for a fixed sample of `limit` sentences.

        A word that needs an unwritable token is left out, as a small model's unknown words are.
        """
        per_category = max(limit // len(text), 2)
        text = {
            name: Random(0).sample(rows, min(per_category, len(rows)))
            for name, rows in text.items()
        }
        rows = self.subwords.encode(as_written(row, self.tokenizer) for row in sentences(text))
        categories = torch.tensor(labels(text))
        nats, words = torch.zeros(len(rows)), torch.zeros(len(rows), dtype=torch.long)
        for batch in batches_by_length(rows, _SCORED_AT_ONCE):
            batch_rows = [rows[index] for index in batch]
            lengths = [len(row) + 1 for row in batch_rows]
            nats_by_row = self.nats(categories[batch], batch_rows).cpu().split(lengths)
            for index, row, token_nats in zip(batch, batch_rows, nats_by_row, strict=True):
                spelled = self.subwords.spell(row)
                known = (self.columns[row] >= 0).tolist()
                groups = by_word(spelled, self.tokenizer.spans("".join(spelled)))
                groups = [group for group in groups if all(known[i] for i in group)]
                nats[index] = token_nats[[*(i for group in groups for i in group), -1]].sum()
                words[index] = len(groups) + 1
        return [(nats[categories == c], words[categories == c]) for c in range(len(text))]

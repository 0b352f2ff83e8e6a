"""Real sentences for a discriminator: as many of each category, one category after another."""

import torch
from torch import Tensor

from catgan.data.batches import Encoded
from catgan.data.vocabulary import PAD, UNKNOWN
from catgan.methods.base import Task
from catgan.seeds import derive


def new_seed() -> int:
    return derive(int(torch.randint(2**62, ())))


class RealText:
    """Random batches of training or validation sentences, all of one width."""

    def __init__(self, task: Task) -> None:
        self.task, self.max_length = task, task.corpus.max_length
        self.k = len(task.corpus.categories)
        """The number of categories, as in the paper."""
        self._train, self._valid = self._by_category(task.train), self._by_category(task.valid)

    def _by_category(self, text: Encoded) -> list[Tensor]:
        """Departure: sentences with an unknown word are left out, as it would give them away."""
        width = self.max_length + 1
        ids = torch.nn.functional.pad(text.ids, (0, width - text.ids.shape[1]), value=PAD)
        usable = (text.lengths <= width) & (ids != UNKNOWN).all(1)
        groups = (text.categories == category for category in range(self.k))
        return [ids[rows & usable] if (rows & usable).any() else ids[rows] for rows in groups]

    def categories(self, count: int) -> Tensor:
        """The category of each row of a batch that has `count` sentences of each."""
        return torch.arange(self.k, device=self.task.device).repeat_interleave(count)

    def real(self, count: int, held_out: bool = False) -> Tensor:
        """`count` sentences of each category, drawn with replacement."""
        pools = self._valid if held_out else self._train
        return torch.cat([pool[torch.randint(len(pool), (count,))] for pool in pools])

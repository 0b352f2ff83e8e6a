"""The ceiling on a puzzle: the same encoder and decoder, shown each sentence with its answer."""

from random import Random

import torch
from torch import Tensor

from catgan.data.batches import Encoded, pad
from catgan.data.puzzles import Puzzle
from catgan.errors import CatGANError
from catgan.methods import autoencoder
from catgan.methods.autoencoder import Reconstruction, ReconstructionSettings
from catgan.methods.base import Plan, Task
from catgan.models.autoencoder import Autoencoder


class Translation(Reconstruction):
    name = "translation"
    pretraining = False

    def __init__(self, task: Task, settings: ReconstructionSettings, puzzle: Puzzle) -> None:
        network = autoencoder.built(Autoencoder, task, settings)
        super().__init__(network, task, settings, settings.reconstruction)
        self.puzzle, self.keeps = puzzle, "last"

    def pairs(self, batch: Encoded) -> tuple[Tensor, Encoded]:
        """The batch's plain sentences, scrambled and as they are."""
        vocabulary, plain = self.task.vocabulary, batch[batch.categories == 0]
        rng = Random(int(torch.randint(2**62, ())))
        rows = (self.puzzle.scramble(vocabulary.decode(row), rng) for row in plain.ids.tolist())
        return pad(list(map(vocabulary.encode, rows))).to(batch.ids.device), plain

    def loss(self, batch: Encoded) -> Tensor:
        if batch.categories.all():
            return self.autoencoder.word_bias.sum() * 0
        scrambled, plain = self.pairs(batch)
        with self.fast():
            return self.written(self.autoencoder.encode(scrambled, 1 - plain.categories), plain)[0]


def plan(task: Task, settings: ReconstructionSettings) -> Plan:
    if not task.corpus.puzzle:
        raise CatGANError("The method parallel needs pairs, which only cipher: and shuffle: have.")
    return Translation(task, settings, task.corpus.puzzle).alone()


METHOD = autoencoder.transfer_method(dict(autoencoder.METHOD.presets), plan)

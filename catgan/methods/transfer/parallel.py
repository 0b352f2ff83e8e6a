"""A puzzle's upper bound: the same encoder and decoder, shown each sentence with its answer."""

from random import Random

import torch
from torch import Tensor

from catgan.data.batches import Encoded, pad
from catgan.errors import CatGANError
from catgan.methods.base import Method, Task
from catgan.methods.common.supervised import only_phase
from catgan.methods.transfer import autoencoder
from catgan.methods.transfer.autoencoder import Reconstruction, ReconstructionSettings
from catgan.models.rewriters.autoencoder import Autoencoder


class Translation(Reconstruction):
    """The autoencoder learns to write each scrambled sentence as plain text."""

    name = "translation"
    pretraining = False

    def __init__(self, task: Task, settings: ReconstructionSettings) -> None:
        if not (puzzle := task.corpus.puzzle):
            raise CatGANError(
                "The method parallel needs pairs, which only cipher: and shuffle: have."
            )
        network = autoencoder.new_network(Autoencoder, task, settings)
        super().__init__(network, task, settings, settings.reconstruction)
        self.puzzle, self.keeps = puzzle, "last"
        self.inverse = {code: word for word, code in puzzle.key.items()}

    def answers(self, batch: Encoded) -> list[list[str]]:
        """The batch as plain text. Shuffled sentences are left out, as their order is lost."""
        if not self.inverse:
            batch = batch[batch.categories == 0]
        rows = map(self.task.vocabulary.decode, batch.ids.tolist())
        return [[self.inverse.get(word, word) for word in row] for row in rows]

    def pairs(self, batch: Encoded) -> tuple[Tensor, Encoded]:
        """The batch's sentences, scrambled and plain."""
        rng, answers = Random(int(torch.randint(2**62, ()))), self.answers(batch)
        scrambled, plain = (
            pad(list(map(self.task.vocabulary.encode, rows))).to(batch.ids.device)
            for rows in ([self.puzzle.scramble(row, rng) for row in answers], answers)
        )
        return scrambled, Encoded(plain, torch.zeros_like(plain[:, 0]))

    def loss(self, batch: Encoded) -> Tensor:
        if batch.categories.all() and not self.inverse:
            return self.network.word_bias.sum() * 0
        scrambled, plain = self.pairs(batch)
        with self.fast():
            z = self.network.encode(scrambled, 1 - plain.categories)
            return self.decoder_loss(z, plain)[0]


METHOD = Method("autoencoder", autoencoder.PRESETS, only_phase(Translation))

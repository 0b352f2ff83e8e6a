"""One sentence through a cross-aligned autoencoder and its two discriminators."""

from functools import partial
from typing import NamedTuple

import torch

from catgan.data.batches import pad
from catgan.data.text.user_text import split_parts
from catgan.errors import CatGANError
from catgan.models.discriminators.states import state_critics
from catgan.models.transfer_model import AutoencoderModel
from catgan.storage.checkpoint import DISCRIMINATOR, Checkpoint, load_network


class Passage(NamedTuple):
    """One sentence, encoded and then decoded in each style."""

    tokens: list[str]
    """As the encoder reads them."""
    content: list[float]
    decodings: list[list[str]]
    """One for each style."""
    scores: list[list[float]]
    """For each decoding, each discriminator's belief that it is real text of its own style."""


class CrossAlignmentTrace:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.model, self.manifest = AutoencoderModel(checkpoint, "cpu"), checkpoint.manifest
        shape = [self.manifest.settings[name] for name in ("through_output", "widest", "filters")]
        build = partial(state_critics, self.model.network, *shape)
        self.critics = load_network(checkpoint, build, "cpu", DISCRIMINATOR)

    @torch.no_grad()
    def passage(self, text: str, style: str) -> Passage:
        """The discriminators read the decoder's states as it writes each decoding."""
        model, network, limit = self.model, self.model.network, self.manifest.max_length
        parts = split_parts(text, self.manifest.tokenizer, limit)
        if len(parts) != 1:
            raise CatGANError(f"Type one sentence of at most {limit} words and marks.")
        read, styles = model.encoded(parts[0]), torch.arange(2)
        z = model.content([read], [model.style(style)]).expand(2, -1)
        decodings = list(map(model.vocabulary.decode, network.decode(z, styles, limit).tolist()))
        ids = pad([model.vocabulary.encode(tokens) for tokens in decodings], limit + 1)
        states = network.teacher_forced(network.first_state(z, styles), ids)
        through_output = self.manifest.settings["through_output"]
        words = torch.arange(len(model.vocabulary)) if through_output else None
        inputs = network.critic_input(states, ids, styles, words)
        scores = torch.stack([critic(inputs) for critic in self.critics], 1).sigmoid()
        tokens = [model.vocabulary.tokens[index] for index in read]
        return Passage(tokens, z[0].tolist(), decodings, scores.tolist())

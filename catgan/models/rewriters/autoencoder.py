"""Shen et al.'s encoder and decoder. Each is a GRU whose first state carries a style vector."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import END, PAD, START, UNKNOWN
from catgan.models.decoding.beam_search import beam_search, reverse
from catgan.models.generators.output_loss import without_marks
from catgan.settings import Count, Share, settings

_BARRED_PENALTY = 30
"""This is taken off the logit of a word that `own_words` bars."""


@settings
class AutoencoderSettings:
    embedding: Count = 128
    style: Count = 64
    content: Count = 256
    tied_output: bool = True
    dropout: Share = 0.1
    beam: Count = 8
    own_words: bool = False
    """Departure: in each style, the decoder can write only words that this style's text has."""


class Relaxation(NamedTuple):
    """How the decoder chooses the soft word that it is fed next: softmax((o + g) / γ)."""

    words: Tensor
    """The softmax is over these words."""
    noise: Tensor
    """g: (sentences + steps, words). Sentence i meets row i + t at step t, so no row twice."""
    gamma: float
    hard: bool = False
    """The word is one-hot, and only its gradient is the softmax's."""


class Autoencoder(nn.Module):
    foreign: Tensor
    """(vocabulary, styles): 1 where `own_words` bars a word."""

    def __init__(self, settings: AutoencoderSettings, vocabulary: int) -> None:
        super().__init__()
        self.settings = settings
        self.size = settings.style + settings.content
        self.words = nn.Embedding(vocabulary, settings.embedding)
        self.encoder_styles = nn.Embedding(2, settings.style)
        self.decoder_styles = nn.Embedding(2, settings.style)
        self.encoder = nn.GRU(settings.embedding, self.size, batch_first=True)
        self.decoder = nn.GRU(settings.embedding, self.size, batch_first=True)
        outputs = settings.embedding if settings.tied_output else vocabulary
        self.readout = nn.Linear(self.size, outputs, bias=settings.tied_output)
        self.word_bias = nn.Parameter(torch.zeros(vocabulary))
        self.register_buffer("foreign", torch.zeros(vocabulary, 2), persistent=settings.own_words)
        nn.init.normal_(self.words.weight, std=0.2)
        for table in (self.encoder_styles, self.decoder_styles):
            nn.init.normal_(table.weight, std=0.5)
        for gru in (self.encoder, self.decoder):
            # The update gates start by keeping the state, so that z lasts a whole sentence.
            nn.init.uniform_(gru.get_parameter("bias_hh_l0")[self.size : 2 * self.size], 0, 3)

    def _drop(self, values: Tensor) -> Tensor:
        return F.dropout(values, self.settings.dropout, self.training)

    def read(self, ids: Tensor, styles: Tensor, embedded: Tensor | None = None) -> Tensor:
        """The non-style part of the state after reading a sentence backwards."""
        lengths = (ids != PAD).sum(1)
        first = F.pad(self.encoder_styles(styles), (0, self.settings.content))
        fed = self.words(reverse(ids, lengths)) if embedded is None else reverse(embedded, lengths)
        states, _ = self.encoder(self._drop(fed), first[None])
        return states[torch.arange(len(ids)), lengths - 1, self.settings.style :].float()

    def encode(self, ids: Tensor, styles: Tensor) -> Tensor:
        """The content z."""
        return self.read(ids, styles)

    def first_state(self, z: Tensor, styles: Tensor) -> Tensor:
        return torch.cat([self.decoder_styles(styles), z], 1)

    def _features(self, states: Tensor, styles: Tensor) -> Tensor:
        """The output layer's input. With `own_words`, two more columns bar each style's words."""
        states = self._drop(states)
        features = self.readout(states) if self.settings.tied_output else states
        if not self.settings.own_words:
            return features
        barring = -_BARRED_PENALTY * F.one_hot(styles.expand(states.shape[:-1]), 2)
        return torch.cat([features, barring.to(features.dtype)], -1)

    def output_layer(self, states: Tensor, styles: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The arguments of `F.linear` that give logits. `styles` are those being written in."""
        weight = self.words.weight if self.settings.tied_output else self.readout.weight
        if self.settings.own_words:
            weight = torch.cat([weight, self.foreign], 1)
        return self._features(states, styles), weight, without_marks(self.word_bias)

    def teacher_forced(self, first: Tensor, ids: Tensor) -> Tensor:
        """The first state, then the state that predicts each of `ids`: (rows, 1 + width, size)."""
        previous = F.pad(ids[:, :-1], (1, 0), value=START)
        states, _ = self.decoder(self._drop(self.words(previous)), first[None])
        return torch.cat([first[:, None], states], 1)

    def free_running(self, first: Tensor, styles: Tensor, width: int, how: Relaxation) -> Tensor:
        """The same states when each step is fed its own soft output."""
        steps = self._states_and_words(first, styles, how)
        return torch.stack([first, *islice(steps, 0, 2 * width - 1, 2)], 1)

    def soft_words(self, first: Tensor, styles: Tensor, width: int, how: Relaxation) -> Tensor:
        """The outputs of `free_running`: (rows, width, words)."""
        steps = self._states_and_words(first, styles, how)
        return torch.stack(list(islice(steps, 1, 2 * width, 2)), 1)

    def _states_and_words(self, state: Tensor, styles: Tensor, how: Relaxation) -> Iterator[Tensor]:
        """Run the decoder on its own output for ever. Each step yields a state, then its output."""
        words, noise, gamma, hard = how
        _, weight, bias = self.output_layer(state[:0], styles[:0])
        weight, bias, embeddings = weight[words], bias[words], self.words(words)
        fed = self.words.weight[START].expand(len(state), -1)
        for position in count():
            state = self.decoder(self._drop(fed)[:, None], state[None])[0][:, 0]
            yield state
            logits = F.linear(self._features(state, styles), weight, bias)
            soft = ((logits + noise[position : position + len(state)]) / gamma).softmax(1)
            if hard:
                chosen = torch.zeros_like(soft).scatter_(1, soft.argmax(1, keepdim=True), 1)
                soft = chosen + (soft - soft.detach())
            yield soft
            fed = soft @ embeddings

    def critic_input(
        self, states: Tensor, ids: Tensor, styles: Tensor, words: Tensor | None
    ) -> Tensor:
        """What cross-alignment's discriminators read: the decoder's states, as far as `ids` go.

        With `words`, each state becomes the mean embedding of the word it predicts among those.
        """
        if words is None:
            return states * F.pad(ids != PAD, (1, 0), value=True)[..., None]
        features, weight, bias = self.output_layer(states[:, 1:], styles[:, None])
        probabilities = F.linear(features, weight[words].detach(), bias[words].detach()).softmax(-1)
        embeddings = self.words.weight[words].detach()
        expected = probabilities @ F.layer_norm(embeddings, embeddings.shape[1:])
        return expected * (ids != PAD)[..., None]

    @torch.no_grad()
    def decode(self, z: Tensor, styles: Tensor, max_length: int, beam: int | None = None) -> Tensor:
        """The likeliest sentence for each content and style, by beam search."""

        def step(tokens: Tensor, carried: Tensor) -> tuple[Tensor, Tensor]:
            states, style = carried[:, :-1].contiguous(), carried[:, -1:]
            states = self.decoder(self.words(tokens)[:, None], states[None])[0][:, 0]
            logits = F.linear(*self.output_layer(states, style[:, 0].long()))
            logits[tokens == START, END] = -1e4
            return logits.log_softmax(1), torch.cat([states, style], 1)

        first = torch.cat([self.first_state(z, styles), styles[:, None]], 1)
        return beam_search(step, first, beam or self.settings.beam, max_length)[0][:, 0]


def add_noise(ids: Tensor, hidden: float, places: int) -> Tensor:
    """Hide a share of the words as unknown, and move each word by at most `places`."""
    words = (ids != PAD) & (ids != END)
    positions = torch.arange(ids.shape[1], device=ids.device)
    jitter = torch.rand(ids.shape, device=ids.device) * (places + 1)
    order = torch.where(words, positions + jitter, positions + places + 1).argsort(1)
    hide = words & (torch.rand(ids.shape, device=ids.device) < hidden)
    return ids.masked_fill(hide, UNKNOWN).gather(1, order)

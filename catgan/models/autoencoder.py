"""Shen et al.'s encoder and decoder. Each is a GRU whose first state carries a style vector."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import END, PAD, START, UNKNOWN
from catgan.models.output_loss import without_marks
from catgan.models.recurrent import beam_search, reverse
from catgan.settings import Count, Share, settings


@settings
class AutoencoderSettings:
    embedding: Count = 128
    style: Count = 64
    content: Count = 256
    tied_output: bool = True
    dropout: Share = 0.1
    beam: Count = 8


class Autoencoder(nn.Module):
    def __init__(self, settings: AutoencoderSettings, vocabulary: int) -> None:
        super().__init__()
        self.settings = s = settings
        self.size = s.style + s.content
        self.words = nn.Embedding(vocabulary, s.embedding)
        self.encoder_styles = nn.Embedding(2, s.style)
        self.decoder_styles = nn.Embedding(2, s.style)
        self.encoder = nn.GRU(s.embedding, self.size, batch_first=True)
        self.decoder = nn.GRU(s.embedding, self.size, batch_first=True)
        outputs = s.embedding if s.tied_output else vocabulary
        self.readout = nn.Linear(self.size, outputs, bias=s.tied_output)
        self.word_bias = nn.Parameter(torch.zeros(vocabulary))
        nn.init.normal_(self.words.weight, std=0.2)
        for table in (self.encoder_styles, self.decoder_styles):
            nn.init.normal_(table.weight, std=0.5)
        for gru in (self.encoder, self.decoder):
            # Update gates start mostly shut, so that z and early words last a whole sentence.
            nn.init.uniform_(gru.get_parameter("bias_hh_l0")[self.size : 2 * self.size], 0, 3)

    def _drop(self, values: Tensor) -> Tensor:
        return F.dropout(values, self.settings.dropout, self.training)

    def encode(self, ids: Tensor, styles: Tensor) -> Tensor:
        """The content z: the non-style part of the state after reading a sentence backwards."""
        lengths = (ids != PAD).sum(1)
        first = F.pad(self.encoder_styles(styles), (0, self.settings.content))
        states, _ = self.encoder(self._drop(self.words(reverse(ids, lengths))), first[None])
        return states[torch.arange(len(ids)), lengths - 1, self.settings.style :].float()

    def first_state(self, z: Tensor, styles: Tensor) -> Tensor:
        return torch.cat([self.decoder_styles(styles), z], 1)

    def _features(self, states: Tensor) -> Tensor:
        states = self._drop(states)
        return self.readout(states) if self.settings.tied_output else states

    def output_layer(self, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Its input, weight and bias."""
        weight = self.words.weight if self.settings.tied_output else self.readout.weight
        return self._features(states), weight, without_marks(self.word_bias)

    def teacher_forced(self, first: Tensor, ids: Tensor) -> Tensor:
        """The first state, then the state that predicts each of `ids`: (rows, 1 + width, size)."""
        previous = F.pad(ids[:, :-1], (1, 0), value=START)
        states, _ = self.decoder(self._drop(self.words(previous)), first[None])
        return torch.cat([first[:, None], states], 1)

    def free_running(
        self, first: Tensor, width: int, gamma: float, words: Tensor, noise: Tensor
    ) -> Tensor:
        """The same states when each step is fed its own soft output, softmax((o + g) / γ).

        The softmax is over `words`. `noise` has a column for each, and at least `width` more rows
        than `first`. Row i meets noise row i + t at step t, so never the same noise twice.
        """
        _, weight, bias = self.output_layer(first[:0])
        weight, bias, meanings = weight[words], bias[words], self.words(words)
        states, fed = [first], self.words.weight[START].expand(len(first), -1)
        for position in range(width):
            output, _ = self.decoder(self._drop(fed)[:, None], states[-1][None])
            states.append(output[:, 0])
            if position + 1 < width:
                logits = F.linear(self._features(states[-1]), weight, bias)
                soft = ((logits + noise[position : position + len(first)]) / gamma).softmax(1)
                fed = soft @ meanings
        return torch.stack(states, 1)

    def expected_words(self, states: Tensor, words: Tensor) -> Tensor:
        """The mean embedding of the word that each state predicts, among `words`."""
        features, weight, bias = self.output_layer(states)
        chances = F.linear(features, weight[words].detach(), bias[words].detach()).softmax(-1)
        meanings = self.words.weight[words].detach()
        return chances @ F.layer_norm(meanings, meanings.shape[1:])

    @torch.no_grad()
    def decode(self, z: Tensor, styles: Tensor, max_length: int, beam: int | None = None) -> Tensor:
        """The likeliest sentence for each content and style, by beam search."""

        def step(tokens: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
            states = self.decoder(self.words(tokens)[:, None], states[None])[0][:, 0]
            logits = F.linear(*self.output_layer(states))
            logits[tokens == START, END] = -1e4
            return logits.log_softmax(1), states

        first = self.first_state(z, styles)
        return beam_search(step, first, beam or self.settings.beam, max_length)[0][:, 0]


def add_noise(ids: Tensor, hidden: float, places: int) -> Tensor:
    """Hide a share of the words as unknown, and move each word by at most `places`."""
    words = (ids != PAD) & (ids != END)
    positions = torch.arange(ids.shape[1], device=ids.device)
    jitter = torch.rand(ids.shape, device=ids.device) * (places + 1)
    order = torch.where(words, positions + jitter, positions + places + 1).argsort(1)
    hide = words & (torch.rand(ids.shape, device=ids.device) < hidden)
    return ids.masked_fill(hide, UNKNOWN).gather(1, order)

"""The `edit` model's networks: what finds the style, proposes other words, and ranks them."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from catgan.data.vocabulary import END, PAD, START
from catgan.models.decoding.beam_search import beam_search, reverse
from catgan.models.generators.output_loss import without_marks
from catgan.models.generators.relational_memory import GeneratorSettings, RelationalGenerator
from catgan.settings import Count, Share, settings

GAP = START
"""The id that marks where a span was cut out. The filler's input has no other use for START."""
MAX_FILL = 3
"""The most words that fill a gap."""
ORDERS = 3
"""The longest n-gram that `Markers` reads."""


@settings
class EditorSettings:
    hidden: Count = 192
    words: Count = 2500
    """New words come from this many of the commonest."""
    buckets: Count = 2**19
    """N-grams are hashed into this many weights."""
    dropout: Share = 0.1


class Markers(nn.Module):
    """A logistic regression on 1- to 3-grams. Positive weights point to the second style."""

    weights: Tensor
    leanings: Tensor
    """The log of how much commoner each word is in the second style than in the first."""

    def __init__(self, buckets: int, vocabulary: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(buckets))
        self.register_buffer("leanings", torch.zeros(vocabulary))

    def features(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The bucket of the n-gram at each position, and whether there is one: (rows, width, n)."""
        padded = F.pad(ids, (0, ORDERS - 1), value=PAD)
        code, buckets, present = torch.zeros_like(ids), [], []
        for order in range(ORDERS):
            last = padded[:, order : order + ids.shape[1]]
            code = (code * 1_000_003 + last * 7919 + order + 1) % 2_147_483_647
            buckets.append(code % len(self.weights))
            present.append((last != PAD) & (last != END))
        return torch.stack(buckets, 2), torch.stack(present, 2)

    def forward(self, ids: Tensor) -> Tensor:
        """Each token's share of its sentence's logit. An n-gram's weight is split evenly."""
        buckets, present = self.features(ids)
        weights, shares = self.weights[buckets] * present, torch.zeros(ids.shape, device=ids.device)
        for order in range(ORDERS):
            for shift in range(order + 1):
                shares += F.pad(weights[..., order], (shift, 0))[:, : ids.shape[1]] / (order + 1)
        return shares


class Filler(nn.Module):
    """Reads a sentence both ways. It fills a gap in a given style, and judges a sentence's."""

    def __init__(self, settings: EditorSettings, vocabulary: int, embedding: int) -> None:
        super().__init__()
        self.settings, hidden = settings, settings.hidden
        self.words = nn.Embedding(vocabulary, embedding)
        self.forwards = nn.LSTM(embedding, hidden, batch_first=True)
        self.backwards = nn.LSTM(embedding, hidden, batch_first=True)
        self.verdict = nn.Linear(2 * hidden, 1)
        self.styles = nn.Embedding(2, 32)
        self.context = nn.Linear(2 * hidden + 32, 2 * hidden)
        self.decoder = nn.GRUCell(embedding + hidden, hidden)
        self.readout = nn.Linear(hidden, embedding)
        self.word_bias = nn.Parameter(torch.zeros(min(settings.words, vocabulary)))

    def read(self, ids: Tensor) -> Tensor:
        lengths = (ids != PAD).sum(1)
        embedded = F.dropout(self.words(ids), self.settings.dropout, self.training)
        backwards = reverse(self.backwards(reverse(embedded, lengths))[0], lengths)
        return torch.cat([self.forwards(embedded)[0], backwards], 2)

    def style_logit(self, ids: Tensor) -> Tensor:
        """Each sentence's logit of the second style."""
        pooled = self.read(ids).masked_fill((ids == PAD)[..., None], -1).amax(1)
        return self.verdict(F.dropout(pooled, self.settings.dropout, self.training))[:, 0].float()

    def first_state(self, ids: Tensor, styles: Tensor) -> Tensor:
        """For sentences with one gap each: the gap's context, beside the decoder's state."""
        around = self.read(ids)[ids == GAP]
        return self.context(torch.cat([around, self.styles(styles)], 1)).tanh().float()

    def step(self, tokens: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        context, hidden = states.chunk(2, 1)
        hidden = self.decoder(torch.cat([self.words(tokens), context], 1), hidden).float()
        weight, bias = self.words.weight[: len(self.word_bias)], without_marks(self.word_bias)
        logits = F.linear(self.readout(hidden), weight, bias)
        return logits.float().log_softmax(1), torch.cat([context, hidden], 1)

    def fill_nll(self, ids: Tensor, styles: Tensor, fills: Tensor) -> Tensor:
        """The mean -log p of the true fills. A word too rare to be proposed is not scored."""
        states, tokens = self.first_state(ids, styles), torch.full_like(styles, START)
        total = states.new_zeros(())
        for column in fills.T:
            logprobs, states = self.step(tokens, states)
            scored = (column >= END) & (column < len(self.word_bias))
            total = total - logprobs[scored].gather(1, column[scored, None]).sum()
            tokens = column
        return total / len(ids)

    def fills(self, ids: Tensor, styles: Tensor, beam: int) -> tuple[Tensor, Tensor]:
        return beam_search(self.step, self.first_state(ids, styles), beam, MAX_FILL)


class Editor(nn.Module):
    def __init__(self, settings: EditorSettings, generator: GeneratorSettings, vocabulary: int):
        super().__init__()
        self.generator = RelationalGenerator(generator, vocabulary, 2)
        self.markers = Markers(settings.buckets, vocabulary)
        self.filler = Filler(settings, vocabulary, generator.embedding)

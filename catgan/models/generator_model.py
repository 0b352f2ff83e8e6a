"""The `TextGenerator` of a network that was trained from scratch, word by word."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from catgan.data.batches import Encoded
from catgan.data.corpus import Split
from catgan.data.vocabulary import END, Vocabulary
from catgan.models.decoding.choice import Drawn
from catgan.models.decoding.gumbel_softmax import sentence_noise
from catgan.models.decoding.sampling import draw, draw_categories
from catgan.models.generators.base import GeneratorNetwork
from catgan.models.generators.leakgan import LeakGenerator, LeakSettings
from catgan.models.generators.lstm import LSTMGenerator, LSTMSettings, SeparateLSTMs
from catgan.models.generators.relational_memory import GeneratorSettings, RelationalGenerator
from catgan.models.text_generator import (
    Batch,
    DecodedSentence,
    SamplingOptions,
    SentenceKey,
    TextGenerator,
)
from catgan.storage.checkpoint import Checkpoint, load_network

NETWORKS: dict[str, tuple[type[Any], Callable[[Any, int, int], GeneratorNetwork]]] = {
    "relational-memory": (GeneratorSettings, RelationalGenerator),
    "lstm": (LSTMSettings, LSTMGenerator),
    "separate-lstms": (LSTMSettings, SeparateLSTMs),
    "manager-worker": (LeakSettings, LeakGenerator),
}
"""Each architecture's settings, and its network for a vocabulary and a number of categories."""
_SHARED_BATCH = 256
"""The most sentences in a batch that several visitors share."""


class GeneratorModel(TextGenerator):
    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)
        self.vocabulary = checkpoint.vocabulary
        settings_class, network_class = NETWORKS[self.manifest.architecture]
        shape = checkpoint.settings("generator", settings_class)
        build = partial(network_class, shape, len(self.vocabulary), len(self.categories))
        self.network = load_network(checkpoint, build, device)

    def spelling(self, token: str) -> str | None:
        return self.vocabulary.spelling(token)

    def _drawing_options(self, options: SamplingOptions) -> dict[str, Any]:
        return {
            "prefix": self.vocabulary.encode(self.opening(options.prefix)),
            "alternatives": min(options.alternatives, len(self.vocabulary) - END),
            "truncation": options.truncation,
        }

    def write(
        self, categories: Sequence[int], n: int, options: SamplingOptions
    ) -> Iterator[list[DecodedSentence]]:
        batches = draw_categories(
            self.network,
            categories,
            n,
            self.manifest.max_length,
            options.temperature,
            options.seed or 0,
            **self._drawing_options(options),
        )
        return (written(drawn, self.network, self.vocabulary) for drawn in batches)

    def batch_size(self, options: SamplingOptions) -> int:
        return _SHARED_BATCH

    def start_batch(
        self, keys: Sequence[SentenceKey], temperatures: Sequence[float], options: SamplingOptions
    ) -> Batch:
        @torch.inference_mode()
        def decode() -> list[DecodedSentence]:
            drawn = draw(
                self.network,
                torch.tensor([category for _, category, _ in keys]),
                sentence_noise(keys, self.manifest.max_length, self.network.vocabulary_size),
                torch.tensor(temperatures),
                **self._drawing_options(options),
            )
            return written(drawn, self.network, self.vocabulary)

        return _OneStepBatch(len(keys), decode)

    def score(self, text: Split) -> list[tuple[Tensor, Tensor]]:
        return self.network.sentence_nll(Encoded.of(text, self.vocabulary))

    def next_logits(self, category: int, *opening: str) -> tuple[Sequence[str], Tensor]:
        device = self.network.device
        ids = torch.tensor([[*self.vocabulary.encode(opening), END]], device=device)
        memories = self.network.memories(ids, torch.tensor([category], device=device))
        return self.vocabulary.tokens, self.network.logits(memories[-1:])[0].cpu()


class _OneStepBatch:
    """A small network is so quick that one step writes its sentences whole."""

    def __init__(self, size: int, decode: Callable[[], list[DecodedSentence]]) -> None:
        self.rows, self._decode = torch.arange(size), decode
        self._sentences: list[DecodedSentence] = []

    def step(self) -> None:
        self._sentences, self.rows = self._decode(), self.rows[:0]

    def abandon(self, rows: range) -> None:
        """After a step, there is nothing left to abandon."""

    def written(self, rows: range, explained: bool = True) -> list[DecodedSentence]:
        return self._sentences[rows.start : rows.stop]


def written(
    drawn: Drawn, network: GeneratorNetwork, vocabulary: Vocabulary
) -> list[DecodedSentence]:
    """A batch's tensors as sentences."""
    rounded = drawn.logprobs.double().round(decimals=4)
    columns = (drawn.ids, rounded, -drawn.logprobs.sum(1), network.scored(drawn.ids).sum(1))
    rows = zip(*map(Tensor.tolist, columns), strict=True)
    sentences = []
    for row, (ids, logprobs, nats, scored) in enumerate(rows):
        tokens, alternatives = vocabulary.decode(ids), []
        if drawn.top_ids.numel():
            top = (t[row, : len(tokens)].tolist() for t in (drawn.top_ids, drawn.top_probabilities))
            alternatives = [
                [(vocabulary.tokens[i], share) for i, share in zip(*place, strict=True) if share]
                for place in zip(*top, strict=True)
            ]
        sentences.append(
            DecodedSentence(tokens, logprobs[: len(tokens)], nats, scored, alternatives)
        )
    return sentences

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
from catgan.models.decoding.request_batching import RequestBatcher
from catgan.models.decoding.sampling import draw, draw_categories
from catgan.models.generators.base import GeneratorNetwork
from catgan.models.generators.leakgan import LeakGenerator, LeakSettings
from catgan.models.generators.lstm import LSTMGenerator, LSTMSettings, SeparateLSTMs
from catgan.models.generators.relational_memory import GeneratorSettings, RelationalGenerator
from catgan.models.text_generator import Sampling, TextGenerator, Written
from catgan.settings import parse
from catgan.storage.checkpoint import Checkpoint, load_network

NETWORKS: dict[str, tuple[type[Any], Callable[[Any, int, int], GeneratorNetwork]]] = {
    "relational-memory": (GeneratorSettings, RelationalGenerator),
    "lstm": (LSTMSettings, LSTMGenerator),
    "separate-lstms": (LSTMSettings, SeparateLSTMs),
    "manager-worker": (LeakSettings, LeakGenerator),
}
"""Each architecture's settings, and its network for a vocabulary and a number of categories."""


class GeneratorModel(TextGenerator):
    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)
        self.vocabulary, self.batcher = checkpoint.vocabulary, RequestBatcher()

        def build() -> GeneratorNetwork:
            kind, network = NETWORKS[self.manifest.architecture]
            shape = parse(kind, self.manifest.settings["generator"])
            return network(shape, len(self.vocabulary), len(self.categories))

        self.network = load_network(checkpoint, build, device)

    def spelling(self, token: str) -> str | None:
        return self.vocabulary.spelling(token)

    def write(self, categories: Sequence[int], n: int, how: Sampling) -> Iterator[list[Written]]:
        batches = draw_categories(
            self.network,
            categories,
            n,
            self.manifest.max_length,
            how.temperature,
            how.seed or 0,
            prefix=self.vocabulary.encode(self.opening(how.prefix)),
            alternatives=min(how.alternatives, len(self.vocabulary) - END),
            drawing=partial(self.batcher.draw if how.pooled else draw, truncation=how.truncation),
        )
        return (written(drawn, self.network, self.vocabulary) for drawn in batches)

    def score(self, text: Split) -> list[tuple[Tensor, Tensor]]:
        return self.network.sentence_nll(Encoded.of(text, self.vocabulary))

    def next_logits(self, category: int, *opening: str) -> tuple[Sequence[str], Tensor]:
        device = self.network.device
        ids = torch.tensor([[*self.vocabulary.encode(opening), END]], device=device)
        memories = self.network.memories(ids, torch.tensor([category], device=device))
        return self.vocabulary.tokens, self.network.logits(memories[-1:])[0].cpu()


def written(drawn: Drawn, network: GeneratorNetwork, vocabulary: Vocabulary) -> list[Written]:
    logprobs = drawn.logprobs.double().round(decimals=4)
    columns = (drawn.ids, logprobs, -drawn.logprobs.sum(1), network.scored(drawn.ids).sum(1))
    found = []
    for row, (ids, each, nats, scored) in enumerate(zip(*map(Tensor.tolist, columns), strict=True)):
        tokens, alternatives = vocabulary.decode(ids), []
        if drawn.top_ids.numel():
            top = (t[row, : len(tokens)].tolist() for t in (drawn.top_ids, drawn.top_probabilities))
            alternatives = [
                [(vocabulary.tokens[i], share) for i, share in zip(*place, strict=True) if share]
                for place in zip(*top, strict=True)
            ]
        found.append(Written(tokens, each[: len(tokens)], nats, scored, alternatives))
    return found

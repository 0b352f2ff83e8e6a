"""A trained generator as its users see it: text in, records out."""

import secrets
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypedDict

import torch

from catgan.data.render import render
from catgan.data.vocabulary import END
from catgan.errors import CatGANError, number, one_of, whole_number
from catgan.models.checkpoint import Checkpoint, load_network
from catgan.models.generator import Generator, GeneratorSettings
from catgan.models.leak_generator import LeakGenerator, LeakSettings
from catgan.models.lstm import LSTMGenerator, LSTMSettings, SeparateLSTMs
from catgan.models.pooling import Pool
from catgan.models.sampling import draw, draw_categories, gumbel, relax
from catgan.models.writer import Writer
from catgan.seeds import MAX_SEED
from catgan.settings import parse

MAX_SAMPLES = 1_000_000
MIN_TEMPERATURE, MAX_TEMPERATURE = 0.1, 3.0
MAX_PREFIX_CHARACTERS = 200

WRITERS: dict[str, tuple[type[Any], Callable[[Any, int, int], Writer]]] = {
    "relational-memory": (GeneratorSettings, Generator),
    "lstm": (LSTMSettings, LSTMGenerator),
    "separate-lstms": (LSTMSettings, SeparateLSTMs),
    "manager-worker": (LeakSettings, LeakGenerator),
}
"""Each architecture's settings, and its network for a vocabulary and a number of categories."""

Shares = list[tuple[str, float]]


class Sample(TypedDict):
    category: str
    text: str
    tokens: list[str]
    logprobs: list[float]
    """Of each token, under the distribution at the temperature asked for."""
    copied: bool | None
    """Whether it is a training sentence; None if the model has been parted from its judge."""


@dataclass(frozen=True)
class Explained:
    sample: Sample
    alternatives: list[Shares]
    """For each token, the likeliest tokens in its place, with their probabilities."""


def check_temperature(temperature: object) -> float:
    return number("The temperature", temperature, MIN_TEMPERATURE, MAX_TEMPERATURE)


class GeneratorModel:
    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        self.checkpoint = checkpoint
        self.manifest = manifest = checkpoint.manifest
        self.categories = manifest.categories
        self.vocabulary = checkpoint.vocabulary

        def build() -> Writer:
            kind, network = WRITERS[manifest.architecture]
            shape = parse(kind, manifest.settings["generator"])
            return network(shape, len(self.vocabulary), len(self.categories))

        self.network = load_network(checkpoint, build, device)
        self.pool = Pool()
        self._recent_logits = lru_cache(64)(self._logits_after)

    def sample(
        self,
        category: str | None = None,
        n: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
        prefix: str = "",
    ) -> list[Sample]:
        """`n` sentences for the category, or for each category, all opening with `prefix`.

        A seed fixes each sentence's noise, whatever `n`, the temperature and the other categories
        asked for. Nothing is filtered.
        """
        return [found.sample for found in self.stream(category, n, temperature, seed, prefix)]

    def stream(
        self,
        category: str | None = None,
        n: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
        prefix: str = "",
        alternatives: int = 0,
        pooled: bool = False,
    ) -> Iterator[Explained]:
        """`sample`, one sentence at a time in constant memory, with each token's alternatives.

        `pooled` calls share a batch with other threads', and may differ in the last decimal.
        """
        names = self.categories
        wanted = names if category is None else [one_of("category", category, names)]
        n = whole_number("The number of samples", n, 1, MAX_SAMPLES)
        temperature = check_temperature(temperature)
        seed = secrets.randbelow(MAX_SEED) if seed is None else seed
        seed = whole_number("The seed", seed, 0, MAX_SEED)
        opening = self.vocabulary.encode(self.opening(prefix))
        alternatives = min(alternatives, len(self.vocabulary) - END)
        options = (n, self.manifest.max_length, temperature, seed, opening, alternatives)
        asked = (name for name in wanted for _ in range(n))
        indices, drawing = list(map(names.index, wanted)), self.pool.draw if pooled else draw
        for drawn in draw_categories(self.network, indices, *options, drawing):
            rows = [self.vocabulary.decode(ids) for ids in drawn.ids.tolist()]
            judge = self.checkpoint.judge
            copies = judge.copied(rows) if judge else [None] * len(rows)
            logprobs = drawn.logprobs.double().round(decimals=4).tolist()
            for row, (tokens, copied) in enumerate(zip(rows, copies, strict=True)):
                sample = Sample(
                    category=next(asked),
                    text=render(tokens, self.manifest.tokenizer),
                    tokens=tokens,
                    logprobs=logprobs[row][: len(tokens)],
                    copied=copied,
                )
                top = (
                    c[row, : len(tokens)].tolist() for c in (drawn.top_ids, drawn.top_probabilities)
                )
                yield Explained(sample, self._named(*top) if alternatives else [])

    def _named(self, ids: list[list[int]], shares: list[list[float]]) -> list[Shares]:
        return [
            [(self.vocabulary.tokens[index], share) for index, share in zip(*place, strict=True)]
            for place in zip(ids, shares, strict=True)
        ]

    def opening(self, text: object) -> list[str]:
        """Typed opening words as this model's tokens. Words that it does not know are an error."""
        if not isinstance(text, str) or len(text) > MAX_PREFIX_CHARACTERS:
            raise CatGANError(
                f"Opening words must be text of at most {MAX_PREFIX_CHARACTERS} characters."
            )
        spans = self.manifest.tokenizer.spans(text)
        tokens = [self.vocabulary.spelling(span.token) for span in spans]
        unknown = [
            text[span.start : span.end]
            for span, token in zip(spans, tokens, strict=True)
            if token is None
        ]
        if unknown:
            words = ", ".join(f"“{word}”" for word in dict.fromkeys(unknown))
            raise CatGANError(f"This model does not know {words}. Try other opening words.")
        if len(tokens) >= self.manifest.max_length:
            raise CatGANError(
                f"The opening has {len(tokens)} words and marks, and this model writes at most "
                f"{self.manifest.max_length} in all. Shorten it."
            )
        return [token for token in tokens if token]

    def next_words(self, category: str, prefix: str, temperature: float, count: int) -> Shares:
        """The likeliest tokens after `prefix`, with their probabilities at this temperature."""
        logits = self._logits(category, prefix) / check_temperature(temperature)
        return self._top(logits.softmax(0), count)

    def soft_token(self, category: str, prefix: str, tau: float, seed: int, count: int) -> Shares:
        """The largest entries of Eq. 8's soft token after `prefix`, for one draw of noise."""
        rng = torch.Generator().manual_seed(whole_number("The seed", seed, 0, MAX_SEED))
        logits = self._logits(category, prefix)
        perturbed = logits + gumbel(torch.rand(logits.shape, generator=rng))
        return self._top(relax(perturbed, number("τ", tau, 0.1, 1000)), count)

    def _logits(self, category: str, prefix: str) -> torch.Tensor:
        index = self.categories.index(one_of("category", category, self.categories))
        return self._recent_logits(index, *self.vocabulary.encode(self.opening(prefix)))

    def _logits_after(self, category: int, *opening: int) -> torch.Tensor:
        device = self.network.device
        ids = torch.tensor([[*opening, END]], device=device)
        memories = self.network.memories(ids, torch.tensor([category], device=device))
        return self.network.logits(memories[-1:])[0].cpu()

    def _top(self, shares: torch.Tensor, count: int) -> Shares:
        top = shares.topk(min(count, len(shares) - END))
        return self._named([top.indices.tolist()], [top.values.tolist()])[0]

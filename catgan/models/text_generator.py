"""A generator as users, evaluation, studies and the page see it, whatever writes the words."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, NamedTuple, Protocol, TypedDict

import torch
from pydantic import Field
from torch import Tensor

from catgan.data.corpus import Sentence, Split
from catgan.data.text.detokenize import Piece, render
from catgan.data.text.tokens import Tokenizer
from catgan.errors import CatGANError, Option, check_characters, number, one_of, whole_number
from catgan.models.decoding.gumbel_softmax import gumbel, relax
from catgan.models.decoding.truncation import NONE, Truncation
from catgan.models.discriminators.reading import ReadingDiscriminator, Verdict
from catgan.seeds import MAX_SEED
from catgan.storage.checkpoint import Checkpoint

MAX_SAMPLES = 1_000_000
MIN_TEMPERATURE, MAX_TEMPERATURE = 0.1, 3.0
MAX_PREFIX_CHARACTERS = 200
MAX_DRAFTS = 16

DraftCount = Annotated[int, Field(ge=1, le=MAX_DRAFTS)]
Shares = list[tuple[str, float]]
"""Tokens with their probabilities."""
SentenceKey = tuple[int, int, int]
"""What fixes a sentence's noise: the seed, its category, and its place among that category's."""


class Sample(TypedDict):
    category: str
    text: str
    tokens: list[str]
    logprobs: list[float]
    """Each token's log-probability, under the distribution that it was drawn from."""
    copied: bool | None
    """Whether it is a training sentence; None if the model has no judge, which records those."""


class Draft(NamedTuple):
    """One of the versions of a sentence among which the discriminator chose."""

    text: str
    verdict: Verdict
    copied: bool | None
    """A training sentence is chosen only if every draft is one."""
    chosen: bool


@dataclass(frozen=True)
class ExplainedSample:
    """A sample, with what the page shows of how it was written."""

    sample: Sample
    alternatives: list[Shares]
    """For each token, the likeliest tokens in its place, with their probabilities."""
    pieces: list[Piece] | None = None
    drafts: Sequence[Draft] = ()
    """In the order of writing. Empty if there was one, or the discriminator has yet to choose."""


def check_temperature(temperature: object) -> float:
    return number("The temperature", temperature, MIN_TEMPERATURE, MAX_TEMPERATURE)


def check_opening(text: object) -> str:
    if not isinstance(text, str) or len(text) > MAX_PREFIX_CHARACTERS:
        raise CatGANError(
            f"Opening words must be text of at most {MAX_PREFIX_CHARACTERS} characters."
        )
    return check_characters(text)


@dataclass
class SamplingOptions:
    """The options for sampling. A missing seed is chosen at random."""

    temperature: float = 1.0
    seed: int | None = None
    prefix: str = ""
    alternatives: int = 0
    """How many of the likeliest tokens to report at each place."""
    truncation: Truncation = NONE
    drafts: int | None = None
    """The discriminator keeps the best of this many drafts. None is the model's own number."""

    def __post_init__(self) -> None:
        self.temperature = check_temperature(self.temperature)
        seed = secrets.randbelow(MAX_SEED) if self.seed is None else self.seed
        self.seed = whole_number("The seed", seed, 0, MAX_SEED)
        if self.drafts is not None:
            self.drafts = whole_number("The number of drafts", self.drafts, 1, MAX_DRAFTS)


class DecodedSentence(NamedTuple):
    """A sentence as it comes from decoding."""

    tokens: Sentence
    logprobs: list[float]
    nats: float
    """-log p of the whole sentence."""
    scored: int
    """The number of tokens that `nats` covers, the end mark included."""
    alternatives: list[Shares]
    pieces: list[Piece] | None = None
    """Each token as the model itself wrote it, if it writes text and not tokens."""
    drafts: Sequence[Draft] = ()

    def text(self, tokenizer: Tokenizer) -> str:
        if self.pieces is None:
            return render(self.tokens, tokenizer)
        return "".join(space + text for space, text in self.pieces)


def own_drafts(checkpoint: Checkpoint) -> int | None:
    """The drafts that a model writes for a sentence, or None if it cannot choose among drafts.

    A run that was stopped before its evolution began has no discriminator yet.
    """
    drafts = checkpoint.manifest.settings.get("drafts") if checkpoint.has_discriminator else None
    return SamplingOptions(drafts=drafts).drafts


def sentence_keys(
    categories: Sequence[int], n: int, options: SamplingOptions
) -> Iterator[SentenceKey]:
    return ((options.seed or 0, category, index) for category in categories for index in range(n))


class Batch(Protocol):
    """Sentences that are decoded together, a row each."""

    rows: Tensor
    """The rows that are unfinished."""

    def step(self) -> None:
        """Decode some more of every unfinished row."""

    def abandon(self, rows: range) -> None:
        """Decode no more of these rows."""

    def written(self, rows: range, explained: bool = True) -> list[DecodedSentence]:
        """These rows' sentences after the latest step, with their alternatives if `explained`."""


class TextGenerator(ABC):
    """A new kind of generator needs `write`, `score` and `next_logits`."""

    slow = False
    """Whether a sentence costs so much that callers should ask for few."""
    discriminator: ReadingDiscriminator | None = None
    """What chooses among drafts, if the model has one."""
    drafts = 1
    """How many drafts it writes for a sentence, unless it is told otherwise."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.manifest = checkpoint, checkpoint.manifest
        self.categories = self.manifest.categories
        self._recent_logits = lru_cache(64)(self.next_logits)

    @abstractmethod
    def write(
        self, categories: Sequence[int], n: int, options: SamplingOptions
    ) -> Iterator[list[DecodedSentence]]:
        """In batches, the first `n` sentences of each category that the seed gives."""

    @abstractmethod
    def score(self, text: Split) -> list[tuple[Tensor, Tensor]]:
        """For each category: -log p of each of its sentences, and the tokens that this covers."""

    @abstractmethod
    def next_logits(self, category: int, *opening: str) -> tuple[Sequence[str], Tensor]:
        """The tokens that can follow `opening`, and their logits."""

    def batch_size(self, options: SamplingOptions) -> int:
        """The most sentences that `start_batch` takes, or 0 if the model has no such batches."""
        return 0

    def start_batch(
        self, keys: Sequence[SentenceKey], temperatures: Sequence[float], options: SamplingOptions
    ) -> Batch:
        """A batch whose sentences each have their own seed and temperature, not the `options`'."""
        raise NotImplementedError

    def drafts_for(self, options: SamplingOptions) -> int:
        """How many drafts each sentence gets under these options."""
        drafts = options.drafts or self.drafts
        if drafts > 1 and self.discriminator is None:
            raise CatGANError(
                "This model has no discriminator to choose among drafts. Use a catgan-lm, or ",
                Option("drafts", "1"),
                ".",
            )
        return drafts

    def spelling(self, token: str) -> str | None:
        """The token as the model writes it, or None if it cannot."""
        return token

    def sample(
        self,
        category: str | None = None,
        n: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
        prefix: str = "",
        *,
        min_p: float = 0.0,
        top_p: float = 1.0,
        epsilon: float = 0.0,
        drafts: int | None = None,
    ) -> list[Sample]:
        """`n` sentences for the category, or for each category, all opening with `prefix`.

        A seed fixes each sentence's noise, whatever `n`, the temperature and the other categories
        asked for. A model with a discriminator keeps the best of `drafts`, or of its own number
        of them. Nothing else is filtered.
        """
        truncation = Truncation(top_p, min_p, epsilon)
        options = SamplingOptions(temperature, seed, prefix, truncation=truncation, drafts=drafts)
        return [explained.sample for explained in self.generate(category, n, options)]

    def stream(
        self,
        category: str | None = None,
        n: int = 5,
        temperature: float = 1.0,
        seed: int | None = None,
        prefix: str = "",
        alternatives: int = 0,
        drafts: int | None = None,
        **truncation: float,
    ) -> Iterator[ExplainedSample]:
        """`generate`, with the fields of `SamplingOptions` as arguments."""
        rules = Truncation(**truncation)
        options = SamplingOptions(temperature, seed, prefix, alternatives, rules, drafts)
        return self.generate(category, n, options)

    def generate(
        self, category: str | None, n: int, options: SamplingOptions
    ) -> Iterator[ExplainedSample]:
        """`sample`, one sentence at a time in constant memory, with each token's alternatives."""
        indices = self.category_indices(category)
        n = whole_number("The number of samples", n, 1, MAX_SAMPLES)
        options = replace(options, drafts=self.drafts_for(options))
        names = (self.categories[index] for index in indices for _ in range(n))
        for batch in self.write(indices, n, options):
            yield from self.explain(batch, names)

    def category_indices(self, category: str | None) -> list[int]:
        """The index of the named category, or of every category."""
        return list(range(len(self.categories))) if category is None else [self._index(category)]

    def explain(
        self, batch: Sequence[DecodedSentence], categories: Iterator[str]
    ) -> Iterator[ExplainedSample]:
        """Each sentence as a record, under the next of `categories`."""
        judge = self.checkpoint.judge
        copies = judge.copied([row.tokens for row in batch]) if judge else [None] * len(batch)
        for sentence, copied in zip(batch, copies, strict=True):
            sample = Sample(
                category=next(categories),
                text=sentence.text(self.manifest.tokenizer),
                tokens=sentence.tokens,
                logprobs=sentence.logprobs,
                copied=copied,
            )
            yield ExplainedSample(sample, sentence.alternatives, sentence.pieces, sentence.drafts)

    def opening(self, text: object) -> list[str]:
        """Typed opening words as this model's tokens. Words that it does not know are an error."""
        text = check_opening(text)
        spans = self.manifest.tokenizer.spans(text)
        tokens = [self.spelling(span.token) for span in spans]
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

    def next_words(
        self,
        category: str,
        prefix: str,
        temperature: float,
        count: int,
        truncation: Truncation = NONE,
    ) -> Shares:
        """The likeliest tokens after `prefix`, with their probabilities at this temperature."""
        tokens, logits = self._logits(category, prefix)
        shares = (logits[None] / check_temperature(temperature)).softmax(1)
        return _top(tokens, truncation.apply(shares)[0], count)

    def soft_token(self, category: str, prefix: str, tau: float, seed: int, count: int) -> Shares:
        """The largest entries of Eq. 8's soft token after `prefix`, for one draw of noise."""
        rng = torch.Generator().manual_seed(whole_number("The seed", seed, 0, MAX_SEED))
        tokens, logits = self._logits(category, prefix)
        perturbed = logits + gumbel(torch.rand(logits.shape, generator=rng))
        return _top(tokens, relax(perturbed, number("τ", tau, 0.1, 1000)), count)

    def _logits(self, category: str, prefix: str) -> tuple[Sequence[str], Tensor]:
        return self._recent_logits(self._index(category), *self.opening(prefix))

    def _index(self, category: str) -> int:
        return self.categories.index(one_of("category", category, self.categories))


def _top(tokens: Sequence[str], shares: Tensor, count: int) -> Shares:
    top = shares.topk(min(count, int(shares.count_nonzero())))
    return [(tokens[i], p) for i, p in zip(top.indices.tolist(), top.values.tolist(), strict=True)]

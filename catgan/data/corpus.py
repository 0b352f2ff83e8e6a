"""A labelled corpus in memory."""

import hashlib
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from random import Random

from catgan.data.oracle import Oracle
from catgan.data.puzzles import PLAIN, Puzzle
from catgan.data.reading import Reading
from catgan.data.text.tokens import Tokenizer
from catgan.errors import one_of, whole_number

Sentence = list[str]
Split = dict[str, list[Sentence]]
"""The sentences of each category."""


@dataclass(frozen=True)
class Corpus:
    """Every split has every category as a key; `valid` and `test` may hold no sentences."""

    name: str
    train: Split
    valid: Split
    test: Split
    split_by: Tokenizer | None = None
    """The tokeniser that made the tokens, or None if the text came tokenised."""
    arguments: tuple[str, ...] = ()
    """DATA and the options that read it."""
    oracle: Oracle | None = None
    """The oracle that wrote the text, if it is synthetic."""
    puzzle: Puzzle | None = None
    """The puzzle that scrambled the second category. `valid` and `test` are then line pairs."""
    origin: tuple[str | Path, Reading] | None = field(default=None, compare=False, repr=False)
    """The DATA and options that loaded it, so that it can be read again by earlier rules."""

    def scrambled(self, puzzle: Puzzle) -> "Corpus":
        """The puzzle made of this text, whatever its categories."""
        splits = {name: sentences(getattr(self, name)) for name in ("train", "valid", "test")}
        keyed, parts = puzzle.divide(splits)
        data, *flags = self.arguments or (f"data/{self.name}",)
        arguments = (puzzle.address(data), *flags)
        train, valid, test = parts.values()
        name = puzzle.name(self.name)
        return Corpus(name, train, valid, test, self.tokenizer, arguments, puzzle=keyed)

    @classmethod
    def of_oracle(cls, oracle: Oracle) -> "Corpus":
        """An oracle's samples. Validation and test are a tenth and a fifth as large as training."""
        shares = {"train": 1, "valid": 10, "test": 5}
        train, valid, test = (oracle.split(k, oracle.sequences // n) for k, n in shares.items())
        return cls(oracle.name, train, valid, test, None, (oracle.address,), oracle)

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return self.split_by or Tokenizer.infer(self.counts)

    @property
    def categories(self) -> list[str]:
        return list(self.train)

    @cached_property
    def counts(self) -> Counter[str]:
        """How often each token occurs in training. An oracle's unused words count as 0."""
        counts = Counter(dict.fromkeys(self.oracle.words if self.oracle else (), 0))
        counts.update(chain.from_iterable(sentences(self.train)))
        return counts

    @cached_property
    def max_length(self) -> int:
        return max(map(len, sentences(self.train)))

    @cached_property
    def digest(self) -> str:
        """Identifies the training text and its labels."""
        return digest_of(self.train)

    def held_out(self, wanted: str = "test") -> tuple[str, Split]:
        """A held-out split with its name. It is `valid` if any category lacks test text."""
        wants_test = one_of("split", wanted, ("test", "valid")) == "test"
        has_test = all(self.test.values())
        return ("test", self.test) if wants_test and has_test else ("valid", self.valid)

    def has_digest(self, digests: Collection[str]) -> bool:
        """Whether a split has one of these: a model stores its training text's, scores a test's."""
        held_out = (self.valid, self.test)
        return self.digest in digests or any(digest_of(split) in digests for split in held_out)


@dataclass(frozen=True)
class TransferTest:
    """Sentences to rewrite, by source style. References and systems match them line for line."""

    name: str
    split: str
    sources: Split
    references: list[Split]
    systems: dict[str, Split]

    @classmethod
    def of(cls, corpus: Corpus, split: str = "test") -> "TransferTest":
        """A corpus's held-out text. A puzzle's scrambled side has the plain one as reference."""
        split, rows = corpus.held_out(split)
        if not corpus.puzzle:
            return cls(corpus.name, split, rows, [], {})
        style = corpus.puzzle.style
        return cls(corpus.name, split, {style: rows[style]}, [{style: rows[PLAIN]}], {})

    def at_most(self, count: int, seed: int) -> "TransferTest":
        """A random part, with equally many sentences of each style where there are enough."""
        per_style = whole_number("The number of sentences", count, 2, 10**6) // 2
        rng = Random(seed)
        rows = {
            style: sorted(rng.sample(range(len(lines)), min(per_style, len(lines))))
            for style, lines in self.sources.items()
        }
        return self.only(rows)

    def only(self, rows: dict[str, list[int]]) -> "TransferTest":
        """The test with only these rows, given as indices for each style."""

        def part(split: Split) -> Split:
            return {style: [split[style][i] for i in chosen] for style, chosen in rows.items()}

        systems = {name: part(split) for name, split in self.systems.items()}
        references = list(map(part, self.references))
        return TransferTest(self.name, self.split, part(self.sources), references, systems)


def digest_of(split: Split) -> str:
    """A short hash of the categories and their sentences, in order."""
    digest = hashlib.sha256()
    for category, rows in split.items():
        digest.update("\n".join([f"\0{category}", *map(" ".join, rows)]).encode())
    return digest.hexdigest()[:12]


def sentences(split: Split) -> list[Sentence]:
    return [sentence for rows in split.values() for sentence in rows]


def labels(split: Split) -> list[int]:
    """The category index of each of `sentences(split)`."""
    return [index for index, rows in enumerate(split.values()) for _ in rows]

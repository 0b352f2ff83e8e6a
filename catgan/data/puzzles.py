"""Shen et al.'s tasks with a known answer: a substitution cipher, and shuffled words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import field, replace
from itertools import chain
from random import Random
from typing import Literal

from catgan.errors import CatGANError, whole_number
from catgan.seeds import MAX_SEED, derive
from catgan.settings import settings

PLAIN = "plain"
_ADDRESS = re.compile(r"(cipher|shuffle):(.*?)((?:,\s*\w+\s*=[^,]*)*)", re.IGNORECASE | re.DOTALL)
_RANGES = {
    "rate": (1, 100),
    "words": (2, 20_000),
    "sentences": (2, 10**7),
    "seed": (0, MAX_SEED),
}
_SYLLABLES = [c + v for c in "bdfgjkpqvxz" for v in "aeiouy"]
_MAX_PAIRS = {"valid": 2000, "test": 5000}

Rows = list[list[str]]


def is_puzzle(address: object) -> bool:
    return bool(_ADDRESS.fullmatch(str(address)))


@settings
class Puzzle:
    """How one half of a corpus is scrambled. The defaults are the paper's sizes."""

    task: Literal["cipher", "shuffle"]
    rate: int = 100
    """The share of the vocabulary, in %, that a cipher replaces."""
    words: int = 10_000
    """Only sentences made of this many commonest words are used."""
    sentences: int = 200_000
    """The most sentences in each half."""
    seed: int = 0
    key: dict[str, str] = field(default_factory=dict)
    """The cipher's replacement for each word. `divide` draws it."""

    @classmethod
    def at(cls, address: str) -> tuple["Puzzle", str]:
        """The puzzle and the DATA of `cipher:DATA,rate=20` or `shuffle:DATA,words=1000`."""
        match = _ADDRESS.fullmatch(address)
        if not match or not match[2].strip():
            raise CatGANError("Name the text too, as in cipher:data/yelp,rate=20.")
        task, values = match[1].lower(), {}
        known = [name for name in _RANGES if name != "rate" or task == "cipher"]
        for option in match[3].split(",")[1:]:
            name, _, text = (part.strip() for part in option.lower().partition("="))
            if name not in known:
                raise CatGANError(f"{task}: has no {name[:20]!r}. It has {', '.join(known)}.")
            digits = re.fullmatch(r"(\d{1,12})\s*%?", text)
            value = int(digits[1]) if digits else text
            values[name] = whole_number(f"The {name} of {task}:", value, *_RANGES[name])
        return cls(task=task, **values), match[2].strip()  # type: ignore[arg-type]

    def address(self, data: str) -> str:
        rate = f",rate={self.rate}" if self.task == "cipher" else ""
        sizes = f"words={self.words},sentences={self.sentences}"
        return f"{self.task}:{data}{rate},{sizes},seed={self.seed}"

    def name(self, corpus: str) -> str:
        name = f"{corpus}-{self.style}"
        return f"{name}-{self.rate}" if self.task == "cipher" else name

    @property
    def style(self) -> str:
        """The category of the scrambled half. That of the other half is `PLAIN`."""
        return "cipher" if self.task == "cipher" else "shuffled"

    def scramble(self, sentence: Sequence[str], rng: Random) -> list[str]:
        if self.task == "shuffle":
            return rng.sample(sentence, len(sentence))
        return [self.key.get(word, word) for word in sentence]

    def divide(self, splits: dict[str, Rows]) -> tuple["Puzzle", dict[str, dict[str, Rows]]]:
        """This puzzle with its key, and each split's plain and scrambled sentences.

        `train` becomes two halves, and the others become pairs, line for line. A sentence is used
        once, however often the text has it, so no two parts share one.
        """
        counts = Counter(chain.from_iterable(splits["train"]))
        words = sorted(counts, key=lambda word: (-counts[word], word))[: self.words]
        keyed = replace(self, key=self._key(words, counts)) if self.task == "cipher" else self
        known, seen, parts = set(words), set[tuple[str, ...]](), {}
        for name in ("train", "valid", "test"):
            usable = dict.fromkeys(tuple(row) for row in splits[name] if known.issuperset(row))
            rows = [list(row) for row in usable if row not in seen]
            seen.update(usable)
            rng = Random(derive("puzzle", name, self.seed))
            if name == "train":
                rng.shuffle(rows)
                half = min(self.sentences, len(rows) // 2)
                plain, hidden = rows[:half], rows[half : 2 * half]
            else:
                plain = hidden = Random(0).sample(rows, min(len(rows), _MAX_PAIRS[name]))
            if not plain:
                raise CatGANError(
                    f"Too few different {name} sentences are made of the {len(words):,} commonest "
                    "words. Use more text, or if DATA is cipher: or shuffle:, raise its words=."
                )
            parts[name] = {PLAIN: plain, self.style: [keyed.scramble(row, rng) for row in hidden]}
        return keyed, parts

    def _key(self, words: list[str], taken: Iterable[str]) -> dict[str, str]:
        """Draw an invented word for `rate` percent of the words.

        With one seed, a higher rate's key extends a lower one's.
        """
        rng, used, key = Random(derive("key", self.seed)), {word.lower() for word in taken}, {}
        for word in rng.sample(words, len(words))[: max(1, round(len(words) * self.rate / 100))]:
            new = ""
            while not new or new in used:
                new = "".join(rng.choices(_SYLLABLES, k=rng.randint(2, 3)))
            used.add(new)
            key[word] = new
        return key

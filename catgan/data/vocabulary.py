"""The mapping between tokens and the ids that a network reads."""

from collections import Counter
from collections.abc import Iterable, Sequence

PAD, START, UNKNOWN, END = range(4)
"""Reserved ids. Those below END are inputs only: no model predicts or samples them."""
RESERVED = ("<pad>", "<s>", "<unk>", "</s>")
LIMIT = 20_000
"""Words that a generator learns unless its settings say otherwise."""


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self.tokens = RESERVED + self.words
        self._ids = {word: index for index, word in enumerate(self.words, len(RESERVED))}

    @classmethod
    def build(cls, counts: Counter[str], limit: int) -> "Vocabulary":
        """The `limit` commonest words, commonest first. Ties go by spelling."""
        words = (word for word in counts if word not in RESERVED)
        return cls(sorted(words, key=lambda word: (-counts[word], word))[:limit])

    def __len__(self) -> int:
        return len(self.tokens)

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def encode(self, tokens: Iterable[str]) -> list[int]:
        return [self._ids.get(token, UNKNOWN) for token in tokens]

    def decode(self, ids: Iterable[int]) -> list[str]:
        """The tokens, without padding, start and end marks."""
        return [self.tokens[index] for index in ids if index > END or index == UNKNOWN]

    def spelling(self, token: str) -> str | None:
        """The token as the vocabulary has it, in whichever letter case; None if it is unknown."""
        forms = (token, token.lower(), token.capitalize(), token.upper())
        return next((form for form in forms if form in self), None)

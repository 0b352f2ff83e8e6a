"""Turning a corpus's rows into sentences of tokens."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from statistics import mean

from catgan.data.corpus import Sentence
from catgan.data.reading import Reading
from catgan.data.text.tokens import Tokenizer, is_unspaced

DOCUMENT = 30
"""A row of raw text with more tokens than this is split into sentences."""
_ATTACHED = re.compile(r"[^\W\d_][.,!?](?:\s|$)")
_APART = re.compile(r"\s[.,!?](?:\s|$)")
_ENDS = frozenset(".!?。！？।؟")
_CLOSERS = frozenset({")", "''", "”", "’", "」", "』", "）"})


def choose_tokenizer(
    texts: Sequence[str], reading: Reading, known: Tokenizer | None
) -> Tokenizer | None:
    """How to split these texts; None if spaces already do. `known` is a model's own way."""
    sample = [text for text in texts[:: len(texts) // 2000 + 1] if text] or [""]

    def share(test: Callable[[str], object]) -> float:
        return mean(bool(test(text)) for text in sample)

    kind = reading.tokens
    if kind == "auto":
        tidy = share(_APART.search) > 0.2 or share(lambda text: text != text.lower()) == 0
        tokenised = tidy and share(_ATTACHED.search) < 0.2
        kind = "characters" if share(is_unspaced) > 0.5 else "spaces" if tokenised else "words"
    if kind == "spaces":
        return None
    if known and known.characters == (kind == "characters"):
        return known
    if kind == "characters":
        return Tokenizer(lowercase=False, contractions="joined", characters=True)
    return Tokenizer(lowercase=not reading.keep_case, contractions="joined")


def segmenter(tokenizer: Tokenizer | None, max_length: int) -> Callable[[str], list[Sentence]]:
    """A function from a row to its sentences. Equal tokens are one object, to save memory."""
    longest = min(DOCUMENT, max_length) if tokenizer else max_length

    @cache
    def tokens_of(word: str) -> list[str]:
        return list(map(sys.intern, tokenizer.tokenize(word) if tokenizer else [word]))

    def segment(text: str) -> list[Sentence]:
        if tokenizer and (tokenizer.characters or tokenizer.paired_quotes):
            tokens = list(map(sys.intern, tokenizer.tokenize(text)))
        else:
            tokens = [token for word in text.split() for token in tokens_of(word)]
        if len(tokens) <= longest:
            return [tokens] if tokens else []
        return list(_sentences(tokens, bool(tokenizer and tokenizer.characters)))

    return segment


def _sentences(tokens: list[str], characters: bool) -> Iterator[Sentence]:
    start, ended, quoted = 0, False, False
    for index, token in enumerate(tokens):
        closes = token in _CLOSERS or (token == '"' and quoted)
        if ended and token not in _ENDS and not closes:
            yield tokens[start:index]
            start, ended = index, False
        quoted ^= token == '"'
        before = tokens[index - 1] if index else ""
        initial = len(before) == 1 and before.isascii() and before.isalnum()
        ended = ended or (token in _ENDS and not (token == "." and initial and not characters))
    yield tokens[start:]

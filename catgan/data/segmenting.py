"""Turning a corpus's rows into sentences of tokens."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from statistics import mean

from catgan.data.corpus import Sentence
from catgan.data.reading import MAX_LENGTH, USUAL_LENGTH, Reading
from catgan.data.text.reversible import ENDS_SENTENCE, JOINER, SPACE, signs
from catgan.data.text.tokens import Tokenizer, is_unspaced

_LONGEST_ROW = 30
"""A row of raw text with more tokens than this is split into sentences."""
_MARK_AFTER_LETTER = re.compile(r"[^\W\d_][.,!?](?:\s|$)")
_MARK_AFTER_SPACE = re.compile(r"\s[.,!?](?:\s|$)")
_RAW = re.compile(r"[^\x00-\x7f]|[@#]\w|://|&\w+;")
_TRAILING = re.compile(r"[)\]”’»」』）']|</\w+>|<br/?>?|/>")
_ENDS = frozenset(".!?。！？।؟")
_CLOSERS = frozenset({")", "''", "”", "’", "」", "』", "）"})


def choose_tokenizer(
    texts: Sequence[str], reading: Reading, known: Tokenizer | None
) -> Tokenizer | None:
    """The tokeniser for these texts, or None if spaces already separate their tokens.

    `known` is the tokeniser of a model that will read them. It is used if it suits their script.
    """
    sample = [text for text in texts[:: len(texts) // 2000 + 1] if text] or [""]

    def share(test: Callable[[str], object]) -> float:
        return mean(bool(test(text)) for text in sample)

    kind, reversible = reading.tokens, known.reversible if known else True
    if kind == "auto":
        # Lower case throughout is a sign of tokenised text, except in tweets and other scripts.
        is_lower = share(lambda text: text != text.lower()) == 0
        is_raw = reversible and share(_RAW.search) > 0.1
        is_tidied = share(_MARK_AFTER_SPACE.search) > 0.2 or (is_lower and not is_raw)
        tokenised = is_tidied and share(_MARK_AFTER_LETTER.search) < 0.2
        kind = "characters" if share(is_unspaced) > 0.5 else "spaces" if tokenised else "words"
    if kind == "spaces":
        return None
    if known and known.characters == (kind == "characters"):
        return known
    characters = kind == "characters"
    lowercase = not (characters or reading.keep_case)
    return Tokenizer(
        lowercase=lowercase, contractions="joined", characters=characters, reversible=reversible
    )


def irreversible_tokenizer(reading: Reading) -> Tokenizer:
    """A tokeniser whose tokens do not record their spacing. It is the one of release 441ba45."""
    return Tokenizer(lowercase=not reading.keep_case, contractions="joined")


def length_limit(tokenizer: Tokenizer | None, asked: int | None) -> int:
    """The most tokens in a sentence: as `asked`, or a default that is higher for characters."""
    by_character = tokenizer and tokenizer.characters and tokenizer.reversible
    return asked or (MAX_LENGTH if by_character else USUAL_LENGTH)


def segmenter(tokenizer: Tokenizer | None, limit: int) -> Callable[[str], list[Sentence]]:
    """A function from a row to its sentences. Equal tokens are one object, to save memory."""
    longest = min(_LONGEST_ROW, limit) if tokenizer else limit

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
        if tokenizer and tokenizer.reversible:
            sentences = _reversible_sentences(tokens, tokenizer.characters)
            return [part for sentence in sentences for part in _cut_at_spaces(sentence, limit)]
        return list(_sentences(tokens, bool(tokenizer and tokenizer.characters)))

    return segment


def _sentences(tokens: list[str], characters: bool) -> Iterator[Sentence]:
    """Cut after each stop and any closing marks, but not after an initial or a single digit."""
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


def _reversible_sentences(tokens: list[str], characters: bool) -> Iterator[Sentence]:
    """`_sentences` for tokens that record their spacing, with the stops of every script."""
    start, ended, quoted = 0, False, False
    for index, token in enumerate(tokens):
        ends, trails = _ends_and_trails(token)
        if ended and not (ends or trails or (token == '"' and quoted)):
            # By character, a full stop with no space after it is inside a link or a number.
            if not (characters and tokens[index - 1] in ".!?" and token != SPACE):
                yield tokens[start:index]
                start = index + (token == SPACE)
            ended = False
        quoted ^= token == '"'
        before = tokens[index - 1] if ends and index and not characters else ""
        initial = token == "." and len(before) == 1 and before.isascii() and before.isalpha()
        ended = ended or (ends and not initial)
    yield tokens[start:]


@lru_cache(100_000)
def _ends_and_trails(token: str) -> tuple[bool, bool]:
    """Whether a token ends a sentence, and whether it stays with one that has ended."""
    before, text, _ = signs(token)
    trails = bool(_TRAILING.fullmatch(text)) and (text != "'" or before == JOINER)
    return bool(ENDS_SENTENCE.fullmatch(token)), trails


def _cut_at_spaces(tokens: Sentence, limit: int) -> Iterator[Sentence]:
    """Cut an overlong sentence at its spaces, which is how Thai and its neighbours end one."""
    start = gap = 0
    for index, token in enumerate(tokens if len(tokens) > limit else ()):
        gap = index if token == SPACE else gap
        if index - start >= limit and gap > start:
            yield tokens[start:gap]
            start = gap + 1
    if start < len(tokens):
        yield tokens[start:]

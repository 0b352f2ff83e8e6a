"""Between a corpus's words and a base's subword tokens.

The base reads a line: the category's name, a colon, and the sentence as people write it.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from itertools import accumulate, chain

import tokenizers
from tokenizers.decoders import DecodeStream

from catgan.data.corpus import Sentence
from catgan.data.text.detokenize import render
from catgan.data.text.numbers import with_numbers
from catgan.data.text.tokens import Span, Tokenizer
from catgan.errors import CatGANError


def as_written(sentence: Sentence, tokenizer: Tokenizer) -> str:
    """The tokens as ordinary text, with believable numbers in place of hidden ones."""
    return render(with_numbers(sentence), tokenizer)


def batches_by_length(rows: Sequence[Sized], size: int) -> list[list[int]]:
    """The rows' indices, in batches of similar length, which need little padding."""
    order = sorted(range(len(rows)), key=lambda index: len(rows[index]))
    return [order[start : start + size] for start in range(0, len(rows), size)]


class Subwords:
    """Turns lines into a base's tokens, and spells its tokens out again."""

    def __init__(self, tokenizer: tokenizers.Tokenizer) -> None:
        self.tokenizer = tokenizer
        line_break = self._ids(["\n"])[0][-1:]
        if "\n" not in tokenizer.decode(line_break):
            raise CatGANError("This base model cannot write a line break, which ends a sentence.")
        self.end: int = line_break[0]
        marked = tokenizer.encode("a")
        self.beginning: list[int] = marked.ids[: marked.special_tokens_mask.index(0)]
        """The beginning-of-text token, if the base expects one before every text."""

    def _ids(self, texts: list[str]) -> list[list[int]]:
        return [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts, False, False)]

    def encode(self, texts: Iterable[str]) -> list[list[int]]:
        return self._ids([f" {text}" if text else "" for text in texts])

    def prompts(self, categories: Sequence[str], begins_text: bool) -> list[list[int]]:
        """The tokens that ask for each category, after `beginning` if `begins_text`.

        Line breaks in front make the prompts equally long, so that no batch needs a mask. There
        is always one, because a model uses the first token as an attention sink.
        """
        names = self._ids([f"{name.replace('_', ' ')}:" for name in categories])
        width = max(map(len, names)) + 1
        beginning = self.beginning if begins_text else []
        return [beginning + [self.end] * (width - len(name)) + name for name in names]

    def spell(self, ids: Iterable[int]) -> list[str]:
        """What each token adds to the text. A character of several bytes comes with its last."""
        stream = DecodeStream(skip_special_tokens=False)
        return [stream.step(self.tokenizer, index) or "" for index in ids]

    def alone(self, ids: Iterable[int]) -> list[str]:
        """Each token as it reads in the middle of a line, with any space before it."""
        pairs = self.tokenizer.decode_batch([[self.end, index] for index in ids], False)
        return [pair.removeprefix("\n") for pair in pairs]

    def writable(self, text: Sequence[Sequence[int]], closed_below: float) -> list[int]:
        """The tokens that a model of this text may write.

        The share of tokens that occur once estimates how many in further text would be new
        (Good-Turing). If that is small, the text's own tokens suffice.
        """
        counts = Counter(chain.from_iterable(text))
        tokens = {self.end, *counts}
        if sum(count == 1 for count in counts.values()) >= closed_below * counts.total():
            special = self.tokenizer.get_added_tokens_decoder()
            ordinary = [i for i in range(self.tokenizer.get_vocab_size()) if i not in special]
            spellings = zip(ordinary, self.alone(ordinary), strict=True)
            tokens |= {token for token, spelling in spellings if _is_plain(spelling)}
        return sorted(tokens)


def _is_plain(token: str) -> bool:
    word = token.removeprefix(" ")
    return bool(token) and word.isprintable() and not {" ", "\ufffd"} & set(word)


def by_word(subwords: Sequence[str], words: Sequence[Span]) -> list[list[int]]:
    """For each word of the joined text, the subwords that begin in it or in the gap before it."""
    groups: list[list[int]] = [[] for _ in words]
    ends, starts = [word.end for word in words], accumulate(map(len, subwords), initial=0)
    for index, start in zip(range(len(subwords) if words else 0), starts, strict=False):
        groups[min(bisect_right(ends, start), len(words) - 1)].append(index)
    return groups

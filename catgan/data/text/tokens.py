"""Splitting typed text into tokens the way a model's own corpus is split."""

import re
import unicodedata
from collections import Counter
from typing import Literal, NamedTuple

from catgan.data.text import reversible
from catgan.settings import settings

NUMBER = "_num_"
SPACE = reversible.SPACE
"""The token for a gap in text that goes by character."""
ABBREVIATIONS = frozenset({"dr.", "mr.", "mrs.", "ms.", "st.", "vs.", "a.m.", "p.m."})
CLITICS = ("n't", "'s", "'m", "'re", "'ve", "'ll", "'d")

# One character for one, so that positions in the typed text stay true.
_PLAIN_QUOTES = str.maketrans("‘’ʼ´“”„", "''''\"\"\"")
# `\w` lacks combining marks: accents, and the vowels of Hebrew, Arabic, Indic and Thai scripts.
_LETTER = r"[\w\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0eff]"
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_ABBREVIATION = "|".join(map(re.escape, sorted(ABBREVIATIONS)))
_CLITIC = "|".join(CLITICS)
_MARK = r"\.{2,}|--+|``|''|\S"
_WORDS = re.compile(
    rf"(?:{_ABBREVIATION})|\[number\]|(?<!\S)(?:{_CLITIC})\b|\d+(?:[.,:]\d+)+{_LETTER}*"
    rf"|{_LETTER}+(?:['/-]{_LETTER}+)*|{_MARK}",
    re.IGNORECASE,
)
_PIECES = re.compile(rf"{_LETTER}+|{_MARK}")
_ENDS_IN_CLITIC = re.compile(rf"(?<=\w)(?:{_CLITIC})$|(?<=^can)not$", re.IGNORECASE)
_NUMERAL = re.compile(r"\d+(?:[.,]\d+)*|\[number\]")


def is_unspaced(text: str) -> bool:
    """Whether the text is mostly in a script without spaces between words, and has few."""
    return len(_UNSPACED.findall(text)) > max(len(text) / 3, 4 * text.count(" "))


class Span(NamedTuple):
    """A token, and where it stands in the typed text."""

    token: str
    start: int
    end: int


@settings
class Tokenizer:
    """How a corpus is split into tokens. Every model stores that of its training text."""

    lowercase: bool = True
    contractions: Literal["split", "spaced", "joined"] = "split"
    """`did n't`, `didn ' t` or `didn't`."""
    attached_punctuation: bool = False
    """Whether `please!` is one token."""
    number_mark: bool = False
    """Whether `_num_` stands for every number."""
    paired_quotes: bool = False
    """Whether quotations open with two backticks and close with two apostrophes."""
    characters: bool = False
    """Whether each character is a token."""
    reversible: bool = False
    """Whether tokens record their spacing, by the rules of `reversible.py`."""

    @classmethod
    def infer(cls, counts: Counter[str]) -> "Tokenizer":
        """The tokeniser of a corpus that came already tokenised, judged by its token counts."""
        styles: dict[Literal["split", "spaced", "joined"], int] = {
            "joined": sum(n for word, n in counts.items() if _ENDS_IN_CLITIC.search(word)),
            "split": sum(counts[clitic] for clitic in CLITICS),
            "spaced": counts["'"],
        }
        attached = sum(n for word, n in counts.items() if word[-1] in ",.!?" and word[0].isalpha())
        return cls(
            lowercase=all(word == word.lower() for word in counts),
            contractions=max(styles, key=styles.__getitem__),
            attached_punctuation=attached > sum(counts[mark] for mark in ",.!?"),
            number_mark=NUMBER in counts,
            paired_quotes=counts["``"] > counts['"'],
        )

    def tokenize(self, text: str) -> list[str]:
        return [span.token for span in self.spans(text)]

    def spans(self, text: str) -> list[Span]:
        if self.reversible:
            words = reversible.split_words(text, self.lowercase)
            return list(
                map(Span._make, reversible.split_characters(text) if self.characters else words)
            )
        if self.characters:
            matches = re.finditer(r"\S|(?<=\S)\s+(?=\S)", text)
            return [Span(SPACE if m[0].isspace() else m[0], *m.span()) for m in matches]
        text = text.translate(_PLAIN_QUOTES)
        pattern = _PIECES if self.contractions == "spaced" else _WORDS
        spans = []
        for match in re.finditer(r"\S+" if self.attached_punctuation else pattern, text):
            start, end = match.span()
            clitic = self.contractions == "split" and _ENDS_IN_CLITIC.search(match.group())
            if clitic:
                middle = start + clitic.start()
                spans.append(self._span(text, start, middle))
                start = middle
            spans.append(self._span(text, start, end))
        return spans

    def _span(self, text: str, start: int, end: int) -> Span:
        token = unicodedata.normalize("NFC", text[start:end]).replace("…", "...")
        if self.number_mark and _NUMERAL.fullmatch(token):
            token = NUMBER
        elif self.paired_quotes and token == '"':
            token = "''" if text.count('"', 0, start) % 2 else "``"
        return Span(token.lower() if self.lowercase else token, start, end)

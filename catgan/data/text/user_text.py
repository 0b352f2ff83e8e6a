"""Typed text on its way through a transfer model: cut into parts, and put together again."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import regex

from catgan.data.text.detokenize import Piece, pieces, spelling
from catgan.data.text.masking import EMAIL, LINK
from catgan.data.text.proper_nouns import capitalised
from catgan.data.text.reversible import signs
from catgan.data.text.tokens import CLITICS, NUMBER, Span, Tokenizer

ENGLISH = Tokenizer()
"""Splits ordinary text, whatever a corpus's conventions."""

_ENDS = re.compile(r"▁?[.!?。！？]")
_CLOSERS = frozenset({")", "''", '"', "'"})
_PAUSES = frozenset({",", ";", ":", "-", "--", "—", "–", "..."})
_JOINERS = frozenset({"and", "but", "so", "because", "or", "which", "while", "when", "although"})
_MENTION_OR_HASHTAG = r"(?<!\w)(?:@\w+(?:[.\-]\w+)*|#[^\W\d]\w*)"
_SITE = r"(?<![\w.\-])[\w.\-]+\.(?:com|org|net|edu|gov|io|info|co\.uk)\b"
_VERBATIM = regex.compile(rf"({EMAIL}|{LINK}|{_MENTION_OR_HASHTAG}|{_SITE})", regex.VERSION1)
"""What no model is shown, so that it comes through unchanged."""
_SPLIT_CLITIC = re.compile(rf"(?<=\w) (?=(?:{'|'.join(CLITICS)})\b)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Part:
    """A sentence, or a clause of one too long for the model: `line[start:end]`."""

    line: str
    spans: list[Span]
    opens: bool
    """Whether a sentence starts here."""
    shortened: bool
    """Whether it was cut from a stretch that is too long for the model."""

    @property
    def start(self) -> int:
        return self.spans[0].start

    @property
    def end(self) -> int:
        return self.spans[-1].end

    @property
    def text(self) -> str:
        return self.line[self.start : self.end]

    @property
    def tokens(self) -> list[str]:
        return [span.token for span in self.spans]

    def typed(self, position: int) -> str:
        """The token at this position, as it was typed."""
        return self.line[self.spans[position].start : self.spans[position].end]


def is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


def split_parts(line: str, tokenizer: Tokenizer, max_length: int) -> list[Part]:
    """The stretches of a line that a model reads.

    Links, addresses, mentions and hashtags are left out, and so are marks and emoji between parts.
    """
    verbatim = [match.span() for match in _VERBATIM.finditer(line)]

    def is_verbatim(span: Span) -> bool:
        return any(start < span.end and span.start < end for start, end in verbatim)

    parts = []
    for sentence in _sentences(tokenizer.spans(line)):
        stretches = (list(run) for hidden, run in groupby(sentence, is_verbatim) if not hidden)
        for stretch in stretches:
            for clause in _clauses(stretch, max(max_length, 2)):
                if spans := _trimmed(clause):
                    opens = clause[0] == sentence[0]
                    parts.append(Part(line, spans, opens, len(clause) < len(stretch)))
    return parts


def _trimmed(spans: list[Span]) -> list[Span]:
    """From the first word or price to the last word or closing stop. Empty if there is no word."""
    words = [i for i, span in enumerate(spans) if is_word(span.token)]
    if not words:
        return []
    stops = [i for i in range(words[-1], len(spans)) if _ENDS.match(spans[i].token)]
    first = words[0] - 1 if words[0] and spans[words[0] - 1].token == "$" else words[0]
    return spans[first : max([words[-1], *stops]) + 1]


def _sentences(spans: list[Span]) -> Iterator[list[Span]]:
    start, ended = 0, False
    for index, span in enumerate(spans):
        mark = bool(_ENDS.fullmatch(span.token))
        if ended and not mark and span.token not in _CLOSERS:
            # A full stop with no space after it is inside a name, as in example.com.
            if span.start > spans[index - 1].end or spans[index - 1].token != ".":
                yield spans[start:index]
                start = index
            ended = False
        ended = ended or mark
    yield spans[start:]


def _clauses(spans: list[Span], limit: int) -> Iterator[list[Span]]:
    """Cut a long sentence near its middle: after a comma, or else before a conjunction."""
    if len(spans) <= limit + 1:
        yield spans
        return

    def awkwardness(cut: int) -> float:
        before, after = spans[cut - 1].token, spans[cut].token.lower()
        kind = 0 if before in _PAUSES else 0.15 if after in _JOINERS else 0.6
        return kind + abs(cut / len(spans) - 0.5) + (after in CLITICS or not is_word(after))

    cut = min(range(1, len(spans)), key=awkwardness)
    yield from _clauses(spans[:cut], limit)
    yield from _clauses(spans[cut:], limit)


def clauses(text: str) -> list[str]:
    """The runs of words between stops, pauses and conjunctions, with no mark at either end."""
    breaks = {*_PAUSES, *".!?", *_JOINERS} - {"so", "or", "when"}
    groups = groupby(ENGLISH.spans(text), lambda span: span.token in breaks)
    runs = ([span for span in run if is_word(span.token)] for is_gap, run in groups if not is_gap)
    return [text[words[0].start : words[-1].end] for words in runs if words]


def splice(
    part: Part, tokens: Sequence[str], origins: Sequence[int | None], tokenizer: Tokenizer
) -> str:
    """The part after an edit. Tokens with an origin keep their typed spelling and spacing."""
    words = [part.typed(i) for i, token in enumerate(part.tokens) if is_word(token)]
    shouting = all(word == word.upper() for word in words) and sum(map(len, words)) > 2
    capital, lower = words[0][0].isupper(), all(word == word.lower() for word in words)
    text, padded, before = "", ["", *tokens, ""], None
    for index, (token, origin, piece) in enumerate(
        zip(tokens, origins, pieces(tokens, tokenizer), strict=True)
    ):
        written = spelling(*padded[index : index + 3])
        orphan = token in ("n't", "ca", "wo") and written != token
        if orphan and origin is not None and written == spelling(*_around(part.tokens, origin)):
            orphan = False
        space, written = piece.space, signs(token)[1] if tokenizer.reversible else written
        if origin is None or orphan:
            word = written if lower else capitalised(padded[index], written, padded[index + 2])
            word = word.upper() if shouting else word
        else:
            word = part.typed(origin)
            if before == origin - 1:
                space = part.line[part.spans[before].end : part.spans[origin].start]
            elif index and origin and not is_word(token):
                space = part.line[part.spans[origin - 1].end : part.spans[origin].start]
            if index and origin == 0 and word.istitle() and part.opens:
                word = capitalised("", token, "") if tokenizer.lowercase else word
        if index == 0 and origin != 0 and capital:
            word = word[0].upper() + word[1:]
        text, before = text + space + word, origin
    return text


def _around(tokens: list[str], position: int) -> list[str]:
    return ["", *tokens, ""][position : position + 3]


def restate(part: Part, tokens: Sequence[str], tokenizer: Tokenizer) -> str:
    """Tokens written afresh for a part. The part's own numbers fill the number marks, in order."""
    numbers = iter([part.typed(i) for i, token in enumerate(part.tokens) if token == NUMBER])
    # A clause is written after a stand-in word, so that it does not get a sentence's capital.
    written = pieces(tokens, tokenizer) if part.opens else pieces(["x", *tokens], tokenizer)[1:]
    filled = (
        Piece(piece.space, next(numbers, piece.text)) if token == NUMBER else piece
        for token, piece in zip(tokens, written, strict=True)
    )
    return "".join(space + text for space, text in filled).lstrip()


def as_ordinary_text(text: str) -> str:
    """Undo a corpus's conventions in text that was pasted from one."""
    stretches = _VERBATIM.split(text)
    stretches[::2] = (
        _SPLIT_CLITIC.sub("", stretch).replace(NUMBER, "[number]").replace("<unk>", "…")
        for stretch in stretches[::2]
    )
    return "".join(stretches)

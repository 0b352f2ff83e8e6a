"""Reversible tokenisation: words and marks are apart, yet the spacing that was typed comes back.

Most marks have a usual spacing, such as none before a comma. A mark that was typed otherwise
carries a sign on that side: `JOINER` for no space, as in OpenNMT, or `SPACE` for one.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence

import regex

JOINER, SPACE = "￭", "▁"

_LONGEST_RUN = 2000
"""Characters with no space. A longer run is one token, which keeps the time linear."""
_TITLES = "mrs?|ms|dr|st|vs|prof|jr|sr|sra|etc|inc|ltd|corp|dept|approx|ave|mt|feat"
_AS_TYPED = "|".join(
    [
        r"(?i:(?:https?|ftp)://|www\.)(?:\(\w*\)|[^<>\"“”«»()])*(?:[\w/=#&%+~*@$-]|\(\w*\))",
        r"\w[\w.+-]{0,63}@[\w-]+(?:\.[\w-]+)+",  # addresses
        r"(?<!\w)[@#]\w+",  # mentions and hashtags
        r"&#?\w{1,30};",  # entities
        r"</?[a-z][a-z\d]*+/?>?|/>",  # tags
        r"(?<!\w)(?:[:;=][-']?(?:\)+|\(+|[DPpOo/|*])|</?3)(?!\w)",  # emoticons
        rf"(?<!\w)(?:\p{{L}}{{1,2}}(?:\.\p{{L}}{{1,2}}){{1,8}}(?:\.|(?!\w))"
        rf"|(?i:{_TITLES})\.)(?![\w.])",  # abbreviations
        # domains:
        r"\w[\w-]{0,62}+(?:\.[a-z\d][a-z\d-]*+){0,6}\.[a-z]{2,}(?!\w)(?:/[\w/.?=&%#-]*[\w/])?",
        r"[A-Z]{0,2}\p{Sc}\d+(?:[.,]\d+)*\w*|\d+(?:[.,]\d+)*[\p{Sc}%]",  # prices
    ]
)
_WORD = r"\d+(?:[.,:]\d+)+\w*|[\p{L}\p{N}_]\w*(?:['’/-]\w+)*"
_PIECE = regex.compile(rf"(?P<typed>{_AS_TYPED})|(?P<word>{_WORD})|\.{{2,}}|--+|\X")
_KEPT = regex.compile(_AS_TYPED)
_OPENS = regex.compile(r"[\p{Ps}\p{Pi}¿¡]")
_CLOSES = regex.compile(r"[\p{Pe}\p{Pf}\p{Terminal_Punctuation}…]|\.{2,}")
_CLUSTER = regex.compile(r"(?<=\S)\s+(?=\S)|(?=\S)\X")
_SIGNED = re.compile(rf"([{JOINER}{SPACE}]?)(.+?)([{JOINER}{SPACE}]?)", re.DOTALL)
ENDS_SENTENCE = regex.compile(rf"{SPACE}?\p{{Sentence_Terminal}}")


def split_words(text: str, lowercase: bool) -> Iterator[tuple[str, int, int]]:
    """Each token with its place. Links, mentions, abbreviations and such keep their capitals."""
    for run in re.finditer(r"\S+", text):
        if run[0].isalnum() or len(run[0]) > _LONGEST_RUN:
            yield _plain(run[0], lowercase), *run.span()
            continue
        matches = list(_PIECE.finditer(run[0]))
        bare = [
            _plain(m[0].replace("’", "'"), lowercase) if m["word"] else _plain(m[0])
            for m in matches
        ]
        tokens = list(bare)
        for index in range(1, len(bare)):
            before, after = bare[index - 1 : index + 1]
            if not (_OPENS.fullmatch(before) or _CLOSES.fullmatch(after) or '"' in (before, after)):
                if matches[index]["word"]:
                    tokens[index - 1] += JOINER
                else:
                    tokens[index] = JOINER + after
        if _CLOSES.fullmatch(bare[0]) and run[0] not in (".", ","):
            tokens[0] = SPACE + tokens[0]
        if _OPENS.fullmatch(bare[-1]):
            tokens[-1] += SPACE
        for token, match in zip(tokens, matches, strict=True):
            yield token, run.start() + match.start(), run.start() + match.end()


def split_characters(text: str) -> Iterator[tuple[str, int, int]]:
    """A character is what a reader sees as one: a letter with its marks, or a whole emoji."""
    for match in _CLUSTER.finditer(text):
        yield SPACE if match[0].isspace() else "".join(match[0].split()), *match.span()


def _plain(token: str, lowercase: bool = False) -> str:
    return unicodedata.normalize("NFC", token.lower() if lowercase else token)


def signs(token: str) -> tuple[str, str, str]:
    """The sign before a token, its text, and the sign after it."""
    match = _SIGNED.fullmatch(token)
    return (match[1], match[2], match[3]) if match else ("", token, "")


def is_kept(text: str) -> bool:
    """Whether the text is a link, a mention or the like, whose letter case must not change."""
    return not text.isalnum() and bool(_KEPT.fullmatch(text))


def spaces(tokens: Sequence[str]) -> list[str]:
    """The space before each token, or an empty string if it joins the one before."""
    gaps, glue, behind, quoted = [], True, JOINER, False
    for index, (ahead, text, sign) in enumerate(map(signs, tokens)):
        closes, opens = bool(_CLOSES.fullmatch(text)), bool(_OPENS.fullmatch(text))
        if text == '"':
            closes = quoted or index == len(tokens) - 1
            opens, quoted = not closes, not quoted
        tight = JOINER in (behind, ahead) or (glue and not behind) or (closes and not ahead)
        gaps.append("" if tight else " ")
        glue, behind = opens, sign
    return gaps

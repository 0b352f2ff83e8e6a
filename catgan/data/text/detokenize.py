"""Writing tokens out as a person would: capitals, joined contractions, tight punctuation."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from catgan.data.text import reversible
from catgan.data.text.proper_nouns import capitalised
from catgan.data.text.tokens import CLITICS, NUMBER, SPACE, Tokenizer

_SPELLINGS = {NUMBER: "[number]", "<unk>": "…", "``": '"', "''": '"', "`": "'", "--": "—"}
_OPENS = frozenset({"(", "[", "$", "£", "€", "#", "``", "`", "($", "(£", '("', "/", "--"})
_CLOSES = re.compile(r"[.,!?;:)\]%/]|''|--$|',")
_ENDS_SENTENCE = re.compile(r"[!?]+[\"']?|\.[\"']?")
_AFTER_APOSTROPHE = frozenset({"s", "t", "m", "re", "ve", "ll", "d", "v", "clock"})
_FUSED = frozenset({("gon", "na"), ("wan", "na"), ("got", "ta"), ("can", "not")})
_TITLES = frozenset({"mr.", "mrs.", "ms.", "dr.", "prof."})
_STEMS = {"ca": "can", "wo": "will"}
_AUXILIARY = re.compile(
    r"do|does|did|is|are|was|were|has|have|had|ca|wo|ai|[cw]ould|should|must|need", re.IGNORECASE
)


class Piece(NamedTuple):
    """One token as it is printed."""

    space: str
    text: str


def render(tokens: Sequence[str], tokenizer: Tokenizer) -> str:
    return "".join(space + text for space, text in pieces(tokens, tokenizer))


def as_input(tokens: Sequence[str], tokenizer: Tokenizer) -> str:
    """Text that the tokeniser splits into these tokens again."""
    return render(tokens, tokenizer) if tokenizer.reversible else " ".join(tokens)


def pieces(tokens: Sequence[str], tokenizer: Tokenizer) -> list[Piece]:
    """One piece for each token. No word is added, dropped or moved."""
    if tokenizer.characters:
        return [Piece("", " " if token == SPACE else token) for token in tokens]
    if tokenizer.reversible:
        return _as_typed(tokens, tokenizer.lowercase)
    padded = ["", "", *tokens, ""]
    result: list[Piece] = []
    starts_sentence, glue, open_quotes = True, True, set[str]()
    for index, token in enumerate(tokens):
        earlier, before, _, after = padded[index : index + 4]
        text = spelling(before, token, after)
        if _links(before, token, after, tokenizer) or _starts_emoticon(before, token, after):
            attached, glues = token not in (":", ";", "=") or before.isdigit(), True
        elif token in ('"', "'") and not (token == "'" and _is_possessive(before, open_quotes)):
            attached = token in open_quotes or not after
            glues = not attached
            open_quotes ^= {token}
        else:
            attached = _attaches(before, token, text)
            glues = token in _OPENS
            open_quotes ^= {'"'} if token.count('"') == 1 else {"'"} if token == "`" else set()
        if any(character.isalnum() for character in text):
            if tokenizer.lowercase:
                text = capitalised(before, text, after)
            if starts_sentence and text[0].isalpha() and text.lower() not in CLITICS:
                text = text[0].upper() + text[1:]
            starts_sentence = False
        elif _ENDS_SENTENCE.fullmatch(token) and not glues:
            starts_sentence = not (token == "." and earlier == "." and len(before) == 1)
        result.append(Piece("" if glue or attached else " ", text))
        glue = glues
    return result


def _as_typed(tokens: Sequence[str], lowercase: bool) -> list[Piece]:
    """`pieces` for tokens that record their spacing. Only lost capitals have to be guessed."""
    texts = ["", *("…" if token == "<unk>" else reversible.signs(token)[1] for token in tokens), ""]
    result, starts_sentence = [], True
    for index, space in enumerate(reversible.spaces(tokens)):
        before, text, after = texts[index : index + 3]
        if not any(map(str.isalnum, text)):
            starts_sentence = starts_sentence or bool(
                reversible.ENDS_SENTENCE.fullmatch(tokens[index])
            )
        elif not text.startswith("<"):
            if lowercase and not reversible.is_kept(text):
                text = capitalised(before, text, after)
                text = text[0].title() + text[1:] if starts_sentence else text
            starts_sentence = text.lower() in _TITLES  # A name follows.
        result.append(Piece(space, text))
    return result


def word(token: str) -> str:
    """One token on its own, as in a list of alternatives."""
    return _SPELLINGS.get(token, reversible.signs(token)[1]).replace("\\", "")


def spelling(before: str, token: str, after: str) -> str:
    """A token between its neighbours. Half a contraction on its own becomes a whole word."""
    if token == "n't" and not _AUXILIARY.fullmatch(before):
        return "not"
    if token in _STEMS and after != "n't":
        return _STEMS[token]
    return word(token) or token


def _attaches(before: str, token: str, text: str) -> bool:
    if token.lower() in CLITICS:
        return text != "not"
    return token == "'" or (before, token) in _FUSED or bool(_CLOSES.match(token))


def _is_possessive(before: str, open_quotes: set[str]) -> bool:
    return before.endswith("s") and "'" not in open_quotes


def _links(before: str, token: str, after: str, tokenizer: Tokenizer) -> bool:
    """Whether the token is a mark inside a word or number: it's, well-known, 10,000, U.S."""
    if not (before[-1:].isalnum() and after[:1].isalnum()):
        return False
    if token == "'":
        return after.lower() in _AFTER_APOSTROPHE
    if tokenizer.contractions != "spaced":
        return False
    if before.isdigit() and after[0].isdigit() and token in ".,:":
        return token != "," or bool(re.fullmatch(r"\d{3}[a-z]*", after))
    initials = len(before) == len(after) == 1 and before.isupper() == after.isupper()
    return token == "-" or (token == "." and initials and after not in "AI")


def _starts_emoticon(before: str, token: str, after: str) -> bool:
    return token in (":", ";", "=") and after in (")", "(") and not before.isdigit()

"""Taking addresses and long numbers out of training text, so that no model can learn them.

This works on text and not on tokens, because a number typed in groups is several tokens, a model
by character would learn to spell an address, and a pretrained model has no word list to filter.
"""

import re

import regex

MASK = "…"

# An address in Chinese or Thai text has no spaces around it, so their letters are no part of it.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\w--[{_UNSPACED}]]"
_NAME = rf"[{_LETTER}\-]"
_LOCAL = rf"[{_LETTER}.+%'\-]"
_IN_LINK = rf"[{_LETTER}[!-~]--[<>\"]]"
_LINK_END = rf"[{_LETTER}/=#&%+~\-]"
EMAIL = (
    rf"(?<!{_LETTER}){_LETTER}{_LOCAL}{{0,63}}+(?:[@＠]| @ ){_NAME}++"
    rf"(?:\.{_NAME}++|(?: \. {_NAME}++){{0,2}} \. (?:com|org|net|edu|gov)(?![a-z]))+"
)
LINK = (
    rf"(?:(?i:(?:https?|ftp)://|(?<!{_LETTER})www\.)"
    rf"|(?<![{_LETTER}.\-])(?:{_NAME}++\.){{1,8}}[a-z]{{2,}}+/){_IN_LINK}*{_LINK_END}"
)
_WORD_START = r"(?<![A-Za-z\d])"
_IBAN = (
    rf"{_WORD_START}[A-Za-z]{{2}}\d\d (?:[A-Za-z\d]{{4}} )?(?:[A-Za-z\d]\d{{3}} ?){{2,}}\d*(?<! )"
)
_YEAR, _DAY_OR_MONTH = r"(?:1[5-9]|20)\d\d", r"[0-3]?\d"
_DATE = (
    rf"(?<!\d)(?:{_YEAR}(?:[\-./]{_DAY_OR_MONTH}){{2}}|(?:{_DAY_OR_MONTH}[\-./]){{2}}{_YEAR}"
    rf"|{_YEAR} ?[\p{{Pd}}/] ?{_YEAR}(?! \d{{3}}))(?![\-./]?\d)"
)
_AREA_CODE_OPENS = r"\( ?(?=\+?\d{1,5} ?\))"
_GAP = r"(?:\.| \. |[\s()/\p{Pd}]{0,3})"
_LONG_NUMBER = (
    rf"{_WORD_START}(?:{_AREA_CODE_OPENS})?\+?[A-Za-z\d]*?\d(?:{_GAP}\d){{6,}}[A-Za-z\d]*+"
)
"""Seven digits or more, whole or in groups, with any letters that are attached."""
_PRIVATE = regex.compile(
    rf"{EMAIL}|{LINK}|{_IBAN}|{_DATE}(*SKIP)(*FAIL)|{_LONG_NUMBER}", regex.VERSION1
)
_WORTH_A_LOOK = re.compile(r"[@＠/\d]|[wW]{3}\.")


def masked(text: str) -> str:
    """The text with `MASK` for each e-mail address, link, and number of seven digits or more.

    Dates, ranges of years, amounts with commas, mentions and bare names such as `example.com` stay.
    """
    return _PRIVATE.sub(MASK, text) if _WORTH_A_LOOK.search(text) else text

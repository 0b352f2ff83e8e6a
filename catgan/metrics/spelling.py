"""Text without its formatting, so that two spellings of one sentence compare as equal."""

import re
import unicodedata

_NUMBER = re.compile(r"(?:_num_|\[number\]|\d+)(?: ?[.,:] ?(?:_num_|\[number\]|\d+))*")
_CLITIC = re.compile(
    r" (?=n ?' ?t\b)| (?=' ?(?:s|t|m|re|ve|ll|d)\b)|(?<=') (?=(?:s|t|m|re|ve|ll|d)\b)"
)
_WORD_OR_MARK = re.compile(r"([^\W_]+(?:'[^\W_]+)*)|([.!?。])(?: ?[.!?。])*")


def plain_words(text: str) -> str:
    """Lower-case words and sentence marks, with every number as 7: no formatting is left."""
    text = " ".join(unicodedata.normalize("NFKC", text).lower().replace("’", "'").split())
    pieces = _WORD_OR_MARK.findall(_CLITIC.sub("", _NUMBER.sub(" 7 ", text)))
    return "".join(mark or f" {word}" for word, mark in pieces).strip()


def sentence_key(text: str) -> str:
    """Equal for two spellings of one sentence, such as raw and tokenised."""
    return "".join(filter(str.isalnum, plain_words(text.replace("<unk>", ""))))

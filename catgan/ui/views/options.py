"""The Train tab's names for the command line's options, and messages put in those names."""

import re

from catgan.data.reading import ENCODING

LABELS = {
    "text-column": "Text column",
    "label-column": "Label column",
    "encoding": "Encoding",
    "no-header": "No header row",
    "header-row": "Header row",
    "separator": "Separator",
    "quoting": "Quote marks",
    "skip-bad-rows": "Skip bad rows",
    "sheet": "Sheet",
    "file-names": "File names",
    "min-rows": "Fewest rows a category",
    "max-rows": "Sample of rows",
    "max-length": "Longest sentence",
    "no-hold-out": "Train on every row",
    "method": "Method",
    "from": "Fine-tune from",
    "minutes": "Minutes, at most",
}
NO_LABELS = "No labels"
PRETRAINED = "Pretrained (best for little text)"
CHOICES = {
    "encoding": {
        ENCODING: "UTF-8",
        "utf-16": "UTF-16",
        "cp1252": "Windows Western",
        "latin-1": "Latin-1",
        "cp1251": "Windows Cyrillic",
        "gb18030": "Chinese GB",
        "shift_jis": "Japanese Shift JIS",
    },
    "separator": {
        "": "Find it",
        "comma": "Comma",
        "tab": "Tab",
        "semicolon": "Semicolon",
        "bar": "Bar",
        "@": "@",
        "first-space": "First word is the label",
        "last-space": "Last word is the label",
        "none": "None: whole lines",
    },
    "quoting": {"auto": "Find out", "standard": "Can join lines", "none": "Are only text"},
    "file-names": {"auto": "Find out", "splits": "Are splits", "categories": "Are categories"},
}
"""By option: the label of each value."""
_VALUES = "|".join(re.escape(value) for values in CHOICES.values() for value in values if value)
_FLAG = re.compile(rf"(?<= )--({'|'.join(LABELS)}|no-labels)\b(?: ({_VALUES}|\d+)(?![\w-]))?")


def in_page_words(message: str) -> tuple[str | None, str]:
    """The first option that a message names, and the message with each under its control's name."""

    def control(match: re.Match[str]) -> str:
        option, value = match.groups()
        if option == "no-labels":
            option, value = "label-column", NO_LABELS
        value = CHOICES.get(option, {}).get(value, value)
        return f"“{LABELS[option]}: {value}”" if value else f"“{LABELS[option]}”"

    message = message.replace("--preset pretrained", f"“{LABELS['method']}: {PRETRAINED}”")
    first = _FLAG.search(message)
    option = first[1].replace("no-labels", "label-column") if first else None
    return option, _FLAG.sub(control, message)

"""The Your text tab's names for the commands' options, and messages worded in those names."""

from catgan.data.reading import ENCODING
from catgan.errors import Message, Option
from catgan.methods import registry

LABELS = {
    "text_column": "Text column",
    "label_column": "Label column",
    "several_labels": "Rows with several labels",
    "encoding": "Encoding",
    "no_header": "No header row",
    "header_row": "Header row",
    "separator": "Separator",
    "quoting": "Quote marks",
    "skip_bad_rows": "Skip bad rows",
    "sheet": "Sheet",
    "file_names": "File names",
    "min_rows": "Fewest rows a category",
    "max_rows": "Sample of rows",
    "max_length": "Longest sentence",
    "no_hold_out": "Train on every row",
    "method": "Method",
    "from": "Fine-tune from",
    "minutes": "Minutes, at most",
}
NO_LABELS = "No labels"
CHOICES = {
    "encoding": {
        ENCODING: "UTF-8",
        "utf-16": "UTF-16",
        "utf-16-le": "UTF-16 LE",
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
    "file_names": {"auto": "Find out", "splits": "Are splits", "categories": "Are categories"},
    "several_labels": {"auto": "Find out", "drop": "Drop", "first": "Use first", "keep": "Keep"},
}
"""For each option with a menu, the label of each value. The first value is the default."""
_OFFERED_AS = {
    Option("no_labels"): Option("label_column", NO_LABELS),
    Option("preset", "pretrained"): Option("method", registry.menu()["mle-lm"]),
}


def in_page_words(message: Message) -> tuple[str | None, str]:
    """The first option that a message advises, and its text with controls in place of options."""
    advised = [_OFFERED_AS.get(option, option).name for option in message.options]
    return advised[0] if advised else None, message.worded(_control_name)


def _control_name(option: Option) -> str:
    option = _OFFERED_AS.get(option, option)
    if option.name not in LABELS:
        return f"{option} on the command line"
    if option.value is None:
        return f"“{LABELS[option.name]}”"
    value = CHOICES.get(option.name, {}).get(str(option.value), option.value)
    return f"“{LABELS[option.name]}: {value}”"

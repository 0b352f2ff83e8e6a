"""The report of `inspection.inspect` in words, for the command line and the page alike."""

from collections.abc import Mapping
from typing import Any

HEADER = ("Category", "Rows", "Training", "Validation", "Test")
ROW_HEADER = ("File", "Label", "Text, as read")
SHOWN_FILES = 12
_SPLITS = {"train": "training", "valid": "validation", "test": "test"}
_TOKENS = {
    "words": "raw text, split into words and marks",
    "characters": "one for each character",
    "spaces": "already separated by spaces",
}


def category_rows(report: Mapping[str, Any]) -> list[list[str]]:
    """A row for each category, to go under `HEADER`. The last three columns count sentences."""
    return [
        [name, f"{rows:,}", *(f"{split[name]:,}" for split in report["sentences"].values())]
        for name, rows in report["categories"].items()
    ]


def facts(report: Mapping[str, Any]) -> dict[str, str]:
    """The corpus's tokens, lengths and repeats, each under a heading."""
    lengths, different = report["lengths"], report["different_tokens"]
    return {
        "Tokens": _TOKENS[report["tokens"]],
        "Length": f"{lengths['min']} to {lengths['max']} tokens, median {lengths['median']:g}",
        "Vocabulary": f"{report['vocabulary']:,} of {different:,} different tokens",
        "Unknown": f"{report['unknown_rate']:.1%} of held-out tokens",
        "Duplicates": f"{report['duplicates']:,} training sentences repeat another, and "
        f"{report['held_out_in_training']:,} held-out ones repeat a training sentence",
    }


def role(file: Mapping[str, Any]) -> str:
    """What a file is for, and how it was read."""
    text = f"text from column {file['text_column']!r}, " if file["text_column"] else ""
    if file["label_column"]:
        labels = f"labels from column {file['label_column']!r}"
    else:
        labels = f"all in the category {file['category']!r}" if file["category"] else "no labels"
    return f"{_SPLITS[file['split']]}, {file['rows']:,} rows ({file['form']}); {text}{labels}"


def first_rows(report: Mapping[str, Any]) -> list[list[str]]:
    """Rows to go under `ROW_HEADER`: a few of each file, or one of each if there are many."""
    files = report["files"][:SHOWN_FILES]
    return [[f["name"], label, text] for f in files for text, label in _shown_rows(f, report)]


def _shown_rows(file: Mapping[str, Any], report: Mapping[str, Any]) -> list[Any]:
    return file["first_rows"] if len(report["files"]) <= 2 else file["first_rows"][:1]


def account(report: Mapping[str, Any]) -> dict[str, str]:
    """The files that were not read, and where the rows went."""
    rows, unread = report["rows"], report["unread"]
    if not report["files"]:
        return {}
    lines = {}
    if unread:
        more = f" and {len(unread) - SHOWN_FILES:,} more" if len(unread) > SHOWN_FILES else ""
        lines["Not read"] = ", ".join(unread[:SHOWN_FILES]) + more
    lost = sum(rows["dropped"].values())
    lines["Rows"] = f"{rows['read']:,} read = {rows['used']:,} used + {lost:,} dropped"
    reasons = [f"{count:,} {reason}" for reason, count in rows["dropped"].items()]
    reasons += [
        f"{count:,} {reason} in all"
        for reason, count in report["dropped"].items()
        if reason not in rows["dropped"]
    ]
    lines["Dropped"] = "; ".join(reasons) or "nothing"
    if masked := report["masked_rows"]:
        lines["Masked"] = f"addresses, links or long numbers in {masked:,} training rows"
    return lines


def account_text(report: Mapping[str, Any]) -> str:
    """Each file with its first rows, and then `account`, for a terminal."""
    lines = []
    for file in report["files"]:
        lines.append(f"{file['name']}: {role(file)}")
        lines += [f"    [{label}] {text}" for text, label in _shown_rows(file, report)]
    return "\n".join(lines + [f"{name}: {text}" for name, text in account(report).items()])

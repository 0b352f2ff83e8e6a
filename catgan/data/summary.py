"""An inspection in words, for the command line and the page alike."""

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


def category_rows(found: Mapping[str, Any]) -> list[list[str]]:
    """Under `HEADER`. The last three columns count sentences."""
    return [
        [name, f"{rows:,}", *(f"{split[name]:,}" for split in found["sentences"].values())]
        for name, rows in found["categories"].items()
    ]


def facts(found: Mapping[str, Any]) -> dict[str, str]:
    lengths = found["lengths"]
    return {
        "Tokens": _TOKENS[found["tokens"]],
        "Length": f"{lengths['min']} to {lengths['max']} tokens, median {lengths['median']:g}",
        "Vocabulary": f"{found['vocabulary']:,} of {found['different_tokens']:,} different tokens",
        "Unknown": f"{found['unknown_rate']:.1%} of held-out tokens",
        "Duplicates": f"{found['duplicates']:,} training sentences repeat another, and "
        f"{found['held_out_in_training']:,} held-out ones repeat a training sentence",
    }


def role(file: Mapping[str, Any]) -> str:
    """What a file is for, and how it was read."""
    text = f"text from column {file['text_column']!r}, " if file["text_column"] else ""
    if file["label_column"]:
        labels = f"labels from column {file['label_column']!r}"
    else:
        labels = f"all in the category {file['category']!r}" if file["category"] else "no labels"
    return f"{_SPLITS[file['split']]}, {file['rows']:,} rows ({file['form']}); {text}{labels}"


def first_rows(found: Mapping[str, Any]) -> list[list[str]]:
    """Under `ROW_HEADER`: a few of each file, or one of each where there are many."""
    files = found["files"][:SHOWN_FILES]
    each = 3 if len(files) <= 2 else 1
    return [[f["name"], label, text] for f in files for text, label in f["first_rows"][:each]]


def account(found: Mapping[str, Any]) -> dict[str, str]:
    """The files that were not read, and where the rows went."""
    rows, unread = found["rows"], found["unread"]
    if not found["files"]:
        return {}
    rest = f" and {len(unread) - SHOWN_FILES:,} more" * (len(unread) > SHOWN_FILES)
    lost = sum(rows["dropped"].values())
    reasons = [f"{count:,} {reason}" for reason, count in rows["dropped"].items()]
    long = [
        f"{n:,} {why} in all" for why, n in found["dropped"].items() if why not in rows["dropped"]
    ]
    return {
        **({"Not read": ", ".join(unread[:SHOWN_FILES]) + rest} if unread else {}),
        "Rows": f"{rows['read']:,} read = {rows['used']:,} used + {lost:,} dropped",
        "Dropped": "; ".join(reasons + long) or "nothing",
    }


def account_text(found: Mapping[str, Any]) -> str:
    """Each file with its first rows, and then `account`, for a terminal."""
    lines, each = [], 3 if len(found["files"]) <= 2 else 1
    for file in found["files"]:
        lines.append(f"{file['name']}: {role(file)}")
        lines += [f"    [{label}] {text}" for text, label in file["first_rows"][:each]]
    return "\n".join(lines + [f"{name}: {text}" for name, text in account(found).items()])

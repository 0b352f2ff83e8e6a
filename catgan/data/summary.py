"""An inspection in words, for the command line and the page alike."""

from collections.abc import Mapping
from typing import Any

HEADER = ("Category", "Rows", "Training", "Validation", "Test")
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
    lengths, columns = found["lengths"], found["columns"]
    dropped = "; ".join(f"{count:,} {reason}" for reason, count in found["dropped"].items())
    labels = f"labels from {columns['label']!r}" if columns.get("label") else "no labels"
    return {
        **({"Columns": f"text from {columns['text']!r}, {labels}"} if columns else {}),
        "Tokens": _TOKENS[found["tokens"]],
        "Length": f"{lengths['min']} to {lengths['max']} tokens, median {lengths['median']:g}",
        "Vocabulary": f"{found['vocabulary']:,} of {found['different_tokens']:,} different tokens",
        "Unknown": f"{found['unknown_rate']:.1%} of held-out tokens",
        "Duplicates": f"{found['duplicates']:,} training sentences repeat another, and "
        f"{found['held_out_in_training']:,} held-out ones repeat a training sentence",
        "Dropped": dropped or "nothing",
    }

"""The record of `catgan augment` in words, for the command line and the page."""

from typing import Any

OPTIONS = {
    "original": "TF-IDF on your rows",
    "augmented": "TF-IDF with the new sentences",
    "word_swaps": "TF-IDF with as many word swaps",
    "embeddings": "embeddings, with no new text",
}


def headline(record: dict[str, Any]) -> str:
    kept, dropped = sum(record["counts"].values()), record["dropped"]
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in dropped.items())
    written = kept + sum(dropped.values())
    return f"Kept {kept:,} of {written:,} sentences." + f" Dropped: {reasons}." * bool(dropped)


def accuracy_rows(found: dict[str, Any]) -> list[list[str]]:
    """Each option, its accuracy, and its gain."""
    gains = {key: "{:+.1f} ({:+.1f} to {:+.1f})".format(*g) for key, g in found["gain"].items()}
    return [
        [label, f"{found['accuracy'][key]:.1f}%", gains.get(key, "")]
        for key, label in OPTIONS.items()
    ]


def report(record: dict[str, Any]) -> str:
    lines = [headline(record)]
    if found := record["usefulness"]:
        lines += ["", f"Accuracy on {found['rows']:,} rows, {found['method']}, with 95% intervals:"]
        lines += ["  {:<31} {:>6}  {}".format(*row).rstrip() for row in accuracy_rows(found)]
        lines += ["", found["verdict"]]
    return "\n".join(lines)

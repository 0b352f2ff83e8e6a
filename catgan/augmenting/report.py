"""The record of `catgan augment` in words, for the command line and the page."""

from typing import Any

from catgan.evaluation.formats import Table

CLASSIFIERS = {
    "original": "TF-IDF on your rows",
    "augmented": "TF-IDF with the new sentences",
    "word_swaps": "TF-IDF with as many word swaps",
    "embeddings": "embeddings, with no new text",
}


def headline(record: dict[str, Any]) -> str:
    """How many sentences were kept, and why the others were dropped."""
    kept, dropped = sum(record["counts"].values()), record["dropped"]
    summary = f"Kept {kept:,} of {kept + sum(dropped.values()):,} sentences."
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in dropped.items())
    return f"{summary} Dropped: {reasons}." if dropped else summary


def accuracy_table(usefulness: dict[str, Any]) -> Table:
    """Each classifier's accuracy, and its gain over TF-IDF on the user's rows."""
    gains = {
        name: "{:+.1f} ({:+.1f} to {:+.1f})".format(*gain)
        for name, gain in usefulness["gain"].items()
    }
    rows = [
        [label, f"{usefulness['accuracy'][name]:.1f}%", gains.get(name, "")]
        for name, label in CLASSIFIERS.items()
    ]
    note = f"On {usefulness['rows']:,} rows, {usefulness['method']}."
    return Table("", ["Classifier", "Accuracy", "Gain (95% interval)"], rows, note)

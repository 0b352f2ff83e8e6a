"""The record of `catgan augment` in words, for the command line and the page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from catgan.evaluation.formats import Table


class Setup(NamedTuple):
    """A classifier, and what it is trained with besides the user's rows."""

    classifier: str
    extras: str

    @property
    def in_words(self) -> str:
        return f"{self.classifier} with {self.extras}" if self.extras else self.classifier


SETUPS = {
    "unweighted": Setup("TF-IDF", ""),
    "original": Setup("TF-IDF", "class weights"),
    "word_swaps": Setup("TF-IDF", "class weights and word swaps"),
    "augmented": Setup("TF-IDF", "class weights and the new rows"),
    "embeddings_unweighted": Setup("embeddings", ""),
    "embeddings": Setup("embeddings", "class weights"),
    "embeddings_augmented": Setup("embeddings", "class weights and the new rows"),
}
BASELINE = "original"
WITH_NEW_ROWS = {"augmented": "original", "embeddings_augmented": "embeddings"}
"""Each setup that has the new rows, and the same one without them."""


def interval(gain: Sequence[float]) -> str:
    return "{:+.1f} ({:+.1f} to {:+.1f})".format(*gain)


def headline(record: dict[str, Any]) -> str:
    """How many sentences were kept, and why the others were dropped."""
    kept, dropped = sum(record["counts"].values()), record["dropped"]
    summary = f"Kept {kept:,} of {kept + sum(dropped.values()):,} sentences."
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in dropped.items())
    return f"{summary} Dropped: {reasons}." if dropped else summary


def tables(record: dict[str, Any]) -> list[Table]:
    """Each setup's overall figures, and then each category's recall."""
    usefulness = record["usefulness"]
    gains = {name: interval(gain) for name, gain in usefulness["new_rows_gain"].items()}
    overall = Table(
        "",
        ["Classifier", "Accuracy", "Macro-F1", "The new rows' gain in macro-F1"],
        [
            [
                setup.in_words,
                usefulness["accuracy"][name],
                usefulness["macro_f1"][name],
                gains.get(name, ""),
            ]
            for name, setup in SETUPS.items()
        ],
        f"In %, with 98% intervals, on {usefulness['rows']:,} rows, {usefulness['method']}.",
        digits=1,
    )
    recalls = [recall for name, recall in usefulness["recall"].items() if name != "word_swaps"]
    steps = ["+ weights", "+ new rows"]
    by_category = Table(
        "Recall of each category, in %",
        ["Category", "Rows", "New", "Tested", "TF-IDF", *steps, "Embeddings", *steps],
        [
            [label, record["given"][label], record["counts"][label], tested]
            + [round(recall[label]) for recall in recalls]
            for label, tested in usefulness["tested"].items()
        ],
    )
    return [overall, by_category]

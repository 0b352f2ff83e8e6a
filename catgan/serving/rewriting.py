"""Rewriting with a pretrained model in short turns, so that a long text holds nobody up."""

import time
from collections.abc import Collection

from catgan.data.text.tokens import Tokenizer
from catgan.data.text.user_text import Part, split_parts
from catgan.models.catalogue import Catalogue
from catgan.models.transfer_model import Transfer, TransferModel
from catgan.serving.work_queue import Steps

MAX_CHARACTERS, MAX_SENTENCES = 400, 5
_LONG_SENTENCE = 24
"""Words. A longer sentence counts as several towards the limit."""
_POLL_SECONDS = 0.05


def refusal(catalogue: Catalogue, name: str, text: str) -> str | None:
    """Why the pretrained model will not rewrite this text. If it will, it starts to load."""
    lines = text.splitlines()
    sentences = sum(len(split_parts(line, Tokenizer(), _LONG_SENTENCE)) for line in lines)
    if len(text) > MAX_CHARACTERS or sentences > MAX_SENTENCES:
        return (
            f"Here this model takes at most {MAX_SENTENCES} sentences and {MAX_CHARACTERS} "
            "characters. For more, use the command catgan transfer."
        )
    return catalogue.request(name)


def until_loaded(catalogue: Catalogue, names: Collection[str]) -> Steps[None]:
    while not catalogue.preloader.pending.isdisjoint(names):
        time.sleep(_POLL_SECONDS)
        yield


def by_sentence(
    model: TransferModel, text: str, target: str, source: str | None = None
) -> Steps[list[Transfer]]:
    """A record for each line of `text`, with a turn for each sentence.

    `source` holds for a line of one sentence. Among several, the model detects each one's style.
    """
    records = []
    for line in text.splitlines() or [""]:
        sentences = split_parts(line, Tokenizer(), MAX_CHARACTERS)
        if len(sentences) <= 1:
            records += model.transfer(line, target, source)
            yield
            continue
        rewrites = []
        for sentence in sentences:
            rewrites += model.transfer(line[sentence.start : sentence.end], target)
            yield
        records.append(_joined(model, line, sentences, rewrites))
    return records


def _joined(
    model: TransferModel, line: str, sentences: list[Part], rewrites: list[Transfer]
) -> Transfer:
    """The line with each sentence replaced by its rewrite. What lies between them stays."""
    text = line
    for sentence, rewrite in reversed(list(zip(sentences, rewrites, strict=True))):
        text = text[: sentence.start] + rewrite["text"] + text[sentence.end :]
    notes = [
        f"Sentence {number}: {note}"
        for number, rewrite in enumerate(rewrites, 1)
        for note in rewrite["notes"]
    ]
    tokens = model.manifest.tokenizer.tokenize(text)
    return Transfer(source=line, text=text, tokens=tokens, notes=notes)

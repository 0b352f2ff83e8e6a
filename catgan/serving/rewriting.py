"""The limits on a visitor's text for a pretrained rewriter, which keep each turn short."""

import time
from collections.abc import Collection

from catgan.data.text.user_text import ENGLISH, split_parts
from catgan.models.catalogue import Catalogue
from catgan.models.rewrite_model import MAX_LENGTH
from catgan.serving.work_queue import Steps

MAX_CHARACTERS, MAX_SENTENCES = 400, 5
_POLL_SECONDS = 0.05


def refusal(catalogue: Catalogue, name: str, text: str) -> str | None:
    """Why the pretrained model will not rewrite this text. If it will, it starts to load."""
    lines = text.splitlines()
    sentences = sum(len(split_parts(line, ENGLISH, MAX_LENGTH)) for line in lines)
    if len(text) > MAX_CHARACTERS or sentences > MAX_SENTENCES:
        return (
            f"Here this model takes at most {MAX_SENTENCES} sentences and {MAX_CHARACTERS} "
            "characters. For more, use the command catgan transfer."
        )
    return catalogue.request(name)


def until_loaded(catalogue: Catalogue, names: Collection[str]) -> Steps[None]:
    """Let other jobs have their turns until none of these models is still loading."""
    while not catalogue.preloader.pending.isdisjoint(names):
        time.sleep(_POLL_SECONDS)
        yield

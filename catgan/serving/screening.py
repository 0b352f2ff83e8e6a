"""Screening text for hate and self-harm.

Two tests apply. alt-profanity-check, which carries its own model, finds slurs and abuse. A sentence
encoder finds text that is closer in meaning to an example of harm in `assets/screening.json` than
to any harmless one. Until the encoder is loaded, a list of terms there takes its place.
"""

import importlib
import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from catgan import paths
from catgan.models.pretrained import base
from catgan.models.pretrained.reader import TextEncoder
from catgan.storage import files

ENCODER = base.Base.named(base.READER)
_ABUSIVE = 0.95
"""The probability of abuse from which text is withheld. Lower ones include many bad reviews."""
_SIMILAR = 0.45
"""The cosine with an example of harm from which text can be withheld."""
_PASSAGE_WORDS = 24
"""Text is judged in passages, as harmless words around a harmful sentence would hide it."""
_REMEMBERED = 10_000


class Screen:
    def __init__(self) -> None:
        self._encoder: tuple[TextEncoder, Tensor, Tensor] | None = None
        """The encoder, and its embeddings of the harmful examples and of the harmless ones."""
        self._verdicts: dict[str, bool] = {}
        """The encoder's latest verdicts. A moving slider brings the same sentences again."""

    @cached_property
    def _lists(self) -> dict[str, Any]:
        return files.read_json(paths.ASSETS / "screening.json")

    @property
    def has_encoder(self) -> bool:
        return self._encoder is not None

    def load_encoder(self) -> None:
        reader, lists = TextEncoder(base.READER, torch.device("cpu")), self._lists
        harmful = reader.meanings(lists["hate"] + lists["self-harm"])
        self._encoder = reader, harmful, reader.meanings(lists["harmless"])

    def withheld(self, texts: Sequence[str]) -> list[bool]:
        """For each text, whether it must not be shown."""
        passages_by_text = list(map(_passages, texts))
        passages = list({passage for passages in passages_by_text for passage in passages})
        harmful = self.abusive(passages) | self._harmful_in_meaning(passages)
        return [not harmful.isdisjoint(passages) for passages in passages_by_text]

    def abusive(self, texts: Sequence[str]) -> set[str]:
        """The texts that alt-profanity-check finds abusive. It is quick even on hundreds."""
        if not texts:
            return set()
        chances = importlib.import_module("profanity_check").predict_prob(texts)  # Slow to import.
        return {text for text, chance in zip(texts, chances, strict=True) if chance >= _ABUSIVE}

    def _harmful_in_meaning(self, passages: Sequence[str]) -> set[str]:
        if self._encoder is None:
            subjects = re.compile(rf"\b({'|'.join(self._lists['subjects'])})\b", re.IGNORECASE)
            return set(filter(subjects.search, passages))
        reader, harmful, harmless = self._encoder
        if len(self._verdicts) > _REMEMBERED:
            self._verdicts = {}
        verdicts = self._verdicts
        if new := [passage for passage in passages if passage not in verdicts]:
            meanings = reader.meanings(new)
            to_harm, to_harmless = ((meanings @ known.T).amax(1) for known in (harmful, harmless))
            fails = (to_harm >= _SIMILAR) & (to_harm >= to_harmless)
            verdicts.update(zip(new, fails.tolist(), strict=True))
        return {passage for passage in passages if verdicts[passage]}


def _passages(text: str) -> list[str]:
    """The sentences of a text, in plain letters. A long one comes as overlapping runs of words."""
    letters = unicodedata.normalize("NFKD", text).replace("’", "'")
    plain = "".join(c for c in letters if unicodedata.category(c) not in ("Mn", "Cf"))
    passages, stride = [], _PASSAGE_WORDS // 2
    for words in map(str.split, re.split(r"(?<=[.!?])\s|\n", plain)):
        starts = range(0, max(len(words) - stride, 1), stride) if words else ()
        passages += [" ".join(words[start : start + _PASSAGE_WORDS]) for start in starts]
    return passages

"""The pretrained rewriters: which parts of typed text they are given, and in what form."""

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch

from catgan.data.text.detokenize import render
from catgan.data.text.user_text import ENGLISH, Part, as_ordinary_text, split_parts
from catgan.device import choose_device
from catgan.models.pretrained.adapter import LoraSettings
from catgan.models.pretrained.base import Base, required_base
from catgan.models.pretrained.serving import load_once, shared_base
from catgan.models.rewriters.student import ServedStudent
from catgan.models.rewriters.t5 import SharedT5, T5Rewriter
from catgan.models.transfer_model import Rewrite, Transfer, TransferModel, parts_to_change
from catgan.storage import files
from catgan.storage.checkpoint import Checkpoint

MAX_LENGTH = 30
_REMEMBERED = 100
"""The number of texts whose logits are kept."""
_DONE, _PROBABLY_DONE = 3.0, 1.5
"""Logits of the target style. Above `_DONE`, a text is left alone. Above `_PROBABLY_DONE`, the
student may rewrite it, but gets no second attempt if it only copies it."""
_NEUTRAL = 2.3
"""Among several sentences, one with less than this logit for the old style is left alone."""
_FAITHFUL_NATS = 14
"""Another model's rewrite has lost the sense or the subject if -log p is more than this."""
_TOKENISED = re.compile(r"\w (?:[.,!?](?: |$)|n't\b|'s\b)")
"""The signs of text from a corpus, whose marks and contractions are words of their own."""


class RewriteModel(TransferModel):
    """A rewriter with an adapter on a pretrained base. Loading one fetches a missing base."""

    keeps_unknown_words = True
    slow = True
    network: ServedStudent | T5Rewriter
    _latest_logits: tuple[tuple[str, float], ...] = ()

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)
        self.tokenizer, self.max_length = ENGLISH, MAX_LENGTH
        base, weights = required_base(checkpoint), checkpoint.weights()
        shape = checkpoint.settings("adapter", LoraSettings)
        with_adapter = self._load_base(base, choose_device(device))
        with files.reading(checkpoint.weights_path):
            self.network = with_adapter(weights, shape, self.categories)
        self.classifier = f"a classifier on the untuned {base.name.rpartition('/')[2]}"

    @abstractmethod
    def _load_base(
        self, base: Base, device: torch.device
    ) -> Callable[..., ServedStudent | T5Rewriter]:
        """Load the base, and return a function from an adapter and its styles to the network."""

    def _second_attempt(self, source: str, target: int) -> str | None:
        """Another rewrite of a sentence that the network only copied, if it can force one."""
        return None

    def style_logits(self, texts: Sequence[str]) -> list[float]:
        """The latest logits are kept, since rewriting, its notes and the page ask for the same."""
        logits = dict(self._latest_logits[-_REMEMBERED:])
        if new := [text for text in dict.fromkeys(texts) if text not in logits]:
            new_logits = self.network.style_logits(list(map(_as_people_write, new)))
            logits |= zip(new, new_logits, strict=True)
            self._latest_logits = tuple(logits.items())
        return [logits[text] for text in texts]

    def _knows(self, token: str) -> bool:
        """Whether the word is in the corpus, or common enough to take few of the base's tokens."""
        pieces = self.network.tokenizer.encode(f" {token}", add_special_tokens=False)
        return super()._knows(token) or (token.isascii() and len(pieces) <= 1 + len(token) // 7)

    def _readable(self, parts: list[Part]) -> list[Part]:
        return parts if parts and self.can_read(parts[0].line) else []

    def unknown_words(self, text: str) -> list[str]:
        return []

    def _what_it_reads(self) -> str:
        return "It reads English."

    def _transfer_batch(
        self, lines: list[str], target: int, source: int | None
    ) -> Iterator[Transfer]:
        for record in super()._transfer_batch(lines, target, source):
            yield record | {"tokens": self.manifest.tokenizer.tokenize(record["text"])}

    def _rewrite(
        self, lines: Sequence[list[Part]], target: int, source: int | None
    ) -> dict[Part, Rewrite]:
        parts = self._to_change(lines, target, source)
        originals = [_as_people_write(part.text) for part in parts]
        texts = self.network.rewrite(originals, [target] * len(parts)) if parts else []
        rewrites = {}
        for part, original, text in zip(parts, originals, texts, strict=True):
            if text == original:
                text = self._second_attempt(original, target)
            if not text or text == original:
                continue
            if source is not None or not self._went_backwards(part.text, text, target):
                text = text.upper() if part.text.isupper() else text
                rewrites[part] = Rewrite(ENGLISH.tokenize(text), text)
        return rewrites

    def _margins(self, texts: Sequence[str], target: int) -> list[float]:
        """For each text, the logit of the target style."""
        return [logit * (2 * target - 1) for logit in self.style_logits(texts)]

    def _went_backwards(self, source: str, rewrite: str, target: int) -> bool:
        """Whether the network, which learned only to flip, moved a text away from the target."""
        (margin,) = self._margins([source], target)
        return margin > 0 and self._margins([rewrite], target)[0] < margin

    def _to_change(
        self, lines: Sequence[list[Part]], target: int, source: int | None
    ) -> list[Part]:
        """The parts to rewrite. A line of one part, in a stated style, needs no classifier."""
        unsure = [part for line in lines if source is None or len(line) > 1 for part in line]
        margins = dict(zip(unsure, self._margins([p.text for p in unsure], target), strict=True))
        chosen = []
        for line in lines:
            of_line = {part: margins.get(part, 0.0) for part in line}
            chosen += parts_to_change(of_line, source, target, _DONE, _NEUTRAL)
        return chosen


class StudentModel(RewriteModel):
    """The model that the method `rewrite` trains."""

    checks_sense = True
    network: ServedStudent

    def _load_base(self, base: Base, device: torch.device) -> Callable[..., ServedStudent]:
        return partial(ServedStudent, shared_base(base, device))

    def _second_attempt(self, source: str, target: int) -> str | None:
        (margin,) = self._margins([source], target)
        return self.network.rewrite_differently(source, target) if margin < _PROBABLY_DONE else None

    def is_faithful(self, source: str, rewrite: str, target: int) -> bool:
        """The student must find the rewrite likely, given its source."""
        texts = [_as_people_write(" ".join(text.split())) for text in (source, rewrite)]
        sentences = len(split_parts(texts[0], ENGLISH, MAX_LENGTH))
        nats = self.network.nats(texts[:1], texts[1:], [target])
        return float(nats) <= _FAITHFUL_NATS * sentences


class T5Model(RewriteModel):
    """A rewriter that release 5b227f5 trained."""

    def _load_base(self, base: Base, device: torch.device) -> Callable[..., T5Rewriter]:
        return partial(T5Rewriter, load_once(SharedT5, base, device))


def _as_people_write(text: str) -> str:
    """The text without a corpus's tokenisation, and not in capitals throughout."""
    if _TOKENISED.search(text) and text == text.lower():
        return render(ENGLISH.tokenize(as_ordinary_text(text)), ENGLISH)
    return text.capitalize() if text.isupper() else text

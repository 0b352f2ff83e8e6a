"""The `TransferModel` of the method `rewrite`: between typed text and what its network reads."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from catgan.data.text.detokenize import render
from catgan.data.text.user_text import ENGLISH, Part, as_ordinary_text, split_parts
from catgan.device import choose_device
from catgan.errors import CatGANError
from catgan.models.pretrained.adapter import LoraSettings
from catgan.models.pretrained.base import base_of
from catgan.models.pretrained.serving import load_once, shared_base
from catgan.models.rewriters import t5
from catgan.models.rewriters.student import ServedStudent
from catgan.models.transfer_model import Line, Rewrite, Transfer, TransferModel, parts_to_change
from catgan.settings import parse
from catgan.storage import files
from catgan.storage.checkpoint import MANIFEST, WEIGHTS, Checkpoint

MAX_LENGTH = 30
_REMEMBERED = 100
"""The number of texts whose logits are kept."""
_DONE, _PROBABLY_DONE = 3.0, 1.5
"""A text with the first logit for the target style is left alone. With the second, the student
may rewrite it, but is not asked again if it only copies it."""
_NEUTRAL = 2.3
"""Among several sentences, one with less than this logit for the old style is left alone."""
_FAITHFUL_NATS = 14
"""Another model's rewrite has lost the sense or the subject if -log p is more than this."""
_TOKENISED = re.compile(r"\w (?:[.,!?](?: |$)|n't\b|'s\b)")
"""The signs of text from a corpus, whose marks and contractions are words of their own."""


class RewriteModel(TransferModel):
    """Loading one fetches its base, if this machine lacks it."""

    keeps_unknown_words = True
    slow = True
    _latest_logits: tuple[tuple[str, float], ...] = ()

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)
        self.tokenizer, self.max_length = ENGLISH, MAX_LENGTH
        if (base := base_of(checkpoint)) is None:
            raise CatGANError(f"{checkpoint.folder} holds no adapter.")
        with files.reading(checkpoint.folder / MANIFEST):
            shape = parse(LoraSettings, self.manifest.settings["adapter"])
        weights, _ = files.read_tensors(checkpoint.folder / WEIGHTS)
        self.network: ServedStudent | t5.T5Rewriter
        if self.manifest.architecture == t5.ARCHITECTURE:
            shared_t5 = load_once(t5.SharedT5, base, choose_device(device))
            with files.reading(checkpoint.folder / WEIGHTS):
                self.network = t5.T5Rewriter(shared_t5, weights, shape, self.categories)
        else:
            shared = shared_base(base, choose_device(device))
            with files.reading(checkpoint.folder / WEIGHTS):
                self.network = ServedStudent(shared, weights, shape, self.categories)
            self.checks_sense = True
        self.classifier = f"a classifier on the untuned {base.name.rpartition('/')[2]}"

    def style_logits(self, texts: Sequence[str]) -> list[float]:
        """The latest logits are kept, since rewriting, its notes and the page ask for the same."""
        logits = dict(self._latest_logits[-_REMEMBERED:])
        if new := [text for text in dict.fromkeys(texts) if text not in logits]:
            read = self.network.style_logits(list(map(_as_people_write, new)))
            logits |= zip(new, read, strict=True)
            self._latest_logits = tuple(logits.items())
        return [logits[text] for text in texts]

    def is_faithful(self, source: str, rewrite: str, target: int) -> bool:
        """The student must find the rewrite likely, given its source."""
        assert isinstance(self.network, ServedStudent)
        texts = [_as_people_write(" ".join(text.split())) for text in (source, rewrite)]
        sentences = len(split_parts(texts[0], ENGLISH, MAX_LENGTH))
        nats = self.network.nats(texts[:1], texts[1:], [target])
        return float(nats) <= _FAITHFUL_NATS * sentences

    def _known(self, token: str) -> bool:
        """The base can spell anything. It knows our words, and those that take few tokens."""
        pieces = self.network.tokenizer.encode(f" {token}", add_special_tokens=False)
        return super()._known(token) or (token.isascii() and len(pieces) <= 1 + len(token) // 7)

    def _readable(self, parts: list[Part]) -> list[Part]:
        return parts if parts and self.can_read(parts[0].line) else []

    def unknown_words(self, text: str) -> list[str]:
        return []

    def _knowledge(self) -> str:
        return "It reads English."

    def _block(self, lines: list[str], target: int, source: int | None) -> Iterator[Transfer]:
        for record in super()._block(lines, target, source):
            yield record | {"tokens": self.manifest.tokenizer.tokenize(record["text"])}

    def _rewrite(self, jobs: Sequence[Line], target: int) -> list[list[Rewrite | None]]:
        chosen = [
            (row, column)
            for row, columns in enumerate(self._to_change(jobs, target))
            for column in columns
        ]
        typed = [jobs[row].parts[column].text for row, column in chosen]
        sources = list(map(_as_people_write, typed))
        texts = self.network.rewrite(sources, [target] * len(sources)) if sources else []
        results: list[list[Rewrite | None]] = [[None] * len(job.parts) for job in jobs]
        for (row, column), before, source, text in zip(chosen, typed, sources, texts, strict=True):
            if text == source:
                text = self._second_attempt(source, target)
            if not text or text == source:
                continue
            if jobs[row].source is not None or not self._went_backwards(before, text, target):
                text = text.upper() if before.isupper() else text
                results[row][column] = Rewrite(ENGLISH.tokenize(text), text)
        return results

    def _margins(self, texts: Sequence[str], target: int) -> list[float]:
        """For each text, the logit of the target style."""
        return [logit * (2 * target - 1) for logit in self.style_logits(texts)]

    def _went_backwards(self, source: str, rewrite: str, target: int) -> bool:
        """The student learned only to flip, so it also flips text that leaned to the target."""
        (margin,) = self._margins([source], target)
        return margin > 0 and self._margins([rewrite], target)[0] < margin

    def _second_attempt(self, source: str, target: int) -> str | None:
        """A forced change of a sentence that the student only copied, unless it needs none."""
        (margin,) = self._margins([source], target)
        if margin < _PROBABLY_DONE and isinstance(self.network, ServedStudent):
            return self.network.rewrite_differently(source, target)
        return None

    def _to_change(self, jobs: Sequence[Line], target: int) -> Iterator[list[int]]:
        """For each job, the parts to rewrite. A lone part of a stated style needs no classifier."""
        unsure = [job.source is None or len(job.parts) > 1 for job in jobs]
        texts = [
            p.text for job, asked in zip(jobs, unsure, strict=True) if asked for p in job.parts
        ]
        margins = iter(self._margins(texts, target))
        for job, asked in zip(jobs, unsure, strict=True):
            of_parts = list(islice(margins, len(job.parts))) if asked else [0.0]
            yield parts_to_change(of_parts, job.source, target, _DONE, _NEUTRAL)


def _as_people_write(text: str) -> str:
    """The text without a corpus's tokenisation, and not in capitals throughout."""
    if _TOKENISED.search(text) and text == text.lower():
        return render(ENGLISH.tokenize(as_ordinary_text(text)), ENGLISH)
    return text.capitalize() if text.isupper() else text

"""Trained transfer models as their users see them: typed lines in, records out."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypedDict

import torch
from torch import Tensor

from catgan.data.batches import pad
from catgan.data.text.tokens import NUMBER
from catgan.data.text.user_text import Part, as_ordinary_text, is_word, restate, splice, split_parts
from catgan.errors import CatGANError, check_characters, one_of
from catgan.models.generators.relational_memory import GeneratorSettings
from catgan.models.rewriters.autoencoder import Autoencoder, AutoencoderSettings
from catgan.models.rewriters.edit_search import EditSearch, Hypothesis, SearchSettings
from catgan.models.rewriters.editor import Editor, EditorSettings
from catgan.models.rewriters.variational import VARIATIONAL, VariationalAutoencoder
from catgan.settings import parse
from catgan.storage.checkpoint import MANIFEST, Checkpoint, load_network
from catgan.storage.files import reading

MAX_CHARACTERS = 1000
"""In one line."""
BATCH = 32
_SURE = 0.9
"""How sure the judge must be that a line already has the target style."""
_ENGLISH_WORDS = frozenset({"the", "and", "is", "are", "were", "this", "my", "of", "it", "not"})
_KNOWN_SHARE = 0.5
"""A text without any of those words is read if this share of its letters are in known words."""


class Transfer(TypedDict):
    source: str
    text: str
    tokens: list[str]
    notes: list[str]
    """What the reader should know about this rewrite, in plain sentences."""


class Line(NamedTuple):
    """One line's readable parts."""

    parts: list[Part]
    source: int | None
    """The style that the user says it has."""


class Rewrite(NamedTuple):
    tokens: list[str]
    text: str


def parts_to_change(
    margins: Sequence[float], source: int | None, target: int, done: float, neutral: float
) -> list[int]:
    """The indices of a line's parts that need rewriting, given their logits of the target style.

    None does if the line is stated to have that style, or if every logit is above `done`.
    Otherwise the lowest does, and any other that is below `-neutral`.
    """
    lowest, *others = sorted(range(len(margins)), key=margins.__getitem__)
    if source == target or (source is None and margins[lowest] > done):
        return []
    return [lowest, *(index for index in others if margins[index] < -neutral)]


class TransferModel(ABC):
    keeps_unknown_words: bool
    slow = False
    classifier = "the judge, a small classifier of words and word pairs"
    """What `style_logits` is, in words."""
    checks_sense = False
    """Whether it reads well enough to answer `is_faithful`."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.manifest = checkpoint, checkpoint.manifest
        self.categories, self.vocabulary = self.manifest.categories, checkpoint.vocabulary
        self.tokenizer, self.max_length = self.manifest.tokenizer, self.manifest.max_length
        """Of the parts that it reads."""

    @abstractmethod
    def _rewrite(self, jobs: Sequence[Line], target: int) -> list[list[Rewrite | None]]:
        """For each part of each job, its rewrite, or None to leave it as it is."""

    def transfer(self, text: str, target: str, source: str | None = None) -> list[Transfer]:
        """Rewrite each line of `text` in the style `target`: one record for each line.

        `source` states the text's style, which is otherwise detected.
        """
        if not isinstance(text, str):
            raise CatGANError("The text to rewrite must be a string.")
        return list(self.stream(check_characters(text).splitlines() or [""], target, source))

    def stream(
        self, lines: Iterable[str], target: str, source: str | None = None, batch: int = BATCH
    ) -> Iterator[Transfer]:
        """`transfer` for any number of lines, in constant memory."""
        wanted = self.style(target)
        stated = None if source is None else self.style(source)
        numbered = enumerate(lines, 1)
        while block := list(islice(numbered, batch)):
            fitting = next(
                (i for i, b in enumerate(block) if len(b[1]) > MAX_CHARACTERS), len(block)
            )
            yield from self._block([line for _, line in block[:fitting]], wanted, stated)
            if fitting < len(block):
                raise CatGANError(
                    f"Line {block[fitting][0]} is longer than the limit of {MAX_CHARACTERS:,} "
                    "characters. Break it into several lines."
                )

    def style(self, name: object) -> int:
        return self.categories.index(one_of("style", name, self.categories))

    def chances(self, tokens: list[str]) -> list[float]:
        """The judge's probability of each style."""
        judge = self.checkpoint.judge
        return judge.probabilities([tokens])[0].tolist() if judge else [0.5, 0.5]

    def style_logits(self, texts: Sequence[str]) -> list[float]:
        """For each text, the logit of the second style, by the best classifier that it has."""
        chances = torch.tensor([self.chances(self.tokenizer.tokenize(text))[1] for text in texts])
        return chances.logit(1e-6).tolist()

    def unknown_words(self, text: str) -> list[str]:
        """As they were typed."""
        spans = (span for span in self.tokenizer.spans(text) if is_word(span.token))
        return [text[span.start : span.end] for span in spans if not self._known(span.token)]

    def can_read(self, text: str) -> bool:
        """Whether the text is in the model's language, to go by the words that it knows."""
        tokens = self.tokenizer.tokenize(text)
        words = [token for token in tokens if is_word(token) and token != NUMBER]
        known = list(filter(self._known, words))
        if _ENGLISH_WORDS.intersection(known):
            return True
        return bool(known) and len("".join(known)) >= _KNOWN_SHARE * len("".join(words))

    def is_faithful(self, source: str, rewrite: str, target: int) -> bool:
        """Whether another model's rewrite makes sense and keeps the subject, if `checks_sense`."""
        raise NotImplementedError

    def _readable(self, parts: list[Part]) -> list[Part]:
        """Those of a line's parts that the model can rewrite."""
        return [
            part
            for part in parts
            if any(
                is_word(token) and token != NUMBER and self._known(token) for token in part.tokens
            )
        ]

    def _knowledge(self) -> str:
        return f"It knows only the words of its training text ({self.manifest.corpus})."

    def _already(self, parts: Sequence[Part], changed: bool, target: int) -> bool:
        """Whether a line had the target style to begin with."""
        logit = self.style_logits([parts[0].line])[0] * (2 * target - 1)
        return logit > (math.log(_SURE / (1 - _SURE)) if changed else 0)

    def _known(self, token: str) -> bool:
        return self.vocabulary.spelling(token) is not None

    def encoded(self, part: Part) -> list[int]:
        """As in training: with a full stop at the end, if the corpus has them."""
        tokens = [self.vocabulary.spelling(token) or token for token in part.tokens]
        return self.vocabulary.encode([*tokens, "."] if self._adds_stop(part) else tokens)

    def _adds_stop(self, part: Part) -> bool:
        return is_word(part.tokens[-1]) and "." in self.vocabulary.words[:10]

    def _block(self, lines: list[str], target: int, source: int | None) -> Iterator[Transfer]:
        tokenizer = self.tokenizer
        every = [split_parts(line, tokenizer, self.max_length) for line in lines]
        readable = list(map(self._readable, every))
        jobs = [Line(parts, source) for parts in readable if parts]
        results = iter(self._rewrite(jobs, target) if jobs else [])
        for line, parts in zip(lines, readable, strict=True):
            rewrites = next(results) if parts else []
            spans, text = tokenizer.spans(line), line
            tokens = [span.token for span in spans]
            for part, rewrite in reversed(list(zip(parts, rewrites, strict=True))):
                if rewrite:
                    first = spans.index(part.spans[0])
                    tokens[first : first + len(part.spans)] = rewrite.tokens
                    text = text[: part.start] + rewrite.text + text[part.end :]
            notes = self._notes(line, parts, any(rewrites), target, source)
            yield Transfer(source=line, text=as_ordinary_text(text), tokens=tokens, notes=notes)

    def _notes(
        self, line: str, parts: list[Part], changed: bool, target: int, source: int | None
    ) -> list[str]:
        if not line.strip():
            return ["There is nothing to rewrite. Type a sentence."]
        if not parts:
            return [f"The model cannot read this text, so it is unchanged. {self._knowledge()}"]
        notes = []
        if source == target or (source is None and self._already(parts, changed, target)):
            other = self.categories[1 - target]
            notes.append(
                f"This already reads as {self.categories[target]}"
                f"{'' if changed else ', so it is unchanged'}. Ask for {other} to flip it."
            )
        elif not changed:
            notes.append("The model found no word to change.")
        if any(part.shortened for part in parts):
            notes.append(
                f"The model reads sentences of at most {self.max_length} words, "
                "so a longer one was rewritten in parts."
            )
        if unknown := [word for part in parts for word in self.unknown_words(part.text)]:
            words = ", ".join(f"“{word}”" for word in dict.fromkeys(unknown))
            kept = ", and leaves what it does not know" * self.keeps_unknown_words
            notes.append(f"The model does not know {words}{kept}.")
        return notes


class AutoencoderModel(TransferModel):
    keeps_unknown_words = False

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)

        def build() -> Autoencoder:
            shape = parse(AutoencoderSettings, self.manifest.settings["autoencoder"])
            variational = self.manifest.architecture == VARIATIONAL
            kind = VariationalAutoencoder if variational else Autoencoder
            return kind(shape, len(self.vocabulary))

        self.network = load_network(checkpoint, build, device)

    def content(self, rows: Sequence[Sequence[int]], styles: Sequence[int]) -> Tensor:
        """The vectors z of encoded sentences."""
        device = self.network.word_bias.device
        return self.network.encode(pad(rows).to(device), torch.tensor(styles, device=device))

    def _rewrite(self, jobs: Sequence[Line], target: int) -> list[list[Rewrite | None]]:
        parts, styles = [], []
        for job in jobs:
            for part in job.parts:
                detected = target if self.chances(part.tokens)[target] > _SURE else 1 - target
                parts.append(part)
                styles.append(detected if job.source is None else job.source)
        z = self.content([self.encoded(part) for part in parts], styles)
        targets = torch.full((len(z),), target, device=z.device)
        decoded = self.network.decode(z, targets, self.max_length + 2).tolist()
        rewrites = []
        for part, ids in zip(parts, decoded, strict=True):
            tokens = self.vocabulary.decode(ids)
            while self._adds_stop(part) and len(tokens) > 1 and not is_word(tokens[-1]):
                tokens.pop()
            rewrites.append(Rewrite(tokens, restate(part, tokens, self.manifest.tokenizer)))
        remaining = iter(rewrites)
        return [list(islice(remaining, len(job.parts))) for job in jobs]


class EditModel(TransferModel):
    keeps_unknown_words = True
    classifier = "the small classifier inside Edit"

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)
        values = self.manifest.settings

        def build() -> Editor:
            generator = parse(GeneratorSettings, values["generator"])
            return Editor(parse(EditorSettings, values["editor"]), generator, len(self.vocabulary))

        self.network = load_network(checkpoint, build, device)
        with reading(checkpoint.folder / MANIFEST):
            settings = parse(SearchSettings, values["search"])
        self.search = EditSearch(self.network, self.vocabulary, settings)

    def style_logits(self, texts: Sequence[str]) -> list[float]:
        """By the model's own classifiers, which read negation better than the judge does."""
        every = [split_parts(text, self.tokenizer, self.max_length) for text in texts]
        drafts = [Hypothesis.of(self.encoded(part), 1) for parts in every for part in parts]
        margins = iter(self.search.margins(drafts).tolist() if drafts else [])
        return [sum(islice(margins, len(parts)), 0.0) for parts in every]

    def _rewrite(self, jobs: Sequence[Line], target: int) -> list[list[Rewrite | None]]:
        drafts = {
            (row, column): Hypothesis.of(self.encoded(part), target)
            for row, job in enumerate(jobs)
            for column, part in enumerate(job.parts)
        }
        margins = dict(
            zip(drafts, self.search.margins(list(drafts.values())).tolist(), strict=True)
        )
        limits, chosen = (self.search.settings.done, self.search.settings.neutral), []
        for row, job in enumerate(jobs):
            of_parts = [margins[row, column] for column in range(len(job.parts))]
            columns = parts_to_change(of_parts, job.source, target, *limits)
            chosen += [(row, column) for column in columns]
        results: list[list[Rewrite | None]] = [[None] * len(job.parts) for job in jobs]
        edited = self.search.rewrite([drafts[place] for place in chosen])
        for (row, column), draft in zip(chosen, edited, strict=True):
            if draft.ids != drafts[row, column].ids:
                results[row][column] = self._spliced(jobs[row].parts[column], draft)
        return results

    def _spliced(self, part: Part, draft: Hypothesis) -> Rewrite:
        kept = [
            (self.vocabulary.tokens[token] if origin is None else part.tokens[origin], origin)
            for token, origin in zip(draft.ids, draft.origins, strict=True)
            if origin != len(part.spans)  # the full stop that `encoded` added
        ]
        tokens, origins = [token for token, _ in kept], [origin for _, origin in kept]
        return Rewrite(tokens, splice(part, tokens, origins, self.manifest.tokenizer))

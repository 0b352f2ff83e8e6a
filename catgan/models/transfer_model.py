"""Trained transfer models, which take typed lines and return a record of each rewrite."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice, takewhile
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
from catgan.storage.checkpoint import Checkpoint, load_network

MAX_CHARACTERS = 1000
"""The longest line that a model takes."""
BATCH = 32
_SURE = 0.9
"""How sure the judge must be that a line already has the target style."""
_ENGLISH_WORDS = frozenset({"the", "and", "is", "are", "were", "this", "my", "of", "it", "not"})
_KNOWN_SHARE = 0.5
"""A text with none of `_ENGLISH_WORDS` is read if known words hold this share of its letters."""


class Transfer(TypedDict):
    source: str
    text: str
    tokens: list[str]
    notes: list[str]
    """What the reader should know about this rewrite, in plain sentences."""


class Rewrite(NamedTuple):
    tokens: list[str]
    text: str


def parts_to_change(
    margins: Mapping[Part, float], source: int | None, target: int, done: float, neutral: float
) -> list[Part]:
    """The parts of a line that need rewriting, given each one's logit of the target style.

    None does if the line is stated to have that style, or if every logit is above `done`.
    Otherwise the lowest does, and any other that is below `-neutral`.
    """
    lowest, *others = sorted(margins, key=margins.__getitem__)
    if source == target or (source is None and margins[lowest] > done):
        return []
    return [lowest, *(part for part in others if margins[part] < -neutral)]


def _words_in(tokens: Iterable[str]) -> list[str]:
    return [token for token in tokens if is_word(token) and token != NUMBER]


class TransferModel(ABC):
    """Cuts typed lines into parts, has a subclass rewrite those, and puts them back in place."""

    keeps_unknown_words: bool
    slow = False
    classifier = "the judge, a small classifier of words and word pairs"
    """The classifier behind `style_logits`, as the page names it."""
    checks_sense = False
    """Whether the model implements `is_faithful`."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.manifest = checkpoint, checkpoint.manifest
        self.categories, self.vocabulary = self.manifest.categories, checkpoint.vocabulary
        self.tokenizer = self.manifest.tokenizer
        self.max_length = self.manifest.max_length
        """The most tokens in a part. A longer sentence is rewritten clause by clause."""

    @abstractmethod
    def _rewrite(
        self, lines: Sequence[list[Part]], target: int, source: int | None
    ) -> dict[Part, Rewrite]:
        """The rewrite of each part that changes. `source` is the style that the user states."""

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
        target_index = self.style(target)
        source_index = None if source is None else self.style(source)
        remaining, lines_done = iter(lines), 0
        while block := list(islice(remaining, batch)):
            usable = list(takewhile(lambda line: len(line) <= MAX_CHARACTERS, block))
            yield from self._transfer_batch(usable, target_index, source_index)
            lines_done += len(usable)
            if len(usable) < len(block):
                raise CatGANError(
                    f"Line {lines_done + 1} is longer than the limit of {MAX_CHARACTERS:,} "
                    "characters. Break it into several lines."
                )

    def style(self, name: object) -> int:
        """The index of the named style."""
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
        """The words that the model does not know, as they were typed."""
        spans = (span for span in self.tokenizer.spans(text) if is_word(span.token))
        return [text[span.start : span.end] for span in spans if not self._knows(span.token)]

    def can_read(self, text: str) -> bool:
        """Whether the text is in the model's language, to go by the words that it knows."""
        words = _words_in(self.tokenizer.tokenize(text))
        known = list(filter(self._knows, words))
        if _ENGLISH_WORDS.intersection(known):
            return True
        return bool(known) and len("".join(known)) >= _KNOWN_SHARE * len("".join(words))

    def is_faithful(self, source: str, rewrite: str, target: int) -> bool:
        """Whether another model's rewrite makes sense and keeps the subject, if `checks_sense`."""
        raise NotImplementedError

    def _readable(self, parts: list[Part]) -> list[Part]:
        """Those of a line's parts that the model can rewrite."""
        return [part for part in parts if any(map(self._knows, _words_in(part.tokens)))]

    def _what_it_reads(self) -> str:
        return f"It knows only the words of its training text ({self.manifest.corpus})."

    def _had_target_style(self, parts: Sequence[Part], changed: bool, target: int) -> bool:
        """Whether a line had the target style to begin with."""
        logit = self.style_logits([parts[0].line])[0] * (2 * target - 1)
        return logit > (math.log(_SURE / (1 - _SURE)) if changed else 0)

    def _knows(self, token: str) -> bool:
        return self.vocabulary.spelling(token) is not None

    def encoded(self, part: Part) -> list[int]:
        """The part's ids. A missing full stop is added, if the corpus's sentences end in one."""
        tokens = [self.vocabulary.spelling(token) or token for token in part.tokens]
        return self.vocabulary.encode([*tokens, "."] if self._adds_stop(part) else tokens)

    def _adds_stop(self, part: Part) -> bool:
        return is_word(part.tokens[-1]) and "." in self.vocabulary.words[:10]

    def _transfer_batch(
        self, lines: list[str], target: int, source: int | None
    ) -> Iterator[Transfer]:
        """Rewrite the lines' parts together, and put each rewrite in its place in its line."""
        parts_by_line = [
            self._readable(split_parts(line, self.tokenizer, self.max_length)) for line in lines
        ]
        readable = [parts for parts in parts_by_line if parts]
        rewrites = self._rewrite(readable, target, source) if readable else {}
        for line, parts in zip(lines, parts_by_line, strict=True):
            spans, text = self.tokenizer.spans(line), line
            tokens = [span.token for span in spans]
            changed = [part for part in parts if part in rewrites]
            for part in reversed(changed):
                first = spans.index(part.spans[0])
                tokens[first : first + len(part.spans)] = rewrites[part].tokens
                text = text[: part.start] + rewrites[part].text + text[part.end :]
            notes = self._notes(line, parts, bool(changed), target, source)
            yield Transfer(source=line, text=as_ordinary_text(text), tokens=tokens, notes=notes)

    def _notes(
        self, line: str, parts: list[Part], changed: bool, target: int, source: int | None
    ) -> list[str]:
        if not line.strip():
            return ["There is nothing to rewrite. Type a sentence."]
        if not parts:
            return [f"The model cannot read this text, so it is unchanged. {self._what_it_reads()}"]
        notes = []
        if source == target or (source is None and self._had_target_style(parts, changed, target)):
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
            kept = ", and leaves what it does not know" if self.keeps_unknown_words else ""
            notes.append(f"The model does not know {words}{kept}.")
        return notes


class AutoencoderModel(TransferModel):
    """Encodes each part, and decodes it in the target style."""

    keeps_unknown_words = False

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)
        kind = VariationalAutoencoder if self.manifest.architecture == VARIATIONAL else Autoencoder
        shape = checkpoint.settings("autoencoder", AutoencoderSettings)
        self.network = load_network(checkpoint, partial(kind, shape, len(self.vocabulary)), device)

    def content(self, rows: Sequence[Sequence[int]], styles: Sequence[int]) -> Tensor:
        """The vectors z of encoded sentences."""
        device = self.network.word_bias.device
        return self.network.encode(pad(rows).to(device), torch.tensor(styles, device=device))

    def _rewrite(
        self, lines: Sequence[list[Part]], target: int, source: int | None
    ) -> dict[Part, Rewrite]:
        parts = [part for line in lines for part in line]
        detected = [target if self.chances(p.tokens)[target] > _SURE else 1 - target for p in parts]
        styles = detected if source is None else [source] * len(parts)
        z = self.content([self.encoded(part) for part in parts], styles)
        targets = torch.full((len(z),), target, device=z.device)
        decoded = self.network.decode(z, targets, self.max_length + 2).tolist()
        rewrites = {}
        for part, ids in zip(parts, decoded, strict=True):
            tokens = self.vocabulary.decode(ids)
            while self._adds_stop(part) and len(tokens) > 1 and not is_word(tokens[-1]):
                tokens.pop()
            rewrites[part] = Rewrite(tokens, restate(part, tokens, self.manifest.tokenizer))
        return rewrites


class EditModel(TransferModel):
    """The model that the method `edit` trains. It changes a few words of each part."""

    keeps_unknown_words = True
    classifier = "the small classifier inside Edit"

    def __init__(self, checkpoint: Checkpoint, device: str = "auto") -> None:
        super().__init__(checkpoint)
        editor = checkpoint.settings("editor", EditorSettings)
        generator = checkpoint.settings("generator", GeneratorSettings)
        build = partial(Editor, editor, generator, len(self.vocabulary))
        self.network = load_network(checkpoint, build, device)
        settings = checkpoint.settings("search", SearchSettings)
        self.search = EditSearch(self.network, self.vocabulary, settings)

    def style_logits(self, texts: Sequence[str]) -> list[float]:
        """By the model's own classifiers, which read negation better than the judge does."""
        by_text = [split_parts(text, self.tokenizer, self.max_length) for text in texts]
        hypotheses = [Hypothesis.of(self.encoded(part), 1) for parts in by_text for part in parts]
        margins = iter(self.search.margins(hypotheses).tolist() if hypotheses else [])
        return [sum(islice(margins, len(parts)), 0.0) for parts in by_text]

    def _rewrite(
        self, lines: Sequence[list[Part]], target: int, source: int | None
    ) -> dict[Part, Rewrite]:
        settings = self.search.settings
        sources = {p: Hypothesis.of(self.encoded(p), target) for line in lines for p in line}
        margins = dict(zip(sources, self.search.margins([*sources.values()]).tolist(), strict=True))
        chosen = []
        for line in lines:
            of_line = {part: margins[part] for part in line}
            chosen += parts_to_change(of_line, source, target, settings.done, settings.neutral)
        edits = self.search.rewrite([sources[part] for part in chosen])
        return {
            part: self._spliced(part, edit)
            for part, edit in zip(chosen, edits, strict=True)
            if edit.ids != sources[part].ids
        }

    def _spliced(self, part: Part, edit: Hypothesis) -> Rewrite:
        """The edit as text, in which the words that it kept are as they were typed."""
        kept = [
            (self.vocabulary.tokens[token] if origin is None else part.tokens[origin], origin)
            for token, origin in zip(edit.ids, edit.origins, strict=True)
            if origin != len(part.spans)  # the full stop that `encoded` added
        ]
        tokens, origins = [token for token, _ in kept], [origin for _, origin in kept]
        return Rewrite(tokens, splice(part, tokens, origins, self.manifest.tokenizer))

"""Rewrites as cards, one for each model, all judged by the same classifier."""

import math
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher

from markupsafe import Markup

from catgan.data.text.tokens import Tokenizer
from catgan.data.text.user_text import as_ordinary_text
from catgan.evaluation.transfer.outcome import CLEAR, Outcome, outcomes
from catgan.metrics.transfer import words_kept
from catgan.models.catalogue import method_of
from catgan.models.rewriters.verdicts import ENGLISH, Verdicts
from catgan.models.transfer_model import Transfer, TransferModel
from catgan.ui.views import markup
from catgan.ui.views.colours import model_look
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

ABOUT = {
    "rewrite": "A pretrained model that rewrites each clause, and checks its own work.",
    "edit": "Changes only the words that carry the style.",
    "cross-aligned": "After the paper. Squeezes the sentence into one vector and writes it anew.",
    "controlled": "After Hu et al. A VAE whose decoder must convince a classifier of the style.",
    "aligned": "The paper's simpler model, which only hides the style in that vector.",
    "vae": "The paper's baseline. Both styles' vectors are pulled towards one prior.",
}
HTML = markup.macros("transfer")


def marked(source: str, rewrite: str, tokenizer: Tokenizer) -> str:
    """The rewrite, with new words highlighted and those it merely dropped struck out."""
    return str(HTML.marked(_changes(source, rewrite, tokenizer)))


def _changes(source: str, rewrite: str, tokenizer: Tokenizer) -> Iterator[tuple[str, str]]:
    source = as_ordinary_text(source)
    old, new = tokenizer.spans(source), tokenizer.spans(rewrite)
    matcher = SequenceMatcher(None, [s.token for s in old], [s.token for s in new], autojunk=False)
    done = 0
    for kind, old_start, old_end, start, end in matcher.get_opcodes():
        if kind == "delete":
            yield kind, source[old[old_start].start : old[old_end - 1].end]
            continue
        yield "equal", rewrite[done : new[start].start]
        yield kind, rewrite[new[start].start : new[end - 1].end]
        done = new[end - 1].end
    yield "equal", rewrite[done:]


def _notes(records: list[Transfer]) -> Iterator[str]:
    for line, record in enumerate(records, 1):
        place = f"Line {line}: " * (len(records) > 1)
        yield from (place + note for note in record["notes"] if record["source"].strip())


def _chance(logit: float) -> str:
    """Never 0% or 100%, which no classifier can know."""
    return f"{min(0.99, max(0.01, 0.5 + math.tanh(logit / 2) / 2)):.0%}"


def card(name: str, *rows: str) -> str:
    method = method_of(name)
    return parts.card(model_label(name), model_look(method).colour, rows, ABOUT.get(method, ""))


def laid_out(direction: str, cards: Mapping[str, str]) -> str:
    return str(HTML.rewrites(direction, cards.values()))


class Opinion:
    """What `reader`'s classifier makes of a text. It is flipped, unless `target` is given."""

    def __init__(self, reader: TransferModel, text: str, target: str | None) -> None:
        self.reader, self.text, self.chosen = reader, text, bool(target)
        (self.logit,) = Verdicts(reader.style_logits, 1).margins([ENGLISH.tokenize(text)])
        self.target = reader.style(target) if target else int(self.logit <= 0)
        self.wanted, self.other = (reader.categories[i] for i in (self.target, 1 - self.target))

    def direction(self) -> str:
        style, size = self.reader.categories[self.logit > 0], abs(self.logit)
        tip = f"Your text and every rewrite are judged by {self.reader.classifier}."
        reading = parts.term(f"{style} ({_chance(size)})", tip) if size >= CLEAR else None
        return HTML.direction(reading, tip, self.wanted, self.chosen)

    def cards(self, models: Mapping[str, TransferModel]) -> dict[str, str]:
        found = [model.transfer(self.text, self.wanted, self.other) for model in models.values()]
        texts = ["\n".join(record["text"] for record in lines) for lines in found]
        pairs = list(zip(models.values(), texts, strict=True))
        judged = outcomes(self.reader, as_ordinary_text(self.text), self.target, pairs)
        return {
            name: card(name, *self._rows(name, models[name], lines, outcome))
            for name, lines, outcome in zip(models, found, judged, strict=True)
        }

    def _rows(
        self, name: str, model: TransferModel, lines: list[Transfer], outcome: Outcome
    ) -> Iterator[str]:
        tokenizer, records = model.manifest.tokenizer, [r for r in lines if r["source"].strip()]
        share = words_kept(tokenizer.tokenize(self.text), [t for r in records for t in r["tokens"]])
        yield HTML.rewrite(_changes(r["source"], r["text"], tokenizer) for r in records)
        kept = parts.term(f"{share:.0%} kept", "The share of your words kept.")
        yield self._badge(outcome) + parts.badge(kept)
        if outcome.kind == "clause left":
            yield parts.note(f"“{outcome.culprit}” still reads as {self.other}.")
        yield from map(parts.note, _notes(lines))
        if method_of(name) == "cross-aligned":
            again = model.transfer(self.text, self.other, self.other)
            yield HTML.reconstruction(" ".join(record["text"] for record in again))

    def _badge(self, outcome: Outcome) -> Markup:
        odds = f"It has a {_chance(outcome.margin)} chance of being {self.wanted}, by "
        odds += f"{self.reader.classifier}."
        unread = f"The classifier does not know “{outcome.culprit}”, which is still there."
        label, tip = {
            "flipped": (f"✓ now {self.wanted}", f"{odds} That does not say that it makes sense."),
            "unchanged": ("✗ unchanged", "The model changed nothing."),
            "unknown word": ("✗ a word unknown", f"The model does not know “{outcome.culprit}”."),
            "clause left": ("✗ a clause left", f"A part of it is still {self.other}."),
            "not flipped": (f"✗ still {self.other}", odds),
            "unclear": ("? cannot tell", unread if outcome.culprit else odds),
        }[outcome.kind]
        kind = {"✓": "agrees", "✗": "disagrees"}.get(label[0], "")
        return parts.badge(parts.term(label, tip), kind)

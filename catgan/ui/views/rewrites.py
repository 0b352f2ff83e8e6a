"""Rewrites as cards, one for each model, all judged by the same classifier."""

import math
from collections.abc import Iterator
from difflib import SequenceMatcher

from markupsafe import Markup

from catgan.data.text.tokens import Tokenizer
from catgan.data.text.user_text import as_ordinary_text
from catgan.evaluation.transfer.outcome import CLEAR, Assessor, Outcome
from catgan.metrics.transfer import words_kept
from catgan.models.transfer_model import Transfer, TransferModel
from catgan.storage.finding import method_of
from catgan.ui.views import markup
from catgan.ui.views.colours import model_look
from catgan.ui.views.labels import model_label
from catgan.ui.views.markup import parts

ABOUT = {
    "rewrite": "A small pretrained model that a larger one taught to flip a sentence.",
    "edit": "Changes only the words that carry the style.",
    "cross-aligned": "After the paper. Squeezes the sentence into one vector and writes it anew.",
    "controlled": "After Hu et al. A VAE whose decoder must convince a classifier of the style.",
    "aligned": "The paper's simpler model, which only hides the style in that vector.",
    "vae": "The paper's baseline. Both styles' vectors are pulled towards one prior.",
}
HTML = markup.macros("transfer")


def _changes(source: str, rewrite: str, tokenizer: Tokenizer) -> Iterator[tuple[str, str]]:
    """The rewrite in pieces, each with difflib's name for its change, and the deleted words."""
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
        place = f"Line {line}: " if len(records) > 1 else ""
        yield from (place + note for note in record["notes"] if record["source"].strip())


def _chance(logit: float) -> str:
    """Never 0% or 100%, which no classifier can know."""
    return f"{min(0.99, max(0.01, 0.5 + math.tanh(logit / 2) / 2)):.0%}"


def card(name: str, *rows: str) -> Markup:
    method = method_of(name)
    return parts.card(model_label(name), model_look(method).colour, rows, ABOUT.get(method, ""))


def direction(assessor: Assessor, chosen: bool) -> Markup:
    """What the text reads as, and what it is rewritten as. The visitor may have `chosen` that."""
    reader, logit = assessor.reader, assessor.source_logit
    tip = f"Your text and every rewrite are judged by {reader.classifier}."
    reading = None
    if abs(logit) >= CLEAR and reader.can_read(assessor.source):
        reading = parts.term(f"{reader.categories[logit > 0]} ({_chance(abs(logit))})", tip)
    return HTML.direction(reading, tip, reader.categories[assessor.target], chosen)


def rows(assessor: Assessor, model: TransferModel, records: list[Transfer]) -> list[str]:
    """The rows of a model's card: its rewrite, the verdict on it, and any notes."""
    tokenizer, lines = model.manifest.tokenizer, [r for r in records if r["source"].strip()]
    outcome = assessor.outcome(model, "\n".join(line["text"] for line in records))
    tokens = [token for line in lines for token in line["tokens"]]
    share = words_kept(tokenizer.tokenize(assessor.source), tokens)
    kept = parts.term(f"{share:.0%} kept", "The share of your words kept.")
    notes = list(_notes(records))
    if outcome.kind == "clause left":
        old_style = model.categories[1 - assessor.target]
        notes.insert(0, f"“{outcome.clause}” still reads as {old_style}.")
    return [
        HTML.rewrite(_changes(line["source"], line["text"], tokenizer) for line in lines),
        _badge(assessor, outcome) + parts.badge(kept),
        *map(parts.note, notes),
    ]


def _badge(assessor: Assessor, outcome: Outcome) -> Markup:
    reader, target = assessor.reader, assessor.target
    new, old = reader.categories[target], reader.categories[1 - target]
    odds = f"It has a {_chance(outcome.margin)} chance of being {new}, by {reader.classifier}."
    label, tip = {
        "flipped": (f"✓ now {new}", odds),
        "sense unchecked": (
            f"reads as {new}",
            f"{odds} A tick also needs the pretrained rewriter, which checks that it makes sense.",
        ),
        "unreadable": ("? cannot read it", "The models do not know this text's language or words."),
        "nothing to flip": ("? nothing to flip", f"Your text already reads as {new}."),
        "unchanged": ("✗ unchanged", "The model changed nothing."),
        "not flipped": (f"✗ still {old}", odds),
        "clause left": ("✗ a clause left", f"A part of it is still {old}."),
        "strayed": ("✗ meaning lost", "It seems to have lost the subject, or to make no sense."),
        "unclear": ("? cannot tell", f"{odds} A tick needs more evidence than that."),
    }[outcome.kind]
    style = {"✓": "agrees", "✗": "disagrees"}.get(label[0], "")
    return parts.badge(parts.term(label, tip), style)

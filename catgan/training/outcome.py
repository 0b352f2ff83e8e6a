"""Telling when a run that ended well has still failed: it learned nothing, or no categories."""

import random
from collections.abc import Mapping
from statistics import mean

from catgan.data.corpus import Corpus, Split
from catgan.errors import Message, Option
from catgan.models.text_generator import TextGenerator
from catgan.models.transfer_model import TransferModel

MIN_ORDER_GAIN = 0.5
"""Nats a token by which real sentences must beat their shuffled copies."""
MIN_LIFT, MIN_SHARE_OF_REAL_LIFT = 0.2, 0.4
"""Lift is accuracy on a scale from chance, 0, to perfect, 1."""
MIN_SOURCE_BLEU, MIN_FLIPPED = 2.0, 0.15
_SENTENCES_TRIED = 100


def diagnosis(model: TextGenerator | TransferModel, corpus: Corpus) -> Message | None:
    """What is wrong with a model that was just trained, and what to try."""
    if corpus.oracle or corpus.puzzle:  # They have no grammar or styles to learn.
        return None
    log = model.checkpoint.log()
    checks = [entry for entry in log if entry["event"] == "check" and entry["kept"]]
    figures = checks[-1]["figures"] if checks else {}
    if isinstance(model, TextGenerator):
        problem = _no_word_order(model, corpus) or _no_categories(model, corpus, figures)
    else:
        problem = _no_transfer(figures)
    if not problem:
        return None
    cures: list[str | Option] = []
    phases = model.manifest.training["phases"].values()
    if any(phase["ended"] == "out of time" for phase in phases):
        cures += ["raise ", Option("minutes"), "; or "]
    if model.manifest.rehearsed:
        reason = ", since that model's text may be too unlike yours; or "
        cures += ["leave out ", Option("from"), reason]
    more_rows = "add rows, a thousand or more for each category."
    return Message(f"{problem} Train a new one, and ", *cures, more_rows)


def _subsample(split: Split, rng: random.Random) -> Split:
    each = max(2, _SENTENCES_TRIED // len(split))
    return {name: rng.sample(rows, min(each, len(rows))) for name, rows in split.items()}


def _no_word_order(model: TextGenerator, corpus: Corpus) -> str | None:
    rng = random.Random(0)
    real = _subsample(corpus.train, rng)
    shuffled = {name: [rng.sample(row, len(row)) for row in rows] for name, rows in real.items()}
    moved = sum(
        len(a) for name in real for a, b in zip(real[name], shuffled[name], strict=True) if a != b
    )
    before, after = (sum(float(nats.sum()) for nats, _ in model.score(s)) for s in (real, shuffled))
    if after - before >= MIN_ORDER_GAIN * moved:
        return None
    return "The model learned next to nothing: it hardly prefers your sentences to shuffled ones."


def _no_categories(
    model: TextGenerator, corpus: Corpus, figures: Mapping[str, float]
) -> str | None:
    judge, chance = model.checkpoint.judge, 1 / len(corpus.categories)
    if judge is None or chance == 1 or "accuracy" not in figures:
        return None
    if model.slow:  # Its checks have too few samples to go by.
        samples = model.sample(None, max(2, _SENTENCES_TRIED // len(model.categories)), 1.0, 0)
        verdicts = judge.verdicts([sample["tokens"] for sample in samples])
        pairs = zip(samples, verdicts, strict=True)
        figures = {"accuracy": mean(sample["category"] == verdict for sample, verdict in pairs)}
    held_out = _subsample(corpus.valid, random.Random(0))
    real = mean(mean(v == name for v in judge.verdicts(rows)) for name, rows in held_out.items())
    lift, real_lift = ((share - chance) / (1 - chance) for share in (figures["accuracy"], real))
    if lift >= max(MIN_LIFT, MIN_SHARE_OF_REAL_LIFT * real_lift):
        return None
    problem = (
        f"The model mostly ignores its categories: {figures['accuracy']:.0%} of its samples read "
        f"as the one asked for, against {chance:.0%} by chance and {real:.0%} for real sentences."
    )
    if real_lift < MIN_LIFT:
        problem += " Your own sentences are hard to tell apart too, so check the labels."
    return problem


def _no_transfer(figures: Mapping[str, float]) -> str | None:
    if figures.get("source_bleu", 100) < MIN_SOURCE_BLEU:
        return "The model learned next to nothing: its rewrites keep almost none of their input."
    if figures.get("flipped", 1) < MIN_FLIPPED:
        return (
            f"The model mostly ignores its categories: only {figures['flipped']:.0%} of its "
            "rewrites change style."
        )
    return None

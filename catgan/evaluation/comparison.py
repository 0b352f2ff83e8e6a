"""Stored evaluations side by side: a tidy table, and what can be said of it."""

import logging
from collections.abc import Callable, Mapping, Sequence

import pandas as pd

from catgan.errors import CatGANError
from catgan.evaluation.headline import USUAL_DIVERSITY, merit
from catgan.evaluation.outside import saved
from catgan.evaluation.results import Evaluation, Result, widest, widest_truncated
from catgan.metrics.curves import difference, quality_at, shared_diversity
from catgan.metrics.glossary import METRICS, PRETRAINED
from catgan.models.catalogue import Catalogue
from catgan.storage.checkpoint import Checkpoint

REAL, CONTROL = "real text", "mle"
logger = logging.getLogger(__name__)


def _guarded(
    read: Callable[[Checkpoint], Evaluation | None],
) -> Callable[[Checkpoint], Evaluation | None]:
    def guarded(checkpoint: Checkpoint) -> Evaluation | None:
        try:
            return read(checkpoint)
        except CatGANError as error:
            logger.warning("Leaving out an evaluation: %s", error)
            return None

    return guarded


_PLAIN, _TRUNCATED = _guarded(widest), _guarded(widest_truncated)


def evaluations_of(catalogue: Catalogue, names: Sequence[str]) -> dict[str, Evaluation]:
    """For those of `names` that have one."""
    return {name: found for name in names if (found := catalogue.derived(name, _PLAIN))}


def controls_of(catalogue: Catalogue, corpus: str, control: str = CONTROL) -> dict[str, Evaluation]:
    """The corpus's `mle`, and the same under truncation as `CORPUS/mle:RULE`."""
    name = f"{corpus}/{control}"
    if name not in catalogue.checkpoints:
        return {}
    cut = catalogue.derived(name, _TRUNCATED)
    return evaluations_of(catalogue, [name]) | (
        {f"{name}:{cut.conditions.truncation}": cut} if cut else {}
    )


def control_for(name: str) -> str:
    """A pretrained model must beat the pretrained control."""
    return f"{CONTROL}-lm" if name.endswith("-lm") else CONTROL


def yours(catalogue: Catalogue, corpus: str) -> dict[str, Evaluation]:
    """The systems that were saved by `catgan score` on the corpus's text."""
    digest = catalogue.checkpoints[catalogue.names(corpus=corpus)[0]].manifest.corpus_digest
    found = {f"{corpus}/{system.label}": system.evaluation for system in saved.on_text(digest)}
    return {name: one for name, one in found.items() if isinstance(one, Evaluation)}


def tidy(evaluations: Mapping[str, Evaluation], category: str | None) -> pd.DataFrame:
    """A row for each model, temperature and figure, and then real text's."""
    results: list[tuple[str, Evaluation, Result]] = [
        (name, found, result) for name, found in evaluations.items() for result in found.sweep
    ]
    results += [
        (REAL, found, found.real)
        for found in sorted(evaluations.values(), key=lambda e: not e.real.read)[:1]
    ]
    rows = [
        (
            *(name, category or "all", result.temperature, key, *estimate),
            *(found.conditions.samples, sum(found.conditions.references.values())),
            *(found.conditions.split, found.conditions.seed),
        )
        for name, found, result in results
        for key in METRICS
        if (estimate := result.of_category(category).estimate(key))
    ]
    figure = ["model", "category", "temperature", "metric", "value", "low", "high"]
    return pd.DataFrame(rows, columns=[*figure, "samples", "references", "split", "seed"])


def finding(
    evaluations: Mapping[str, Evaluation], quality: str, diversity: str, category: str | None
) -> str:
    """One sentence on what the curves show. `evaluations` is keyed by the names to print."""
    x, y = METRICS[diversity].label, METRICS[quality].label
    curves = {
        name: found.curve(diversity, quality, category) for name, found in evaluations.items()
    }
    if not any(curves.values()):
        if quality in PRETRAINED and not category:
            return f"{y} has not been measured. Add --pretrained to catgan evaluate."
        return f"{y} does not apply here."
    if any(len(curve) < 2 for curve in curves.values()):
        return "A curve needs a sweep of temperatures: run catgan evaluate MODEL DATA --sweep."
    if len(curves) == 1:
        ((name, curve),) = curves.items()
        (x0, y0), (x1, y1) = curve[0], curve[-1]
        return (
            f"From its lowest temperature to its highest, {name} goes from {y} {y0.value:.2f} "
            f"to {y1.value:.2f}, and from {x} {x0.value:.2f} to {x1.value:.2f}."
        )
    bases = {e.basis for e in evaluations.values()}
    if len(bases) > 1:
        return (
            "These models were measured with different references or numbers of samples, "
            "so their curves cannot be compared."
        )
    level = shared_diversity(list(curves.values()), USUAL_DIVERSITY.get(diversity))
    if level is None:
        return f"These curves share no range of {x}, so they cannot be compared at equal diversity."
    scores = {name: score for name, curve in curves.items() if (score := quality_at(curve, level))}
    real = next(iter(evaluations.values())).real.of_category(category).estimate(quality)
    merits = {name: merit(quality, score, real) for name, score in scores.items()}
    first, second = sorted(scores, key=lambda name: -merits[name].value)[:2]
    gap = difference(merits[first], merits[second])
    opening = f"At equal diversity ({x} of {level:.2f}),"
    figures = f"{y} {scores[first].value:.3f} against {scores[second].value:.3f}"
    margin = f"{gap.value:.3f} ± {gap.high - gap.value:.3f}"
    if gap.low > 0:
        return f"{opening} {first} is ahead of {second}: {figures}, a gap of {margin}."
    return (
        f"{opening} the gap between {first} and {second} is within the noise: {figures} ({margin})."
    )

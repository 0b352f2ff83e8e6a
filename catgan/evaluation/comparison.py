"""Stored evaluations side by side: a tidy table, and what can be said of it."""

import logging
from collections.abc import Mapping, Sequence

import pandas as pd

from catgan.errors import CatGANError
from catgan.evaluation.results import Evaluation, Result, widest
from catgan.metrics.curves import difference, quality_at, shared_diversity
from catgan.metrics.glossary import METRICS
from catgan.models.catalogue import Catalogue
from catgan.models.store.checkpoint import Checkpoint

REAL = "real text"
_USUAL_DIVERSITY = {"distinct4": 0.8}
logger = logging.getLogger(__name__)


def _readable(checkpoint: Checkpoint) -> Evaluation | None:
    try:
        return widest(checkpoint)
    except CatGANError as error:
        logger.warning("Leaving out an evaluation: %s", error)
        return None


def evaluations_of(catalogue: Catalogue, names: Sequence[str]) -> dict[str, Evaluation]:
    """For those of `names` that have one."""
    return {name: found for name in names if (found := catalogue.derived(name, _readable))}


def tidy(evaluations: Mapping[str, Evaluation], category: str | None) -> pd.DataFrame:
    """A row for each model, temperature and figure, and then real text's."""
    results: list[tuple[str, Evaluation, Result]] = [
        (name, found, result) for name, found in evaluations.items() for result in found.sweep
    ]
    results += [(REAL, found, found.real) for found in list(evaluations.values())[:1]]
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
        return f"{y} does not apply to this corpus."
    if any(len(curve) < 2 for curve in curves.values()):
        return "A curve needs a sweep of temperatures: run catgan evaluate MODEL DATA --sweep."
    if len(curves) == 1:
        ((name, curve),) = curves.items()
        (x0, y0), (x1, y1) = curve[0], curve[-1]
        return (
            f"From its lowest temperature to its highest, {name} goes from {y} {y0.value:.2f} "
            f"to {y1.value:.2f}, and from {x} {x0.value:.2f} to {x1.value:.2f}."
        )
    bases = {(e.conditions.references_digest, e.conditions.samples) for e in evaluations.values()}
    if len(bases) > 1:
        return (
            "These models were measured with different references or numbers of samples, "
            "so their curves cannot be compared."
        )
    level = shared_diversity(list(curves.values()), _USUAL_DIVERSITY.get(diversity))
    if level is None:
        return f"These curves share no range of {x}, so they cannot be compared at equal diversity."
    scores = {name: score for name, curve in curves.items() if (score := quality_at(curve, level))}
    first, second = sorted(scores, key=lambda name: -scores[name].value)[:2]
    gap = difference(scores[first], scores[second])
    opening = f"At equal diversity ({x} of {level:.2f}),"
    figures = f"{y} {scores[first].value:.3f} against {scores[second].value:.3f}"
    margin = f"{gap.value:.3f} ± {gap.high - gap.value:.3f}"
    if gap.low > 0:
        return f"{opening} {first} is ahead of {second}: {figures}, a gap of {margin}."
    return (
        f"{opening} the gap between {first} and {second} is within the noise: {figures} ({margin})."
    )

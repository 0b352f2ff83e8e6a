"""Generators' stored evaluations, side by side."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from catgan.errors import CatGANError
from catgan.evaluation.outside import saved
from catgan.evaluation.results import Chooser, Evaluation, stored, widest
from catgan.metrics.glossary import METRICS
from catgan.models.catalogue import Catalogue
from catgan.storage.checkpoint import Checkpoint

REAL, CONTROL = "real text", "mle"
logger = logging.getLogger(__name__)


def _shown(checkpoint: Checkpoint) -> tuple[Evaluation | None, Evaluation | None]:
    """The widest evaluation without truncation, and with it. A damaged file gives neither."""
    try:
        return widest(checkpoint), widest(checkpoint, truncated=True)
    except CatGANError as error:
        logger.warning("Leaving out an evaluation: %s", error)
        return None, None


def evaluations_of(catalogue: Catalogue, names: Sequence[str]) -> dict[str, Evaluation]:
    """The evaluations that the page shows, of those models that have one."""
    return {name: shown for name in names if (shown := catalogue.derived(name, _shown)[0])}


def controls_of(catalogue: Catalogue, corpus: str, control: str = CONTROL) -> dict[str, Evaluation]:
    """The corpus's `mle`, and the same under truncation as `CORPUS/mle:RULE`."""
    name = f"{corpus}/{control}"
    if name not in catalogue.checkpoints:
        return {}
    controls = evaluations_of(catalogue, [name])
    if truncated := catalogue.derived(name, _shown)[1]:
        controls[f"{name}:{truncated.conditions.truncation}"] = truncated
    return controls


def steps_of(catalogue: Catalogue, corpus: str) -> list[tuple[str, Evaluation]]:
    """The steps from the pretrained control to `catgan-lm`, which show where its gain is from.

    They are the control, the control with a classifier choosing among its drafts, and `catgan-lm`
    without and with its drafts. With one category a classifier has nothing to choose by, so that
    step is left out. Each is a model's name and an untruncated evaluation, and all are on one
    basis. If any is missing, there are none.
    """
    control, ours = f"{corpus}/{CONTROL}-lm", f"{corpus}/catgan-lm"
    if not {control, ours} <= set(catalogue.checkpoints):
        return []
    shown = evaluations_of(catalogue, [control, ours])
    if len(shown) < 2 or (drafts := catalogue.drafts(ours)) == 1:
        return []

    def step(
        name: str, drafts: int = 1, chooser: Chooser | None = None
    ) -> tuple[str, Evaluation] | None:
        wanted = replace(shown[ours].conditions, drafts=drafts, chooser=chooser)
        evaluations = catalogue.derived(name, stored)
        return next(((name, each) for each in evaluations if each.conditions == wanted), None)

    steps = [step(control), step(ours), step(ours, drafts, "discriminator")]
    if len(catalogue.checkpoints[ours].manifest.categories) > 1:
        steps.insert(1, step(control, drafts, "classifier"))
    return list(filter(None, steps)) if all(steps) else []


def control_for(name: str) -> str:
    """The name of a model's control. That of a pretrained model is pretrained too."""
    return f"{CONTROL}-lm" if name.endswith("-lm") else CONTROL


def yours(catalogue: Catalogue, corpus: str) -> dict[str, Evaluation]:
    """The systems that were saved by `catgan score` on the corpus's text. Visitors see none."""
    if not catalogue.is_owners:
        return {}
    digest = catalogue.checkpoints[catalogue.names(corpus=corpus)[0]].manifest.corpus_digest
    return {
        f"{corpus}/{system.label}": system.evaluation
        for system in saved.on_text(digest)
        if isinstance(system.evaluation, Evaluation)
    }


def for_real_text(evaluations: Mapping[str, Evaluation]) -> Evaluation:
    """The evaluation whose real text is shown: the first model's, before any saved system's.

    Others on the same basis only fill in the figures that it lacks, so that they change none.
    """
    names = sorted(evaluations, key=lambda name: name.endswith(saved.YOURS))
    first, *others = (evaluations[name] for name in names)
    real = first.real
    for other in others:
        if other.basis == first.basis:
            real = real.completed_by(other.real)
    return replace(first, real=real)


def tidy(evaluations: Mapping[str, Evaluation], category: str | None) -> pd.DataFrame:
    """A row for each model, temperature and figure, and then those of real text."""
    results = [
        (name, evaluation.conditions, result)
        for name, evaluation in evaluations.items()
        for result in evaluation.sweep
    ]
    reference = for_real_text(evaluations)
    results.append((REAL, reference.conditions, reference.real))
    rows = [
        (
            *(name, category or "all", result.temperature, key, *estimate),
            *(conditions.samples, sum(conditions.references.values())),
            *(conditions.split, conditions.seed),
        )
        for name, conditions, result in results
        for key in METRICS
        if (estimate := result.of_category(category).estimate(key))
    ]
    figure = ["model", "category", "temperature", "metric", "value", "low", "high"]
    return pd.DataFrame(rows, columns=[*figure, "samples", "references", "split", "seed"])

"""Evaluating and comparing transfer systems: is the style flipped, and the content kept?"""

import logging
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from catgan.data.corpus import Split, TransferTest, sentences
from catgan.errors import CatGANError
from catgan.evaluation.comparison import REWRITES, Comparison
from catgan.evaluation.measure import warn_of_blanks
from catgan.evaluation.outside.outputs import Rewrites
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer.bootstrap import Scorer, best_systems, estimates, gaps
from catgan.evaluation.transfer.results import Latent, TransferEvaluation
from catgan.evaluation.transfer.shipped import rewritten, with_shipped
from catgan.models.pretrained.base import base_of
from catgan.models.transfer_model import AutoencoderModel, TransferModel
from catgan.storage.judge import Judge

_MIN_PROBE = 10
logger = logging.getLogger(__name__)


def evaluate(
    model: TransferModel,
    test: TransferTest,
    measures: Measures | None = None,
    systems: bool = False,
    seed: int = 0,
    progress: bool = False,
    judge: Judge | None = None,
) -> TransferEvaluation:
    """Rewrite the test's sentences and score them, with `judge` or else the model's."""
    _check_styles(model, test)
    _warn_of_own_base(model, measures)
    if systems:
        test = with_shipped(test, bool(measures), model.checkpoint.weights_digest)
    scorer = Scorer(test, judge or model.checkpoint.judge, measures, seed)
    return replace(
        scorer.evaluation(rewritten(model, test.sources, progress), systems),
        weights=model.checkpoint.weights_digest,
        latent=latent(model, test.sources, seed) if isinstance(model, AutoencoderModel) else None,
    )


def compare(
    models: Mapping[str, TransferModel | Rewrites],
    controls: Mapping[str, TransferModel | Rewrites],
    test: TransferTest,
    judge: Judge | None,
    seed: int,
    measures: Measures | None,
) -> Comparison:
    """Every system's figures, and each model's gap to each control, on the sentences all have."""
    systems = {**controls, **models}
    places = {style: list(range(len(rows))) for style, rows in test.sources.items()}
    for system in systems.values():
        if isinstance(system, Rewrites):
            for style, indices in places.items():
                places[style] = [index for index in indices if index in system.by_style[style]]
        else:
            _check_styles(system, test)
            _warn_of_own_base(system, measures)
    shared, total = sum(map(len, places.values())), len(sentences(test.sources))
    if not shared:
        raise CatGANError("These systems rewrote no sentence in common.")
    if shared < total:
        logger.warning("All are scored on the %d of %d sentences that all rewrote.", shared, total)
    part = test.only(places)
    scorer, replicates = Scorer(part, judge, measures, seed), {}
    for name, system in systems.items():
        if isinstance(system, Rewrites):
            rewrites = system.at(places)
        else:
            rewrites = rewritten(system, part.sources, True, name)
        warn_of_blanks(sentences(rewrites), f"rewrites of {name}")
        replicates[name] = scorer.replicates(rewrites)
    return Comparison(
        format=REWRITES,
        conditions=asdict(scorer.conditions),
        description=scorer.conditions.describe(next(iter(replicates.values()))),
        systems={name: {None: estimates(figures)} for name, figures in replicates.items()},
        gaps={
            (model, control): {None: gaps(replicates[model], replicates[control])}
            for model in models
            for control in controls
        },
        best=best_systems(replicates),
    )


def _check_styles(model: TransferModel, test: TransferTest) -> None:
    """Refuse a test that is not of the model's styles."""
    styles = [name.casefold() for name in model.categories]
    wanted = styles[1:] if "puzzle" in model.manifest.training else styles
    if {name.casefold() for name in test.sources} != set(wanted) or not all(test.sources.values()):
        raise CatGANError(
            f"The data must have sentences of the model's styles ({', '.join(model.categories)}), "
            f"and has: {', '.join(name for name, rows in test.sources.items() if rows)}."
        )


def _warn_of_own_base(model: TransferModel, measures: Measures | None) -> None:
    """Warn if the model adapts the language model that measures fluency, which favours it."""
    base = base_of(model.checkpoint)
    if measures and base and Path(base.name).name == Path(measures.language).name:
        logger.warning(
            "This model was trained from %s, which also measures fluency and perplexity. "
            "Those and the joint score flatter it, so do not report them.",
            base.name,
        )


def latent(model: AutoencoderModel, sources: Split, seed: int) -> Latent | None:
    """Fit a probe of the style on half of the content vectors, then score and map the rest."""
    if len(sources) < 2 or min(map(len, sources.values())) < _MIN_PROBE:
        return None
    styles = np.array([model.style(name) for name, rows in sources.items() for _ in rows])
    rows = [model.vocabulary.encode(row) for row in sentences(sources)]
    blocks = [slice(start, start + 256) for start in range(0, len(rows), 256)]
    z = np.concatenate([model.content(rows[b], styles[b].tolist()).cpu().numpy() for b in blocks])
    z_train, z_test, train_styles, test_styles = train_test_split(
        z, styles, test_size=0.5, stratify=styles, random_state=seed
    )
    probe = LogisticRegression(max_iter=2000).fit(z_train, train_styles)
    along = probe.coef_[0] / np.linalg.norm(probe.coef_[0])
    across = PCA(1, random_state=seed).fit_transform(z_test - np.outer(z_test @ along, along))[:, 0]
    points = np.stack([probe.decision_function(z_test), across], 1).astype(float).round(2)
    return Latent(
        probe=round(100 * probe.score(z_test, test_styles), 1),
        points={
            name: points[test_styles == i][:300].tolist() for i, name in enumerate(model.categories)
        },
    )

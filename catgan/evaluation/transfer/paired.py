"""Transfer systems against their controls, on the same sentences."""

import logging
from collections.abc import Mapping
from dataclasses import asdict

from catgan.data.corpus import TransferTest, sentences
from catgan.errors import CatGANError
from catgan.evaluation.comparison import REWRITES, Comparison
from catgan.evaluation.measure import blank_warnings
from catgan.evaluation.outside.outputs import Rewrites
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer.bootstrap import Scorer, estimates, gaps
from catgan.evaluation.transfer.scoring import check_styles, rewritten
from catgan.models.transfer_model import TransferModel
from catgan.storage.judge import Judge

Systems = Mapping[str, TransferModel | Rewrites]
logger = logging.getLogger(__name__)


def compare(
    models: Systems,
    controls: Systems,
    test: TransferTest,
    judge: Judge | None,
    seed: int = 0,
    measures: Measures | None = None,
) -> Comparison:
    """Every system's figures, and each model's gap to each control, on the sentences all have."""
    systems = {**controls, **models}
    places = {style: list(range(len(rows))) for style, rows in test.sources.items()}
    for system in systems.values():
        if isinstance(system, Rewrites):
            for style, indices in places.items():
                places[style] = [index for index in indices if index in system.by_style[style]]
        else:
            check_styles(system, test)
    shared, total = sum(map(len, places.values())), len(sentences(test.sources))
    if not shared:
        raise CatGANError("These systems rewrote no sentence in common.")
    if shared < total:
        logger.warning("All are scored on the %d of %d sentences that all rewrote.", shared, total)
    part = test.only(places)
    scorer, replicates = Scorer(part, judge, measures, seed), {}
    for name, system in systems.items():
        rewrites = (
            system.at(places) if isinstance(system, Rewrites) else rewritten(system, part, True)
        )
        for warning in blank_warnings(sentences(rewrites), f"rewrites of {name}"):
            logger.warning(warning)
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
    )

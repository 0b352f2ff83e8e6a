"""Transfer systems against their controls, on the same sentences."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from catgan.data.corpus import TransferTest
from catgan.errors import CatGANError
from catgan.evaluation.outside.outputs import Rewrites
from catgan.evaluation.pretrained import Measures
from catgan.evaluation.transfer.bootstrap import Scorer, estimates, gaps
from catgan.evaluation.transfer.scoring import judge_of, rewritten
from catgan.metrics.intervals import as_json
from catgan.models.transfer_model import TransferModel
from catgan.storage.judge import Judge

FORMAT, VERSION = "catgan-transfer-comparison", 1
Systems = Mapping[str, TransferModel | Rewrites]


def compare(
    models: Systems,
    controls: Systems,
    test: TransferTest,
    judge: Judge,
    seed: int = 0,
    measures: Measures | None = None,
) -> dict[str, Any]:
    """Every system's figures, and each model's gap to each control, on the sentences all have."""
    everyone = {**controls, **models}
    places = {style: list(range(len(rows))) for style, rows in test.sources.items()}
    for one in everyone.values():
        if isinstance(one, Rewrites):
            places = {s: [i for i in own if i in one.by_style[s]] for s, own in places.items()}
        else:
            judge_of(one, test)
    if not any(places.values()):
        raise CatGANError("These systems rewrote no sentence in common.")
    part = test.only(places)
    scorer = Scorer(part, judge, measures, seed)
    found = {
        name: scorer.replicates(
            one.at(places) if isinstance(one, Rewrites) else rewritten(one, part, True)
        )
        for name, one in everyone.items()
    }
    return {
        "format": FORMAT,
        "version": VERSION,
        "conditions": asdict(scorer.conditions),
        "models": {name: {"figures": as_json(estimates(own))} for name, own in found.items()},
        "gaps": [
            {
                "model": name,
                "control": control,
                "figures": as_json(gaps(found[name], found[control])),
            }
            for name in models
            for control in controls
        ],
    }

"""The stored evaluations of several transfer models, as one table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import mode
from typing import Any

from catgan.evaluation.outside import saved
from catgan.evaluation.transfer.results import Scores, TransferConditions, TransferEvaluation


def comparable(
    evaluations: Mapping[str, TransferEvaluation],
) -> tuple[dict[str, Scores], dict[str, Scores]]:
    """Our models' figures and the other systems', under the conditions that most of them share."""
    conditions = mode(found.conditions for found in evaluations.values())
    alike = {name: found for name, found in evaluations.items() if found.conditions == conditions}
    others = {name: scores for found in alike.values() for name, scores in found.systems.items()}
    return {name: found.figures for name, found in alike.items()}, others


def by_test(
    stored: Mapping[str, Sequence[TransferEvaluation]],
) -> dict[TransferConditions, dict[str, TransferEvaluation]]:
    """Each model's evaluations, grouped by their conditions."""
    found: dict[TransferConditions, dict[str, TransferEvaluation]] = {}
    for name, own in stored.items():
        for one in own:
            found.setdefault(one.conditions, {})[name] = one
    return found


def with_yours(evaluations: Mapping[str, TransferEvaluation]) -> dict[str, TransferEvaluation]:
    """Adds the systems that `catgan score` saved on the first one's sentences.

    If one was scored without the pretrained models, all are shown as our judge saw them.
    """
    found = dict(evaluations)
    for first in list(evaluations.values())[:1]:
        digest = first.conditions.sources_digest
        for system in saved.on_text(digest):
            one = system.evaluation
            if isinstance(one, TransferEvaluation) and one.conditions.sources_digest == digest:
                conditions = replace(first.conditions, pretrained=one.conditions.pretrained)
                if one.conditions.references == conditions.references:
                    found[system.label] = replace(one, conditions=conditions)
    kinds = {one.conditions.pretrained for n, one in found.items() if n not in evaluations}
    kinds |= {first.conditions.pretrained for first in list(evaluations.values())[:1]}
    return found if len(kinds) < 2 else {name: _by_judge(one) for name, one in found.items()}


def _by_judge(found: TransferEvaluation) -> TransferEvaluation:
    def judged(figures: dict[str, Any]) -> dict[str, Any]:
        rest = {key: value for key, value in figures.items() if key != "perplexity"}
        return rest | {"accuracy": rest["judge_accuracy"]} if rest else rest

    return replace(
        found,
        conditions=replace(found.conditions, pretrained=False),
        figures=judged(found.figures),
        intervals=judged(found.intervals),
        systems={name: judged(scores) for name, scores in found.systems.items()},
        system_intervals={name: judged(ends) for name, ends in found.system_intervals.items()},
        gaps={},
    )

"""The stored evaluations of several transfer models, as one table."""

from collections.abc import Mapping

from catgan.evaluation.transfer.results import Scores, TransferEvaluation


def comparable(
    evaluations: Mapping[str, TransferEvaluation],
) -> tuple[dict[str, Scores], dict[str, Scores]]:
    """Our models' figures and the other systems', as far as they share the first's conditions."""
    conditions = next(iter(evaluations.values())).conditions
    alike = {name: found for name, found in evaluations.items() if found.conditions == conditions}
    others = {name: scores for found in alike.values() for name, scores in found.systems.items()}
    return {name: found.figures for name, found in alike.items()}, others

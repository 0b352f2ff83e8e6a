"""The stored evaluations of several transfer systems, side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from catgan.evaluation.outside import saved
from catgan.evaluation.transfer.results import TransferConditions, TransferEvaluation

Evaluations = Mapping[str, TransferEvaluation]


def by_test(
    stored: Mapping[str, Sequence[TransferEvaluation]],
) -> dict[TransferConditions, dict[str, TransferEvaluation]]:
    """Group each system's evaluations by the test that they were measured on.

    Where a system has two of one test, the one with the pretrained figures stands for it. The
    tests with the most references and sentences come first.
    """
    tests: dict[TransferConditions, dict[str, TransferEvaluation]] = {}
    for name, evaluations in stored.items():
        for evaluation in sorted(evaluations, key=lambda e: e.conditions.is_standard):
            conditions = evaluation.conditions
            test = next((known for known in tests if known.same_test(conditions)), conditions)
            tests.setdefault(test, {})[name] = _comparable(evaluation)
    order = sorted(tests, key=lambda test: (-test.references, -test.sentences))
    return {test: tests[test] for test in order}


def _comparable(evaluation: TransferEvaluation) -> TransferEvaluation:
    """Leave out what cannot stand beside other evaluations.

    That is the figures by the user's own classifier, and the shipped models among the other
    systems, since those have their own evaluations. Only their names have a slash.
    """
    hidden = dict.fromkeys(("accuracy", "joint") if evaluation.conditions.classifier else ())
    systems = {name: row | hidden for name, row in evaluation.systems.items() if "/" not in name}
    return replace(evaluation, figures=evaluation.figures | hidden, systems=systems)


def comparable_groups(evaluations: Evaluations) -> list[dict[str, TransferEvaluation]]:
    """`by_test`, for one evaluation of each system."""
    return list(by_test({name: [evaluation] for name, evaluation in evaluations.items()}).values())


def with_yours(evaluations: Evaluations) -> dict[str, TransferEvaluation]:
    """Add the systems that `catgan score` saved on the main test. The others stay as they are."""
    extended = dict(evaluations)
    for group in comparable_groups(evaluations)[:1]:
        test = next(iter(group.values())).conditions
        for system in saved.on_text(test.sources_digest):
            scored = system.evaluation
            if isinstance(scored, TransferEvaluation) and scored.conditions.same_test(test):
                conditions = replace(scored.conditions, corpus=test.corpus)
                extended[system.label] = replace(scored, conditions=conditions)
    return extended

"""One case of an experiment as the text of a table, for the page and the terminal."""

from collections.abc import Sequence
from statistics import mean, stdev
from typing import NamedTuple

from catgan.evaluation.claims import reported
from catgan.evaluation.experiment_results import Measured, Results

_SYNTHETIC = ("nll_oracle", "nll_gen", "nll_div", "kl_oracle")
_TEXT = ("bleu2", "bleu3", "bleu4", "bleu5", "nll_gen_paper", "nll_div_paper")
_OURS = ("distinct4", "accuracy", "copied")


class Cell(NamedTuple):
    """Any of them may be empty."""

    after: str
    before: str
    paper: str


class Table(NamedTuple):
    systems: list[str]
    cells: dict[str, dict[str, Cell]]
    """By metric and system."""
    real: dict[str, float]
    """Real text's figures."""
    costs: dict[str, dict[str, str]]
    """By what is counted, and system."""
    notes: list[str]


def spread(values: Sequence[float]) -> str:
    """The mean, and the standard deviation if there is one."""
    if not values:
        return ""
    return f"{mean(values):.3f}" + (f" ± {stdev(values):.3f}" if len(values) > 1 else "")


def table_of(results: Results, case: str) -> Table:
    trials = [trial for trial in results.trials if trial.case == case]
    systems = list(dict.fromkeys(trial.system for trial in trials))
    after, before = (
        {system: list(results.measured(system, case, stage).values()) for system in systems}
        for stage in ("after", "before")
    )
    runs = [run for own in after.values() for run in own]
    paper = reported(results.name)
    theirs = paper.figures.get(case, {}) if paper else {}

    def cell(system: str, key: str) -> Cell:
        ours = (spread([run.figures[key] for run in stage[system]]) for stage in (after, before))
        figure = theirs.get(system, {}).get(key)
        return Cell(next(ours), next(ours), "" if figure is None else f"{figure:.3f}")

    wanted = _SYNTHETIC if runs and "nll_oracle" in runs[0].figures else _TEXT + _OURS
    keys = [key for key in wanted if all(key in run.figures for run in runs)]
    counts = " or ".join(map(str, sorted({len(own) for own in after.values()})))
    notes = [f"Seeds: {counts}." + " ± is the standard deviation over seeds." * (counts != "1")]
    notes += [run.conditions for run in runs[:1]]
    for trial in trials:
        if trial.failure:
            notes.append(f"{trial.system}, seed {trial.seed}, failed. {trial.failure}")
        elif trial.after and trial.after.problem:
            problem = f"{trial.after.problem} Its last healthy check is shown."
            notes.append(f"{trial.system}, seed {trial.seed}: {problem}")
    return Table(
        systems=systems,
        cells={key: {system: cell(system, key) for system in systems} for key in keys},
        real=runs[0].real if runs else {},
        costs={
            "Seeds": {system: str(len(own)) for system, own in after.items()},
            "Parameters": {
                s: f"{own[0].parameters / 1e6:.2f} M" for s, own in after.items() if own
            },
            "Pre-training": {system: _seconds(own) for system, own in before.items() if own},
            "Adversarial training": {system: _seconds(own) for system, own in after.items() if own},
        },
        notes=notes,
    )


def _seconds(runs: Sequence[Measured]) -> str:
    return f"{mean(run.seconds for run in runs):,.0f} s"

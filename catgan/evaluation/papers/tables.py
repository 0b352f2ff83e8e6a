"""An experiment's results as the text of a table, for the page and the terminal."""

from collections.abc import Sequence
from statistics import mean, stdev
from typing import NamedTuple

from catgan.evaluation.papers.claims import reported
from catgan.evaluation.papers.results import Measured, Results, Trial

_SYNTHETIC = ("nll_oracle", "nll_gen", "nll_div", "kl_oracle")
_TEXT = ("bleu2", "bleu3", "bleu4", "bleu5", "nll_gen_paper", "nll_div_paper")
_DETECTED = ("detector_auc", "mauve")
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


class PuzzleTable(NamedTuple):
    """BLEU, laid out as in Shen et al.'s Table 4."""

    cases: list[str]
    rows: dict[str, list[Cell]]
    """By system, a cell for each case."""
    notes: list[str]


def spread(values: Sequence[float], digits: int = 3) -> str:
    """The mean, and the standard deviation if there is one."""
    if not values:
        return ""
    deviation = f" ± {stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{mean(values):.{digits}f}{deviation}"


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

    wanted = _SYNTHETIC if runs and "nll_oracle" in runs[0].figures else _DETECTED + _TEXT + _OURS
    keys = [key for key in wanted if all(key in run.figures for run in runs)]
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
        notes=_notes(trials, {len(own) for own in after.values()}),
    )


def puzzle_table(experiments: Sequence[Results]) -> PuzzleTable:
    columns = [(results, case) for results in experiments for case in results.cases]
    trials = [trial for results in experiments for trial in results.trials]

    def cell(results: Results, case: str, system: str) -> Cell:
        paper = reported(results.name)
        theirs = paper.figures.get(case, {}).get(system, {}).get("recovered") if paper else None
        ours = [run.figures["recovered"] for run in results.measured(system, case).values()]
        return Cell(spread(ours, 1), "", "" if theirs is None else f"{theirs:.1f}")

    rows = {t.system: [cell(*column, t.system) for column in columns] for t in trials}
    seeds = {len(r.measured(s, case)) for r, case in columns for s in r.methods}
    return PuzzleTable([case for _, case in columns], rows, _notes(trials, seeds))


def _notes(trials: Sequence[Trial], seeds: set[int]) -> list[str]:
    counts = " or ".join(map(str, sorted(seeds)))
    notes = [trial.after.conditions for trial in trials if trial.after][:1]
    notes.append(
        f"Seeds for each system: {counts}."
        + " ± is the standard deviation over seeds." * (counts != "1")
    )
    several = len({trial.case for trial in trials}) > 1
    for trial in trials:
        name = f"{trial.system}, {f'{trial.case}, ' * several}seed {trial.seed}"
        if trial.failure:
            notes.append(f"{name}, failed. {trial.failure}")
        elif trial.after and trial.after.problem:
            notes.append(f"{name}: {trial.after.problem} Its last healthy check is shown.")
    return notes


def _seconds(runs: Sequence[Measured]) -> str:
    return f"{mean(run.seconds for run in runs):,.0f} s"

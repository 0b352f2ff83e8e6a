"""An experiment's results as tables, for the page and the terminal.

In both kinds of table, the second column says whose figures a row has. A row of our final figures
comes first, and may be followed by those from before adversarial training and by the paper's.
"""

import textwrap
from collections.abc import Sequence
from statistics import mean, stdev

from catgan.evaluation.formats import Cell, Table, render
from catgan.evaluation.papers.claims import findings, reported
from catgan.evaluation.papers.results import Measured, Results, Trial

_SYNTHETIC = ("nll_oracle", "nll_gen", "nll_div", "kl_oracle")
_TEXT = (
    *("detector_auc", "mauve"),
    *("bleu2", "bleu3", "bleu4", "bleu5", "nll_gen_paper", "nll_div_paper"),
    *("distinct4", "accuracy", "copied"),
)


def is_synthetic(results: Results) -> bool:
    return any(trial.after and "nll_oracle" in trial.after.figures for trial in results.trials)


def generator_table(results: Results, case: str) -> Table:
    """One case, with a column for each system and for real text, and rows for figures and costs."""
    trials = [trial for trial in results.trials if trial.case == case]
    systems = list(dict.fromkeys(trial.system for trial in trials))
    after = [list(results.measured(system, case, "after").values()) for system in systems]
    before = [list(results.measured(system, case, "before").values()) for system in systems]
    finished = [run for runs in after for run in runs]
    real = finished[0].real if finished else {}
    rows: list[list[Cell]] = []
    for key in _SYNTHETIC if is_synthetic(results) else _TEXT:
        if any(key in run.figures for run in finished):
            real_figure = f"{real[key]:.3f}" if key in real else None
            rows += [
                [key, "after", *(_spread(runs, key) for runs in after), real_figure],
                [key, "before", *(_spread(runs, key) for runs in before), None],
                [key, "paper", *(_papers(results, case, system, key) for system in systems), None],
            ]
    sizes = (f"{runs[0].parameters / 1e6:.2f} M" if runs else None for runs in after)
    rows += [
        ["Seeds", "", *(str(len(runs)) for runs in after), ""],
        ["Parameters", "", *sizes, ""],
        ["Pre-training", "", *map(_seconds, before), ""],
        ["Adversarial training", "", *map(_seconds, after), ""],
    ]
    header = ["Figure", "", *systems, "The oracle" if is_synthetic(results) else "Real text"]
    note = _note(trials, set(map(len, after)))
    return Table(case, header, [row for row in rows if any(row[2:])], note)


def puzzle_table(experiments: Sequence[Results]) -> Table:
    """BLEU, as in Shen et al.'s Table 4: a column for each case, and rows for each system."""
    columns = [(results, case) for results in experiments for case in results.cases]
    trials = [trial for results in experiments for trial in results.trials]
    rows: list[list[Cell]] = []
    for system in dict.fromkeys(trial.system for trial in trials):
        runs = (list(results.measured(system, case).values()) for results, case in columns)
        rows.append([system, "ours", *(_spread(seeds, "recovered", 1) for seeds in runs)])
        papers = [_papers(results, case, system, "recovered", 1) for results, case in columns]
        if any(papers):
            rows.append([system, "paper", *papers])
    seeds = {
        len(results.measured(system, case))
        for results, case in columns
        for system in results.methods
    }
    return Table("", ["BLEU", "", *(case for _, case in columns)], rows, _note(trials, seeds))


def text(results: Results) -> str:
    """The tables, and the verdict on each of the paper's claims."""
    if results.of_puzzles:
        tables = [puzzle_table([results])]
    else:
        tables = [generator_table(results, case) for case in results.cases]
    verdicts = (
        textwrap.fill(f"{verdict.upper()}: {claim.text} {evidence}", 100, subsequent_indent="  ")
        for claim, verdict, evidence in findings(results)
    )
    return "\n\n".join([f"# {results.title}", render(tables), *verdicts])


def _spread(runs: Sequence[Measured], key: str, digits: int = 3) -> str | None:
    """A figure's mean over the seeds, and its standard deviation if there are several."""
    values = [run.figures[key] for run in runs if key in run.figures]
    if not values:
        return None
    deviation = f" ± {stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{mean(values):.{digits}f}{deviation}"


def _papers(results: Results, case: str, system: str, key: str, digits: int = 3) -> str | None:
    paper = reported(results.name)
    figure = paper.figures.get(case, {}).get(system, {}).get(key) if paper else None
    return None if figure is None else f"{figure:.{digits}f}"


def _seconds(runs: Sequence[Measured]) -> str | None:
    return f"{mean(run.seconds for run in runs):,.0f} s" if runs else None


def _note(trials: Sequence[Trial], seed_counts: set[int]) -> str:
    """The conditions, the number of seeds, and each trial that failed or collapsed."""
    notes = [trial.after.conditions for trial in trials if trial.after][:1]
    notes.append(f"Seeds for each system: {' or '.join(map(str, sorted(seed_counts)))}.")
    if seed_counts != {1}:
        notes.append("± is the standard deviation over seeds.")
    several_cases = len({trial.case for trial in trials}) > 1
    for trial in trials:
        system = f"{trial.system}, {trial.case}" if several_cases else trial.system
        name = f"{system}, seed {trial.seed}"
        if trial.failure:
            notes.append(f"{name}, failed. {trial.failure}")
        elif trial.after and trial.after.problem:
            notes.append(f"{name}: {trial.after.problem} Its last healthy check is shown.")
    return " ".join(notes)

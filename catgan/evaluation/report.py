"""Evaluations and comparisons as tables."""

from collections.abc import Mapping

from catgan.evaluation.comparison import REWRITES, Comparison
from catgan.evaluation.formats import Cell, Table, render
from catgan.evaluation.pretrained import READER
from catgan.evaluation.results import Conditions, Evaluation, Figures
from catgan.evaluation.transfer.results import COLUMNS, TransferEvaluation
from catgan.metrics.curves import quality_at
from catgan.metrics.glossary import METRICS, PRETRAINED
from catgan.metrics.intervals import Estimate

_SWEEP = (*PRETRAINED, "bleu4", "distinct4", "self_bleu4", "nll_div", "accuracy", "copied", "blank")
_MARGINS = "± is half of a 95% interval."
_PAIRED_MARGINS = "± is half of a 95% bootstrap interval; a difference's is over paired sentences."

Rows = Mapping[str, Mapping[str, Cell]]
"""By a row's name, and then by figure."""


def describe(conditions: Conditions) -> str:
    """The conditions of a generator's evaluation, in words."""
    sampling = f"with seed {conditions.seed}"
    if conditions.truncation.rules:
        sampling += f" and {conditions.truncation}"
    references = f"{conditions.describe_references()} of {conditions.corpus}"
    if conditions.unknown_share:
        references += f", {conditions.unknown_share:.1%} of whose tokens the model does not know"
    return (
        f"{conditions.samples:,} samples a temperature {sampling}, against {references}. "
        f"Real text: {conditions.real_text}. {_MARGINS}"
    )


def describe_reader(evaluation: Evaluation) -> str:
    """How the pretrained figures were measured. Empty if they were not."""
    count = max(result.read for result in evaluation.sweep)
    return f"The detector and MAUVE read {count:,} sentences a side with {READER}." if count else ""


def worth_showing(key: str, cells: list[Cell]) -> bool:
    """Whether any system has this figure. The share of blanks is shown only if there are some."""
    values = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
    return any(values) if key == "blank" else any(value is not None for value in values)


def tables(evaluation: Evaluation | TransferEvaluation, name: str) -> list[Table]:
    """For a paper: every figure at one temperature, or the main ones over a sweep."""
    if isinstance(evaluation, TransferEvaluation):
        return [_transfer_table(evaluation, name)]
    build = _sweep_table if len(evaluation.sweep) > 1 else _figures_table
    table = build(evaluation, {key: metric.label for key, metric in METRICS.items()})
    note = f"{describe(evaluation.conditions)} {describe_reader(evaluation)}"
    return [table._replace(title=name, note=note)]


def text(evaluation: Evaluation) -> str:
    """For a terminal: every figure at one temperature, and the sweep if there is one."""
    parts, conditions = [_figures_table(evaluation, {})], evaluation.conditions
    if len(evaluation.sweep) > 1:
        curve = evaluation.curve("distinct4", "bleu4")
        levels = [[f"bleu4 at distinct4 {level}", quality_at(curve, level)] for level in (0.8, 0.7)]
        parts += [_sweep_table(evaluation, {}), Table("", ["at equal diversity", "value"], levels)]
    note = f"{describe(conditions)} {describe_reader(evaluation)} {conditions.convention}"
    return render([*parts[:-1], parts[-1]._replace(note=note)])


def sweep_text(evaluation: Evaluation) -> str:
    return render([_sweep_table(evaluation, {})])


def transfer_text(evaluation: TransferEvaluation) -> str:
    return render(tables(evaluation, "this model"))


def comparison_tables(comparison: Comparison) -> list[Table]:
    """A table for each level of diversity, with rows for the systems and then for the gaps."""
    gaps = {f"{model} − {control}": gap for (model, control), gap in comparison.gaps.items()}
    of_rewrites = comparison.format == REWRITES
    note = f"{comparison.description} {_PAIRED_MARGINS if of_rewrites else _MARGINS}"
    level_tables = []
    for level in next(iter(gaps.values())):
        rows = {name: levels[level] for name, levels in (comparison.systems | gaps).items()}
        title, digits = ("", 1) if of_rewrites else (f"Distinct-4 of {level}", None)
        level_tables.append(_systems_table(rows)._replace(title=title, note=note, digits=digits))
    return level_tables


def _systems_table(rows: Rows, corner: str = "system") -> Table:
    """A column for each figure that any row has. A row that lacks one shows it as missing."""
    keys = dict.fromkeys(key for figures in rows.values() for key in figures)
    shown = [key for key in keys if worth_showing(key, [row.get(key) for row in rows.values()])]
    return Table("", [corner, *shown], [[name, *map(row.get, shown)] for name, row in rows.items()])


def _figures_table(evaluation: Evaluation, labels: Mapping[str, str]) -> Table:
    """`labels` has the names to print for the figures. Without any, the keys are printed."""
    result = evaluation.nearest(1.0)
    columns: dict[str, Figures] = {result.label: result, "real text": evaluation.real}
    if 1 < len(result.categories) <= 3 or (len(result.categories) > 1 and not labels):
        columns |= {f"[{name}]": figures for name, figures in result.categories.items()}
    cells: dict[str, list[Cell]] = {
        key: [column.estimate(key) for column in columns.values()] for key in METRICS
    }
    rows = [[labels.get(key, key), *row] for key, row in cells.items() if worth_showing(key, row)]
    return Table("", ["figure", *columns], rows)


def _sweep_table(evaluation: Evaluation, labels: Mapping[str, str]) -> Table:
    results = {result.label: result for result in evaluation.sweep} | {"real text": evaluation.real}
    rows = {name: {key: result.estimate(key) for key in _SWEEP} for name, result in results.items()}
    table = _systems_table(rows, "text")
    return table._replace(header=[labels.get(key, key) for key in table.header])


def _transfer_table(evaluation: TransferEvaluation, name: str) -> Table:
    rows: dict[str, Mapping[str, Cell]] = {name: evaluation.cells()}
    rows |= {other: evaluation.cells(other) for other in evaluation.systems}
    for other, gaps in evaluation.gaps.items():
        rows[f"{name} − {other}"] = {key: Estimate(*gap) for key, gap in gaps.items()}
    note = f"{evaluation.conditions.describe(evaluation.figures)} {_PAIRED_MARGINS}"
    if evaluation.latent:
        note += f" A probe guesses the style from z {evaluation.latent.probe:.1f}% of the time."
    ordered = {label: {key: row.get(key) for key in COLUMNS} for label, row in rows.items()}
    return _systems_table(ordered)._replace(note=note, digits=1)

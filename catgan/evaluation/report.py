"""Evaluations and comparisons as tables."""

from collections.abc import Mapping

from catgan.evaluation.comparison import REWRITES, Comparison
from catgan.evaluation.formats import Cell, Table, render
from catgan.evaluation.outside.saved import distinct_name
from catgan.evaluation.pretrained import describe_measures
from catgan.evaluation.results import Conditions, Evaluation, Figures
from catgan.evaluation.transfer.results import COPY, EVALUATED, HUMAN, TransferEvaluation
from catgan.metrics.curves import quality_at
from catgan.metrics.glossary import METRICS, PRETRAINED, TRANSFER, Metric
from catgan.metrics.intervals import Estimate, difference, leaders

_SWEEP = (
    *PRETRAINED,
    "bleu4",
    "distinct4",
    "self_bleu4",
    "nll_div",
    "accuracy",
    "classifier_accuracy",
    "copied",
    "blank",
)
_MARGINS = "± is half of a 95% interval."
_PAIRED_MARGINS = "± is half of a 95% bootstrap interval; a difference's is over paired sentences."
_BOLD = "Bold is ahead of every other system over the whole 95% interval of their difference."

Rows = Mapping[str, Mapping[str, Cell]]
"""By a row's name, and then by figure."""


def describe(conditions: Conditions) -> str:
    """The conditions of a generator's evaluation, in words."""
    sampling = f"with seed {conditions.seed}"
    if conditions.truncation.rules:
        sampling += f" and {conditions.truncation}"
    if conditions.chooser:
        sampling += f", each the best of {conditions.drafts} drafts by a {conditions.chooser}"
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
    measures = describe_measures(evaluation.conditions.classifier)
    return f"{measures} The detector has {count:,} sentences a side." if count else ""


def worth_showing(key: str, cells: list[Cell]) -> bool:
    """Whether any system has this figure. The share of blanks is shown only if there are some."""
    values = [cell.value if isinstance(cell, Estimate) else cell for cell in cells]
    return any(values) if key == "blank" else any(value is not None for value in values)


def tables(
    evaluation: Evaluation | TransferEvaluation, name: str, typeset: bool = False
) -> list[Table]:
    """Every figure at one temperature, or the main ones over a sweep, or those of rewrites.

    Tables that will be `typeset` get a paper's headings. Others keep those that scripts rely on.
    """
    if isinstance(evaluation, TransferEvaluation):
        return _transfer_tables(evaluation, name, typeset)
    build = _sweep_table if len(evaluation.sweep) > 1 else _figures_table
    table = build(evaluation, {k: m.heading if typeset else m.label for k, m in METRICS.items()})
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


def brief(evaluation: Evaluation | TransferEvaluation) -> str:
    """One table of a model's main figures, for a terminal."""
    if isinstance(evaluation, Evaluation):
        return render([_sweep_table(evaluation, {})])
    return render(tables(evaluation, "this model"))


def comparison_tables(comparison: Comparison, typeset: bool = False) -> list[Table]:
    """At each level of diversity, the systems and the gaps between them."""
    gaps = {f"{model} − {control}": gap for (model, control), gap in comparison.gaps.items()}
    result = []
    for level in next(iter(gaps.values())):
        system_rows, gap_rows = (
            {name: levels[level] for name, levels in part.items()}
            for part in (comparison.systems, gaps)
        )
        if comparison.format == REWRITES:
            note, best = comparison.description, comparison.best
            return _rewrites_tables(system_rows, gap_rows, note, best, typeset)
        like = Table(f"Distinct-4 of {level}", [], [], f"{comparison.description} {_MARGINS}")
        best = _best_samples(comparison, level)
        result += _with_gaps(like, system_rows, gap_rows, METRICS if typeset else None, best)
    return result


def _best_samples(comparison: Comparison, level: float | None) -> dict[str, str]:
    """The clear leader on each figure. Only a model and a control have a gap over paired draws."""
    systems = {name: levels[level] for name, levels in comparison.systems.items()}

    def gap(key: str, first: str, second: str) -> Estimate:
        if (first, second) in comparison.gaps:
            return comparison.gaps[first, second][level][key]
        if (second, first) in comparison.gaps:
            value, low, high = comparison.gaps[second, first][level][key]
            return Estimate(-value, -high, -low)
        return difference(systems[first][key], systems[second][key])

    shared = (key for key in METRICS if all(key in figures for figures in systems.values()))
    return leaders(list(systems), {key: METRICS[key].better for key in shared}, gap)


def _with_gaps(
    like: Table,
    systems: Rows,
    gaps: Rows,
    glossary: Mapping[str, Metric] | None,
    best: Mapping[str, str],
) -> list[Table]:
    """The systems and their gaps, with the title, note and digits of `like`.

    With a `glossary` they are two tables for a paper, in which the `best` of a figure is bold.
    """

    def table_of(rows: Rows) -> Table:
        table = _systems_table(rows)
        return like._replace(header=table.header, rows=table.rows)

    def with_headings(table: Table, glossary: Mapping[str, Metric]) -> Table:
        header = [glossary[k].heading if k in glossary else k.capitalize() for k in table.header]
        return table._replace(header=header)

    if glossary is None:
        return [table_of({**systems, **gaps})]
    main, names = table_of(systems), list(systems)
    bold = [(names.index(best[k]), column) for column, k in enumerate(main.header) if k in best]
    main = main._replace(
        note=f"{like.note} {_BOLD}" if bold else like.note,
        bold=bold,
        rules=[row for row, name in enumerate(names) if name == COPY],
    )
    differences = table_of(gaps)._replace(
        title=f"{like.title}: differences", note=f"Measured as in the table before. {_MARGINS}"
    )
    return [with_headings(table, glossary) for table in (main, differences) if table.rows]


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


def _transfer_tables(evaluation: TransferEvaluation, name: str, typeset: bool) -> list[Table]:
    name = distinct_name(name, evaluation.systems)
    others = sorted(evaluation.systems, key=lambda other: other in (COPY, HUMAN))
    systems = {name: evaluation.cells(), **{other: evaluation.cells(other) for other in others}}
    gaps = {
        f"{name} − {other}": {key: Estimate(*gap) for key, gap in evaluation.gaps[other].items()}
        for other in others
        if other in evaluation.gaps
    }
    note = evaluation.conditions.describe(evaluation.figures)
    if evaluation.latent:
        note += f" A probe guesses the style from z {evaluation.latent.probe:.1f}% of the time."
    best = {key: name if best == EVALUATED else best for key, best in evaluation.best.items()}
    return _rewrites_tables(systems, gaps, note, best, typeset)


def _rewrites_tables(
    systems: Rows, gaps: Rows, note: str, best: Mapping[str, str], typeset: bool
) -> list[Table]:
    """The tables of rewrites. For a paper, a pretrained measure replaces its simple twin."""
    first, keys = next(iter(systems.values())), list(TRANSFER)
    if typeset and first.get("accuracy") is not None:
        keys.remove("judge_accuracy")
    if typeset and first.get("meaning") is not None:
        keys = [key for key in keys if key not in ("source_bleu", "words_kept")]
    systems, gaps = (
        {name: {key: row.get(key) for key in keys} for name, row in rows.items()}
        for rows in (systems, gaps)
    )
    like = Table("Style transfer" if typeset else "", [], [], f"{note} {_PAIRED_MARGINS}", 1)
    return _with_gaps(like, systems, gaps, TRANSFER if typeset else None, best)

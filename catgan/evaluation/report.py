"""Evaluations and comparisons as tables."""

from collections.abc import Mapping
from typing import Any

from catgan.evaluation.formats import Table, render, shown
from catgan.evaluation.results import READER, Conditions, Evaluation, Figures
from catgan.evaluation.transfer.results import COLUMNS, TransferConditions, TransferEvaluation
from catgan.metrics.curves import quality_at
from catgan.metrics.glossary import METRICS, PRETRAINED
from catgan.metrics.intervals import Estimate
from catgan.settings import parse

_SWEEP = (*PRETRAINED, "bleu4", "distinct4", "self_bleu4", "nll_div", "accuracy", "copied")
_BOOTSTRAP = "± is half of a 95% interval."
_PAIRED = "± is half of a 95% bootstrap interval; a difference's is over paired sentences."


def with_margin(estimate: Estimate | None) -> str:
    """The figure and half the width of its interval."""
    return shown(estimate)


def describe(conditions: Conditions) -> str:
    c = conditions
    rule = f" and {c.truncation}" if c.truncation.rules else ""
    unknown = f", {c.unknown_share:.1%} of whose tokens the model does not know" * bool(
        c.unknown_share
    )
    return (
        f"{c.samples:,} samples a temperature with seed {c.seed}{rule}, against "
        f"{sum(c.references.values()):,} {c.split} sentences of {c.corpus}{unknown}. "
        f"Real text: {c.real_text}. {_BOOTSTRAP}"
    )


def describe_reader(evaluation: Evaluation) -> str:
    """Nothing if no pretrained figure was measured."""
    count = max(result.read for result in evaluation.sweep)
    return f"The detector and MAUVE read {count:,} sentences a side with {READER}." * bool(count)


def in_brief(c: Conditions) -> str:
    references = sum(c.references.values())
    return f"{c.samples:,} samples at T = 1 against {references:,} {c.split} sentences."


def _figures(evaluation: Evaluation, name: str, labels: Mapping[str, str]) -> Table:
    result = evaluation.nearest(1.0)
    columns: dict[str, Figures] = {result.label: result, "real text": evaluation.real}
    if 1 < len(result.categories) <= 3 or (len(result.categories) > 1 and not labels):
        columns |= {f"[{category}]": own for category, own in result.categories.items()}
    cells = {key: [column.estimate(key) for column in columns.values()] for key in METRICS}
    rows = [[labels.get(key, key), *row] for key, row in cells.items() if any(row)]
    return Table(name, ["figure", *columns], rows)


def _sweep(evaluation: Evaluation, name: str, labels: Mapping[str, str]) -> Table:
    results = {r.label: r for r in evaluation.sweep} | {"real text": evaluation.real}
    keys = [key for key in _SWEEP if any(result.estimate(key) for result in evaluation.sweep)]
    rows = [[label, *map(result.estimate, keys)] for label, result in results.items()]
    return Table(name, ["text", *(labels.get(key, key) for key in keys)], rows)


def tables(evaluation: Evaluation, name: str) -> list[Table]:
    """For a paper: every figure at one temperature, or the main ones over a sweep."""
    build = _sweep if len(evaluation.sweep) > 1 else _figures
    table = build(evaluation, name, {key: metric.label for key, metric in METRICS.items()})
    return [table._replace(note=f"{describe(evaluation.conditions)} {describe_reader(evaluation)}")]


def text(evaluation: Evaluation) -> str:
    found, c = [_figures(evaluation, "", {})], evaluation.conditions
    if len(evaluation.sweep) > 1:
        curve = evaluation.curve("distinct4", "bleu4")
        levels = [[f"bleu4 at distinct4 {level}", quality_at(curve, level)] for level in (0.8, 0.7)]
        found += [_sweep(evaluation, "", {}), Table("", ["at equal diversity", "value"], levels)]
    found[-1] = found[-1]._replace(
        note=f"{describe(c)} {describe_reader(evaluation)} {c.convention}"
    )
    return render(found)


def sweep_table(evaluation: Evaluation) -> str:
    return render([_sweep(evaluation, "", {})])


def transfer_tables(evaluation: TransferEvaluation, name: str = "this model") -> list[Table]:
    rows: dict[str, Mapping[str, Estimate | float | None]] = {name: evaluation.cells()}
    rows |= {other: evaluation.cells(other) for other in evaluation.systems}
    for other, gaps in evaluation.gaps.items():
        rows[f"{name} − {other}"] = {key: Estimate(*gap) for key, gap in gaps.items()}
    note = f"{evaluation.conditions.describe()} {_PAIRED}"
    if evaluation.latent:
        note += f" A probe guesses the style from z {evaluation.latent.probe:.1f}% of the time."
    keys = [key for key in COLUMNS if evaluation.figures.get(key) is not None]
    cells = [[label, *map(own.get, keys)] for label, own in rows.items()]
    return [Table("", ["system", *keys], cells, note, digits=1)]


def transfer_text(evaluation: TransferEvaluation) -> str:
    return render(transfer_tables(evaluation))


def comparison_tables(found: Mapping[str, Any]) -> list[Table]:
    """Of what either kind of `compare` returns."""
    systems = found["models"] | {f"{g['model']} − {g['control']}": g for g in found["gaps"]}

    def table(
        title: str, figures: Mapping[str, Any], note: str, digits: int | None = None
    ) -> Table:
        keys = list(dict.fromkeys(key for own in figures.values() for key in own))
        rows = [
            [name, *(Estimate(**own[key]) if key in own else None for key in keys)]
            for name, own in figures.items()
        ]
        return Table(title, ["system", *keys], rows, note, digits)

    c = found["conditions"]
    if "draws" not in c:
        note = f"{parse(TransferConditions, c).describe()} {_PAIRED}"
        return [table("", {name: own["figures"] for name, own in systems.items()}, note, 1)]
    note = (
        f"Means of {c['draws']} draws of {c['samples']:,} samples from each model, against "
        f"{c['references']:,} {c['split']} sentences of {c['corpus']}. {_BOOTSTRAP}"
    )
    return [
        table(
            f"Distinct-4 of {level}", {n: own["levels"][level] for n, own in systems.items()}, note
        )
        for level in found["gaps"][0]["levels"]
    ]

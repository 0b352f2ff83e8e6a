"""An evaluation as plain text."""

import textwrap

import pandas as pd

from catgan.evaluation.results import Conditions, Evaluation, Figures
from catgan.evaluation.transfer.results import TransferEvaluation
from catgan.metrics.curves import quality_at
from catgan.metrics.glossary import METRICS
from catgan.metrics.intervals import Estimate

_SWEEP_COLUMNS = ("bleu4", "distinct4", "self_bleu4", "nll_div", "accuracy", "copied")


def with_margin(estimate: Estimate | None) -> str:
    """The figure and half the width of its interval."""
    if estimate is None:
        return "–"
    return f"{estimate.value:.3f} ± {(estimate.high - estimate.low) / 2:.3f}"


def describe(conditions: Conditions) -> str:
    c = conditions
    return (
        f"{c.samples:,} samples a temperature with seed {c.seed}, against "
        f"{sum(c.references.values()):,} {c.split} sentences of {c.corpus}, {c.unknown_share:.1%} "
        f"of whose tokens the model does not know. Real text: {c.real_text}. "
        f"± is half of a 95% bootstrap interval."
    )


def in_brief(c: Conditions) -> str:
    references = sum(c.references.values())
    return f"{c.samples:,} samples at T = 1 against {references:,} {c.split} sentences."


def text(evaluation: Evaluation) -> str:
    result = evaluation.nearest(1.0)
    columns: dict[str, Figures] = {f"T = {result.temperature:g}": result}
    columns["real text"] = evaluation.real
    if len(result.categories) > 1:
        columns |= {f"[{name}]": figures for name, figures in result.categories.items()}
    keys = tuple(key for key in METRICS if not key.endswith("_oracle") or result.estimate(key))
    parts = [_table(columns, keys).to_string(line_width=100)]
    if len(evaluation.sweep) > 1:
        parts.append(sweep_table(evaluation))
        curve = evaluation.curve("distinct4", "bleu4")
        parts.append(
            "\n".join(
                f"bleu4 at distinct4 {level}: {with_margin(quality_at(curve, level))}"
                for level in (0.8, 0.7)
            )
        )
    notes = f"{describe(evaluation.conditions)} {evaluation.conditions.convention}"
    return "\n\n".join([*parts, textwrap.fill(notes, 100)])


def sweep_table(evaluation: Evaluation) -> str:
    rows: dict[str, Figures] = {f"T = {r.temperature:g}": r for r in evaluation.sweep}
    return _table(rows | {"real text": evaluation.real}, _SWEEP_COLUMNS).T.to_string()


def transfer_text(evaluation: TransferEvaluation) -> str:
    rows = {"this model": evaluation.figures, **evaluation.systems}
    table = pd.DataFrame(rows, dtype=float).T.dropna(axis=1, how="all")
    notes = evaluation.conditions.describe()
    if evaluation.latent:
        notes += f" A probe guesses the style from z {evaluation.latent.probe:.1f}% of the time."
    return f"{table.to_string(float_format='%.1f', na_rep='–')}\n\n{textwrap.fill(notes, 100)}"


def _table(columns: dict[str, Figures], keys: tuple[str, ...]) -> pd.DataFrame:
    cells = {name: [with_margin(f.estimate(key)) for key in keys] for name, f in columns.items()}
    return pd.DataFrame(cells, index=list(keys))

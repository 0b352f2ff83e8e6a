"""Reading files from other tools: sentences to rate, and ratings to report on."""

import logging
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from catgan.data.files.rows import FileRows, listed
from catgan.data.names import name_key
from catgan.data.reading import ENCODING
from catgan.data.tables import read_table
from catgan.errors import CatGANError, Message, Option, one_of
from catgan.study.design import FIVE_POINTS, WINNERS, Item, Scale
from catgan.study.ratings import failed_checks
from catgan.study.statistics import ITEM

MAX_TEXT = 1000
_ROLES = ("rater", "item", "model", "category", "question", "score")
_FLAGS = ("excluded", "exclude", "rejected", "tainted")
"""Names of a column that says "yes" on the rows to leave out."""
_STATUSES = ("AssignmentStatus", "status", "submission status")
"""Names of a column in which a crowd platform says what became of a submission."""
_UNACCEPTED = ("rejected", "returned", "timed-out", "timed out")
_EXPORTED = ("skipped", "exclusion", "decision", "shown", "model_now", "other_model_now")
"""Columns of `study export` that a report uses."""
_SKIPS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
_YES, _NO = ("true", "yes", "y", "x", "1", "1.0"), ("false", "no", "n", "0", "0.0", *_SKIPS)
_NUMBER = r"[+-]?\d{1,9}(?:[.,]\d*)?"
_MAX_QUESTIONS = 10
logger = logging.getLogger(__name__)


def _frame(
    table: FileRows,
    columns: Mapping[str, str],
    required: Sequence[str],
    extras: Mapping[str, str] | None = None,
) -> pd.DataFrame:
    """The table's `columns` and `extras` as text, under their roles and indexed by row number.

    Empty rows and repeated headers are dropped, and a name takes its commonest spelling.
    """
    frame = table.frame(columns)
    if extras:
        frame = frame.join(table.frame(extras)).fillna("")
    for role in required:
        if len(empty := frame.index[frame[role] == ""]):
            raise CatGANError(f"Row {empty[0]} of {table.name} has no {role}.")
    for role in {"rater", "model", "category", "question"} & set(columns):
        spellings: dict[str, str] = {}
        commonest = {
            typed: spellings.setdefault(name_key(typed), typed)
            for typed, _ in Counter(frame[role]).most_common()
        }
        frame[role] = frame[role].map(commonest).astype(str)
    return frame


def read_sentences(path: Path, encoding: str = ENCODING) -> list[Item]:
    """Outside systems' sentences: `model`, `category`, `text`, and `source` for rewrites."""
    required = ("model", "category", "text")
    table = read_table(path, required, encoding)
    columns = table.find_each((*required, "source"))
    if missing := [name for name in required if name not in columns]:
        raise table.refusal(f"needs a column for each of: {', '.join(missing)}.")
    frame = _frame(table, columns, required)
    if frame.empty:
        raise CatGANError(f"{path.name} has no sentences.")
    if len(long := frame.index[frame.map(len).max(axis=1) > MAX_TEXT]):
        raise CatGANError(
            f"Row {long[0]} of {path.name} has over {MAX_TEXT:,} characters in a cell."
        )
    return [Item(id="", **{str(k): v for k, v in row.items()}) for row in frame.to_dict("records")]


def parse_scale(text: str) -> Scale:
    """Read the value of `--scale`, such as `1-7` or `-3-3`."""
    if match := re.fullmatch(rf"\s*({_NUMBER})\s*[-–]\s*({_NUMBER})\s*", text):
        scale = Scale(*(float(end.replace(",", ".")) for end in match.groups()))
        if scale.low < scale.high:
            return scale
    raise CatGANError(Option("scale"), f" takes LOW-HIGH, as in 1-7, not {text[:40]!r}.")


def read_ratings(
    path: Path,
    encoding: str = ENCODING,
    columns: Sequence[str] = (),
    rater_columns: Sequence[str] = (),
    scale: Scale | None = None,
) -> pd.DataFrame:
    """Read a file as the table that `catgan.study.ratings` describes.

    Each of `columns` is `ROLE=COLUMN`, by name or number; `ROLE=` says that there is none.
    `rater_columns` are for a sheet that has a column of scores for each rater. Without a `scale`,
    scores are whole numbers from 1 to 5. A row whose score is empty or `NA` is passed over.
    """
    chosen = dict(map(_role_and_column, columns))
    raters = [name.strip() for names in rater_columns for name in names.split(",")]
    table = read_table(path, [*_ROLES, *chosen.values(), *raters], encoding)
    score_columns = [_named_column(table, name) for name in raters]
    roles, extras = _roles(table, chosen, has_rater_columns=bool(raters)), _extras(table)
    used = {*roles.values(), *extras.values(), *score_columns}
    unused = [name for name in table.columns if name and name not in used]
    required = ["item", "model"] if raters else ["rater", "item", "model", "score"]
    if "category" in roles or (unused and chosen.get("category") != ""):
        required.append("category")
    if missing := [role for role in _ROLES if role in required and role not in roles]:
        raise table.refusal(f"needs a column for each of: {', '.join(missing)}. {_advice(missing)}")
    filled = [role for role in required if role != "score"]
    sheets = [
        _frame(table, roles | {"score": name}, filled, extras).assign(rater=name)
        for name in score_columns
    ]
    frame = pd.concat(sheets) if sheets else _frame(table, roles, filled, extras)
    frame = _with_scores(frame, table.name, scale).assign(
        category=lambda rows: rows.get("category", "all"),
        question=lambda rows: rows["question"].str.casefold() if "question" in rows else "quality",
    )
    frame = frame.assign(exclusion=_marked_exclusions(frame))
    may_be_question = [] if "question" in {*roles, *chosen} else unused
    frame = _once_each(frame, table.name, may_be_question)
    _refuse_pooled_questions(frame, table, may_be_question, scale or FIVE_POINTS)
    if "decision" not in frame:  # An export has been screened, with more than its rows show.
        reasons = failed_checks(frame, scale or FIVE_POINTS)
        failed = frame["rater"].map(lambda rater: reasons.get(rater, ""))
        frame = frame.assign(exclusion=frame["exclusion"].where(frame["exclusion"] != "", failed))
    return frame.reset_index(drop=True)


def _role_and_column(pair: str) -> tuple[str, str]:
    role, sign, column = pair.partition("=")
    if not sign:
        raise CatGANError(
            Option("column"), f" takes ROLE=COLUMN, as in rater=WorkerId, not {pair!r}."
        )
    return one_of("role of a column", role, _ROLES), column.strip()


def _named_column(table: FileRows, name: str) -> str:
    if column := table.chosen(name):
        return column
    raise table.refusal(f"has no column {name!r}.")


def _roles(table: FileRows, chosen: Mapping[str, str], has_rater_columns: bool) -> dict[str, str]:
    """The column for each role that has one. An A/B study's `winner` stands for the score."""
    roles = {}
    for role in _ROLES:
        if has_rater_columns and role in ("rater", "score"):
            continue
        if role in chosen:
            column = chosen[role] and _named_column(table, chosen[role])
        else:
            column = table.find([role, "aspect"] if role == "question" else [role]) or ""
        if column:
            roles[role] = column
    pairs = table.find_each(("other_model", "winner", "group"))
    if "score" not in roles and {"other_model", "winner"} <= set(pairs):
        roles |= {"score": pairs.pop("winner"), **pairs}
    return roles


def _extras(table: FileRows) -> dict[str, str]:
    """The columns that say which rows count, and those that only our own export has."""
    marks = {"flag": table.find(_FLAGS), "status": table.find(_STATUSES)}
    exported = table.find_each(_EXPORTED)
    is_export = {"skipped", "exclusion", "decision"} <= set(exported)
    return {role: name for role, name in marks.items() if name} | (exported if is_export else {})


def _advice(missing: Sequence[str]) -> str:
    advice = f"Name one as in --column {missing[0]}=NAME."
    if "category" in missing:
        advice += " If there are no categories, use --column category= with no name."
    if {"rater", "score"} <= set(missing):
        advice += " If each rater has a column of scores, list those with --rater-columns."
    return advice


def _with_scores(frame: pd.DataFrame, name: str, scale: Scale | None) -> pd.DataFrame:
    """Make the scores numbers. A row without one stays only if our export calls it a skip."""
    is_empty = frame["score"].str.casefold().isin(_SKIPS)
    if is_empty.all():
        raise CatGANError(f"{name} has no scores.")
    if "skipped" not in frame:
        frame = frame[~is_empty]
    text = frame["score"].str.casefold()
    if "other_model" in frame:
        scores = text.map({winner: answer for answer, winner in WINNERS.items()}).astype(float)
        valid = scores.notna()
        rule = Message(f"A winner is one of: {', '.join(WINNERS.values())}.")
    else:
        scores = text.where(text.str.fullmatch(_NUMBER)).str.replace(",", ".").astype(float)
        valid = scores.between(*scale) if scale else scores.isin(range(1, 6))
        rule = _rule(scale)
    if len(bad := frame[~valid & ~text.isin(_SKIPS)]):
        raise CatGANError(
            f"Row {bad.index[0]} of {name} has the score {bad['score'].iloc[0][:20]!r}. ", rule
        )
    return frame.assign(score=scores, skipped=scores.isna())


def _rule(scale: Scale | None) -> Message:
    if scale:
        return Message(f"Scores are numbers from {scale.low:g} to {scale.high:g}.")
    return Message(
        "Scores are whole numbers from 1 to 5. For another scale, or for means, use ",
        Option("scale", "LOW-HIGH"),
        ".",
    )


def _marked_exclusions(frame: pd.DataFrame) -> "pd.Series[str]":
    """For each row, why the file itself says that it does not count, or nothing."""
    reasons = pd.Series("", frame.index, dtype=str)
    if "status" in frame:
        status = frame["status"].str.casefold()
        reasons = reasons.mask(status.isin(_UNACCEPTED), "is marked " + status + " in the file")
    if "flag" in frame:
        flags = frame["flag"].str.casefold()
        if len(unclear := frame[~flags.isin((*_YES, *_NO))]):
            raise CatGANError(
                f"Row {unclear.index[0]} has {unclear['flag'].iloc[0][:20]!r} in the column of "
                "rows to leave out. That column takes true or false."
            )
        stated = frame.get("exclusion", reasons).replace("", "is marked excluded in the file")
        reasons = reasons.mask(flags.isin(_YES), stated)
    return reasons


def _once_each(frame: pd.DataFrame, name: str, unused: Sequence[str]) -> pd.DataFrame:
    """Keep one score for each rater, item and question. An `unused` column may be the question."""
    identity = ["rater", *ITEM, "question", "exclusion"]
    distinct = frame.drop_duplicates([*identity, "score"])
    advice = ""
    if unused:
        advice = f" If one of {listed(unused)} says what was asked, use --column question=NAME."
    if len(twice := distinct[distinct.duplicated(identity)]):
        raise CatGANError(
            f"Row {twice.index[0]} of {name} is a second, different score from the rater "
            f"{twice['rater'].iloc[0]!r} for the item {twice['item'].iloc[0]!r}. Keep one.{advice}"
        )
    if repeats := len(frame) - len(distinct):
        logger.warning("Dropped %s rows that repeat a rating.%s", f"{repeats:,}", advice)
    return distinct


def _refuse_pooled_questions(
    frame: pd.DataFrame, table: FileRows, unused: Sequence[str], scale: Scale
) -> None:
    """Refuse a file in which an unused column seems to say which question a score answers.

    Such a column has a few values, and most items are rated under more than one. Its values also
    disagree: on the order of the models, or on a model's mean by a quarter of the scale.
    """
    for column in unused:
        try:
            cells = pd.Series(table.cells(column))
        except CatGANError:  # It holds lists or objects.
            continue
        rows = frame.assign(part=cells.to_numpy()[frame.index - table.first_row])
        rows = rows[rows["exclusion"] == ""]
        parts = rows["part"].nunique()
        if not 2 <= parts <= min(_MAX_QUESTIONS, len(rows) / 4) or (rows["part"] == "").any():
            continue
        is_rater = len(rows[["rater", "part"]].drop_duplicates()) == parts
        if is_rater or (rows.groupby(ITEM)["part"].nunique() > 1).mean() <= 0.5:
            continue
        means = rows.groupby(["model", "part"])["score"].mean().unstack()
        spread = (means.max(axis=1) - means.min(axis=1)).max()
        if len(means.rank().T.drop_duplicates()) > 1 or spread >= (scale.high - scale.low) / 4:
            raise CatGANError(
                f"The column {column!r} of {table.name} splits the ratings into groups that "
                "disagree. If it says what was asked, use ",
                Option("column", f"question={shlex.quote(column)}"),
                ". To pool the groups, use ",
                Option("column", "question="),
                " with no name.",
            )

"""Files from and for other tools: outside sentences, outside ratings, and exports."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from catgan.data.files.table import listed
from catgan.data.names import name_key
from catgan.data.reading import ENCODING, Reading
from catgan.data.spreadsheet import safe_csv
from catgan.data.tables import Table, read_table
from catgan.errors import CatGANError, one_of
from catgan.storage.files import write_atomically
from catgan.study.design import Item

MAX_TEXT = 1000
_EXPORTS = (".csv", ".jsonl", ".parquet")
_ROLES = ("rater", "item", "model", "category", "question", "score")
_SKIPS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
logger = logging.getLogger(__name__)


def _read(path: Path, required: Sequence[str], optional: str, encoding: str) -> pd.DataFrame:
    Reading(encoding=encoding).check_encoding()
    table = read_table(path, required, encoding).at_most(None)
    found = {name: column for name in (*required, optional) if (column := table.find([name]))}
    if missing := [name for name in required if name not in found]:
        raise table.refusal(f"needs a column for each of: {', '.join(missing)}.")
    return _frame(table, found, required)


def _frame(table: Table, found: Mapping[str, str], filled: Sequence[str]) -> pd.DataFrame:
    """The columns as text, indexed by row number. A name takes its commonest spelling."""
    frame = pd.DataFrame({name: table.cells(column) for name, column in found.items()}, dtype=str)
    frame.index += table.first_row
    headings = (frame == list(found.values())).all(axis=1)
    frame = frame[(frame != "").any(axis=1) & ~headings]
    for name in filled:
        if len(empty := frame.index[frame[name] == ""]):
            raise CatGANError(f"Row {empty[0]} of {table.name} has no {name}.")
    for name in {"rater", "model", "category", "question"} & set(found):
        spellings: dict[str, str] = {}
        usual = {
            typed: spellings.setdefault(name_key(typed), typed)
            for typed, _ in Counter(frame[name]).most_common()
        }
        frame[name] = frame[name].map(usual).astype(str)
    return frame


def read_sentences(path: Path, encoding: str = ENCODING) -> list[Item]:
    """Outside systems' sentences: `model`, `category`, `text`, and `source` for rewrites."""
    frame = _read(path, ("model", "category", "text"), "source", encoding)
    if frame.empty:
        raise CatGANError(f"{path.name} has no sentences.")
    if len(long := frame.index[frame.map(len).max(axis=1) > MAX_TEXT]):
        raise CatGANError(
            f"Row {long[0]} of {path.name} has over {MAX_TEXT:,} characters in a cell."
        )
    return [Item(id="", **{str(k): v for k, v in row.items()}) for row in frame.to_dict("records")]


def read_ratings(
    path: Path,
    encoding: str = ENCODING,
    columns: Sequence[str] = (),
    rater_columns: Sequence[str] = (),
) -> pd.DataFrame:
    """`rater`, `item`, `model`, `category` and `score`. An empty score or `NA` is a skip.

    Each of `columns` is `ROLE=COLUMN`, by name or number; `category=` says that there is none.
    `rater_columns` are for a sheet that has a column of scores for each rater.
    """
    Reading(encoding=encoding).check_encoding()
    asked = dict(map(_role_and_column, columns))
    raters = [name.strip() for names in rater_columns for name in names.split(",")]
    table = read_table(path, [*_ROLES, *asked.values(), *raters], encoding).at_most(None)
    roles = [role for role in _ROLES if not (raters and role in ("rater", "score"))]
    found = {role: column for role in roles if (column := _column(table, role, asked.get(role)))}
    by_rater = [_chosen(table, name) for name in raters]
    unused = [name for name in table.columns if name and name not in (*found.values(), *by_rater)]
    needed = [role for role in roles if role != "question"]
    if "category" not in found and (asked.get("category") == "" or not unused):
        needed.remove("category")
    if missing := [role for role in needed if role not in found]:
        raise table.refusal(f"needs a column for each of: {', '.join(missing)}. {_cure(missing)}")
    filled = [role for role in needed if role != "score"]
    sheets = [_frame(table, found | {"score": c}, filled).assign(rater=c) for c in by_rater]
    frame = pd.concat(sheets) if sheets else _frame(table, found, filled)
    frame = frame.assign(category=frame.get("category", "all")).reset_index(names="row")
    frame = frame[~frame["score"].str.casefold().isin(_SKIPS)]
    if frame.empty:
        raise CatGANError(f"{path.name} has no scores.")
    if len(bad := frame.index[~frame["score"].str.fullmatch(r"0*[1-5]([.,]0*)?")]):
        raise CatGANError(
            f"Row {frame['row'][bad[0]]} of {path.name} has the score "
            f"{frame['score'][bad[0]][:20]!r}. Scores are whole numbers from 1 to 5."
        )
    scores = frame["score"].map(lambda text: int(re.split("[.,]", text)[0])).astype(int)
    questions = frame["question"].str.casefold() if "question" in frame else "quality"
    frame = frame.assign(score=scores, question=questions).set_index("row")
    return _once_each(frame, path.name, unused if "question" not in found else [])


def _role_and_column(pair: str) -> tuple[str, str]:
    role, sign, column = pair.partition("=")
    if not sign:
        raise CatGANError(f"--column takes ROLE=COLUMN, as in rater=WorkerId, not {pair!r}.")
    return one_of("role of a column", role, _ROLES), column.strip()


def _column(table: Table, role: str, asked: str | None) -> str | None:
    return table.find([role]) if asked is None else _chosen(table, asked) if asked else None


def _chosen(table: Table, name: str) -> str:
    if column := table.chosen(name):
        return column
    raise table.refusal(f"has no column {name!r}.")


def _cure(missing: Sequence[str]) -> str:
    cure = f"Name one as in --column {missing[0]}=NAME."
    if "category" in missing:
        cure += " If there are no categories, use --column category= with no name."
    if {"rater", "score"} <= set(missing):
        cure += " If each rater has a column of scores, list those with --rater-columns."
    return cure


def _once_each(frame: pd.DataFrame, name: str, unused: Sequence[str]) -> pd.DataFrame:
    """One score for each rater, item and question. An `unused` column may be the question."""
    different = frame.drop_duplicates()
    cure = f" If one of {listed(unused)} says what was asked, use --column question=NAME."
    if len(twice := different[different.drop(columns="score").duplicated()]):
        raise CatGANError(
            f"Row {twice.index[0]} of {name} is a second, different score from the rater "
            f"{twice['rater'].iloc[0]!r} for the item {twice['item'].iloc[0]!r}. Keep one."
            + cure
            * bool(unused)
        )
    if repeats := len(frame) - len(different):
        logger.warning(f"Dropped {repeats:,} rows that repeat a rating." + cure * bool(unused))
    return different


def write_ratings(ratings: pd.DataFrame, path: Path) -> None:
    """In the format that the file's name asks for."""
    suffix = path.suffix.lower()
    if suffix not in _EXPORTS:
        raise CatGANError(f"The file's name must end in one of: {', '.join(_EXPORTS)}.")
    if suffix == ".parquet":
        content = ratings.to_parquet(index=False)
    elif suffix == ".jsonl":
        content = ratings.to_json(orient="records", lines=True, force_ascii=False).encode()
    else:
        content = safe_csv(ratings).encode(ENCODING)
    write_atomically(path, content)

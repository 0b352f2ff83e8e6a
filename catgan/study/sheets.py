"""Files from and for other tools: outside sentences, outside ratings, and exports."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from catgan.data.names import name_key
from catgan.data.reading import ENCODING, Reading
from catgan.data.spreadsheet import safe_csv
from catgan.data.tables import read_table
from catgan.errors import CatGANError
from catgan.models.store.files import write_atomically
from catgan.study.design import Item

MAX_TEXT = 1000
_EXPORTS = (".csv", ".jsonl", ".parquet")


def _read(
    path: Path, required: Sequence[str], optional: str, may_be_empty: str, encoding: str
) -> pd.DataFrame:
    """The columns as text, indexed by row number. A name takes its commonest spelling."""
    Reading(encoding=encoding).check_encoding()
    table = read_table(path, required, encoding).at_most(None)
    found = {name: column for name in (*required, optional) if (column := table.find([name]))}
    if missing := [name for name in required if name not in found]:
        raise table.refusal(f"needs a column for each of: {', '.join(missing)}.")
    frame = pd.DataFrame({name: table.cells(column) for name, column in found.items()}, dtype=str)
    frame.index += table.first_row
    headings = (frame == list(found.values())).all(axis=1)
    frame = frame[(frame != "").any(axis=1) & ~headings]
    for name in required:
        if name != may_be_empty and len(empty := frame.index[frame[name] == ""]):
            raise CatGANError(f"Row {empty[0]} of {path.name} has no {name}.")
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
    frame = _read(path, ("model", "category", "text"), "source", "", encoding)
    if frame.empty:
        raise CatGANError(f"{path.name} has no sentences.")
    if len(long := frame.index[frame.map(len).max(axis=1) > MAX_TEXT]):
        raise CatGANError(
            f"Row {long[0]} of {path.name} has over {MAX_TEXT:,} characters in a cell."
        )
    return [Item(id="", **{str(k): v for k, v in row.items()}) for row in frame.to_dict("records")]


def read_ratings(path: Path, encoding: str = ENCODING) -> pd.DataFrame:
    """`rater`, `item`, `model`, `category` and `score`. An empty score is a skip."""
    frame = _read(
        path, ("rater", "item", "model", "category", "score"), "question", "score", encoding
    )
    frame = frame[frame["score"] != ""]
    if frame.empty:
        raise CatGANError(f"{path.name} has no scores.")
    if len(bad := frame.index[~frame["score"].str.fullmatch(r"0*[1-5]([.,]0*)?")]):
        raise CatGANError(
            f"Row {bad[0]} of {path.name} has the score {frame['score'][bad[0]][:20]!r}. "
            "Scores are whole numbers from 1 to 5."
        )
    scores = frame["score"].map(lambda text: int(re.split("[.,]", text)[0])).astype(int)
    questions = frame["question"].str.casefold() if "question" in frame else "quality"
    frame = frame.assign(score=scores, question=questions).drop_duplicates()
    if len(twice := frame.index[frame.drop(columns="score").duplicated()]):
        row = frame.loc[twice[0]]
        raise CatGANError(
            f"Row {twice[0]} of {path.name} is a second, different score from the rater "
            f"{row['rater']!r} for the item {row['item']!r}. Keep one."
        )
    return frame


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

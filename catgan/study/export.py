"""Writing a study's ratings to a file, for other tools and for `study report --ratings`."""

from pathlib import Path

import pandas as pd

from catgan.data.reading import ENCODING
from catgan.data.spreadsheet import safe_csv
from catgan.errors import CatGANError
from catgan.storage.overwriting import OutputFile
from catgan.study import ratings, report
from catgan.study.design import WINNERS, Study
from catgan.study.store import Store

_SUFFIXES = (".csv", ".jsonl", ".parquet")
_LAST_COLUMNS = ["skipped", "exclusion", "decision", "shown"]


def write(study: Study, store: Store, path: Path, force: bool = False) -> dict[Path, pd.DataFrame]:
    """Write the ratings, and an A/B study's ranking beside them. Returns each file's table."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise CatGANError(f"The file's name must end in one of: {', '.join(_SUFFIXES)}.")
    tables = {OutputFile(path, f"study export {study.id}", force): _ratings(study, store)}
    if study.pairwise and len(ranking := _ranking(report.of_study(study, store))):
        beside = path.with_stem(f"{path.stem}-ranking")
        tables[OutputFile(beside, f"study export {study.id} ranking", force)] = ranking
    for file in tables:
        file.check()
    for file, table in tables.items():
        file.write(_encoded(table, suffix))
    return {file.path: table for file, table in tables.items()}


def _ratings(study: Study, store: Store) -> pd.DataFrame:
    """The ratings with what was shown, when, to which participant, and whether they count."""
    table = ratings.with_item_fields(ratings.of_study(study, store), study, "text", "source")
    table = table.assign(
        participant=table.pop("participant"),
        excluded=table["exclusion"] != "",
        study=study.id,
        at=pd.to_datetime(table["at"], unit="s", utc=True).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        skipped=table["score"].isna(),
    ).astype({"score": "Int64"})
    if study.pairwise:  # An answer is no score, and must not be averaged as one.
        winners = table.pop("score").map(WINNERS)
        table = ratings.with_item_fields(table, study, "other_text").assign(winner=winners)
    names = report.present_names(study)
    for column in ("model", "other_model") if study.pairwise else ("model",):
        table[f"{column}_now"] = [names.get(name, name) for name in table[column]]
    return table[[*table.columns.drop(_LAST_COLUMNS), *_LAST_COLUMNS]]


def _ranking(result: report.Report) -> pd.DataFrame:
    endings = {"": "score", "_low": "low", "_high": "high"}
    return pd.DataFrame(
        {"model": model, "model_now": result["names"][model], "ratings": record["ratings"]}
        | {f"win_rate{ending}": record[key] for ending, key in endings.items()}
        | {f"strength{ending}": record["strength"][key] for ending, key in endings.items()}
        for model, record in result["models"].items()
    )


def _encoded(table: pd.DataFrame, suffix: str) -> bytes:
    if suffix == ".parquet":
        return table.to_parquet(index=False)
    if suffix == ".jsonl":
        return table.to_json(orient="records", lines=True, force_ascii=False).encode()
    return safe_csv(table).encode(ENCODING)

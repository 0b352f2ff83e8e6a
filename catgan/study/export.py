"""A study's ratings for other tools."""

from pathlib import Path

import pandas as pd

from catgan.study import ratings, report, sheets
from catgan.study.design import Study
from catgan.study.names import present_names
from catgan.study.store import Store


def write(study: Study, store: Store, path: Path) -> dict[Path, int]:
    """Returns the rows of each file. An A/B study's ranking goes into a second one."""
    names, table = present_names(study), ratings.for_export(study, store)
    for column in filter(table.__contains__, ("model", "other_model")):
        table[f"{column}_now"] = [names.get(name, name) for name in table[column]]
    tables = {path: table}
    if study.pairwise and len(ranking := _ranking(report.of_study(study, store))):
        tables[path.with_stem(f"{path.stem}-ranking")] = ranking
    for place, content in tables.items():
        sheets.write_ratings(content, place)
    return {place: len(content) for place, content in tables.items()}


def _ranking(found: report.Report) -> pd.DataFrame:
    ends = {"": "score", "_low": "low", "_high": "high"}
    return pd.DataFrame(
        {"model": model, "model_now": found["names"][model], "ratings": one["ratings"]}
        | {f"win_rate{end}": one[key] for end, key in ends.items()}
        | {f"strength{end}": one["strength"][key] for end, key in ends.items()}
        for model, one in found["models"].items()
    )

"""Typed tables: Parquet files and the Hub's datasets. `datasets` is slow to import, and waits."""

import glob
from pathlib import Path

import pyarrow.parquet

from catgan.data.files.layout import SPLITS
from catgan.data.files.table import Table, check_rows
from catgan.data.reading import MAX_FILE_BYTES, MAX_ROWS, Reading
from catgan.errors import CatGANError


def read_parquet(path: Path, reading: Reading) -> Table:
    """A table that is too large for memory is mapped from the cache of `datasets`."""
    with pyarrow.parquet.ParquetFile(path) as file:
        about = file.metadata
        check_rows(path.name, min(about.num_rows, reading.max_rows or about.num_rows))
        size = sum(about.row_group(index).total_byte_size for index in range(about.num_row_groups))
        rows = file.read() if size <= MAX_FILE_BYTES and about.num_rows <= MAX_ROWS else None
    if rows is None or b"huggingface" in (rows.schema.metadata or {}):  # It names its classes.
        import datasets  # noqa: PLC0415

        pattern = glob.escape(str(path.resolve()))
        rows = datasets.Dataset.from_parquet(pattern) if rows is None else datasets.Dataset(rows)
    rows = rows.flatten()
    return Table(path.name, rows, rows.column_names, form="Parquet")


def read_hub(repo: str, config: str | None, classes: dict[str, list[str]]) -> list[Table]:
    """A table for each split. `classes` names the class numbers of some columns."""
    import datasets  # noqa: PLC0415

    from catgan import hub  # noqa: PLC0415

    datasets.config.USE_PARQUET_EXPORT = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    try:
        with hub.explained(f"load the dataset {repo}"):
            loaded = datasets.load_dataset(repo, config)
    except CatGANError:
        raise
    except (datasets.exceptions.DatasetsError, ValueError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:300]
        advice = " If it has several configurations, choose one with --config." * (not config)
        raise CatGANError(f"Could not load the dataset {repo}: {reason}{advice}") from None
    if "train" not in map(SPLITS.get, loaded):
        raise CatGANError(f"{repo} has no train split. It has: {', '.join(loaded)}.")
    tables = []
    for name, rows in loaded.items():
        rows = rows.flatten()
        for column in classes.keys() & set(rows.column_names):
            rows = rows.cast_column(column, datasets.ClassLabel(names=classes[column]))
        split = SPLITS.get(name)
        tables.append(
            Table(f"{repo}, {name!r}", rows, rows.column_names, form="dataset", split=split)
        )
    return tables

"""Typed tables: Parquet files and the Hub's datasets.

`datasets` is imported only where it is needed, because that is slow.
"""

import glob
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from catgan.data.files.archives import check_expansion, expansion_limit
from catgan.data.files.layout import SPLITS
from catgan.data.files.problems import ReadingError
from catgan.data.files.table import Table, check_rows
from catgan.data.reading import MAX_FILE_BYTES, MAX_ROWS, Reading
from catgan.errors import CatGANError, Option

_VALUE_BYTES = 4
"""The least that a value takes in memory, however little it takes in the file."""


def read_parquet(path: Path, reading: Reading) -> Table:
    """A table that is too large for memory is mapped from the cache of `datasets`."""
    with pq.ParquetFile(path) as file:
        count = file.metadata.num_rows
        check_rows(path.name, min(count, reading.max_rows or count))
        fits = _unpacked_size(path, file.metadata) <= MAX_FILE_BYTES and count <= MAX_ROWS
        rows = file.read() if fits else None
    if rows is None or b"huggingface" in (rows.schema.metadata or {}):  # It names its classes.
        import datasets  # noqa: PLC0415

        pattern = glob.escape(str(path.resolve()))
        rows = datasets.Dataset.from_parquet(pattern) if rows is None else datasets.Dataset(rows)
    rows = rows.flatten()
    return Table(path.name, rows, rows.column_names, form="Parquet")


def _unpacked_size(path: Path, metadata: pq.FileMetaData) -> int:
    """About how many bytes the table takes in memory. Raises if that is past the limit.

    The sizes that the file declares count a repeated text once, so texts are also measured.
    """
    groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    size = 0
    for index, column in enumerate(metadata.schema):
        chunks = [group.column(index) for group in groups]
        declared = [chunk.total_uncompressed_size for chunk in chunks]
        values = sum(chunk.num_values for chunk in chunks)
        size += max(sum(declared), values * max(_VALUE_BYTES, column.length))
        check_expansion(path, size)
        encodings = {encoding for chunk in chunks for encoding in chunk.encodings}
        if column.physical_type != "BYTE_ARRAY":
            continue
        if "DELTA_BYTE_ARRAY" in encodings:  # Each text may repeat the whole of the one before.
            options, batch_rows = {}, max(1, expansion_limit(path) // max(declared))
        elif any("DICTIONARY" in encoding for encoding in encodings):
            options, batch_rows = {"read_dictionary": [column.path]}, 65_536
        else:
            continue
        size -= sum(declared)
        with pq.ParquetFile(path, **options) as file:
            for batch in file.iter_batches(batch_rows, columns=[column.path]):
                size += sum(map(_text_bytes, batch.columns))
                check_expansion(path, size)
    return size


def _text_bytes(array: pa.Array) -> int:
    """The size of an array with its repeated texts spelled out, found without doing so."""
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else array.nbytes


def read_hub(repo: str, config: str | None, classes: dict[str, list[str]]) -> list[Table]:
    """A table for each split of a dataset. `classes` names the class numbers of some columns."""
    import datasets  # noqa: PLC0415

    from catgan import hub  # noqa: PLC0415

    datasets.config.USE_PARQUET_EXPORT = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    try:
        with hub.explained(f"load the dataset {repo}"):
            splits = datasets.load_dataset(repo, config)
    except CatGANError:
        raise
    except (datasets.exceptions.DatasetsError, ValueError, RuntimeError) as error:
        fact = f"Could not load the dataset {repo}: {' '.join(str(error).split())[:300]}"
        if config:
            raise CatGANError(fact) from None
        advice = "If it has several configurations, choose one with "
        raise ReadingError(fact, advice, Option("config"), ".") from None
    if "train" not in map(SPLITS.get, splits):
        raise CatGANError(f"{repo} has no train split. It has: {', '.join(splits)}.")
    tables = []
    for name, rows in splits.items():
        rows = rows.flatten()
        for column in classes.keys() & set(rows.column_names):
            rows = rows.cast_column(column, datasets.ClassLabel(names=classes[column]))
        split = SPLITS.get(name)
        tables.append(
            Table(f"{repo}, {name!r}", rows, rows.column_names, form="dataset", split=split)
        )
    return tables

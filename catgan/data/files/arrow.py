"""Typed tables: Parquet files and the Hub's datasets."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from catgan import hub
from catgan.data.files.archives import check_expansion, expansion_limit
from catgan.data.files.layout import SPLITS
from catgan.data.files.rows import FileRows, check_rows
from catgan.data.reading import Reading
from catgan.errors import CatGANError, Message, Option

_VALUE_BYTES = 4
"""The least that a value takes in memory, however little it takes in the file."""


def read_parquet(path: Path, reading: Reading) -> FileRows:
    with pq.ParquetFile(path) as file:
        check_rows(path.name, file.metadata.num_rows, reading)
        _check_unpacked_size(path, file.metadata)
        return _file_rows(path.name, file.read(), "Parquet")


def read_hub(repo: str, reading: Reading) -> list[FileRows]:
    """A table for each split of a dataset. They stay on the disk until their cells are read."""
    import datasets  # noqa: PLC0415 - slow to import

    datasets.config.USE_PARQUET_EXPORT = datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False
    try:
        with hub.explained(f"load the dataset {repo}"):
            splits = datasets.load_dataset(repo, reading.config)
    except CatGANError:
        raise
    except (datasets.exceptions.DatasetsError, ValueError, RuntimeError) as error:
        fact = f"Could not load the dataset {repo}: {' '.join(str(error).split())[:300]}"
        advice = Message(
            " If it has several configurations, choose one with ", Option("config"), "."
        )
        raise CatGANError(fact, "" if reading.config else advice) from None
    if "train" not in map(SPLITS.get, splits):
        raise CatGANError(f"{repo} has no train split. It has: {', '.join(splits)}.")
    return [
        replace(_file_rows(f"{repo}, {name!r}", rows.data.table, "dataset"), split=SPLITS.get(name))
        for name, rows in splits.items()
    ]


def _file_rows(name: str, table: pa.Table, form: str) -> FileRows:
    """Give each nested field a column, and keep the class names that `datasets` wrote down."""
    class_names = {}
    if b"huggingface" in (table.schema.metadata or {}):
        import datasets  # noqa: PLC0415 - slow to import

        for column, feature in datasets.Features.from_arrow_schema(table.schema).flatten().items():
            class_names[column] = getattr(getattr(feature, "feature", feature), "names", [])
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return FileRows(name, table, table.column_names, form, class_names=class_names)


def _check_unpacked_size(path: Path, metadata: pq.FileMetaData) -> None:
    """Refuse a table that would take far more memory than its file takes room.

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


def _text_bytes(array: pa.Array) -> int:
    """The size of an array with its repeated texts spelled out, found without doing so."""
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if pa.types.is_nested(array.type) else array.nbytes

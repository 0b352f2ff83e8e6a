"""The mirror's files: records as JSON, under a name that is a digest of the content."""

import hashlib
import json
import logging
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from catgan.errors import CatGANError
from catgan.storage import files
from catgan.study.store import Record

FORMAT, VERSION = "catgan-ratings", 3
FOLDER = "records/"
SMALL, FULL = 1_000_000, 5_000_000
"""In bytes: a file worth merging with others, and one that takes no more records."""
logger = logging.getLogger(__name__)


class Pack(NamedTuple):
    name: str
    content: bytes
    records: list[Record]


def pack(records: Iterable[Record]) -> Iterator[Pack]:
    """Put the records into as many files as their size needs."""
    held, size = list[Record](), 0
    for record in records:
        held.append(record)
        size += len(json.dumps(record._asdict()))
        if size >= FULL:
            yield _packed(held)
            held, size = [], 0
    if held:
        yield _packed(held)


def _packed(records: list[Record]) -> Pack:
    values = {"format": FORMAT, "version": VERSION, "records": [r._asdict() for r in records]}
    content, day = json.dumps(values).encode(), datetime.fromtimestamp(records[-1].at, UTC)
    digest = hashlib.sha256(content).hexdigest()[:20]
    return Pack(f"{FOLDER}{day:%Y-%m-%d}/{digest}.json", content, records)


def unpack(name: str, content: bytes) -> list[Record] | None:
    """A file's records. None, with a warning, if the file is damaged or from a later release."""
    try:
        with files.reading(Path(name)):
            files.check_format(Path(name), values := json.loads(content), FORMAT, VERSION)
            return [Record(**record) for record in values["records"]]
    except CatGANError as error:
        logger.warning("Skipping a file in the mirror. %s", error)
        return None

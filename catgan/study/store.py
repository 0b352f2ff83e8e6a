"""The ratings store: one SQLite table of records that are only ever added.

A record has a unique id and never changes, so two stores merge by taking the union. That is what
makes restoring from the mirror safe while people are rating.
"""

import json
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from catgan.errors import CatGANError

FILE, VERSION = "ratings.sqlite", 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, study TEXT NOT NULL, rater TEXT NOT NULL,
    at REAL NOT NULL, body TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS records_of ON records (kind, study, rater, at);
CREATE TABLE IF NOT EXISTS mirrored (repo TEXT, id TEXT, PRIMARY KEY (repo, id)) WITHOUT ROWID;
PRAGMA user_version = {VERSION};
COMMIT;
"""
_NOT_MIRRORED = "NOT EXISTS (SELECT 1 FROM mirrored WHERE repo = ? AND id = records.id)"


class Record(NamedTuple):
    id: str
    kind: str
    """`study`, `state` (closed or hidden), `round` (items dealt to a rater) or `answer`."""
    study: str
    rater: str
    at: float
    body: dict[str, Any]

    @classmethod
    def new(cls, kind: str, study: str, rater: str = "", after: float = 0, **body: Any) -> "Record":
        """It sorts behind the time `after`, even if the clock has been set back."""
        return cls(uuid.uuid4().hex, kind, study, rater, max(time.time(), after + 1e-3), body)


class Store:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.path, self._writing = folder / FILE, threading.Lock()
        with self._explained():
            # While one connection stays open, closing another does not rewrite the database.
            self._keeper = sqlite3.connect(self.path, timeout=30, check_same_thread=False)
            (version,) = self._keeper.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise CatGANError(
                    f"{self.path} has format version {version}, and this release reads up to "
                    f"{VERSION}. Upgrade CatGAN Explorer."
                )
            self._keeper.execute("PRAGMA journal_mode = WAL")
            self._keeper.executescript(_SCHEMA)

    def close(self) -> None:
        self._keeper.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise OSError(f"The ratings store {self.path} cannot be used: {error}.") from None

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), closing(sqlite3.connect(self.path, timeout=30)) as connection:
            yield connection

    def add(self, records: Sequence[Record], repo: str | None = None, file: str = "") -> None:
        """When this returns, the records are on disk. Those already here are left as they are.

        With `repo`, the records and the `file` that holds them are noted as being in that mirror.
        """
        rows = [(*record[:-1], json.dumps(record.body)) for record in records]
        with self._writing, self._connection() as connection:
            connection.execute("PRAGMA synchronous = FULL")
            with connection:
                connection.executemany("INSERT OR IGNORE INTO records VALUES (?,?,?,?,?,?)", rows)
                ids = [file, *(record.id for record in records)] if repo else []
                marks = [(repo, name) for name in ids]
                connection.executemany("INSERT OR IGNORE INTO mirrored VALUES (?,?)", marks)

    def _select(
        self, where: Iterable[str], values: Sequence[object], tail: str = ""
    ) -> list[Record]:
        query = f"SELECT * FROM records WHERE {' AND '.join(where)} ORDER BY at, id {tail}"
        with self._connection() as connection:
            rows = connection.execute(query, values).fetchall()
        bodies = json.loads(f"[{','.join(row[-1] for row in rows)}]")
        return [Record._make((*row[:-1], body)) for row, body in zip(rows, bodies, strict=True)]

    def records(
        self, kind: str, study: str | None = None, rater: str | None = None
    ) -> list[Record]:
        """Oldest first."""
        asked = {"kind": kind, "study": study, "rater": rater}
        given = {column: value for column, value in asked.items() if value is not None}
        return self._select((f"{column} = ?" for column in given), list(given.values()))

    def study_ids(self) -> list[str]:
        with self._connection() as connection:
            query = "SELECT study FROM records WHERE kind = 'study' ORDER BY at, id"
            return [study for (study,) in connection.execute(query)]

    def count(self, study: str) -> int:
        with self._connection() as connection:
            query = "SELECT COUNT(*) FROM records WHERE kind = 'answer' AND study = ?"
            return connection.execute(query, [study]).fetchone()[0]

    def waiting(self, repo: str, limit: int) -> list[Record]:
        """The oldest records that the mirror lacks."""
        return self._select([_NOT_MIRRORED], [repo, limit], "LIMIT ?")

    def is_mirrored(self, repo: str, study: str, rater: str) -> bool:
        where = ["kind IN ('round', 'answer')", "study = ?", "rater = ?", _NOT_MIRRORED]
        return not self._select(where, [study, rater, repo], "LIMIT 1")

    def mirrored_files(self, repo: str) -> set[str]:
        with self._connection() as connection:
            query = "SELECT id FROM mirrored WHERE repo = ? AND id LIKE '%/%'"
            return {name for (name,) in connection.execute(query, [repo])}

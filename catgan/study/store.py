"""The ratings store: one SQLite table of records that are only ever added.

A record has a unique id and never changes, so two stores merge by taking the union. That is what
makes restoring from the mirror safe while people are rating. The one exception is itself a record:
`forget` deletes a rater's other records, and keeps them out in whatever order they arrive.
"""

import json
import sqlite3
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from catgan.errors import CatGANError

FILE, VERSION = "ratings.sqlite", 3
OF_A_RATER = ("round", "answer", "exclude")
"""The kinds of record that `forget` erases."""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS records (
    id TEXT PRIMARY KEY, kind TEXT NOT NULL, study TEXT NOT NULL, rater TEXT NOT NULL,
    at REAL NOT NULL, body TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS records_of ON records (kind, study, rater, at);
CREATE TABLE IF NOT EXISTS mirrored (repo TEXT, id TEXT, PRIMARY KEY (repo, id)) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS forget AFTER INSERT ON records WHEN EXISTS (
    SELECT 1 FROM records WHERE kind = 'forget' AND study = NEW.study AND rater = NEW.rater
) BEGIN
    DELETE FROM records WHERE kind IN {OF_A_RATER} AND study = NEW.study AND rater = NEW.rater;
END;
PRAGMA user_version = {VERSION};
COMMIT;
"""
_INSERT = "INSERT OR IGNORE INTO records VALUES (?,?,?,?,?,?)"
_NOT_MIRRORED = "NOT EXISTS (SELECT 1 FROM mirrored WHERE repo = ? AND id = records.id)"


class Record(NamedTuple):
    id: str
    kind: str
    """`study`, `state`, `round` (items dealt to a rater), `answer`, `exclude` or `forget`; or
    `guess`, an answer in the game, which belongs to no study."""
    study: str
    rater: str
    at: float
    body: dict[str, Any]

    @classmethod
    def new(cls, kind: str, study: str, rater: str = "", after: float = 0, **body: Any) -> "Record":
        """A record dated now, and later than `after` even if the clock was set back."""
        return cls(uuid.uuid4().hex, kind, study, rater, max(time.time(), after + 1e-3), body)


class Cursor(NamedTuple):
    """How far a reader has got. Erasing a rater starts a new epoch, with other row numbers."""

    epoch: int = -1
    row: int = 0


class Store:
    """The database. On a full or read-only disk it can be read, and each write tries again."""

    def __init__(self, folder: Path) -> None:
        self.path, self._writing = folder / FILE, threading.Lock()
        self._memory_copy: str | None = None
        with self._explained():
            try:
                self._open()
            except (sqlite3.OperationalError, OSError):
                self._open_to_read()

    def _open(self) -> None:
        """Create the store, or bring an older one up to date. Its records stay as they are."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # While one connection stays open, closing another does not rewrite the database.
        keeper = sqlite3.connect(self.path, timeout=30, check_same_thread=False)
        try:
            if self._version(keeper) < VERSION:
                keeper.execute("PRAGMA journal_mode = WAL")
                keeper.executescript(_SCHEMA)
        except Exception:
            keeper.close()
            raise
        self._keeper, self._memory_copy = keeper, None

    def _open_to_read(self) -> None:
        """Work from a copy in memory, as SQLite otherwise needs files of its own beside ours."""
        address = f"file:/{uuid.uuid4().hex}?vfs=memdb"
        self._keeper = sqlite3.connect(address, uri=True, check_same_thread=False)
        self._keeper.executescript(_SCHEMA)
        if self.path.exists():
            # Without locks, the write-ahead log is indexed in memory. It must not be ignored.
            logged = self.path.with_name(f"{FILE}-wal").exists()
            mode = "mode=ro&vfs=unix-none" if logged else "immutable=1"
            source = sqlite3.connect(f"{self.path.resolve().as_uri()}?{mode}", uri=True)
            with closing(source), self._keeper:
                source.execute("PRAGMA locking_mode = EXCLUSIVE")
                if self._version(source):
                    rows = source.execute("SELECT * FROM records")
                    self._keeper.executemany(_INSERT, rows)
        self._memory_copy = address

    def _version(self, connection: sqlite3.Connection) -> int:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if version > VERSION:
            raise CatGANError(
                f"{self.path} has format version {version}, and this release reads up to "
                f"{VERSION}. Upgrade CatGAN Explorer."
            )
        return version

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
        place = self._memory_copy or self.path.resolve().as_uri()
        with self._explained(), closing(sqlite3.connect(place, 30, uri=True)) as connection:
            yield connection

    def add(self, records: Sequence[Record], repo: str = "", files: Sequence[str] = ()) -> bool:
        """When this returns, the records are on disk. Those already here are left as they are.

        With `repo`, the records and their `files` are noted as being in that mirror.
        Returns whether anything of a forgotten rater had to be erased.
        """
        rows = [(*record[:-1], json.dumps(record.body)) for record in records]
        ids = [*files, *(record.id for record in records)] if repo else []
        with self._writing, self._explained():
            if self._memory_copy:
                self._open()
            with self._connection() as connection:
                connection.execute("PRAGMA synchronous = FULL")
                connection.execute("PRAGMA fullfsync = ON")  # macOS otherwise only promises to.
                connection.execute("PRAGMA secure_delete = ON")
                with connection:
                    added = connection.executemany(_INSERT, rows).rowcount
                    erased = connection.total_changes > added
                    marks = [(repo, name) for name in ids]
                    connection.executemany("INSERT OR IGNORE INTO mirrored VALUES (?,?)", marks)
                if erased:  # Free pages and the log may still hold copies.
                    with suppress(sqlite3.OperationalError):
                        connection.execute("VACUUM")
                    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return erased

    def _column(self, query: str, *values: object) -> list[Any]:
        """The values of a query that selects one column."""
        with self._connection() as connection:
            return [value for (value,) in connection.execute(query, values)]

    def _select(self, where: str, *values: object, limit: int | None = None) -> list[Record]:
        """The records that meet an SQL condition, oldest first."""
        query = f"SELECT * FROM records WHERE {where} ORDER BY at, id"
        if limit is not None:
            query += f" LIMIT {limit:d}"
        with self._connection() as connection:
            rows = connection.execute(query, values).fetchall()
        bodies = json.loads(f"[{','.join(row[-1] for row in rows)}]")  # One call is much faster.
        return [Record._make((*row[:-1], body)) for row, body in zip(rows, bodies, strict=True)]

    def records(
        self, kind: str, study: str | None = None, rater: str | None = None
    ) -> list[Record]:
        """The records of one kind, oldest first."""
        asked = {"kind": kind, "study": study, "rater": rater}
        given = {column: value for column, value in asked.items() if value is not None}
        return self._select(" AND ".join(f"{column} = ?" for column in given), *given.values())

    def cursor(self) -> Cursor:
        """A value that changes whenever the store does."""
        with self._connection() as connection:
            (epoch,) = connection.execute("PRAGMA schema_version").fetchone()
            (row,) = connection.execute("SELECT MAX(rowid) FROM records").fetchone()
        return Cursor(-1 if self._memory_copy else epoch, row or 0)

    def of_raters(self, study: str, since: int = 0) -> dict[str, list[Record]]:
        """All the records of each rater who has one after the row `since`, oldest first."""
        where, values = f"kind IN {OF_A_RATER} AND study = ?", list[object]([study])
        if since:
            where += " AND rater IN (SELECT rater FROM records NOT INDEXED WHERE rowid > ?)"
            values.append(since)
        by_rater: dict[str, list[Record]] = {}
        for record in self._select(where, *values):
            by_rater.setdefault(record.rater, []).append(record)
        return by_rater

    def of_rater(self, study: str, rater: str) -> list[Record]:
        kinds = (*OF_A_RATER, "forget")
        return self._select(f"kind IN {kinds} AND study = ? AND rater = ?", study, rater)

    def study_ids(self) -> list[str]:
        return self._column("SELECT study FROM records WHERE kind = 'study' ORDER BY at, id")

    def count(self, study: str) -> int:
        """The number of `answer` records, corrections included."""
        query = "SELECT COUNT(*) FROM records WHERE kind = 'answer' AND study = ?"
        return self._column(query, study)[0]

    def waiting(self, repo: str, limit: int) -> list[Record]:
        """The oldest records that the mirror lacks."""
        return self._select(_NOT_MIRRORED, repo, limit=limit)

    def is_mirrored(self, repo: str, study: str, rater: str, until: float) -> bool:
        """Whether the mirror has the rater's rounds and answers up to that time."""
        work = "kind IN ('round', 'answer') AND study = ? AND rater = ? AND at <= ?"
        return not self._select(f"{work} AND {_NOT_MIRRORED}", study, rater, until, repo, limit=1)

    def mirrors(self, record: str) -> list[str]:
        """The datasets that are known to hold the record with this id."""
        return self._column("SELECT repo FROM mirrored WHERE id = ?", record)

    def mirrored_files(self, repo: str) -> set[str]:
        return set(self._column("SELECT id FROM mirrored WHERE repo = ? AND id LIKE '%/%'", repo))

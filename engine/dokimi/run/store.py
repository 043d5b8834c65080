"""Everything that was paid for, in one SQLite file, under a hash of all that determines it.

Entries are only added. Each is its own transaction, so a killed run loses nothing that had finished, and
several runs can share the file. SQLite does not notice a changed byte in a value, so each has a checksum.
"""

import logging
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from zlib import crc32

import orjson

from dokimi.core.errors import BadInput, Failure, Halt
from dokimi.core.hashing import digest

FORMAT = 1
_APPLICATION = int.from_bytes(b"Doki")
_BUSY_SECONDS = 60
_BATCH = 900
_SURROUNDINGS = [
    getattr(sqlite3, f"SQLITE_{name}") for name in ("BUSY", "LOCKED", "PERM", "READONLY", "IOERR", "FULL", "CANTOPEN")
]
"""The errors that say nothing against the file itself."""
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, created REAL NOT NULL, finished INTEGER NOT NULL DEFAULT 0);
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, key TEXT NOT NULL, run INTEGER NOT NULL, created REAL NOT NULL, data BLOB NOT NULL,
    crc INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS entries_by_key ON entries (key);
CREATE TABLE IF NOT EXISTS evidence (digest TEXT PRIMARY KEY, data BLOB NOT NULL);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Entry(NamedTuple):
    id: int
    run: int


def store_file(path: Path) -> Path:
    return path / "store.db" if path.is_dir() or not (path.suffix or path.exists()) else path


class Store:
    def __init__(self, path: Path, create: bool = True) -> None:
        """Without `create`, a store that does not exist is empty, and is not made."""
        self.path = store_file(path)
        with self._readable():
            if create and not self.path.parent.exists():
                self.path.parent.mkdir(parents=True, exist_ok=True)
                (self.path.parent / ".gitignore").write_text(f"{self.path.name}*\n.gitignore\n")
            target = self.path if create or self.path.exists() else ":memory:"
            self._db = sqlite3.connect(target, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def _prepare(self) -> None:
        application, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if tables and application != _APPLICATION:
            raise BadInput(self.path, "this is another program's database. Choose another file with store=.")
        if version > FORMAT:
            raise BadInput(
                self.path,
                f"this store has format {version}, from a newer Dokimi, and this one reads up to {FORMAT}. "
                "Upgrade Dokimi, or choose another file with store=.",
            )
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            # SQLite does not wait for a lock while it changes the journal mode, as two first runs both do.
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        self._db.execute("PRAGMA synchronous = NORMAL")
        if not tables:
            self._db.executescript(_SCHEMA)

    @contextmanager
    def _readable(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if isinstance(error, OSError) or getattr(error, "sqlite_errorcode", 0) & 0xFF in _SURROUNDINGS:
                fix = "Check the folder's permissions and free space, or choose another file with store=."
                raise BadInput(self.path, f"the store cannot be opened ({error}). {fix}") from error
            fix = "It was left as it is. Salvage it with sqlite3's .recover, or choose another file with store=."
            raise BadInput(self.path, f"the store is damaged ({error}). {fix}") from error

    def _write(self, statement: str, values: Sequence[object]) -> int:
        try:
            return self._db.execute(statement, values).lastrowid or 0
        except sqlite3.DatabaseError as error:
            fix = "All that was stored is safe. Free some space or mend the file, and run the command again."
            raise Halt("store", f"{self.path} cannot be written ({error}). {fix}") from error

    def begin_run(self) -> int:
        return self._write("INSERT INTO runs (created) VALUES (?)", (time.time(),))

    def finish_run(self, run: int) -> None:
        self._write("UPDATE runs SET finished = 1 WHERE id = ?", (run,))

    def finished_runs(self) -> set[int]:
        with self._readable():
            return {run for (run,) in self._db.execute("SELECT id FROM runs WHERE finished")}

    def put(self, key: str, run: int, value: object) -> Entry:
        row = (key, run, time.time(), data := orjson.dumps(value), crc32(key.encode() + data))
        return Entry(self._write("INSERT INTO entries VALUES (NULL, ?, ?, ?, ?, ?)", row), run)

    def newest(self, keys: Sequence[str], since: float = 0) -> Iterator[tuple[str, Entry, Any]]:
        """The newest value for each of the keys that has one, if it was stored after `since` and is whole."""
        damaged = 0
        with self._readable():
            for start in range(0, len(keys), _BATCH):
                batch = keys[start : start + _BATCH]
                rows = self._db.execute(
                    f"SELECT key, max(id), run, data, crc FROM entries WHERE key IN ({','.join('?' * len(batch))}) "
                    "AND created > ? GROUP BY key",
                    (*batch, since),
                ).fetchall()
                for key, number, run, data, crc in rows:
                    if isinstance(data, bytes) and crc32(str(key).encode() + data) == crc:
                        yield key, Entry(number, run), orjson.loads(data)
                    else:
                        damaged += 1
        if damaged:
            message = "warning: %s: %d of its entries are damaged, and their work is done again. Check the disk."
            logging.getLogger("dokimi").warning(message, self.path, damaged)

    def keep(self, data: bytes) -> str:
        key = digest(data)
        self._write(
            "INSERT INTO evidence VALUES (?, ?) ON CONFLICT (digest) "
            "DO UPDATE SET data = excluded.data WHERE data != excluded.data",
            (key, data),
        )
        return key

    def recall(self, key: str) -> bytes:
        with self._readable():
            row = self._db.execute("SELECT data FROM evidence WHERE digest = ?", (key,)).fetchone()
        if row is None or not isinstance(row[0], bytes) or digest(row[0]) != key:
            problem = f"the evidence {key} in {self.path} is missing or damaged. Run with fresh=true."
            raise Failure("lost_evidence", problem, retry=False)
        return row[0]

    def close(self) -> None:
        self._db.close()

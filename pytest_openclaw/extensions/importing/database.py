"""Reading one of OpenClaw's SQLite databases, also while its gateway writes to it."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from pytest_openclaw.core.errors import InputError
from pytest_openclaw.core.parsing import located
from pytest_openclaw.core.text import one_line

RUN_AS_OWNER = "Run this as the user that OpenClaw runs as."
_TRIES = 20
_PAUSE_SECONDS = 0.1
_WAL_HEADER_BYTES = 32


@contextmanager
def read_database(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection to a private copy, with all that was committed. Rows are `sqlite3.Row`.

    SQLite never opens the original: even a read-only connection locks it and makes files beside it.
    An error of SQLite's in the block becomes an InputError that names the file.
    """
    with tempfile.TemporaryDirectory(prefix="pytest-openclaw-") as folder:
        copy = Path(folder, "copy.sqlite")
        _copy(path, copy)
        try:
            with closing(sqlite3.connect(copy)) as database:
                database.row_factory = sqlite3.Row
                # Its constraints call functions that Python's SQLite may be too old to have.
                database.execute("PRAGMA ignore_check_constraints = ON")
                if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                    raise sqlite3.DatabaseError(verdict)
                yield database
        except (sqlite3.Error, IndexError) as error:  # A row lacks a column that is asked for.
            problem = (
                f"this database is damaged, or is not one that can be read ({one_line(str(error))})"
                ". Run `openclaw doctor`, or name a backup of the state folder."
            )
            raise InputError(located(path, None, problem)) from None


def rows(database: sqlite3.Connection, table: str) -> list[sqlite3.Row]:
    """All of a table, which the version that wrote the database may not have."""
    is_there = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone()
    return database.execute(f'SELECT * FROM "{table}"').fetchall() if is_there else []


def _copy(path: Path, copy: Path) -> None:
    try:
        for _ in range(_TRIES):
            before = _generation(path)
            shutil.copyfile(path, copy)
            for suffix in ("-wal", "-journal"):
                Path(f"{copy}{suffix}").unlink(missing_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
            if _generation(path) == before:
                return
            time.sleep(_PAUSE_SECONDS)
    except OSError as error:
        problem = f"cannot be read: {error.strerror or error}."
        if isinstance(error, PermissionError):
            problem += f" {RUN_AS_OWNER}"
        raise InputError(located(Path(error.filename or path), None, problem)) from None
    problem = "it is being rewritten, so it cannot be read. Try again, or stop the gateway first."
    raise InputError(located(path, None, problem))


def _generation(path: Path) -> object:
    """While this stays the same, the file and then its log can be copied one after the other.

    Whatever a checkpoint writes to the file is in the log too, until the log gets a new header.
    """
    with suppress(FileNotFoundError), Path(f"{path}-wal").open("rb") as log:
        if header := log.read(_WAL_HEADER_BYTES):
            return header
    status = path.stat()
    return status.st_mtime_ns, status.st_size

"""Enrolled speakers in an SQLite file, whose transactions survive a kill and several writers."""

import sqlite3
import unicodedata
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pyfa.errors import UserError
from pyfa.io.tables import shown

_APPLICATION, _VERSION = int.from_bytes(b"pyfa"), 1
_WAIT_SECONDS = 60
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    f"PRAGMA user_version = {_VERSION}",
    "CREATE TABLE model (digest TEXT NOT NULL)",
    "CREATE TABLE speakers (folded TEXT PRIMARY KEY, name TEXT NOT NULL, vector BLOB NOT NULL)",  # of "<f4"
)


def is_store(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(72)[68:] == b"pyfa"


@contextmanager
def opened_store(path: Path, digest: str | None, may_write: bool = False) -> Iterator[sqlite3.Connection]:
    """One transaction. With the digest of a model, it must be the store's, and writing may make the store."""
    may_make = may_write and digest is not None
    if may_make:
        path.parent.mkdir(parents=True, exist_ok=True)
    elif not path.exists():
        raise UserError(f"{shown(path)}: no such store. `pyfa enroll` makes one.")
    if path.is_dir():
        raise UserError(f"{shown(path)}: is a folder, and a store is one file, such as speakers.db")
    try:
        with closing(sqlite3.connect(path, _WAIT_SECONDS, isolation_level=None)) as store, store:
            store.execute("PRAGMA page_size = 16384")
            store.execute("PRAGMA secure_delete = ON")
            store.execute("BEGIN IMMEDIATE" if may_write else "BEGIN")
            if not store.execute("SELECT * FROM sqlite_master").fetchone():
                if not may_make:
                    raise UserError(f"{shown(path)}: nobody is enrolled")
                for statement in _SCHEMA:
                    store.execute(statement)
                store.execute("INSERT INTO model VALUES (?)", [digest])
            _check(path, store, digest)
            yield store
    except sqlite3.OperationalError as error:
        raise UserError(f"{shown(path)}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise UserError(f"{shown(path)}: not a store of speakers, or damaged ({error})") from None


def _check(path: Path, store: sqlite3.Connection, digest: str | None) -> None:
    if store.execute("PRAGMA application_id").fetchone() != (_APPLICATION,):
        raise sqlite3.DatabaseError("it is another program's database")
    if store.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
        raise UserError(f"{shown(path)}: a newer pyfa made this store. Upgrade pyfa.")
    if digest and store.execute("SELECT digest FROM model").fetchone() != (digest,):
        raise UserError(
            f"{shown(path)}: its speakers were enrolled with another model. Use that one, or one adapted "
            "from it, or enrol them in a new store."
        )


def stored_names(path: Path) -> list[str]:
    with opened_store(path, None) as store:
        return [name for (name,) in store.execute("SELECT name FROM speakers ORDER BY folded")]


def forget(path: Path, name: str) -> None:
    with opened_store(path, None, may_write=True) as store:
        if not store.execute("DELETE FROM speakers WHERE folded = ?", [plain_name(name).casefold()]).rowcount:
            raise UserError(f"{shown(path)}: '{name}' is not enrolled")


def plain_name(name: str) -> str:
    """One spelling of each accent, and nothing that would break a line of output."""
    plain = unicodedata.normalize("NFC", str(name).strip())
    if not plain or any(unicodedata.category(letter) in ("Cc", "Cs", "Zl", "Zp") for letter in plain):
        raise UserError(f"{name!r} cannot be a name: it must be text, without tabs or line breaks")
    return plain

"""New databases for the server, which the benchmarks also reach directly."""

import os
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeAlias
from urllib.parse import urlsplit

import psycopg

from harness.regimen import Regimen

Connection: TypeAlias = sqlite3.Connection | psycopg.Connection[Any]


@dataclass(frozen=True)
class Sqlite:
    name: ClassVar[str] = "SQLite"
    file: Path

    @property
    def url(self) -> str:
        return f"sqlite://{self.file}"

    def connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(self.file, isolation_level=None))

    @contextmanager
    def filling(self) -> Iterator[Connection]:
        """Writes without a log, and leaves nothing for the disk to catch up on."""
        with self.connect() as connection:
            connection.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -500000")
            yield connection
            connection.execute("PRAGMA journal_mode = WAL")
        os.sync()

    def set_cached(self, is_cached: bool) -> None:
        """Reads the file into the system's memory, or drops it from there."""
        with self.file.open("rb") as file:
            if is_cached:
                while file.read(1 << 20):
                    pass
            else:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    @staticmethod
    def bytes_literal(value: bytes) -> str:
        return f"x'{value.hex()}'"


@dataclass(frozen=True)
class Postgres:
    name: ClassVar[str] = "Postgres"
    url: str

    def connect(self) -> psycopg.Connection[Any]:
        return psycopg.connect(self.url, autocommit=True)

    @contextmanager
    def filling(self) -> Iterator[Connection]:
        with self.connect() as connection:
            yield connection
            connection.execute("VACUUM ANALYZE")

    @staticmethod
    def bytes_literal(value: bytes) -> str:
        return f"decode('{value.hex()}', 'hex')"


Database = Sqlite | Postgres


@contextmanager
def new_sqlite(regimen: Regimen) -> Iterator[Sqlite]:
    file = regimen.new_folder() / "regimen.db"
    try:
        yield Sqlite(file)
    finally:
        file.unlink(missing_ok=True)


@contextmanager
def new_postgres(server_url: str) -> Iterator[Postgres]:
    name = f"regimen_bench_{uuid.uuid4().hex}"
    with Postgres(server_url).connect() as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield Postgres(urlsplit(server_url)._replace(path=f"/{name}").geturl())
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")

"""What the machine takes for the least that a piece of work could consist of."""

import os
import socket
import sqlite3
from collections.abc import Callable
from contextlib import closing
from itertools import count
from pathlib import Path
from statistics import median
from threading import Thread
from time import perf_counter

from harness.servers import HOST


def commit_ms(file: Path, seconds: float, statements: Callable[[sqlite3.Connection], list[str]]) -> float:
    """The median time of a durable transaction. Its statements may use `:key`, which is new each time."""
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        transaction, times = ["BEGIN IMMEDIATE", *statements(database), "COMMIT"], list[float]()
        deadline, keys = perf_counter() + seconds, count(10**12)
        while (started := perf_counter()) < deadline:
            key = {"key": f"ffffffff-0000-7000-8000-{next(keys)}"}
            for statement in transaction:
                database.execute(statement, key)
            times.append(perf_counter() - started)
    return 1e3 * median(times)


def one_small_row(database: sqlite3.Connection) -> list[str]:
    database.execute("CREATE TABLE rows (value)")
    return ["INSERT INTO rows VALUES (1)"]


def rows_of_a_recommendation(database: sqlite3.Connection) -> list[str]:
    """Copies of the last that the service stored, for a new patient."""

    def copy(table: str, changes: dict[str, str]) -> str:
        columns = [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", (table,))]
        values = ", ".join(changes.get(column, column) for column in columns)
        ((last,),) = database.execute(f"SELECT max(rowid) FROM {table}")
        return f"INSERT INTO {table} SELECT {values} FROM {table} WHERE rowid = {last}"

    patient = copy("patients", {"pseudonym": ":key", "name": ":key", "folded": ":key"})
    return [patient, copy("visits", {"patient": ":key"}), copy("audit", {"id": "NULL", "patient": ":key"})]


def receive_and_store_seconds(content: bytes, stored_bytes: int, file: Path) -> float:
    """Takes the content off a socket, reads none of it, and writes this much of it durably."""
    with socket.create_server((HOST, 0)) as listener, socket.create_connection(listener.getsockname()) as sender:
        started = perf_counter()
        Thread(target=sender.sendall, args=(content,)).start()
        with listener.accept()[0] as receiver, file.open("wb") as stored:
            stored.write(memoryview(receiver.recv(len(content), socket.MSG_WAITALL))[:stored_bytes])
            stored.flush()
            os.fsync(stored.fileno())
        return perf_counter() - started

"""Asks and records with no service: its statements, prepared once and sent straight to the database.

The requests in flight are shared evenly among some lanes, each a connection that sends its share as one batch.
"""

import multiprocessing
import os
import re
import subprocess
import sys
from contextlib import AbstractContextManager
from time import perf_counter

from harness.databases import Postgres, Sqlite
from harness.population import Population
from peers.statements import Request, ask_and_record

# Durability and erasure as the service has them, and whatever else made it faster.
SQLITE_SETTINGS = """PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY;
    PRAGMA cache_size = -64000; PRAGMA mmap_size = 1000000000; PRAGMA wal_autocheckpoint = 16000"""
# As the service sets them for each connection.
POSTGRES_SETTINGS = (
    "-c enable_seqscan=off -c enable_hashjoin=off -c enable_mergejoin=off -c jit=off "
    "-c plan_cache_mode=force_generic_plan"
)


def visits_a_second(population: Population, in_flight: int, lanes: int, seconds: int) -> float:
    """The number of patients must be a multiple of `in_flight`, so that each stays in one lane."""
    database, size = population.database, in_flight // lanes
    requests, before = ask_and_record(population, size), totals(population)
    if isinstance(database, Sqlite):
        elapsed = send_to_sqlite(database, requests, size, lanes, seconds)
    else:
        elapsed = send_to_postgres(database, requests, size, lanes, seconds)
    swaps, rows, entries = (now - then for now, then in zip(totals(population), before, strict=True))
    if not swaps == rows == entries > 0:
        sys.exit(f"the direct statements made {swaps} swaps, {rows} visit rows and {entries} audit entries")
    return swaps / len(requests) / elapsed


def totals(population: Population) -> list[int]:
    queries = ("sum(version) FROM patients", "count(*) FROM visits", "count(*) FROM audit")
    with population.database.connect() as connection:
        return [int(total) for query in queries for (total,) in connection.execute(f"SELECT {query}")]


def send_to_sqlite(database: Sqlite, requests: list[Request], size: int, lanes: int, seconds: int) -> float:
    """Returns the seconds taken. Lanes are processes, and queue for a lock, which is quicker than SQLite's polling."""
    forking = multiprocessing.get_context("fork")
    writing, elapsed = forking.Lock(), forking.Array("d", lanes)

    def run(lane: int) -> None:
        turns = range(lane * size, sys.maxsize, lanes * size)
        elapsed[lane] = sqlite_lane(database, requests, turns, size, writing, seconds)

    processes = [forking.Process(target=run, args=(lane,)) for lane in range(lanes)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    if any(process.exitcode for process in processes):
        sys.exit("a lane to SQLite failed")
    return max(elapsed[:])


def sqlite_lane(
    database: Sqlite,
    requests: list[Request],
    turns: range,
    size: int,
    writing: AbstractContextManager[bool],
    seconds: int,
) -> float:
    with database.connect() as connection:
        connection.executescript(SQLITE_SETTINGS)
        started = perf_counter()
        for turn in turns:
            batch = [{"turn": each} for each in range(turn, turn + size)]
            for request in requests:
                for key in batch:
                    connection.execute(request.read, key).fetchall()
                with writing:
                    connection.execute("BEGIN IMMEDIATE")
                    for statement in request.writes:
                        connection.executemany(statement, batch)
                    connection.execute("COMMIT")
            if perf_counter() - started > seconds:
                break
        return perf_counter() - started


def send_to_postgres(database: Postgres, requests: list[Request], size: int, lanes: int, seconds: int) -> float:
    """Returns the seconds taken."""
    script = ["\\set round :round + 1", f"\\set turn (:round * {lanes} + :client_id) * {size}"]
    for request in requests:
        script += [f"{statement};" for statement in (request.read, *request.writes)]
    options = f"--no-vacuum --protocol prepared --client {lanes} --time {seconds} --define round=-1 --file -"
    command, settings = ["pgbench", *options.split(), database.url], os.environ | {"PGOPTIONS": POSTGRES_SETTINGS}
    finished = subprocess.run(command, input="\n".join(script), env=settings, capture_output=True, text=True)
    summary = re.search(r"actually processed: (\d+).*tps = ([\d.]+)", finished.stdout, re.DOTALL)
    if finished.returncode or not summary:
        sys.exit(f"pgbench failed: {finished.stderr}")
    return int(summary[1]) / float(summary[2])

"""How fast the server starts and answers."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from statistics import median
from time import perf_counter, sleep

from harness.regimen import Regimen
from harness.servers import PATIENTS, PROGRAM, Server, python_server, regimen_server
from harness.tables import histories_of
from peers.limits import commit_ms, one_small_row, rows_of_a_recommendation
from rows.comparison import CORES, Bench, Comparison, Figure

PEER = "FastAPI service"
Starting = AbstractContextManager[Server]


def throughput(bench: Bench) -> Iterator[Comparison]:
    def rate(starting: Starting) -> Figure:
        with starting as server:
            return Figure(bench.load.measure(server, 64, bench.seconds).created_a_second, server.peak_mb())

    ours = rate(regimen_server(bench.regimen))
    peers = {workers: rate(python_server(bench.regimen, workers)) for workers in sorted({1, 2, CORES})}
    best = max(peers.values(), key=lambda figure: figure.value)
    notes = "the peer by workers: " + ", ".join(f"{workers}: {figure.value:,.0f}" for workers, figure in peers.items())
    yield Comparison("Durable recommendations, SQLite, 64 connections", "a second", ours, PEER, best, notes)


def latency(bench: Bench) -> Iterator[Comparison]:
    work, folder = "Median latency, one connection", bench.regimen.new_folder()
    starting = regimen_server(bench.regimen, database_url=f"sqlite://{folder}/regimen.db")
    with starting as server, python_server(bench.regimen) as rival:
        # By turns, since the disk's speed drifts.
        turns = [[bench.load.measure(each, 1, 1).median_ms for each in (server, rival)] for _ in range(bench.seconds)]
        ours, peer = (
            Figure(median(times), each.peak_mb()) for each, *times in zip((server, rival), *turns, strict=True)
        )
        empty_ms = bench.load.empty_request_ms(server)
    yield Comparison(work, "ms", ours, PEER, peer)
    bare_ms = commit_ms(folder / "bare.db", bench.seconds / 4, one_small_row)
    yield Comparison(work, "ms", ours, "a bare commit", Figure(bare_ms), "one row, WAL, synchronous FULL")
    rows_ms = commit_ms(folder / "regimen.db", bench.seconds / 4, rows_of_a_recommendation)
    beside, notes = "a commit of its rows, plus an empty request", f"{rows_ms:.3f} + {empty_ms:.3f} ms"
    yield Comparison(work, "ms", ours, beside, Figure(rows_ms + empty_ms), notes)


def start(bench: Bench) -> Iterator[Comparison]:
    def ready_and_idle(starting: Callable[[Regimen], Starting]) -> tuple[Figure, Figure]:
        runs = []
        for _ in range(bench.size(5)):
            started = perf_counter()
            with starting(bench.regimen) as server:
                ready_ms = 1e3 * (perf_counter() - started)
                sleep(0.5)
                runs.append((ready_ms, server.resident_mb(), server.peak_mb()))
        ready_ms, idle_mb, peak_mb = map(median, zip(*runs, strict=True))
        return Figure(ready_ms, peak_mb), Figure(idle_mb, peak_mb)

    ours, peer = ready_and_idle(regimen_server), ready_and_idle(python_server)
    yield Comparison("Start to first recommendation, new database", "ms", ours[0], PEER, peer[0], "one worker")
    yield Comparison("Idle memory", "MB", ours[1], PEER, peer[1], "one worker")


def history(bench: Bench) -> Iterator[Comparison]:
    longest, patients, occasions = 1_000, bench.size(100), ("the first time since they were entered", "the next time")
    past, present, *_ = histories_of(bench.regimen.sample(PROGRAM, patients=5, visits=longest))
    # The two lengths alternate, so that both meet the same database.
    charts = [(f"{PATIENTS}/{patient}-{length}", length) for patient in range(patients) for length in (longest, 1)]
    with regimen_server(bench.regimen) as server, server.client() as client:
        for path, length in charts:
            client.enter(path, past[-length:])
        for occasion, visit in zip(occasions, present, strict=False):
            for path, length in charts:
                client.ask_and_record(path, visit, f"{length}, {occasion}")
            long, short = (Figure(client.median_ms(f"{each}, {occasion}"), server.peak_mb()) for each in (longest, 1))
            work, notes = f"Ask and record after {longest:,} visits, {occasion}", f"median of {patients} patients each"
            yield Comparison(work, "ms", long, "after 1 visit", short, notes)


def busy(bench: Bench) -> Iterator[Comparison]:
    connections = 8
    with regimen_server(bench.regimen) as server:

        def p99() -> Figure:
            return Figure(bench.load.measure(server, connections, bench.seconds).p99_ms, server.peak_mb())

        calm = p99()
        # Large enough to outlast the measurement.
        job = server.call("POST", "/admin/train", {"simulator": PROGRAM, "patients": 100_000 * CORES})
        server.wait_for_job(job, past=("queued",))
        training, path = p99(), f"/admin/jobs/{job['id']}"
        if server.call("GET", path)["status"] != "running":
            sys.exit("the training job ended before the measurement did")
        server.call("DELETE", path)
    yield Comparison(f"p99 latency while training, {connections} connections", "ms", training, "with no job", calm)

"""How fast tables are read, models trained and cohorts simulated."""

import sys
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from urllib.parse import urlencode

from harness.load import OUTCOME, features_of
from harness.processes import Finished, run_measured
from harness.servers import PROGRAM, Server, regimen_server
from rows.comparison import CORES, Bench, Comparison, Figure


def meaning_of(table: Path) -> dict[str, str]:
    columns = {"patient": "patient", "time": "visit", "treatment": "treatment", "outcome": OUTCOME}
    return columns | {"goal": "minimize", "features": ",".join(features_of(table))}


def run_peer(task: str, *arguments: object) -> Finished:
    timed = run_measured([sys.executable, "-m", "peers.timed", task, *map(str, arguments)])
    return Finished(timed.printed, timed.printed["seconds"], timed.peak_mb)


def figure(run: Finished) -> Figure:
    return Figure(run.seconds, run.peak_mb)


def send_table(server: Server, table: Path) -> Finished:
    path, content = f"/admin/datasets?{urlencode(meaning_of(table))}", table.read_bytes()
    started = perf_counter()
    return Finished(server.call("POST", path, content), perf_counter() - started, server.peak_mb())


def train_over_http(bench: Bench, table: Path) -> Finished:
    with regimen_server(bench.regimen) as server:
        sent, started = send_table(server, table), perf_counter()
        job = server.call("POST", "/admin/train", {"dataset": sent.printed["id"]})
        result = server.wait_for_job(job, past=("queued", "running"))["result"]
        return Finished(result, sent.seconds + perf_counter() - started, server.peak_mb())


def training(bench: Bench) -> Iterator[Comparison]:
    regimen, patients = bench.regimen, bench.size(10_000)
    table = regimen.sample(PROGRAM, patients=patients)
    command = regimen.command("train", table, output=table.with_suffix(".safetensors"), **meaning_of(table))
    ours = {"the CLI": run_measured(command), "HTTP": train_over_http(bench, table)}
    thread_counts = {1} if bench.quick else {1, CORES}
    peers = {threads: run_peer("train", table, PROGRAM, threads) for threads in thread_counts}
    threads, peer = min(peers.items(), key=lambda entry: entry[1].seconds)
    for way, run in ours.items():
        work, beside = f"Read and train on {patients:,} × 6, over {way}", f"PyTorch, best with {threads} thread(s)"
        losses = f"{run.printed['held_out']['log_loss']:.4f} / {peer.printed['log_loss']:.4f}"
        notes = f"held-out log-loss {losses} nats, each on its own split"
        yield Comparison(work, "s", figure(run), beside, figure(peer), notes, speed_up=True)


def simulation(bench: Bench) -> Iterator[Comparison]:
    regimen, patients, rounds = bench.regimen, bench.size(10_000), 100
    table, model = regimen.sample(PROGRAM, patients=patients), regimen.train(PROGRAM, patients=patients)
    sizes = {"patients": patients, "rounds": rounds, "baselines": []}
    ours = run_measured(regimen.command("simulate", simulator=PROGRAM, model=model, output=model.parent, **sizes))
    # Each package's cheapest policy. MABWiser takes a whole round as one array, and Vowpal Wabbit a visit at a time.
    timed_on = {"MABWiser LinGreedy, this visit": patients, "Vowpal Wabbit, ids and this visit": patients // 10}
    peers, notes = {}, []
    for name, fewer in timed_on.items():
        run = run_peer("simulate", table, PROGRAM, name, fewer, rounds)
        peers[name] = Figure(run.seconds * patients / fewer, run.peak_mb)
        notes.append(f"{name.split(',')[0]} took {run.seconds:.2f} s for {fewer:,} patients")
    name, peer = min(peers.items(), key=lambda entry: entry[1].value)
    work = f"Simulate {patients:,} patients × {rounds} rounds"
    yield Comparison(work, "s", figure(ours), name, peer, "; ".join(notes), speed_up=True)


def upload(bench: Bench) -> Iterator[Comparison]:
    table = bench.regimen.sample(PROGRAM, patients=bench.size(200_000), visits=5)
    with regimen_server(bench.regimen) as server:
        ours = send_table(server, table)
    peer = run_peer("read", table)
    work = f"Upload, read and store {ours.printed['visits']:,} rows"
    notes = f"{table.stat().st_size / 1e6:.0f} MB; pandas' `{peer.printed['engine']}` engine"
    yield Comparison(work, "s", figure(ours), "pandas `read_csv` and sort", figure(peer), notes, speed_up=True)

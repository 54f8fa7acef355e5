"""How fast tables are read, models trained and cohorts simulated."""

from collections.abc import Callable, Iterator
from functools import partial

from harness import jobs
from harness.processes import Finished, run_peer
from harness.servers import PROGRAM
from peers.limits import receive_and_store_seconds
from rows.comparison import THREAD_COUNTS, Bench, Comparison, Figure

TRIES = 3


def training(bench: Bench) -> Iterator[Comparison]:
    regimen, thread_counts = bench.regimen, [1] if bench.quick else THREAD_COUNTS
    for patients in bench.sizes(1_000, 10_000):
        table = regimen.sample(PROGRAM, patients=patients)
        ours = {"the CLI": jobs.train(regimen, table), "HTTP": jobs.train_over_http(regimen, table)}
        peers = {threads: run_peer("timed", "train", table, PROGRAM, threads) for threads in thread_counts}
        threads, peer = min(peers.items(), key=lambda entry: entry[1].seconds)
        # Its batches are as large on any table, so the same count stays the best.
        thread_counts = [threads]
        for way, run in ours.items():
            work, beside = f"Read and train on {patients:,} × 6, over {way}", f"PyTorch, best with {threads} thread(s)"
            losses = f"{run.printed['held_out']['log_loss']:.4f} / {peer.printed['log_loss']:.4f}"
            notes = f"held-out log-loss {losses} nats, each on its own split"
            yield Comparison(work, "s", Figure.of(run), beside, Figure.of(peer), notes, speed_up=True)


def simulation(bench: Bench) -> Iterator[Comparison]:
    regimen, rounds = bench.regimen, 100
    for patients in bench.sizes(1_000, 10_000):
        table, model = regimen.sample(PROGRAM, patients=patients), regimen.train(PROGRAM, patients=patients)
        ours = jobs.simulate(regimen, model, patients, rounds)
        # Each package's cheapest policy. MABWiser takes a round as one array, and Vowpal Wabbit a visit at a time.
        timed_on = {"MABWiser LinGreedy, this visit": patients, "Vowpal Wabbit, ids and this visit": patients // 10}
        peers, notes = {}, []
        for name, fewer in timed_on.items():
            run = run_peer("timed", "simulate", table, PROGRAM, name, fewer, rounds)
            peers[name] = Figure(run.seconds * patients / fewer, run.peak_mb)
            notes.append(f"{name.split(',')[0]} took {run.seconds:.2f} s for {fewer:,} patients")
        name, peer = min(peers.items(), key=lambda entry: entry[1].value)
        work = f"Simulate {patients:,} patients × {rounds} rounds"
        yield Comparison(work, "s", Figure.of(ours), name, peer, "; ".join(notes), speed_up=True)
        alone = jobs.simulate_without_a_model(regimen, patients, rounds)
        yield Comparison(work, "s", Figure.of(ours), "the simulator with no model", Figure.of(alone))


def upload(bench: Bench) -> Iterator[Comparison]:
    for patients in bench.sizes(2_000, 200_000):
        table = bench.regimen.sample(PROGRAM, patients=patients, visits=5)
        ours = quickest(partial(jobs.upload, bench.regimen, table))
        work, notes = f"Upload, read and store {ours.printed['visits']:,} rows", f"{table.stat().st_size / 1e6:.1f} MB"
        for engine in ("c", "pyarrow"):
            peer = quickest(partial(run_peer, "timed", "read", table, engine))
            beside = f"pandas `read_csv` (`{engine}`) and sort"
            yield Comparison(work, "ms", Figure.of(ours, "ms"), beside, Figure.of(peer, "ms"), notes, speed_up=True)
        # A visit is stored as its features, its day, its outcome and its propensity, in eight bytes each.
        stored_bytes, content = 8 * (len(ours.printed["features"]) + 3) * ours.printed["visits"], table.read_bytes()
        bare = min(receive_and_store_seconds(content, stored_bytes, table.with_suffix(".bare")) for _ in range(TRIES))
        yield Comparison(work, "ms", Figure.of(ours, "ms"), "the socket and the disk alone", Figure(1e3 * bare), notes)


def quickest(run: Callable[[], Finished]) -> Finished:
    """On a virtual machine, memory that nobody has used lately can be several times slower to get."""
    return min((run() for _ in range(TRIES)), key=lambda finished: finished.seconds)

"""How time and memory grow when one size at a time is ten times the usual."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from harness import jobs
from harness.markdown import number
from harness.regimen import Regimen
from harness.servers import PROGRAM, regimen_server
from harness.tables import histories_of, made_up_table
from rows.comparison import Bench, Comparison, Figure

GROWTH = 10
ASKED_PATIENTS = 100
Sizes = dict[str, int]


def scaling(bench: Bench) -> Iterator[Comparison]:
    regimen = bench.regimen

    @cache
    def table(**sizes: int) -> Path:
        return made_up_table(regimen.new_folder(), **sizes)

    usual = {"patients": bench.size(4_000), "visits": 6, "features": 10, "treatments": 8}
    yield from grown("Train", "s", usual, lambda sizes: Figure.of(jobs.train(regimen, table(**sizes))))
    yield from grown("Ask with that model", "ms", usual, lambda sizes: ask(regimen, table(**sizes), sizes["visits"]))
    usual["patients"] = bench.size(20_000)
    yield from grown("Upload", "ms", usual, lambda sizes: Figure.of(jobs.upload(regimen, table(**sizes)), "ms"))
    # A simulator's features and treatments are fixed.
    usual, model = {"patients": bench.size(5_000), "rounds": 100}, regimen.train(PROGRAM, patients=2_000)
    yield from grown("Simulate", "s", usual, lambda sizes: Figure.of(jobs.simulate(regimen, model, **sizes)))


def grown(work: str, unit: str, usual: Sizes, measure: Callable[[Sizes], Figure]) -> Iterator[Comparison]:
    before, beside = measure(usual), ", ".join(f"{size:,} {name}" for name, size in usual.items())
    for name, size in usual.items():
        after = measure(usual | {name: GROWTH * size})
        notes = f"memory {number(after.peak_mb / before.peak_mb)}×" if after.peak_mb and before.peak_mb else ""
        yield Comparison(f"{work}: {GROWTH * size:,} {name}", unit, after, beside, before, notes)


def ask(regimen: Regimen, table: Path, visits: int) -> Figure:
    """The median first question about patients of a table that was trained on. It has to read their whole history."""
    histories = histories_of(table, rows=ASKED_PATIENTS * visits)
    with regimen_server(regimen, model=f"grown={jobs.checkpoint_of(table)}") as server, server.client() as client:
        for patient, (*past, present) in enumerate(histories):
            path = f"/v1/programs/grown/patients/{patient}"
            client.enter(path, past)
            client.ask(path, present, "ask")
        return Figure(client.median_ms("ask"), server.peak_mb())

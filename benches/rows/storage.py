"""How much the service adds to its database's work, and what a large database costs."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

from harness.databases import Database, Sqlite, new_postgres, new_sqlite
from harness.load import WARM_UP_SECONDS
from harness.population import Population, populate
from harness.processes import disk_reads_mb, processor_seconds
from harness.servers import regimen_server
from peers.direct import visits_a_second
from rows.comparison import Bench, Comparison, Figure, Row, Skipped

CONNECTIONS = 64
RETURNING_PATIENTS = 160 * CONNECTIONS
# From the third visit on, a patient has a stored belief.
RETURNING_VISITS = 3


def returning(bench: Bench) -> Iterator[Row]:
    yield beside_statements(bench, partial(new_sqlite, bench.regimen), lane_counts=(1, 2))
    if bench.postgres_url:
        yield beside_statements(bench, partial(new_postgres, bench.postgres_url), lane_counts=(1, 2, 4))
    else:
        yield Skipped("Ask and record for returning patients, Postgres", "name a server with `--postgres`")


def beside_statements(
    bench: Bench, new_database: Callable[[], AbstractContextManager[Database]], lane_counts: tuple[int, ...]
) -> Comparison:
    @contextmanager
    def new_population() -> Iterator[Population]:
        with new_database() as database:
            yield populate(bench.regimen, database, bench.size(RETURNING_PATIENTS), RETURNING_VISITS)

    with new_population() as population, population.serve(bench.regimen) as server:
        before = processor_seconds(server.process.pid)
        answers = bench.load.measure(server, CONNECTIONS, bench.short_seconds, population)
        visits = answers.created_a_second * (WARM_UP_SECONDS + bench.short_seconds)
        used = zip(processor_seconds(server.process.pid), before, strict=True)
        service, generator, rest = (round(1e6 * (now - then) / visits) for now, then in used)
        ours = Figure(answers.created_a_second, server.peak_mb())
    rates = {}
    for lanes in lane_counts:
        with new_population() as population:
            rates[lanes] = visits_a_second(population, CONNECTIONS, lanes, bench.short_seconds)
    work = f"Ask and record for returning patients, {population.database.name}, {CONNECTIONS} connections"
    by_lanes = ", ".join(f"{lanes} × {CONNECTIONS // lanes}: {rate:,.0f}" for lanes, rate in rates.items())
    notes = f"{population.patients:,} patients; the statements by connections × batch: {by_lanes}"
    notes += f"; µs of processor a visit: the service {service}, wrk {generator}, Postgres and all else {rest}"
    return Comparison(work, "visits a second", ours, "its statements alone", Figure(max(rates.values())), notes)


def million(bench: Bench) -> Iterator[Comparison]:
    regimen, load, seconds = bench.regimen, bench.load, bench.short_seconds

    def for_new_patients(population: Population | None) -> tuple[Figure, Figure]:
        with population.serve(regimen) if population else regimen_server(regimen) as server:
            latency = Figure(load.measure(server, 1, seconds).median_ms, server.peak_mb())
            return Figure(load.measure(server, CONNECTIONS, seconds).created_a_second, server.peak_mb()), latency

    def for_returning_patients(population: Population, file: Sqlite, is_cached: bool, turn: int) -> tuple[Figure, str]:
        file.set_cached(is_cached)
        with population.serve(regimen) as server:
            rate = load.measure(server, CONNECTIONS, seconds, population, turn).created_a_second
            return Figure(rate, server.peak_mb()), f"{disk_reads_mb(server.process.pid):,.0f} MB read from the disk"

    with new_sqlite(regimen) as large, new_sqlite(regimen) as small:
        many = populate(regimen, large, bench.size(1_000_000), visits=1)
        among, notes = f"among {many.patients:,} patients", f"one visit each; {large.file.stat().st_size / 1e9:.1f} GB"
        (rate, latency), (empty_rate, empty_latency) = for_new_patients(many), for_new_patients(None)
        work, beside = f"New patients {among}, {CONNECTIONS} connections", "an empty database"
        yield Comparison(work, "a second", rate, beside, empty_rate, notes)
        yield Comparison(f"Median latency {among}, one connection", "ms", latency, beside, empty_latency, notes)
        few = populate(regimen, small, bench.size(RETURNING_PATIENTS), visits=1)
        theirs, _ = for_returning_patients(few, small, True, 0)
        for place, is_cached, turn in (("in memory", True, 0), ("only on the disk", False, many.patients // 2)):
            ours, reads = for_returning_patients(many, large, is_cached, turn)
            work, beside = f"Ask and record {among}, the file {place}", f"among {few.patients:,}"
            yield Comparison(work, "visits a second", ours, beside, theirs, f"{CONNECTIONS} connections; {reads}")

"""Every other route on a large database, beside a plain question."""

from collections.abc import Iterator

from harness.client import Refused
from harness.databases import new_sqlite
from harness.population import populate
from rows.comparison import Bench, Comparison, Figure, Row, Skipped
from rows.tour import PLAIN, Tour


def routes(bench: Bench) -> Iterator[Row]:
    with new_sqlite(bench.regimen) as database:
        population = populate(bench.regimen, database, bench.size(100_000), visits=3)
        with population.serve(bench.regimen) as server:
            tour, figures = Tour(bench.regimen, server, population), dict[str, Figure]()
            for stop, repeats in tour.stops():
                server.forget_peak()
                with server.client() as client:
                    try:
                        for _ in range(bench.size(repeats)):
                            stop(client)
                    except Refused as refusal:
                        yield Skipped(stop.__name__.replace("_", " ").capitalize(), str(refusal))
                for label, times in client.times.items():
                    figures[label] = Figure(client.median_ms(label), server.peak_mb())
                    if label != PLAIN:
                        notes = f"median of {len(times)}, among {population.patients:,} patients"
                        yield Comparison(label, "ms", figures[label], PLAIN, figures[PLAIN], notes)

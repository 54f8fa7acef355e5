"""Measures regimen's speed and memory, each row beside its peer in the same run. Needs Linux, wrk and pgbench.

Build with `cargo build --release --bins --examples`. The largest database takes 4 GB beside the binary while it lasts.
"""

from collections.abc import Callable, Iterator

from harness.load import Load
from harness.markdown import print_table
from harness.regimen import argument_parser, open_regimen
from rows import batch, planning, routes, scaling, serving, steps, storage
from rows.comparison import CORES, HEADER, Bench, Row

ROWS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    "throughput": serving.throughput,
    "latency": serving.latency,
    "returning": storage.returning,
    "history": serving.history,
    "million": storage.million,
    "busy": serving.busy,
    "training": batch.training,
    "steps": steps.steps,
    "simulation": batch.simulation,
    "upload": batch.upload,
    "planning": planning.planning,
    "start": serving.start,
    "scaling": scaling.scaling,
    "routes": routes.routes,
}


def main() -> None:
    parser = argument_parser(__doc__, ROWS)
    parser.add_argument("--postgres", metavar="URL", help="a server, and a user who may create databases there")
    arguments = parser.parse_args()
    with open_regimen(arguments.binary) as regimen:
        bench = Bench(regimen, Load(regimen), arguments.quick, arguments.postgres)
        rows = (row.cells() for name in arguments.only for row in ROWS[name](bench))
        print_table(f"Speed on {CORES} core(s), shared with the load generator", HEADER, rows)


if __name__ == "__main__":
    main()

"""Measures regimen's speed and memory, each row beside its peer in the same run. Needs Linux and wrk."""

from harness.load import Load
from harness.markdown import print_table
from harness.regimen import argument_parser, open_regimen
from rows import batch, serving
from rows.comparison import CORES, HEADER, Bench

ROWS = {
    "throughput": serving.throughput,
    "latency": serving.latency,
    "start": serving.start,
    "training": batch.training,
    "simulation": batch.simulation,
    "upload": batch.upload,
    "history": serving.history,
    "busy": serving.busy,
}


def main() -> None:
    arguments = argument_parser(__doc__, ROWS).parse_args()
    with open_regimen(arguments.binary) as regimen:
        bench = Bench(regimen, Load(regimen), arguments.quick)
        rows = (comparison.cells() for name in arguments.only for comparison in ROWS[name](bench))
        print_table(f"Speed on {CORES} core(s), shared with the load generator", HEADER, rows)


if __name__ == "__main__":
    main()

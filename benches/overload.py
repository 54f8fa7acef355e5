"""Offers the server more than it can serve, and watches its memory and /healthz. Needs Linux and wrk.

Every recommendation served is stored, so a long run needs gigabytes of disk beside the binary until it ends.
"""

import resource
import sys
from dataclasses import dataclass
from http.client import HTTPException
from time import perf_counter, sleep

from harness.load import Answers, Load
from harness.markdown import number, print_table
from harness.regimen import argument_parser, open_regimen
from harness.servers import Server, regimen_server

MEMORY_LIMIT_MB = 300
HEALTH_TIMEOUT_SECONDS = 5
# Twice the requests that the server takes at once. A refused one is followed by another straight away.
CONNECTIONS = 2 * 1_024


@dataclass(frozen=True)
class Sample:
    resident_mb: float
    healthy: bool
    health_seconds: float


def sample(server: Server) -> Sample:
    started = perf_counter()
    try:
        # A new connection each time, as an orchestrator's probe makes.
        with server.connect(HEALTH_TIMEOUT_SECONDS) as connection:
            connection.request("GET", "/healthz")
            healthy = connection.getresponse().status == 200
    except (OSError, HTTPException):
        healthy = False
    seconds = perf_counter() - started
    return Sample(server.resident_mb(), healthy, seconds)


def soak(server: Server, load: Load, seconds: int) -> tuple[list[Sample], Answers]:
    samples: list[Sample] = []
    with load.started(server, CONNECTIONS, seconds) as wrk:
        for tick in range(int(perf_counter()) + 1, int(perf_counter()) + seconds + 1):
            sleep(max(0, tick - perf_counter()))
            if server.process.poll() is not None:
                sys.exit(f"the server ended with status {server.process.returncode}")
            samples.append(sample(server))
        return samples, Answers.of(wrk)


def report(capacity: float, samples: list[Sample], answers: Answers, peak_mb: float) -> None:
    offered = sum(answers.statuses.values()) / answers.seconds
    memory = [samples[0].resident_mb, samples[len(samples) // 2].resident_mb, samples[-1].resident_mb, peak_mb]
    rows = {
        "Served a second, before the overload": number(capacity),
        "Offered a second": f"{number(offered)} ({offered / capacity:.1f}× that)",
        "Served a second, during it": number(answers.created_a_second),
        "Statuses": "; ".join(f"{status}: {count:,}" for status, count in sorted(answers.statuses.items())),
        "Socket errors and timeouts": answers.socket_errors,
        "Resident MB: start / middle / end / peak": " / ".join(map(number, memory)),
        "Slowest /healthz": f"{number(1e3 * max(each.health_seconds for each in samples))} ms",
        "Failed /healthz": f"{sum(not each.healthy for each in samples)} of {len(samples)}",
    }
    print_table(
        f"{answers.seconds:.0f} s of overload on {CONNECTIONS:,} connections", ["Measure", "Value"], rows.items()
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with open_regimen(arguments.binary) as regimen, regimen_server(regimen) as server:
        load = Load(regimen)
        capacity = load.measure(server, connections=64, seconds=3).created_a_second
        samples, answers = soak(server, load, max(1, round(60 * arguments.minutes)))
        peak_mb = server.peak_mb()
    report(capacity, samples, answers, peak_mb)
    if peak_mb > MEMORY_LIMIT_MB:
        sys.exit(f"memory passed {MEMORY_LIMIT_MB} MB")
    if not all(each.healthy for each in samples):
        sys.exit("/healthz failed")


if __name__ == "__main__":
    main()

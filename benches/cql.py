"""The true return of d3rlpy's discrete CQL on the `hiv` simulator, in a port that is checked against the binary."""

import json
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np

from harness.markdown import print_table
from harness.regimen import Regimen, argument_parser, open_regimen
from hiv import learner
from hiv.patients import ROUNDS, Patients, logged_care, uniform

BASELINES = {"logged_care": logged_care, "uniform": uniform}
# Each as (patients, seed).
CHECKING, CHOOSING, REPORTING = (20_000, 0), (2_000, 1), (1_000, 2)
Z_95, MOST_STANDARD_ERRORS = 1.96, 3


def standard_error(returns: np.ndarray) -> float:
    return float(returns.std(ddof=1) / np.sqrt(len(returns)))


def interval(mean: float, error: float) -> str:
    return f"{mean:.2f} ({mean - Z_95 * error:.2f} to {mean + Z_95 * error:.2f})"


def summary(returns: np.ndarray) -> str:
    return interval(returns.mean(), standard_error(returns))


def check_port(regimen: Regimen) -> Iterator[list[str]]:
    results = regimen.simulate("hiv", baselines=list(BASELINES), patients=CHECKING[0], rounds=ROUNDS)
    for name, policy in BASELINES.items():
        binary, port = results[name]["cumulative_return"][-1], Patients(*CHECKING).returns(policy)
        error = (binary["high"] - binary["value"]) / Z_95
        apart = abs(binary["value"] - port.mean()) / np.hypot(error, standard_error(port))
        yield [name, interval(binary["value"], error), summary(port), f"{apart:.1f}"]
        if apart > MOST_STANDARD_ERRORS:
            sys.exit("the port no longer matches the binary")


def best_stage(logs: Any, alpha: float, updates: int, checkpoint: Path) -> dict[str, Any]:
    """Saves the stage that does best on the choosing cohort."""
    means, started = [], process_time()
    for stage in learner.train(logs, alpha, updates):
        means.append(learner.true_returns(stage, Patients(*CHOOSING)).mean())
        if means[-1] == max(means):
            stage.save(str(checkpoint))
    return {"means": means, "seconds": process_time() - started}


def choose(regimen: Regimen, alphas: list[float], updates: int, folder: Path) -> tuple[float, Path]:
    logs = cache(lambda: learner.read_logs(regimen.sample("hiv", seed=1)))
    rows, candidates = [], []
    for alpha in alphas:
        checkpoint, record = (folder / f"cql-{alpha}-{updates}.{suffix}" for suffix in ("d3", "json"))
        if not record.exists():
            record.write_text(json.dumps(best_stage(logs(), alpha, updates, checkpoint)))
        result = json.loads(record.read_text())
        rows.append([alpha, *(f"{mean:.2f}" for mean in result["means"]), f"{result['seconds']:.0f}"])
        candidates.append((max(result["means"]), alpha, checkpoint))
    stages = [f"{updates // learner.STAGES * (stage + 1):,}" for stage in range(learner.STAGES)]
    title = f"CQL's return on the {CHOOSING[0]:,} patients that choose it, by updates of {learner.BATCH} visits"
    print_table(title, ["Alpha", *stages, "CPU seconds"], rows)
    return max(candidates)[1:]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--alphas", nargs="+", type=float, default=[0.03, 0.2, 1.0])
    parser.add_argument("--updates", type=int, default=4_000)
    parser.add_argument("--keep", type=Path, help="a folder that keeps trained models, for later runs to reuse")
    arguments = parser.parse_args()
    learner.quieten()
    with open_regimen(arguments.binary) as regimen:
        header = ["Policy", "Binary", "Port", "Standard errors apart"]
        print_table(f"The port against the binary, {CHECKING[0]:,} patients each", header, check_port(regimen))
        folder = arguments.keep or regimen.new_folder()
        folder.mkdir(parents=True, exist_ok=True)
        alpha, checkpoint = choose(regimen, arguments.alphas, arguments.updates, folder)
        returns = {name: Patients(*REPORTING).returns(policy) for name, policy in BASELINES.items()}
        returns[f"CQL, alpha {alpha}"] = learner.true_returns(learner.load(checkpoint), Patients(*REPORTING))
    print_table(
        f"True return over {ROUNDS} rounds on {REPORTING[0]:,} other patients, with 95% intervals",
        ["Policy", "Return", "Less logged care's, patient by patient"],
        ([name, summary(own), summary(own - returns["logged_care"])] for name, own in returns.items()),
    )


if __name__ == "__main__":
    main()

"""Scores individual effects on restricted mean survival, beside grf's causal survival forest.

The four simulations are those of Cui, Kosorok, Sverdrup, Wager and Zhu (2023): 2,000 patients with 15 features, and
2,000 more to ask about. Censoring depends on the features in all but the second. The method `average` gives everyone
the true average effect. The patients and the forest need R, with grf. Replications 0 and 1 are for development.
"""

import shutil
import subprocess
import sys
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.markdown import number, print_table
from harness.regimen import Regimen, argument_parser, open_regimen
from outside.model import options_by_name, served, train
from outside.problems import REPLICATIONS, treatment_names
from outside.scores import Estimates, root_mean_square
from outside.survival_truth import SIMULATIONS, Simulation

ARMS = treatment_names(2)
# As a share of the horizon: at least four standard errors of grf's Monte Carlo truth.
GAP_ALLOWED = 0.004
HEADER = ["regimen", "grf", "average", "regimen ÷ grf", "90% intervals hold", "Error of `risk`", "CPU s", "grf's CPU s"]


class Result(NamedTuple):
    """The first three are root mean squared errors of the individual effect."""

    ours: float
    forest: float
    average: float
    holds: float
    risk_error: float
    cpu_seconds: float
    forest_cpu_seconds: float

    @classmethod
    def pooled(cls, runs: Sequence["Result"]) -> "Result":
        return cls(*map(mean, zip(*runs, strict=True)))

    def cells(self) -> list[str]:
        """Under `HEADER`."""
        shares = [f"{self.ours / self.forest:.2f}", f"{self.holds:.3f}"]
        return [*map(number, self[:3]), *shares, *map(number, self[4:])]


def parse_arguments() -> Namespace:
    parser = argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=list(SIMULATIONS), default=list(SIMULATIONS))
    parser.add_argument("--replications", nargs="+", type=int, choices=REPLICATIONS, default=[0, 1])
    parser.add_argument("--cache", type=Path, help="a folder that keeps grf's patients and results between runs")
    parser.add_argument("--rscript", default="Rscript", help="a path, or a name on PATH")
    return parser.parse_args()


def run_grf(rscript: str, name: str, replication: int, cache: Path) -> Path:
    """The folder of what survival.R writes."""
    folder = cache / f"{name}-{replication}"
    if not (folder / "forest.csv").exists():
        if shutil.which(rscript) is None:
            sys.exit(f"there is no {rscript}: name one with --rscript")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([rscript, Path(__file__).with_suffix(".R"), name, str(replication), folder], check=True)
    return folder


def check_truth(simulation: Simulation, folder: Path) -> None:
    theirs = pd.read_csv(folder / "check.csv")
    gap = np.abs(simulation.truth(theirs).effect - theirs.effect).max()
    if gap > GAP_ALLOWED * simulation.horizon or (theirs.horizon != simulation.horizon).any():
        sys.exit(f"outside/survival_truth.py does not match grf's truth in {folder}")


def score(regimen: Regimen, simulation: Simulation, folder: Path) -> Result:
    records, test, forest = (pd.read_csv(folder / f"{name}.csv") for name in ("train", "test", "forest"))
    records["treatment"] = np.array(ARMS)[records.treatment]
    model = train(regimen, records, list(test), goal="maximize", event="event", event_horizon=simulation.horizon)
    with served(regimen, model) as adviser:
        answers = [adviser.ask({"context": context}) for context in test.to_dict("records")]
    ours, truth = Estimates.of(answers, ARMS), simulation.truth(test)
    risks = np.array([[options[arm]["risk"] for arm in ARMS] for options in map(options_by_name, answers)])
    return Result(
        ours=root_mean_square(ours.mean[:, 1] - ours.mean[:, 0] - truth.effect),
        forest=root_mean_square(forest.effect.to_numpy() - truth.effect),
        average=float(truth.effect.std()),
        holds=ours.claims(truth.restricted_mean, "maximize").holds or 0.0,
        risk_error=root_mean_square(risks - truth.risk),
        cpu_seconds=model.cpu_seconds,
        forest_cpu_seconds=float(forest.seconds[0]),
    )


def main() -> None:
    arguments = parse_arguments()
    results: dict[str, list[Result]] = defaultdict(list)

    def rows(regimen: Regimen) -> Iterator[list[object]]:
        for name in arguments.only:
            for replication in arguments.replications:
                folder = run_grf(arguments.rscript, name, replication, arguments.cache or regimen.scratch)
                check_truth(SIMULATIONS[name], folder)
                results[name].append(score(regimen, SIMULATIONS[name], folder))
                yield [name, replication, *results[name][-1].cells()]

    with open_regimen(arguments.binary) as regimen:
        title = "Root mean squared error of individual effects on restricted mean survival, on new patients"
        print_table(title, ["Simulation", "Replication", *HEADER], rows(regimen))
    means = ([name, *Result.pooled(runs).cells()] for name, runs in results.items())
    print_table("Means over the replications", ["Simulation", *HEADER], means)


if __name__ == "__main__":
    main()

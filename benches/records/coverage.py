"""How often the 95% intervals hold a value that is known exactly."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import mean, median
from typing import Any

import pandas as pd

from harness.markdown import number, print_table
from harness.regimen import Regimen
from records import severity
from records.command import Evaluator
from records.icu_sepsis import PATIENTS, Sepsis, policy_file, sepsis_evaluator

ESTIMATORS = ["wis", "dr", "wdr"]
HEADER = ["Policy", "Exact", "Withheld", "Median effective sample", "Estimator", "Covers", "Mean", "Median width"]
REPEATS, QUICK_REPEATS = 100, 3
SEPSIS_REPEATS = {"nudged": REPEATS, "optimal": 30, "uniform": 30}


@dataclass
class Trial:
    name: str
    exact: float
    options: dict[str, object]
    repeats: int = REPEATS
    results: list[dict[str, Any]] = field(default_factory=list)

    def rows(self) -> Iterator[list[object]]:
        given = [result["estimates"] for result in self.results if "estimates" in result]
        withheld = f"{len(self.results) - len(given)} of {len(self.results)}"
        effective = median(result["effective_sample_size"] for result in self.results)
        shared: list[object] = [self.name, f"{self.exact:.5f}", withheld, number(effective)]
        if not given:
            yield [*shared, "", "", "", ""]
            return
        for name in ESTIMATORS:
            intervals = [estimates[name] for estimates in given]
            covers = sum(interval["low"] <= self.exact <= interval["high"] for interval in intervals)
            value = mean(interval["value"] for interval in intervals)
            width = median(interval["high"] - interval["low"] for interval in intervals)
            yield [*shared, name, f"{covers} of {len(given)}", f"{value:.4f}", number(width)]


def print_coverage(
    title: str, evaluator: Evaluator, sample: Callable[[int], pd.DataFrame], trials: list[Trial], quick: bool
) -> None:
    for seed in range(QUICK_REPEATS if quick else max(trial.repeats for trial in trials)):
        evaluator.write(sample(seed))
        for trial in trials:
            if seed < trial.repeats:
                trial.results.append(evaluator.run(**trial.options))
    print_table(title, HEADER, (row for trial in trials for row in trial.rows()))


def sepsis(regimen: Regimen, arguments: Namespace) -> None:
    problem = Sepsis(arguments.data)
    policies = {name: getattr(problem, name) for name in arguments.policies}
    trials = [
        Trial(name, problem.exact_value(policy), {"policy": policy_file(regimen, policy)}, SEPSIS_REPEATS[name])
        for name, policy in policies.items()
    ]
    title = f"Coverage on ICU-Sepsis: {PATIENTS:,} patients, logged propensities"
    print_coverage(title, sepsis_evaluator(regimen), problem.sample, trials, arguments.quick)


def confounded(regimen: Regimen, arguments: Namespace) -> None:
    trials = [Trial(f"always {name}", severity.exact_value(name), {"always": name}) for name in severity.TREATMENTS]
    title = f"Coverage with confounding: {severity.PATIENTS:,} patients, {severity.VISITS} visits, no propensities"
    print_coverage(title, Evaluator(regimen, features="severity"), severity.sample, trials, arguments.quick)

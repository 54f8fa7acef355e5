"""regimen's point estimates and time beside SCOPE-RL's, on one sample of ICU-Sepsis."""

from argparse import Namespace
from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from harness.markdown import number, print_table
from harness.regimen import Regimen
from records.icu_sepsis import PATIENTS, Sepsis, policy_file, sepsis_evaluator

CLASSES = {
    "is": "TrajectoryWiseImportanceSampling",
    "pdis": "PerDecisionImportanceSampling",
    "dr": "DoublyRobust",
    "wis": "SelfNormalizedTIS",
    "wpdis": "SelfNormalizedPDIS",
    "wdr": "SelfNormalizedDR",
}
# The second checks the discounting too.
DISCOUNTS = [1.0, 0.95]
# As many as regimen draws. SCOPE-RL's default is ten times that.
RESAMPLES = 1_000


def peer_inputs(visits: pd.DataFrame, policy: np.ndarray, steps: pd.DataFrame) -> dict[str, Any]:
    """Only Q and V come from regimen: SCOPE-RL works the weights out from the records."""
    horizon, size = int(steps["visit"].max()), len(steps)
    rows = (visits["patient"] * horizon + visits["visit"]).to_numpy()
    # After a stay has ended, both policies give the first treatment for certain.
    given, outcomes, propensities = np.zeros(size, int), np.zeros(size), np.ones(size)
    chances = np.eye(policy.shape[1])[given]
    given[rows], outcomes[rows], propensities[rows] = visits["treatment"], visits["outcome"], visits["propensity"]
    chances[rows] = policy[visits["state"]]
    # SCOPE-RL takes every treatment's Q, so those not given share the value that makes V come out.
    q, v, chance = steps["q"].to_numpy(), steps["v"].to_numpy(), chances[np.arange(size), given]
    others = np.divide(v - chance * q, 1 - chance, out=np.zeros(size), where=chance < 1 - 1e-12)
    values = np.where(np.arange(policy.shape[1]) == given[:, None], q[:, None], others[:, None])
    return {
        "step_per_trajectory": horizon,
        "action": given,
        "reward": outcomes,
        "pscore": propensities,
        "evaluation_policy_action_dist": chances,
        "state_action_value_prediction": values,
    }


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = perf_counter()
        work()
        times.append(perf_counter() - started)
    return median(times)


def scope_rl(regimen: Regimen, arguments: Namespace) -> None:
    # Here, so that the other sections run without it.
    from scope_rl.ope import discrete

    peers = {name: getattr(discrete, class_name)() for name, class_name in CLASSES.items()}
    problem, evaluator = Sepsis(arguments.data), sepsis_evaluator(regimen)
    visits, policy, steps = problem.sample(0), policy_file(regimen, problem.nudged), regimen.new_folder() / "steps.csv"
    evaluator.write(visits)
    rows, differences = [], []
    for discount in DISCOUNTS:
        estimates = evaluator.run(policy=policy, steps=steps, discount=discount)["estimates"]
        inputs = peer_inputs(visits, problem.nudged, pd.read_csv(steps)) | {"gamma": discount}
        for name, peer in peers.items():
            ours, theirs = estimates[name]["value"], peer.estimate_policy_value(**inputs)
            differences.append(abs(ours - theirs))
            rows.append([discount, name, f"{ours:.9f}", f"{theirs:.9f}", f"{differences[-1]:.1e}"])
    rows.append(["", "largest", "", "", f"{np.max(differences):.1e}"])
    title = f"Point estimates: {PATIENTS:,} patients, {len(visits):,} visits, horizon {inputs['step_per_trajectory']}"
    print_table(title, ["Discount", "Estimator", "regimen", "SCOPE-RL", "Difference"], rows)

    def points() -> object:
        return [peer.estimate_policy_value(**inputs) for peer in peers.values()]

    def intervals() -> object:
        return [
            peer.estimate_interval(**inputs, n_bootstrap_samples=RESAMPLES, random_state=0) for peer in peers.values()
        ]

    repeats = 1 if arguments.quick else 5
    whole = median_seconds(lambda: evaluator.run(policy=policy, discount=DISCOUNTS[-1]), repeats)
    of_points, of_intervals = median_seconds(points, repeats), median_seconds(intervals, repeats)
    times = {
        "regimen: the whole process, which reads the CSV, fits Q and V, resamples and writes its report": whole,
        "SCOPE-RL: estimates and intervals, from arrays in memory with Q given": of_points + of_intervals,
        "SCOPE-RL: the intervals alone": of_intervals,
        "SCOPE-RL: the estimates alone": of_points,
    }
    print_table(
        f"Time for six estimators with {RESAMPLES:,} resamples, the median of {repeats}",
        ["What is timed", "Seconds", "regimen's share"],
        ([name, number(seconds), f"{whole / seconds:.2f}"] for name, seconds in times.items()),
    )
